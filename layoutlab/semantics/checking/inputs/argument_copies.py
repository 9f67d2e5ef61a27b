"""Copies of a caller's arguments that overlap as the originals do, so that a kernel run in place stays in place."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def copies(given: Mapping[int, Any]) -> dict[int, Any]:
    fresh = {at: value.copy() if isinstance(value, np.ndarray) else value for at, value in given.items()}
    arrays = {at: value for at, value in given.items() if isinstance(value, np.ndarray) and value.flags.c_contiguous}
    groups: list[list[int]] = []
    end = 0
    for at in sorted(arrays, key=lambda at: arrays[at].ctypes.data):
        if arrays[at].ctypes.data >= end:
            groups.append([])
        groups[-1].append(at)
        end = max(end, arrays[at].ctypes.data + arrays[at].nbytes)
    for group in (group for group in groups if len(group) > 1):
        offsets = {at: arrays[at].ctypes.data - arrays[group[0]].ctypes.data for at in group}
        shared = np.zeros(max(offsets[at] + arrays[at].nbytes for at in group), np.uint8)
        for at, offset in offsets.items():
            fresh[at] = shared[offset : offset + arrays[at].nbytes].view(arrays[at].dtype).reshape(arrays[at].shape)
            fresh[at][...] = arrays[at]
    return fresh

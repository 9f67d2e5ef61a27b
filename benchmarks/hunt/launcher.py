"""Runs a binary on arrays, for a `Worker` to hold: a miscompiled kernel may fault or hang."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from layoutlab.tuning.gpu import Gpu
from layoutlab.tuning.kernels import Binary, Launch, Pointer, Scalar


class Launcher:
    def __init__(self) -> None:
        self.gpu = Gpu()

    def run(self, binary: Binary, programs: int, args: Sequence[Any]) -> list[Any]:
        """The arguments as the kernel leaves them. Each is an array or an integer."""
        memory = [self.gpu.upload(np.ravel(arg).view(np.uint8)) for arg in args]
        passed = [Pointer(at, 0) if np.ndim(arg) else Scalar("i32", arg) for at, arg in enumerate(args)]
        run = self.gpu.load(binary, Launch("", {}, (programs, 1, 1), tuple(passed), ()), memory)
        run()
        left = [data.cpu().numpy() for data in memory]
        return [data.view(np.asarray(arg).dtype).reshape(np.shape(arg)) for data, arg in zip(left, args, strict=True)]

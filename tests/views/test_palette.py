import numpy as np
import pytest

from layoutlab.views import palette

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "usual": np.eye(3),
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.01182, 0.04294, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.3039]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def linear(colors):
    colors = np.asarray(colors) / 255
    return np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


def distances(colors, vision):
    """CIE76 distances; about 2.3 is just noticeable."""
    xyz = np.clip(linear(colors) @ np.transpose(VISIONS[vision]), 0, 1) @ TO_XYZ.T / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    return np.linalg.norm(lab[:, None] - lab, axis=-1)


@pytest.mark.parametrize("vision", VISIONS)
def test_neighbouring_lanes_and_any_two_of_eight_warps_stay_apart(vision):
    lanes = distances(palette.colors("lane", range(64)), vision)
    assert min(np.diagonal(lanes, 1).min(), np.diagonal(lanes, 4).min()) > 6
    assert distances(palette.colors("warp", range(8)), vision)[np.triu_indices(8, 1)].min() > 11


def test_the_simulation_confuses_red_with_green():
    red_and_green = [(200, 80, 60), (110, 135, 55)]
    assert distances(red_and_green, "deuteranopia")[0, 1] < 11 < 50 < distances(red_and_green, "usual")[0, 1]


def test_labels_have_contrast_on_every_colour():
    fill = palette.colors("lane", range(64))
    luminance = linear(fill) @ TO_XYZ[1] + 0.05
    assert np.where(palette.is_dark(fill), 1.05 / luminance, luminance / 0.05).min() > 4.3


def test_64_values_have_64_colours():
    for name in ("lane", "warp"):
        assert len(np.unique(palette.colors(name, np.arange(64)), axis=0)) == 64

"""A model face: 68 points at rest, and how each AU moves them.

The unit is the distance between the eyes, the origin lies midway between them, and y points down.
The tables give the half on the picture's right, in hundredths; the other half is its mirror image.
"""

from collections.abc import Mapping

import numpy as np

from aurepro.runtime.arrays import FloatArray, check_number
from aurepro.runtime.errors import InputError

# fmt: off
MIRROR = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,
]
"""Each point's opposite number."""

_REST = {  # outward, down, and toward the camera
    8: (0, 182, 5), 9: (27, 177, 0), 10: (52, 162, -12), 11: (73, 141, -28), 12: (89, 116, -46),
    13: (99, 88, -62), 14: (105, 58, -74), 15: (108, 28, -80), 16: (109, -2, -82),  # jaw
    22: (18, -30, 14), 23: (35, -35, 13), 24: (53, -36, 9), 25: (71, -33, 1), 26: (87, -24, -12),
    27: (0, -2, 14), 28: (0, 18, 23), 29: (0, 37, 32), 30: (0, 56, 42),  # bridge of the nose
    33: (0, 74, 26), 34: (11, 71, 22), 35: (22, 68, 15),  # nostrils
    42: (27, 2, 0), 43: (42, -7, 4), 44: (58, -7, 3), 45: (73, 0, -6), 46: (59, 7, 1),
    47: (43, 7, 2),  # eye, clockwise from the inner corner
    51: (0, 101, 25), 52: (10, 99, 24), 53: (26, 103, 17), 54: (41, 111, 3), 55: (28, 120, 14),
    56: (14, 124, 20), 57: (0, 125, 21),  # outer lips, clockwise from the top
    62: (0, 111, 20), 63: (14, 110, 18), 64: (36, 111, 6), 65: (14, 110, 18), 66: (0, 111, 20),
}
_JAW_DROP = {
    8: (0, 16), 9: (0, 16), 10: (0, 15), 11: (0, 13), 12: (0, 9), 13: (0, 4), 54: (-2, 9),
    64: (-2, 9), 55: (0, 17), 56: (1, 20), 57: (0, 20), 65: (2, 19), 66: (0, 20), 63: (2, 0),
}
_MOVES: dict[str, Mapping[int, tuple[float, float]]] = {  # outward and down, at intensity 5
    "AU1": {22: (1, -19), 23: (0, -13), 24: (0, -5), 43: (0, -1)},
    "AU2": {23: (0, -5), 24: (0, -15), 25: (1, -20), 26: (1, -17), 44: (0, -1)},
    "AU4": {22: (-8, 13), 23: (-7, 12), 24: (-5, 8), 25: (-3, 4), 26: (-2, 2), 43: (0, 2),
            44: (0, 1)},
    "AU5": {43: (0, -8), 44: (0, -8)},
    "AU6": {46: (0, -5), 47: (0, -4), 45: (-1, 0), 43: (0, 1), 44: (0, 2), 26: (0, 3), 25: (0, 2),
            14: (2, -1), 53: (0, -1), 54: (1, -2), 64: (1, -2)},
    "AU7": {46: (-1, -5), 47: (-1, -6), 43: (0, 2), 44: (0, 2)},
    "AU9": {22: (-2, 8), 23: (-1, 6), 24: (0, 3), 47: (0, -4), 46: (0, -2), 30: (0, -3),
            33: (0, -3), 34: (1, -6), 35: (2, -10), 51: (0, -8), 52: (0, -8), 53: (0, -6),
            62: (0, -8), 63: (0, -7)},
    "AU10": {34: (1, -2), 35: (4, -5), 51: (0, -9), 52: (2, -11), 53: (1, -12), 54: (0, -1),
             62: (0, -9), 63: (2, -10)},
    "AU12": {54: (17, -16), 64: (17, -15), 53: (9, -7), 52: (3, -2), 51: (0, -2), 63: (6, -5),
             62: (0, -5), 55: (10, -1), 56: (5, 3), 57: (0, 3), 65: (6, 4), 66: (0, 6),
             35: (4, -2), 34: (1, -1), 46: (0, -1), 12: (3, 0), 13: (3, -1)},
    "AU14": {54: (8, -2), 64: (7, -2), 53: (4, 2), 52: (1, 2), 51: (0, 1), 55: (4, -3),
             56: (2, -2), 57: (0, -2), 63: (2, 0), 65: (2, 0)},
    "AU15": {54: (2, 15), 64: (2, 12), 53: (1, 5), 55: (1, 6), 56: (0, 1), 63: (0, 2), 65: (0, 2)},
    "AU17": {8: (0, -7), 9: (-1, -5), 10: (0, -2), 57: (0, -9), 56: (0, -8), 55: (0, -5),
             66: (0, -9), 65: (0, -7), 62: (0, -5), 63: (0, -4), 51: (0, -3), 52: (0, -3),
             53: (0, -2), 54: (0, 2), 64: (0, 1)},
    "AU20": {54: (18, 6), 64: (18, 5), 53: (11, 3), 52: (4, 2), 51: (0, 2), 55: (14, 2),
             56: (7, -1), 57: (0, -2), 63: (7, 0), 65: (9, 2), 66: (0, 1), 35: (3, 1), 11: (3, 1)},
    "AU23": {54: (-10, 0), 64: (-9, 0), 53: (-5, 3), 52: (-1, 5), 51: (0, 4), 55: (-6, -4),
             56: (-3, -6), 57: (0, -6), 63: (-3, 0), 65: (-3, 0)},
    "AU24": {54: (2, 0), 64: (2, 0), 53: (1, 5), 52: (0, 8), 51: (0, 7), 55: (1, -6), 56: (0, -9),
             57: (0, -9), 63: (0, 1), 65: (0, 1)},
    "AU25": {51: (0, -3), 52: (0, -3), 53: (0, -2), 62: (0, -4), 63: (0, -3), 55: (0, 5),
             56: (0, 7), 57: (0, 7), 65: (0, 7), 66: (0, 8)},
    "AU26": _JAW_DROP,
    "AU27": {point: (2 * out, 2.2 * down) for point, (out, down) in _JAW_DROP.items()},
    "AU43": {46: (0, -1), 47: (0, -1)},  # and `_meet_lids` lowers the upper lid all the way
}
# fmt: on
UPPER_LIDS, LOWER_LIDS = [37, 38, 43, 44], [41, 40, 47, 46]
UPPER_LIP_EDGE, LOWER_LIP_EDGE = [61, 62, 63], [67, 66, 65]
UPPER_LIP, LOWER_LIP = [49, 50, 51, 52, 53], [59, 58, 57, 56, 55]


def _both_halves(half: Mapping[int, tuple[float, ...]]) -> FloatArray:
    points, values = list(half), np.array(list(half.values())) / 100
    whole = np.zeros((68, values.shape[1]))
    whole[MIRROR[points]] = values
    whole[:, 0] *= -1
    whole[points] = values
    return whole


AUS = list(_MOVES)
REST, DEPTH = np.split(_both_halves(_REST), [2], axis=1)
MOVES = np.stack([_both_halves(half) for half in _MOVES.values()])
"""How far each of `AUS` moves each point at intensity 5."""


def move_face(
    intensities: FloatArray, rest: FloatArray = REST, moves: FloatArray = MOVES
) -> FloatArray:
    """Faces of shape (frames, 68, 2), from a row per frame of the intensities of `AUS`.

    Movements add up, except where muscles pull against each other and where lids or lips meet.
    """
    strength = dict(zip(AUS, intensities.T[..., None] / 5))
    points = rest + np.tensordot(intensities / 5, moves, axes=1)
    y = points[..., 1]
    # AU1 wins the inner end of the brow from AU4: together they make it slant.
    y[:, [21, 22]] -= 0.15 * strength["AU1"] * strength["AU4"]
    _meet_lids(y, closed=strength["AU43"])
    _meet_lips(y, parted=np.minimum(2.5 * sum(strength[au] for au in ("AU25", "AU26", "AU27")), 1))
    return points


def _meet_lids(y: FloatArray, closed: FloatArray) -> None:
    """However narrowed, the eyes stay a slit open unless AU43 shuts them."""
    opening = np.maximum(y[:, LOWER_LIDS] - y[:, UPPER_LIDS], 0.055)
    y[:, UPPER_LIDS] = y[:, LOWER_LIDS] - opening * (1 - closed)


def _meet_lips(y: FloatArray, parted: FloatArray) -> None:
    """A smile or a raised lip bares the teeth only once the lips part, which FACS codes apart."""
    gap = y[:, LOWER_LIP_EDGE] - y[:, UPPER_LIP_EDGE]
    excess = gap - np.maximum(gap, 0) * parted
    across_lip = excess[:, [0, 0, 1, 2, 2]] * [0.5, 1, 1, 1, 0.5]
    y[:, UPPER_LIP_EDGE] += 0.3 * excess
    y[:, UPPER_LIP] += 0.3 * across_lip
    y[:, LOWER_LIP_EDGE] -= 0.7 * excess
    y[:, LOWER_LIP] -= 0.7 * across_lip
    y[:, UPPER_LIP[1:-1]] = np.minimum(y[:, UPPER_LIP[1:-1]], y[:, UPPER_LIP_EDGE] - 0.03)
    y[:, LOWER_LIP[1:-1]] = np.maximum(y[:, LOWER_LIP[1:-1]], y[:, LOWER_LIP_EDGE] + 0.04)


def intensity_row(aus: Mapping[str, float]) -> FloatArray:
    """Intensities by name, such as `{"AU12": 3}`, as a row in the order of `AUS`."""
    for au, intensity in aus.items():
        if au not in AUS:
            raise InputError(f"The model face has no {au}. It has {', '.join(AUS)}.")
        check_number(f"The intensity of {au}", intensity, 0, 5)
    return np.array([aus.get(au, 0) for au in AUS], dtype=float)


def face_points(aus: Mapping[str, float]) -> FloatArray:
    """The 68 points of the face that shows these AUs, at intensities from 0 to 5."""
    return move_face(intensity_row(aus)[None])[0]

"""The model face as a stack of filled polygons, for Matplotlib or Pillow to paint.

Points alone do not tell AU6 from AU7, or AU9 from AU10: a coder also reads the skin's furrows.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from aurepro.data.simulator.face import AUS, MIRROR
from aurepro.runtime.arrays import FloatArray

SKIN, HAIR, LIP, IRIS = "#f3dcc6", "#54433a", "#d6968a", "#6f8796"
INK, FURROW, WHITE, MOUTH, TONGUE = "#33261f", "#7d5642", "#ffffff", "#4a2326", "#b5605f"
SAMPLES = 40

# A furrow: how much each AU deepens it, its depth at rest, and a curve through points that are
# each given as (landmark, hundredths outward, hundredths down).
# fmt: off
FURROWS: list[tuple[dict[str, float], float, list[tuple[int, int, int]]]] = [
    # the forehead wrinkles above whichever part of the brow rises
    *[({"AU1": 1.0}, 0, [(27, -14, -h - 1), (27, 8, -h - 1), (27, 28, -h), (27, 48, -h)])
      for h in (69, 80, 91)],
    *[({"AU2": 1.0}, 0, [(27, 30, -h), (27, 50, -h - 1), (27, 68, -h + 1), (27, out, -h + 9)])
      for h, out in ((69, 90), (80, 86), (91, 81))],
    ({"AU4": 1.3}, 0, [(22, -2, -24), (22, -5, -10), (22, -4, 6)]),  # between the brows
    ({"AU4": 0.8}, 0, [(22, 4, -12), (22, 10, -19), (23, 4, -16)]),
    # crow's feet, and the fold that the raised cheek pushes under the eye
    *[({"AU6": 1.0}, 0, [(45, 5, h), (45, 14, 2 * h), (45, 23, 4 * h)]) for h in (-3, 1, 5)],
    ({"AU6": 1.1, "AU12": 0.25, "AU9": 0.3}, 0,
     [(42, 3, 13), (47, 4, 19), (46, 6, 18), (45, 7, 12)]),
    ({"AU7": 1, "AU6": 0.4}, 0.12, [(42, 3, 5), (47, 0, 7), (46, 0, 7), (45, -1, 6)]),  # lower lid
    # across and beside the nose
    *[({"AU9": 1.1}, 0, [(27, -7, h), (27, 2, h - 1), (27, 11, h + 2)]) for h in (0, 8)],
    *[({"AU9": 1.2}, 0, [(28, 4, h), (28, 12, h + 3), (28, 20, h + 12)]) for h in (-2, 7, 16)],
    # the nasolabial furrow: AU10 lifts and squares its top, AU12 pulls it out
    ({"AU10": 1.3, "AU9": 0.6}, 0, [(35, 4, -15), (35, 19, -6), (54, 12, -22), (54, 13, 2)]),
    ({"AU12": 1.3, "AU6": 0.3}, 0, [(35, 8, -8), (35, 25, 2), (54, 12, -6), (54, 8, 16)]),
    ({"AU12": 0.9}, 0, [(54, -2, -5), (54, 3, -2), (54, 4, 4)]),
    ({"AU14": 1.5}, 0, [(54, 0, -8), (54, 4, 0), (54, 0, 8)]),  # the dimple
    ({"AU14": 1}, 0, [(54, 10, -9), (54, 13, 0), (54, 10, 10)]),
    ({"AU15": 1.2}, 0, [(54, -1, -4), (54, 5, 6), (54, 5, 20)]),
    ({"AU15": 0.7}, 0, [(35, 9, 0), (54, 6, -30), (54, 13, -8)]),
    ({"AU20": 1.1}, 0, [(54, 2, -17), (54, 9, -1), (54, 4, 17)]),
    # the chin's boss, pushed up and pitted
    ({"AU17": 1.3}, 0.25, [(57, -14, 12), (57, 0, 9), (57, 14, 12)]),
    ({"AU17": 1.2}, 0, [(57, 8, 10), (57, 22, 17), (57, 29, 33)]),
    *[({"AU17": 0.9}, 0, [(8, out - 3, up), (8, out, up + 1), (8, out + 3, up)])
      for out, up in ((6, -32), (15, -25), (4, -21), (11, -14))],
    # tightened lips draw the skin taut at their corners; pressed lips bulge it
    ({"AU23": 0.45}, 0, [(54, 5, -5), (54, 8, 1), (54, 7, 8)]),
    ({"AU24": 0.9}, 0, [(57, -10, 5), (56, 0, 5), (55, 4, 6), (54, 0, 7)]),
    ({"AU24": 0.7}, 0, [(52, -4, -6), (53, -4, -7), (54, -2, -7)]),
]
# fmt: on


class Shape(NamedTuple):
    outline: FloatArray
    color: str
    opacity: float = 1.0


def sketch(points: FloatArray, intensities: FloatArray) -> list[Shape]:
    """An upright face's polygons from back to front, given its 68 points and a row of `AUS`."""
    strength = dict(zip(AUS, intensities / 5))
    flip = np.array([-1, 1])
    right = list(_half(points, strength))
    left = _half(points[MIRROR] * flip, strength)
    left_shapes = [shape._replace(outline=shape.outline * flip) for shape in left]
    return [*_head(points), *right, *left_shapes, *_mouth(points, strength["AU23"])]


@cache
def _spline(n_points: int) -> FloatArray:
    """A spline is linear in its points, so one matrix serves every curve through as many."""
    spline = CubicSpline(np.arange(n_points), np.eye(n_points))
    return spline(np.linspace(0, n_points - 1, SAMPLES))


def _curve(points: ArrayLike) -> FloatArray:
    points = np.asarray(points)
    return _spline(len(points)) @ points


def _stroke(curve: FloatArray, width: ArrayLike, color: str = INK, opacity: float = 1.0) -> Shape:
    """A pen stroke. One width tapers to both ends; an array gives the width all along."""
    if np.ndim(width) == 0:
        width = np.multiply(width, np.sin(np.linspace(0.1, np.pi - 0.1, len(curve))) ** 0.6)
    dx, dy = np.gradient(curve, axis=0).T
    side = (np.array([-dy, dx]) * width / (2 * np.hypot(dx, dy) + 1e-12)).T
    return Shape(np.vstack([curve + side, (curve - side)[::-1]]), color, opacity)


def _between(top: FloatArray, bottom: FloatArray, color: str) -> Shape:
    return Shape(np.vstack([top, bottom[::-1]]), color)


def _disc(centre: ArrayLike, radius: float) -> FloatArray:
    angle = np.linspace(0, 2 * np.pi, SAMPLES)
    return np.add(centre, radius * np.c_[np.cos(angle), np.sin(angle)])


def _behind(outline: FloatArray, top: FloatArray, bottom: FloatArray) -> FloatArray:
    """What shows of an outline through the opening between two left-to-right curves."""
    x = np.clip(outline[:, 0], top[0, 0], top[-1, 0])
    return np.c_[x, np.clip(outline[:, 1], np.interp(x, *top.T), np.interp(x, *bottom.T))]


def _head(points: FloatArray) -> Iterator[Shape]:
    centre, reach = (points[0] + points[16]) / 2, (points[16, 0] - points[0, 0]) / 2
    even = np.full(SAMPLES, 0.022)
    for side, temple in ((-1, points[0]), (1, points[16])):
        ear = [(-0.03, 0.02), (0.09, -0.1), (0.16, 0.08), (0.08, 0.42), (-0.08, 0.56)]
        outline = _curve(temple + np.multiply(ear, (side, 1)))
        yield from (Shape(outline, SKIN), _stroke(outline, even))
    angle = np.linspace(0, np.pi, SAMPLES)
    crown = centre + np.c_[reach * (np.cos(angle) + 0.1 * np.sin(2 * angle)), -1.6 * np.sin(angle)]
    hairline = [(1, 0), (0.94, -0.5), (0.78, -0.98), (0.3, -1.17), (-0.3, -1.17), (-0.78, -0.98)]
    hairline += [(-0.94, -0.5), (-1, 0)]
    jaw = _curve(points[:17])
    yield from (Shape(np.vstack([jaw, crown]), SKIN), _stroke(jaw, even))
    yield _between(crown, _curve(centre + np.multiply(hairline, (reach, 1))), HAIR)


def _half(points: FloatArray, strength: dict[str, float]) -> Iterator[Shape]:
    """The furrows, eye, brow and side of the nose on the picture's right."""
    for deepened_by, at_rest, course in FURROWS:
        depth = min(at_rest + sum(share * strength[au] for au, share in deepened_by.items()), 1)
        if depth > 0.02:
            anchors = np.array(course)
            curve = _curve(points[anchors[:, 0]] + anchors[:, 1:] / 100)
            yield _stroke(curve, 0.012 + 0.014 * depth, FURROW, min(1.3 * depth, 0.9))
    yield from _eye(points)
    thickness = np.interp(np.linspace(0, 1, SAMPLES), [0, 0.06, 0.6, 1], [0.04, 0.085, 0.07, 0.015])
    yield _stroke(_curve(points[22:27]), thickness, HAIR)
    bridge = points[27:30] + np.array([(0.13, 0.0), (0.09, 0.04), (0.12, 0.1)])
    wing = points[35] + np.array([(-0.03, -0.17), (0.04, -0.09), (0.05, -0.02), (-0.01, 0.02)])
    nostril = [points[33] + (0.05, -0.02), points[34] + (0.02, -0.025), points[35] + (-0.02, 0)]
    tip = points[33] + np.array([(-0.07, -0.015), (0, 0.005), (0.07, -0.015)])
    yield _stroke(_curve(bridge), 0.016, FURROW, 0.35)
    yield from (_stroke(_curve(line), 0.02, FURROW) for line in (wing, tip))
    yield _stroke(_curve(nostril), 0.04)


def _eye(points: FloatArray) -> Iterator[Shape]:
    upper, lower = _curve(points[42:46]), _curve(points[[42, 47, 46, 45]])
    centre = (points[42] + points[45]) / 2 - (0, 0.018)
    yield _between(upper, lower, WHITE)
    for offset, radius, color in (
        (0, 0.094, INK),
        (0, 0.083, IRIS),
        (0, 0.042, INK),
        (-0.026, 0.016, WHITE),
    ):
        yield Shape(_behind(_disc(centre + offset, radius), upper, lower), color)
    yield from (_stroke(lower, 0.014, FURROW), _stroke(upper, 0.03))
    fold = points[42:46] + np.array([(0.02, -0.05), (0, -0.05), (0.01, -0.05), (0.01, -0.05)])
    fold[1:3, 1] = np.minimum(fold[1:3, 1], centre[1] - 0.09)  # it stays up when the lid falls
    yield _stroke(_curve(fold), 0.014, FURROW, 0.6)


def _mouth(points: FloatArray, tightened: float) -> Iterator[Shape]:
    top, bottom = _curve(points[48:55]), _curve(points[[48, 59, 58, 57, 56, 55, 54]])
    upper, lower = _curve(points[60:65]), _curve(points[[60, 67, 66, 65, 64]])
    # Tightening rolls the red of the lips inward, where a pucker would push it out.
    top[:, 1] += 0.5 * tightened * (upper[:, 1] - top[:, 1])
    bottom[:, 1] += 0.5 * tightened * (lower[:, 1] - bottom[:, 1])
    yield from (_between(top, bottom, LIP), _between(upper, lower, MOUTH))
    # The upper teeth hang from the skull; the lower ones and the tongue ride on the jaw.
    bite = points[27, 1] + 1.17
    drop = 1.25 * max(points[8, 1] - points[27, 1] - 1.84, 0)
    if drop > 0.25:
        tongue = _disc((points[66, 0], bite + drop + 0.17), 0.3)
        yield Shape(_behind(tongue, upper, lower), TONGUE)
    x = np.linspace(points[60, 0], points[64, 0], SAMPLES)[3:-3]
    arch = -0.25 * (x - points[62, 0]) ** 2
    for edge, root in ((bite + drop + 0.012, 0.5), (bite, -0.5)):
        teeth = np.c_[np.r_[x, x[::-1]], np.r_[edge + arch, edge + root + arch[::-1]]]
        yield Shape(_behind(teeth, upper, lower), WHITE)
    taut = np.array([0.05 * tightened, 0])  # the line between the lips outruns their red
    for lip in (upper, lower):
        line = np.vstack([points[48] - taut, lip, points[54] + taut])
        yield _stroke(line, 0.018 + 0.008 * tightened, MOUTH)

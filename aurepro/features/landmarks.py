"""Landmarks with the head's position, size and tilt taken out."""

import numpy as np
import pandas as pd

from aurepro.data.frames import COMMON, JAW, LAYOUTS, landmark_columns, landmarks
from aurepro.runtime.arrays import FloatArray, check_choice
from aurepro.runtime.errors import InputError


def _layout(points: FloatArray) -> int:
    if points.shape[-2:] not in [(n_points, 2) for n_points in LAYOUTS]:
        raise InputError(f"The landmarks have shape {points.shape}: a face is 68, 66 or 49 by 2.")
    return points.shape[-2]


def to_49(points: FloatArray) -> FloatArray:
    """The 49 points that every layout has."""
    return points[..., COMMON[_layout(points)], :]


def inner_points(points: FloatArray) -> FloatArray:
    """All but the jaw line: 51 of the 68 points, and otherwise 49."""
    return points if _layout(points) == 49 else points[..., JAW:, :]


def eye_centres(points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The centres of the eyes on the picture's left and right."""
    inner = inner_points(points)
    return inner[..., 19:25, :].mean(axis=-2), inner[..., 25:31, :].mean(axis=-2)


def align(points: FloatArray) -> FloatArray:
    """Shift, turn and scale each face to put its eye centres at (−½, 0) and (½, 0), with y down.

    A face whose tracking failed stays NaN.
    """
    # As complex numbers, a similarity transform is one subtraction and one multiplication.
    left, right = (_as_complex(eye)[..., None, :] for eye in eye_centres(points))
    with np.errstate(invalid="ignore", divide="ignore"):
        aligned = _as_complex(points) - (left + right) / 2
        aligned *= 1 / (right - left)
    return aligned.view(aligned.real.dtype)


def _as_complex(points: FloatArray) -> np.ndarray:
    precision = np.complex64 if points.dtype == np.float32 else np.complex128
    return np.ascontiguousarray(points, dtype=np.finfo(precision).dtype).view(precision)


def aligned_features(frames: pd.DataFrame, points: str = "all") -> FloatArray:
    """A row per frame of aligned coordinates: every x, then every y.

    `points` is `all`, `inner` (no jaw line) or `common` (the 49 that every layout has).
    """
    check_choice("points", points, ("all", "inner", "common"))
    if not landmark_columns(frames):
        raise InputError("These frames have no landmarks: no columns x_0, y_0 and so on.")
    faces = align(landmarks(frames).astype(np.float64, copy=False))
    if points != "all":
        faces = inner_points(faces) if points == "inner" else to_49(faces)
    return np.hstack([faces[..., 0], faces[..., 1]])

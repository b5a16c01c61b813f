"""Local binary patterns: the texture of an eye-aligned face (Li et al. 2016, §4.3).

The paper only cites its set-up. Ours is recalled: a 10 × 10 grid, and 59 patterns at radius 1.
"""

import numpy as np
import pandas as pd
from skimage.feature import local_binary_pattern
from skimage.filters import gaussian
from skimage.transform import estimate_transform, resize, warp

from aurepro.data.frames import landmark_columns, landmarks
from aurepro.data.pictures import read_picture
from aurepro.features.landmarks import eye_centres
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError

GRID, CELL, N_PATTERNS = 10, 10, 59
SIZE = GRID * CELL + 2  # a margin of one pixel gives every pixel in the grid its eight neighbours
EYES = np.array([(0.3, 0.32), (0.7, 0.32)]) * SIZE


def has_pictures(frames: pd.DataFrame) -> bool:
    """Whether the table gives its frames as pictures."""
    return "image" in frames and bool(frames["image"].notna().any())


def lbp_features(frames: pd.DataFrame) -> FloatArray:
    """A row per frame of 5,900 numbers: the share of each pattern in each cell of the grid.

    A table without landmarks must give pictures that are already cropped to the face.
    """
    if not has_pictures(frames):
        raise InputError("These frames have no pictures: no column `image` that names a file.")
    eyes = np.stack(eye_centres(landmarks(frames)), axis=1) if landmark_columns(frames) else None
    features = np.empty((len(frames), GRID * GRID * N_PATTERNS))
    for row, image in enumerate(frames["image"]):
        if pd.isna(image) or (eyes is not None and not np.ptp(eyes[row], axis=0).sum() > 0):
            sequence, frame = frames[["sequence", "frame"]].iloc[row]
            raise InputError(f"Frame {frame} of {sequence} lacks its picture or its landmarks.")
        face = crop_face(read_picture(image), None if eyes is None else eyes[row])
        features[row] = pattern_histograms(face)
    return features


def crop_face(picture: FloatArray, eyes: FloatArray | None) -> FloatArray:
    """A square of `SIZE` pixels, with the two eye centres, if they are known, at `EYES`."""
    if eyes is None:
        return resize(picture, (SIZE, SIZE))
    to_picture = estimate_transform("similarity", EYES, eyes)
    if to_picture.scale > 1:  # shrinking without a blur would alias
        picture = gaussian(picture, (to_picture.scale - 1) / 2)
    return warp(picture, to_picture, output_shape=(SIZE, SIZE), mode="edge")


def pattern_histograms(face: FloatArray) -> FloatArray:
    """The share of each uniform pattern in each cell of a cropped face, cell by cell."""
    patterns = local_binary_pattern(face.round().astype(int), 8, 1, "nri_uniform")[1:-1, 1:-1]
    band = np.arange(GRID * CELL) // CELL
    bins = (band[:, None] * GRID + band) * N_PATTERNS + patterns.astype(int)
    return np.bincount(bins.ravel(), minlength=GRID * GRID * N_PATTERNS) / CELL**2

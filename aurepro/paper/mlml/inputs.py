"""A frame's features, and the preprocessors that are fitted to each training fold."""

from typing import NamedTuple

import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from aurepro.data.columns import feature_columns
from aurepro.data.databases import DATABASES
from aurepro.data.frames import landmark_columns
from aurepro.data.selection import MLML_AUS, paper_frames
from aurepro.features.landmarks import aligned_features
from aurepro.features.lbp import has_pictures, lbp_features
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.errors import InputError

KEPT_VARIANCE = 0.9


class Preprocessors(NamedTuple):
    """Unfitted transformers, one for each way in which a method may see the features."""

    original: BaseEstimator
    """For the Selected-Feature methods (§3.3)."""
    components: BaseEstimator
    """For the All-Feature methods (§4.2), and one of a baseline's two choices."""
    everything: BaseEstimator
    """A baseline's other choice."""


def standardised_preprocessors() -> Preprocessors:
    """For features in any units, such as the positions of landmarks."""
    components = make_pipeline(StandardScaler(), PCA(KEPT_VARIANCE))
    return Preprocessors(StandardScaler(), components, StandardScaler())


def histogram_preprocessors() -> Preprocessors:
    """For bins that share one unit: standardising would blow up those that are nearly empty.

    There are far more bins than frames, so `everything` is all the principal components.
    """
    return Preprocessors(StandardScaler(with_std=False), PCA(KEPT_VARIANCE), PCA(svd_solver="full"))


def with_features(frames: pd.DataFrame) -> pd.DataFrame:
    """The frames that `frame_features` can describe; none in a table of labels alone."""
    if has_pictures(frames):
        return frames.dropna(subset=["image", *landmark_columns(frames)])
    if columns := feature_columns(frames):
        return frames.dropna(subset=columns)
    return frames.iloc[:0]


def usable_frames(name: str, frames: pd.DataFrame | None) -> pd.DataFrame | None:
    """The paper's frames that have features; None without a subject to hold out and another."""
    if frames is not None and not DATABASES[name].uses_pictures:
        frames = frames.drop(columns="image", errors="ignore")
    if frames is None or with_features(frames).empty:
        return None
    chosen = with_features(paper_frames(name, frames))
    if missing := [au for au in MLML_AUS[name] if au not in chosen]:
        raise InputError(f"The {name} database lacks {', '.join(missing)}.")
    return chosen if chosen["subject"].nunique() > 1 else None


def frame_features(frames: pd.DataFrame) -> tuple[FloatArray, Preprocessors]:
    """Features and their preprocessors: LBP (§4.3), else landmarks, else any other numbers."""
    if has_pictures(frames):
        return lbp_features(frames), histogram_preprocessors()
    if landmark_columns(frames):
        return aligned_features(frames, "inner"), standardised_preprocessors()
    return frames[feature_columns(frames)].to_numpy(dtype=float), standardised_preprocessors()


def preprocess(preprocessor: BaseEstimator, X: FloatArray, train: IntArray) -> FloatArray:
    """All frames through a preprocessor that is fitted to the training frames alone."""
    return clone(preprocessor).fit(X[train]).transform(X)

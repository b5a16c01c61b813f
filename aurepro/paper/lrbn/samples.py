"""The frames of an experiment as arrays, within one database or across two (§VI-A)."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.data.columns import feature_columns
from aurepro.data.databases import DATABASE_NAMES, DATABASES
from aurepro.data.databases.spec import Database, FrameRule
from aurepro.data.frames import INTENSITY, KEY, OCCURRENCE, au_column, landmark_columns
from aurepro.data.selection import INTENSITY_AUS, OCCURRENCE_AUS, balance, paper_frames
from aurepro.evaluation import Fold, inner_groups, subject_folds
from aurepro.features.landmarks import aligned_features
from aurepro.runtime.arrays import FloatArray, IntArray, Labels

AUS = {OCCURRENCE: OCCURRENCE_AUS, INTENSITY: INTENSITY_AUS}
VIDEO_STEP = 20  # neighbouring frames are near copies, so one in twenty holds what video can teach
NO_DATABASE = Database(title="", simulate=pd.DataFrame, frames=FrameRule("a code", []), n_folds=5)


class Sample(NamedTuple):
    """A row per frame that the paper trains and tests on."""

    task: str
    database: str
    """Empty for a table that is none of the paper's."""
    aus: list[str]
    keys: pd.DataFrame
    """`subject` and `sequence`."""
    features: FloatArray
    labels: Labels
    expression: FloatArray
    """The number of the category, or on PAIN the level of PSPI; NaN where unknown."""
    video: "Sample | None" = None
    """One in twenty of all the frames, which a variant may train on besides."""
    standardise: bool = False
    """Whether the SVMs scale each feature by itself, as they must if the units may differ."""

    @property
    def spec(self) -> Database:
        """The spec of the database that is trained on."""
        return DATABASES.get(self.database, NO_DATABASE)

    def folds(self, seed: int) -> list[Fold]:
        """The paper's folds of subjects."""
        return subject_folds(self.keys["subject"], self.spec.n_folds, seed)

    def training_rows(self, rows: IntArray, seed: int) -> IntArray:
        """A fold's training rows as a classifier gets them: on PAIN, resampled."""
        return rows[balance(self.labels[rows], seed)] if self.spec.balance_training else rows

    @property
    def groups(self) -> IntArray:
        """What halves and intervals keep together."""
        return inner_groups(self.keys)

    def take(self, rows: IntArray) -> "Sample":
        """Some of the frames."""
        return self._replace(
            keys=self.keys.iloc[rows],
            features=self.features[rows],
            labels=self.labels[rows],
            expression=self.expression[rows],
        )


def select_frames(name: str, frames: pd.DataFrame) -> pd.DataFrame:
    """The paper's frames of a database, less those whose tracking failed."""
    return _with_features(paper_frames(name, frames))


def _with_features(frames: pd.DataFrame) -> pd.DataFrame:
    columns = landmark_columns(frames) or feature_columns(frames)
    return frames[frames[columns].notna().all(axis=1) & bool(columns)]


def testable(name: str, frames: pd.DataFrame | None) -> bool:
    """Whether a database is there, with one subject to train on and another to hold out."""
    return frames is not None and select_frames(name, frames)["subject"].nunique() > 1


def coverage(name: str, frames: pd.DataFrame) -> str:
    """A sentence for a table's note: a partial copy of a database makes a smaller experiment."""
    used, defined = len(select_frames(name, frames)), len(paper_frames(name, frames))
    return f"{DATABASE_NAMES[name]}: {used:,} of {defined:,} frames have landmarks."


def paper_sample(
    task: str, name: str, frames: pd.DataFrame, aus: list[str] | None = None, points: str = "all"
) -> Sample:
    """Aligned landmarks, codes and expressions of the paper's frames, from a whole database.

    `task` is `occurrence` or `intensity`, and `aus` are by default the paper's for that task.
    A table without landmarks gives its other features, such as a detector's scores.
    """
    aus = aus or AUS[task][name]
    if level_of := DATABASES[name].expression_level:
        if amend := DATABASES[name].amend_table:  # a table of one's own may lack the level
            frames = amend(Path(name), frames)
        frames = frames.assign(expression=level_of(frames))
    else:
        frames = _number_expressions(frames)
    # By a hash, since a fixed stride would catch short sequences all at the same stage.
    video = frames[pd.util.hash_pandas_object(frames[KEY], index=False) % VIDEO_STEP == 0]
    sample = _arrays(task, name, aus, select_frames(name, frames), points)
    return sample._replace(video=_arrays(task, name, aus, _with_features(video), points))


def whole_sample(task: str, frames: pd.DataFrame, aus: list[str]) -> Sample:
    """All the frames of a table that is none of the paper's databases, and that have features."""
    return _arrays(task, "", aus, _number_expressions(_with_features(frames)), "all")


def _arrays(task: str, name: str, aus: list[str], frames: pd.DataFrame, points: str) -> Sample:
    keys = frames[["subject", "sequence"]].astype(str).reset_index(drop=True)
    labels = frames[[au_column(au, task) for au in aus]].to_numpy(dtype=float)
    expression = frames["expression"].to_numpy()
    if landmark_columns(frames):
        return Sample(task, name, aus, keys, aligned_features(frames, points), labels, expression)
    features = frames[feature_columns(frames)].to_numpy(dtype=float)
    return Sample(task, name, aus, keys, features, labels, expression, standardise=True)


def _number_expressions(frames: pd.DataFrame) -> pd.DataFrame:
    numbers, _ = pd.factorize(_expressions(frames), sort=True)
    return frames.assign(expression=np.where(numbers < 0, np.nan, numbers))


def across_databases(
    task: str, source: str, target: str, databases: Mapping[str, pd.DataFrame]
) -> tuple[Sample, Fold]:
    """Two databases in one sample, on their common AUs and points, and the fold between them."""
    aus = [au for au in AUS[task][source] if au in AUS[task][target]]
    train, test = (paper_sample(task, n, databases[n], aus, "common") for n in (source, target))
    both = train._replace(
        keys=pd.concat([train.keys, test.keys], ignore_index=True),
        features=np.vstack([train.features, test.features]),
        labels=np.vstack([train.labels, test.labels]),
        expression=np.r_[train.expression, np.full(len(test.keys), np.nan)],
    )
    rows = np.arange(len(both.keys))
    return both, (rows[: len(train.keys)], rows[len(train.keys) :])


def common_expressions(source: str, target: str, frames: pd.DataFrame) -> IntArray:
    """The rows of the source's sample whose expression the target database has too."""
    expression = _expressions(select_frames(source, frames))
    common = set(DATABASES[source].expressions) & set(DATABASES[target].expressions)
    return np.flatnonzero(expression.isin(common))


def _expressions(frames: pd.DataFrame) -> pd.Series:
    """The optional column, empty if it is absent."""
    return frames.reindex(columns=["expression"])["expression"]

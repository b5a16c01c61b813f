"""All that the coder has learned, and the labels that it gives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from aurepro.coder.prior import Prior
from aurepro.coder.regression import Regression
from aurepro.coder.time.clock import clock_of
from aurepro.coder.time.timing import Prediction, Timing
from aurepro.data.columns import extra_columns, feature_columns
from aurepro.data.frames import detector_columns, is_intensity
from aurepro.features.anatomy import FACE_HEIGHT
from aurepro.features.people import numbers
from aurepro.features.table import FeatureTable, PersonFeatures
from aurepro.features.views import Recipe, measure
from aurepro.runtime.arrays import BoolArray, FloatArray, Labels
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import listing

MAX_COMPARED, MOST_DEVIATIONS = 500, 8


@dataclass(frozen=True)
class Model:
    """What a model file holds."""

    aus: list[str]
    """The code columns: occurrences such as `AU12`, and then intensities."""
    unlearned: dict[str, str]
    """Those that are left empty, each with the reason."""
    seed: int
    recipe: Recipe
    regression: Regression
    prior: Prior
    timing: Timing | None
    """None for still pictures."""
    sensitivity: FloatArray
    """Per column, the mean held-out probability where the AU is present; 1 for an intensity."""
    false_alarm: FloatArray
    """The same where it is absent; 0 for an intensity."""

    @property
    def graded(self) -> BoolArray:
        """Which columns are intensities."""
        return np.array([is_intensity(au) for au in self.aus])

    def features_of(self, frames: pd.DataFrame) -> FeatureTable:
        """The features of new frames, which must be measured as the training frames were."""
        found, fitted = feature_columns(frames), self.recipe.columns
        # Further columns count too, since the first 49 of 68 points are not the 49 points. Only
        # those that are known by name, as a detector's are, do no harm.
        named = {*detector_columns(found), *extra_columns(found)}
        for verb, these, others in (
            ("lack", fitted, set(found)),
            ("also have", found, {*fitted, *named}),
        ):
            if odd := [name for name in these if name not in others]:
                raise InputError(
                    f"The model was fitted on other columns: these measurements {verb} "
                    f"{listing(odd)}. Measure them as the coded video was measured."
                )
        self._check_likeness(frames.iloc[:: len(frames) // MAX_COMPARED + 1])
        return FeatureTable(frames, self.recipe, keep=False)

    def _check_likeness(self, frames: pd.DataFrame) -> None:
        """Refuse measurements that no face would give, had it been measured as in training."""
        values = np.transpose([numbers(frames[name]) for name in self.recipe.columns])
        measures = measure(self.recipe, values)
        measures = measures[np.isfinite(measures).all(axis=1)]
        if not len(measures):
            return
        scaler, usual = self.regression.scaler, np.median(measures, axis=0)
        if self.recipe.landmarks:
            # Shares of a picture's width and height stretch a face, which pixels never do.
            in_shares = np.nanmedian(np.abs(values[:, : len(self.recipe.landmarks)])) < 1
            height, limit = (
                usual[FACE_HEIGHT] / scaler.mean[0, FACE_HEIGHT],
                1.2 if in_shares else 1.5,
            )
            if not 1 / limit < height < limit:
                raise InputError(
                    f"These faces are {height:.2f} times as tall for their width as those that the "
                    "model learned from. Give the landmarks as they were then: usually in pixels, "
                    "with x times the picture's width and y times its height."
                )
        far = 2 * np.abs(usual - scaler.mean[0]) * scaler.factor[0] > MOST_DEVIATIONS
        if far.mean() > 0.5:
            raise InputError(
                f"These measurements are unlike those that the model learned from: {far.sum()} of "
                f"{len(far)} lie far outside their range. Measure them as the coded video was "
                "measured, with the same program and in the same units."
            )

    def given(self, table: FeatureTable, codes: pd.DataFrame | None) -> Labels:
        """Codes that are row for row with the frames, in the order of the table's `rows`."""
        if codes is None:
            return np.full((len(table.rows), len(self.aus)), np.nan, np.float32)
        return codes.reindex(columns=self.aus).to_numpy(np.float32, na_value=np.nan)[table.rows]

    def predict(self, table: FeatureTable, given: Labels) -> Prediction:
        """Label the table's `rows`, of which some cells are `given`."""
        if not table.people:
            return Prediction(given, given)
        own_codes = np.split(given, np.flatnonzero(np.diff(table.person)) + 1)
        return Prediction(*map(np.concatenate, zip(*table.map(self._predict_person, own_codes))))

    def label(self, table: FeatureTable, codes: pd.DataFrame | None = None) -> pd.DataFrame:
        """The columns of labels.csv between its key and its time. `codes` are row for row."""
        given = self.given(table, codes)
        return self.label_columns(table, given, self.predict(table, given))

    def label_columns(self, table: FeatureTable, given: Labels, found: Prediction) -> pd.DataFrame:
        """A prediction as `label` returns it, in the order of the frames."""
        columns: dict[str, np.ndarray] = {}
        back = np.argsort(table.rows)
        for k, au in enumerate(self.aus):
            columns[au] = found.labels[back, k]
            if not is_intensity(au):
                columns[f"{au}_p"] = found.expected[back, k].round(3)
            columns[f"{au}_coded"] = (~np.isnan(given[back, k])).view(np.int8)
        return pd.DataFrame(columns, table.frames.index, copy=False)

    def _predict_person(self, features: PersonFeatures, given: Labels) -> Prediction:
        person, regression = features.person, self.regression
        scores = np.full(given.shape, np.nan, np.float32)
        for rows, values in features:
            scores[np.isin(person.rows, rows)] = regression.scores(values)
        known, empty = regression.imply(given, scores), np.isnan(scores)
        self.prior.inform(scores, known)
        found = Prediction(
            regression.labels(scores), np.where(self.graded, scores.clip(0, 5), expit(scores))
        )
        if self.timing is not None and not empty.all():
            learned = ~np.isnan(regression.bias)
            clock = clock_of([person], self.timing.frame_rate)
            cuts = regression.cuts[learned & ~self.graded, 0]
            in_time = self.timing.predict(scores[:, learned], clock, known[:, learned], cuts)
            for whole, part in zip(found, in_time):
                whole[:, learned] = part
        for values in found:
            values[person.neutral] = 0
            values[empty] = np.nan
            np.copyto(values, known, where=~np.isnan(known))
        regression.reconcile(found.labels, known)
        return found

"""All that the coder has learned, and the labels that it gives."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from aurepro.coder.prior import Prior
from aurepro.coder.regression import Regression
from aurepro.data.columns import feature_columns
from aurepro.data.frames import is_intensity
from aurepro.features.table import FeatureTable, PersonFeatures
from aurepro.features.views import Recipe
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import listing

AT_REST = -20.0  # as log-odds or as an intensity, surely absent


@dataclass(frozen=True)
class Model:
    """What a model file holds."""

    aus: list[str]
    """The code columns, such as `AU12` and `AU12_intensity`."""
    unlearned: dict[str, str]
    """Those that are left empty, each with the reason."""
    seed: int
    recipe: Recipe
    regression: Regression
    prior: Prior

    def features_of(self, frames: pd.DataFrame) -> FeatureTable:
        """The features of new frames, which must be measured as the training frames were."""
        found, fitted = feature_columns(frames), self.recipe.columns
        # Extra columns count too: the first 49 of 68 points are not the 49 points.
        for verb, these, others in (
            ("lack", fitted, set(found)),
            ("also have", found, set(fitted)),
        ):
            if odd := [name for name in these if name not in others]:
                raise InputError(
                    f"The model was fitted on other columns: these measurements {verb} "
                    f"{listing(odd)}. Measure them as the coded video was measured."
                )
        return FeatureTable(frames, self.recipe, keep=False)

    @one_blas_thread()
    def label(self, table: FeatureTable, codes: pd.DataFrame | None = None) -> pd.DataFrame:
        """The columns of labels.csv between its key and its time. `codes` are row for row."""
        scores = np.full((len(table.frames), len(self.aus)), np.nan, np.float32, order="F")
        for parts in table.map(partial(_score_person, self.regression)):
            for rows, values in parts:
                scores[rows] = values
        given = np.full_like(scores, np.nan)
        if codes is not None:
            given = codes.reindex(columns=self.aus).to_numpy(np.float32, na_value=np.nan)
        known = self.regression.imply(given, scores)
        self.prior.inform(scores, known)
        labels = self.regression.decide(scores, known)
        columns: dict[str, np.ndarray] = {}
        for k, au in enumerate(self.aus):
            columns[au] = labels[:, k]
            if not is_intensity(au):
                p = expit(scores[:, k]).round(3)
                columns[f"{au}_p"] = np.where(np.isnan(known[:, k]), p, known[:, k])
            columns[f"{au}_coded"] = (~np.isnan(given[:, k])).view(np.int8)
        return pd.DataFrame(columns, table.frames.index, copy=False)


def _score_person(
    regression: Regression, features: PersonFeatures
) -> list[tuple[IntArray, FloatArray]]:
    at_rest, parts = features.person.rows[features.person.neutral], []
    for rows, values in features:
        scores = regression.scores(values)
        if len(at_rest):
            scores[np.isin(rows, at_rest)] = np.where(np.isnan(regression.bias), np.nan, AT_REST)
        parts.append((rows, scores))
    return parts

"""`AUCoder`: frame tables in, codes out."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from aurepro.coder.examples import Examples, gather_examples
from aurepro.coder.learner import learn, obstacle
from aurepro.coder.prior import learn_prior
from aurepro.coder.storage import Fitted, read_model, write_model
from aurepro.data.detectors import feature_columns
from aurepro.data.join import join_codes, name_subjects
from aurepro.features.people import Person, people
from aurepro.features.views import describe
from aurepro.runtime.arrays import FloatArray, IntArray, check_number
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError
from aurepro.runtime.parallel import parallel_map

BATCH_FRAMES = 8_000
AT_REST = -20.0  # as log-odds or as an intensity, surely absent


class AUCoder:
    """Learns AU occurrence and intensity from some coded frames, and codes the others.

    Each frame is compared with the same person's other frames, so pass whole subjects to the
    methods that predict. `random_state` seeds the inner folds and the sampling of frames.

    Attributes
    ----------
    columns_ : the measurement columns that it reads.
    aus_ : the code columns that it writes, such as `AU12` and `AU12_intensity`.
    unlearned_ : those that it leaves empty, each with the reason.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state
        self._fitted: Fitted | None = None

    def get_params(self, deep: bool = True) -> dict[str, int]:
        """The settings, for scikit-learn's `clone`."""
        return {"random_state": self.random_state}

    @property
    def fitted(self) -> Fitted:
        """All that was learned, as the model file holds it."""
        if self._fitted is None:
            raise InputError("This AUCoder is not fitted yet. Call fit, or use AUCoder.load.")
        return self._fitted

    def _keep(self, fitted: Fitted) -> Self:
        self._fitted = fitted
        self.columns_, self.aus_ = fitted.recipe.columns, fitted.aus
        self.unlearned_ = fitted.unlearned
        return self

    def fit(self, measurements: pd.DataFrame, codes: pd.DataFrame) -> Self:
        """Learn from a coding sheet, which is joined to the measurements by key."""
        joined = join_codes(measurements, codes)
        return self.fit_aligned(joined.frames, joined.codes)

    def fit_aligned(self, frames: pd.DataFrame, codes: pd.DataFrame) -> Self:
        """Learn from frames and codes that `join_codes` has checked and put row for row."""
        check_number("random_state", self.random_state, 0, whole=True)
        return self.fit_examples(gather_examples(frames, codes, int(self.random_state)))

    def fit_examples(self, examples: Examples) -> Self:
        """Learn from what `gather_examples` gave for this `random_state`."""
        seed = int(self.random_state)
        with one_blas_thread():
            model, held_out = learn(examples, seed)
            prior = learn_prior(examples, held_out, seed)
        obstacles = zip(examples.aus, map(obstacle, examples.codes.T, examples.aus))
        unlearned = {au: reason for au, reason in obstacles if reason}
        return self._keep(Fitted(examples.aus, unlearned, seed, examples.recipe, model, prior))

    def predict(
        self, measurements: pd.DataFrame, codes: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """A column per code, with the index of `measurements`, and NaN where none can be given.

        The cells of a sheet of `codes` are kept, and inform the other AUs of their frames.
        """
        return self._label_by_key(measurements, codes)[self.aus_].astype(float)

    def predict_proba(
        self, measurements: pd.DataFrame, codes: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Like `predict`, the calibrated probability that each AU is present, to three decimals."""
        labels = self._label_by_key(measurements, codes)
        aus = [au for au in self.aus_ if not au.endswith("_intensity")]
        return labels[[f"{au}_p" for au in aus]].set_axis(aus, axis=1).astype(float).round(3)

    def _label_by_key(self, measurements: pd.DataFrame, codes: pd.DataFrame | None) -> pd.DataFrame:
        if codes is None:
            return self.label(name_subjects(measurements))
        joined = join_codes(measurements, codes)
        return self.label(joined.frames, joined.codes)

    def label(self, frames: pd.DataFrame, codes: pd.DataFrame | None = None) -> pd.DataFrame:
        """The columns of labels.csv after its key. `codes` are row for row with `frames`."""
        fitted, scores = self.fitted, self._scores(frames)
        given = known = None
        if codes is not None:
            given = codes.reindex(columns=fitted.aus).to_numpy(np.float32, na_value=np.nan)
            known = fitted.model.imply(given, scores)
            fitted.prior.inform(scores, known)
        decided = fitted.model.decide(scores, known)
        columns: dict[str, np.ndarray] = {}
        for k, au in enumerate(fitted.aus):
            columns[au] = decided[:, k]
            if not au.endswith("_intensity"):
                p = expit(scores[:, k]).round(3)
                columns[f"{au}_p"] = (
                    p if known is None else np.where(np.isnan(known[:, k]), p, known[:, k])
                )
            coded = np.zeros(len(frames), bool) if given is None else ~np.isnan(given[:, k])
            columns[f"{au}_coded"] = coded.view(np.int8)
        return pd.DataFrame(columns, frames.index, copy=False)

    def _scores(self, frames: pd.DataFrame) -> FloatArray:
        _check_columns(feature_columns(frames), self.columns_)
        scores = np.full((len(frames), len(self.aus_)), np.nan, np.float32, order="F")
        with one_blas_thread():
            batches = _batches(people(frames, self.columns_))
            for parts in parallel_map(partial(_score_people, self.fitted), batches):
                for rows, values in parts:
                    scores[rows] = values
        return scores

    def groups(self) -> pd.DataFrame:
        """The LRBN's weights from each hidden node to each AU; empty with fewer than two AUs."""
        prior = self.fitted.prior
        names = [f"group {number + 1}" for number in range(len(prior.hidden_bias))]
        return pd.DataFrame(prior.weights, [self.aus_[k] for k in prior.columns], names)

    def describe(self) -> str:
        """What was fitted, in sentences for a paper's methods."""
        recipe = self.fitted.recipe
        inputs = {
            "distances and positions of eye-aligned facial landmarks": recipe.landmarks,
            f"{len(recipe.others)} measurement columns": recipe.others,
        }
        views = {
            "as measured": True,
            "relative to the person's neutral face": recipe.rest,
            "relative to the person's own range": recipe.quantiles,
            "over neighbouring frames": recipe.reaches,
        }
        what, how = (
            " and ".join(k for k, used in each.items() if used) for each in (inputs, views)
        )
        text = (
            f"Each action unit was predicted by Gaussian-kernel ridge regression on {what}, taken "
            f"{how.replace(' and ', ', ', how.count(' and ') - 1)}. The penalty, the calibration "
            "and the thresholds were chosen by cross-validation within the training data."
        )
        return text + (self.fitted.prior.strength > 0) * (
            " Where a frame was coded in part, its codes informed the other action units through a "
            "latent regression Bayesian network (Wang, Hao and Ji, 2019)."
        )

    def save(self, path: str | Path) -> None:
        """Write the model as arrays and JSON. Every later release can open it."""
        write_model(self.fitted, Path(path))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a saved model. No code in the file is ever run."""
        fitted = read_model(Path(path))
        return cls(fitted.seed)._keep(fitted)


def _check_columns(found: list[str], fitted: list[str]) -> None:
    """Extra columns count too: the first 49 of 68 points are not the 49 points."""
    for verb, these, others in (("lack", fitted, set(found)), ("also have", found, set(fitted))):
        if odd := [str(name) for name in these if name not in others]:
            more = f" and {len(odd) - 3:,} more" * (len(odd) > 3)
            raise InputError(
                f"The model was fitted on other columns: these measurements {verb} "
                f"{', '.join(odd[:3])}{more}. Measure them as the coded video was measured."
            )


def _batches(everyone: Iterable[Person]) -> Iterator[list[Person]]:
    batch: list[Person] = []
    n_frames = 0
    for person in everyone:
        batch.append(person)
        n_frames += len(person.rows)
        if n_frames >= BATCH_FRAMES:
            yield batch
            batch, n_frames = [], 0
    yield batch


def _score_people(fitted: Fitted, batch: list[Person]) -> list[tuple[IntArray, FloatArray]]:
    """One person at a time, so that not even rounding depends on who else is in the table."""
    parts = []
    with one_blas_thread():
        for person in batch:
            at_rest = person.rows[person.neutral]
            for rows, features in describe(fitted.recipe, person):
                scores = fitted.model.scores(features)
                if len(at_rest):
                    scores[np.isin(rows, at_rest)] = AT_REST + 0 * fitted.model.bias
                parts.append((rows, scores))
    return parts

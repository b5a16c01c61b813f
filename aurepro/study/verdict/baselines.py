"""What a lab would do otherwise, trained and tested on the same folds as the coder."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression, Ridge

from aurepro.coder.calibration import match_spread
from aurepro.coder.examples import Examples, spread
from aurepro.coder.learner import varies
from aurepro.data.frames import (
    DETECTED,
    PROBABILITY,
    SCORE,
    au_column,
    au_of,
    is_intensity,
    kind_of,
)
from aurepro.features.views import Recipe
from aurepro.runtime.arrays import FloatArray, IntArray, Labels

MAX_ROWS = 4_000
NARROW = 200  # features, up to which Newton's method is the faster


def baseline_labels(train: Examples, features: FloatArray) -> dict[str, Labels]:
    """Each baseline's labels for new features, and NaN in the columns that it cannot label."""
    always = [np.nan if is_intensity(au) else 1 for au in train.aus]
    return {
        "always-present": np.tile(always, (features.shape[1], 1)),
        "logistic": logistic_labels(train, features),
        **_detector_labels(train, features),
    }


def detector_says(outputs: Mapping[str, ArrayLike], au: str) -> FloatArray | None:
    """A detector's own 0 or 1; without one, whether a probability reaches a half or a score 1."""
    for kind, threshold in ((DETECTED, 0.5), (PROBABILITY, 0.5), (SCORE, 1)):
        if au_column(au, kind) in outputs:
            return (np.asarray(outputs[au_column(au, kind)]) >= threshold).astype(float)
    return None


def _whole(intensities: FloatArray) -> Labels:
    return np.clip(np.round(intensities), 0, 5)


def _stretched(known: FloatArray, codes: Labels, new: FloatArray) -> Labels:
    slope, offset = match_spread(known, codes)
    return _whole(slope * new + offset)


def logistic_labels(train: Examples, features: FloatArray) -> Labels:
    """Logistic regression with balanced classes, and ridge regression for intensities.

    They see the coder's measures, and their change from the neutral face if there is one.
    """
    known, new = (
        np.hstack(list(each[: 1 + train.recipe.rest])) for each in (train.features, features)
    )
    filled = np.ma.masked_invalid(known)
    mean, scale = filled.mean(axis=0).filled(0), filled.std(axis=0).filled(0)
    known, new = (np.nan_to_num((x - mean) / np.where(scale, scale, np.inf)) for x in (known, new))
    labels = np.zeros((len(new), len(train.aus)))
    for k, (au, column) in enumerate(zip(train.aus, train.codes.T)):
        if not varies(column):
            continue
        rows: IntArray = np.flatnonzero(~np.isnan(column))
        if varies(column[fewer := spread(rows, MAX_ROWS)]):
            rows = fewer
        x, y = known[rows], column[rows]
        if is_intensity(au):
            ridge = Ridge(alpha=x.shape[1]).fit(x, y)
            labels[:, k] = _stretched(ridge.predict(x), y, ridge.predict(new))
        else:
            solver = "newton-cholesky" if x.shape[1] <= NARROW else "lbfgs"
            logistic = LogisticRegression(
                C=0.1, class_weight="balanced", solver=solver, tol=1e-3, max_iter=1000
            )
            labels[:, k] = logistic.fit(x, y).predict(new)
    return labels


def _detector_outputs(recipe: Recipe, features: FloatArray, au: str) -> dict[str, FloatArray]:
    """The detector's columns for an AU, with 0 where it gave none."""
    outputs = {}
    for place, name in enumerate(recipe.others, -len(recipe.others)):
        if au_of(name) == au:
            values = np.nan_to_num(features[0, :, place])
            # The features hold a score's square root.
            outputs[name] = (
                np.round(values * np.abs(values), 4) if kind_of(name) == SCORE else values
            )
    return outputs


def best_threshold(scores: FloatArray, codes: Labels) -> tuple[float, float]:
    """The highest F1 that a threshold on the scores reaches on these codes, and that threshold."""
    values, which = np.unique(scores.astype(float), return_inverse=True)
    hits, calls = (np.bincount(which, weights)[::-1].cumsum()[::-1] for weights in (codes, None))
    f1 = 2 * hits / (calls + hits[0])
    best = f1.argmax()
    return f1[best], values[best - 1 : best + 1].mean() if best else -np.inf


def _detector_labels(train: Examples, features: FloatArray) -> dict[str, Labels]:
    """The detector's own answers, and its best output with a threshold or scale from the codes."""
    plain, tuned = np.full((2, features.shape[1], len(train.aus)), np.nan)
    for k, (name, column) in enumerate(zip(train.aus, train.codes.T)):
        au, coded = au_of(name), ~np.isnan(column)
        known = _detector_outputs(train.recipe, train.features, au)
        new, score = _detector_outputs(train.recipe, features, au), au_column(au, SCORE)
        if name == au and new:
            plain[:, k] = tuned[:, k] = detector_says(new, au)
            if varies(column):
                tried = [(*best_threshold(known[each][coded], column[coded]), each) for each in new]
                _, threshold, best = max(tried)
                tuned[:, k] = new[best] > threshold
        elif score in new:
            plain[:, k] = tuned[:, k] = _whole(new[score])
            if varies(column):
                tuned[:, k] = _stretched(known[score][coded], column[coded], new[score])
    return {"detector": plain, "detector-tuned": tuned}

"""What a lab would do otherwise, trained and tested on the same folds as the coder."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from aurepro.coder.calibration import match_spread
from aurepro.coder.examples import Examples, spread
from aurepro.coder.learner import obstacle
from aurepro.data.frames import DETECTED, PROBABILITY, SCORE, au_column, au_of, is_intensity
from aurepro.runtime.arrays import FloatArray, IntArray, Labels

MAX_ROWS = 4_000


def baseline_labels(train: Examples, test: Examples) -> dict[str, Labels]:
    """Each baseline's labels for the test frames, and NaN in the columns that it cannot code."""
    always = [np.nan if is_intensity(au) else 1 for au in train.aus]
    return {
        "always-present": np.tile(always, (len(test.rows), 1)),
        "logistic": logistic_labels(train, test),
        **_detector_labels(train, test),
    }


def _whole(intensities: FloatArray) -> Labels:
    return np.clip(np.round(intensities), 0, 5)


def _stretched(known: FloatArray, codes: Labels, new: FloatArray) -> Labels:
    slope, offset = match_spread(known, codes)
    return _whole(slope * new + offset)


def logistic_labels(train: Examples, test: Examples) -> Labels:
    """Logistic regression with balanced classes, and ridge regression for intensities.

    They see the coder's measures, and their change from the neutral face if there is one.
    """
    known, new = (np.hstack(list(each.features[: 1 + each.recipe.rest])) for each in (train, test))
    filled = np.ma.masked_invalid(known)
    mean, scale = filled.mean(axis=0).filled(0), filled.std(axis=0).filled(0)
    known, new = (np.nan_to_num((x - mean) / np.where(scale, scale, np.inf)) for x in (known, new))
    labels = np.zeros(test.codes.shape)
    for k, (au, column) in enumerate(zip(train.aus, train.codes.T)):
        if obstacle(column):
            continue
        rows: IntArray = np.flatnonzero(~np.isnan(column))
        if not obstacle(column[fewer := spread(rows, MAX_ROWS)]):
            rows = fewer
        x, y = known[rows], column[rows]
        if is_intensity(au):
            ridge = Ridge(alpha=x.shape[1]).fit(x, y)
            labels[:, k] = _stretched(ridge.predict(x), y, ridge.predict(new))
        else:
            logistic = LogisticRegression(C=0.1, class_weight="balanced", tol=1e-3, max_iter=1000)
            labels[:, k] = logistic.fit(x, y).predict(new)
    return labels


def _detector_outputs(examples: Examples, au: str) -> dict[str, FloatArray]:
    """The detector's `score`, `probability` or `detected` for an AU, and 0 where it gave none."""
    others = examples.recipe.others
    outputs = {
        kind: np.nan_to_num(
            examples.features[0, :, others.index(au_column(au, kind)) - len(others)]
        )
        for kind in (DETECTED, PROBABILITY, SCORE)
        if au_column(au, kind) in others
    }
    if SCORE in outputs:  # the features hold its square root
        outputs[SCORE] = np.round(outputs[SCORE] * np.abs(outputs[SCORE]), 4)
    return outputs


def best_threshold(scores: FloatArray, codes: Labels) -> tuple[float, float]:
    """The highest F1 that a threshold on the scores reaches on these codes, and that threshold."""
    values, which = np.unique(scores.astype(float), return_inverse=True)
    hits, calls = (np.bincount(which, weights)[::-1].cumsum()[::-1] for weights in (codes, None))
    f1 = 2 * hits / (calls + hits[0])
    best = f1.argmax()
    return f1[best], values[best - 1 : best + 1].mean() if best else -np.inf


def _detector_labels(train: Examples, test: Examples) -> dict[str, Labels]:
    """The detector's own answers, and its best output with a threshold or scale from the codes."""
    plain, tuned = np.full((2, *test.codes.shape), np.nan)
    for k, (name, column) in enumerate(zip(train.aus, train.codes.T)):
        au, coded = au_of(name), ~np.isnan(column)
        known, new = _detector_outputs(train, au), _detector_outputs(test, au)
        if name == au and new:
            kind = next(iter(new))
            plain[:, k] = tuned[:, k] = new[kind] >= (1 if kind == SCORE else 0.5)
            if not obstacle(column):
                tried = [(*best_threshold(known[kind][coded], column[coded]), kind) for kind in new]
                _, threshold, kind = max(tried)
                tuned[:, k] = new[kind] > threshold
        elif SCORE in new:
            plain[:, k] = tuned[:, k] = _whole(new[SCORE])
            if not obstacle(column):
                tuned[:, k] = _stretched(known[SCORE][coded], column[coded], new[SCORE])
    return {"detector": plain, "detector-tuned": tuned}

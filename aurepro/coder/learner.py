"""Kernel ridge regression per code column, starting from what anatomy or the detector suggests."""

from collections import defaultdict
from dataclasses import replace
from math import ceil

import numpy as np
from scipy.special import expit

from aurepro.coder.blending import choose_blend, own_outputs
from aurepro.coder.calibration import calibrate
from aurepro.coder.examples import Examples
from aurepro.coder.model import Model
from aurepro.coder.prior import NO_PRIOR, learn_prior
from aurepro.coder.regression import Regression, Scaler
from aurepro.coder.ridge import (
    PENALTIES,
    choose_penalty,
    discount_sequences,
    redundancy,
    ridge_weights,
)
from aurepro.coder.time.clock import nearest
from aurepro.coder.time.learning import flows_in_time, learn_timing
from aurepro.coder.time.timing import REACH, Timing
from aurepro.data.frames import DETECTED, au_of, is_intensity, kind_of
from aurepro.evaluation import Fold
from aurepro.evaluation.metrics import defined_mean
from aurepro.features.anatomy import span_signs
from aurepro.features.kernel import nystroem, similarity
from aurepro.features.views import Recipe
from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.blas import one_blas_thread

MIN_CENTRES, MAX_CENTRES = 384, 1024
# The prior: a standard deviation of an AU's cue adds 0.2 ± 0.12 to its probability, and its rate
# is that of all AUs ± 0.3.
CUE_SLOPE, CUE_SPREAD, RATE_SPREAD = 0.2, 0.12, 0.3
TYPICAL_INTENSITY = 3  # dividing by it lets intensities share the prior of occurrences
MIN_AGREEMENT = 0.95
CHANGES = ("motion", "change")


def varies(codes: Labels) -> bool:
    """Whether a column has two different codes."""
    return len(np.unique(codes[~np.isnan(codes)])) > 1


def obstacles(aus: list[str], codes: Labels) -> dict[str, str]:
    """The columns that cannot be learned, each with the reason."""
    reasons = {}
    for name, column in zip(aus, codes.T):
        some_present, some_absent = (column > 0).any(), (column == 0).any()
        if not is_intensity(name):
            if not varies(column):
                reasons[name] = (
                    f"no usable frame is coded as {'absent' if some_present else 'present'}"
                )
        elif not some_present:  # the AU may well be present, and not rated
            reasons[name] = "no usable frame is rated 1 to 5"
        elif not varies(column):
            reasons[name] = "all its ratings are the same"
        elif not some_absent and (au_of(name) in reasons or au_of(name) not in aus):
            reasons[name] = "it is rated only where present, and no frame is coded as absent"
    return reasons


def fit_scaler(recipe: Recipe, features: FloatArray) -> Scaler:
    """Two standard deviations become 1, before the tanh. A constant feature becomes 0."""
    sample = features[:, :: ceil(features.shape[1] / 4096)].astype(float)
    mean = defined_mean(sample, axis=1)
    spread = np.sqrt(defined_mean((sample - mean[:, None]) ** 2, axis=1))
    # A detector's yes or no mostly repeats its score, so it counts for half.
    halved = [kind_of(name) == DETECTED for name in recipe.others]
    spread[:, recipe.face.shape[1] :] *= np.where(halved, 2, 1)
    moves = spread > 1e-6 * np.abs(mean[0])
    factor = np.divide(0.5, spread, out=np.zeros_like(spread), where=moves)
    stand_in = np.array([view not in CHANGES for view in recipe.views])
    return Scaler(*(part.astype(np.float32) for part in (np.nan_to_num(mean), factor, stand_in)))


def cue_directions(recipe: Recipe, aus: list[str], points: FloatArray) -> FloatArray:
    """For each column, the sum of features that should rise with it, scaled to unit spread.

    It has the spans that the AU moves, and the detector's own columns for that AU.
    """
    anatomy, detector = np.zeros((2, len(recipe.views), recipe.n_measures, len(aus)), np.float32)
    n_face, levels = recipe.face.shape[1], [view not in CHANGES for view in recipe.views]
    for k, au in enumerate(map(au_of, aus)):
        if n_face:
            anatomy[levels, :n_face, k] = span_signs(au)
        detector[0, n_face:, k] = [au_of(name) == au for name in recipe.others]

    def scaled(directions: FloatArray) -> FloatArray:
        directions = directions.reshape(-1, len(aus))
        spread = (points @ directions).std(axis=0)
        return np.divide(directions, spread, out=0 * directions, where=spread > 1e-6)

    return scaled(scaled(anatomy) + scaled(detector))


def kernel_gamma(points: FloatArray) -> float:
    """The width at which two typical frames have a similarity of 1/e."""
    return 0.5 / max(float(points.var(axis=0).sum()), 0.1)


def agreeing_pairs(aus: list[str], codes: Labels) -> list[list[int]]:
    """An AU's occurrence and intensity columns, unless the sheet shows they were coded apart."""
    pairs = []
    for k, name in enumerate(aus):
        if is_intensity(name) and au_of(name) in aus:
            pair = [aus.index(au_of(name)), k]
            present = codes[:, pair][~np.isnan(codes[:, pair]).any(axis=1)] > 0
            agree = present.all(axis=1).sum() >= MIN_AGREEMENT * present.any(axis=1).sum()
            if agree and all(varies(codes[:, column]) for column in pair):
                pairs.append(pair)
    return pairs


@one_blas_thread()
def learn_model(examples: Examples, seed: int, with_prior: bool = True) -> Model:
    """Fit the coder: the one way in, for `AUCoder.fit`, for `complete` and for its verdict."""
    folds = examples.split(seed).folds
    regression, inner, held_out = learn_regression(examples, folds, seed)
    # How the mean probability depends on the truth, by which a count can be corrected.
    sensitivity, false_alarm = (
        defined_mean(np.where(examples.codes == code, expit(held_out), np.nan), axis=0)
        for code in (1, 0)
    )
    counted = ~np.isnan(regression.bias) & [not is_intensity(au) for au in examples.aus]
    return Model(
        aus=examples.aus,
        unlearned=obstacles(examples.aus, examples.codes),
        seed=seed,
        recipe=examples.recipe,
        regression=regression,
        prior=learn_prior(examples, held_out, seed) if with_prior else NO_PRIOR,
        timing=_learn_timing(examples, folds, inner, regression.cuts[counted, 0]),
        sensitivity=np.where(counted, sensitivity, 1),
        false_alarm=np.where(counted, false_alarm, 0),
    )


def _learn_timing(
    examples: Examples, folds: list[Fold], inner: list[Regression], cuts: FloatArray
) -> Timing | None:
    """Learn about time from the coded clips, as scored by regressions that did not see them."""
    clips, learned = examples.clips, ~np.isnan(inner[0].bias)
    if clips is None or not learned.any():
        return None
    codes = clips.codes[:, learned]
    coded = clips.clock[~np.isnan(codes).all(axis=1)]
    if not len(coded):
        return None
    kept = np.abs(clips.clock - coded[nearest(clips.clock, coded)]) <= REACH
    if not clips.usable[kept].any():
        return None
    fold = np.zeros(len(examples.codes), int)
    for number, (_, test) in enumerate(folds):
        fold[test] = number
    fold = fold[nearest(clips.clock, examples.clock)]
    scores = np.full(codes.shape, np.nan, np.float32)
    for number, regression in enumerate(inner):
        rows = kept & clips.usable & (fold == number)
        scores[rows] = regression.scores(clips.features[:, rows[clips.usable]])[:, learned]
    footage = scores[kept], clips.clock[kept], codes[kept]
    if not (examples.recipe.reaches or flows_in_time(*footage)):
        return None
    return learn_timing(*footage, cuts, clips.frame_rate)


def learn_regression(
    examples: Examples, folds: list[Fold], seed: int
) -> tuple[Regression, list[Regression], FloatArray]:
    """The regressions on all examples, those of the inner folds, and their held-out scores."""
    scaler = fit_scaler(examples.recipe, examples.features)
    points = scaler(examples.features)
    # The centres must span the measures, and an embedding has many.
    n_centres = min(max(2 * examples.recipe.n_measures, MIN_CENTRES), MAX_CENTRES)
    centres = points[np.random.default_rng(seed).permutation(len(points))[:n_centres]]
    gamma = kernel_gamma(centres)
    whiten = nystroem(centres, gamma, jitter=1e-3)
    directions = cue_directions(examples.recipe, examples.aus, points)
    kernel, cues = similarity(points, centres, gamma) @ whiten, points @ directions
    del points
    picks = own_outputs(examples.recipe, examples.aus)
    outputs = scaler.direct(examples.features, picks)
    weights = np.zeros((len(folds) + 1, len(centres) + 3, len(examples.aus)), np.float32)
    weights[:, -1] = np.nan
    cuts = np.full((len(examples.aus), 5), np.inf, np.float32)
    scores = np.full(cues.shape, np.nan)
    unlearned = obstacles(examples.aus, examples.codes)
    if able := [k for k, au in enumerate(examples.aus) if au not in unlearned]:
        aus = [examples.aus[k] for k in able]
        learnable = replace(examples, aus=aus, codes=examples.codes[:, able])
        fitted = _fit(learnable, kernel, cues[:, able], outputs[:, able], folds)
        weights[..., able], cuts[able], scores[:, able] = fitted
    pairs = agreeing_pairs(examples.aus, examples.codes)
    *inner, whole = (
        Regression(
            scaler=scaler,
            centres=centres,
            gamma=gamma,
            kernel_weights=whiten @ each[:-3],
            linear_weights=directions * each[-3],
            direct_weights=picks * each[-2],
            bias=each[-1],
            cuts=cuts,
            pairs=pairs,
        )
        for each in weights
    )
    return whole, inner or [whole], scores


def _fit(
    examples: Examples, kernel: FloatArray, cues: FloatArray, outputs: FloatArray, folds: list[Fold]
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Calibrated weights, the cuts, and the held-out scores.

    Weights are indexed [fold or all, kernel feature or cue or detector's output or 1, column].
    """
    graded = [is_intensity(au) for au in examples.aus]
    targets = (examples.codes / np.where(graded, TYPICAL_INTENSITY, 1)).astype(np.float32)
    repeats = np.array([redundancy(column[~np.isnan(column)]) for column in examples.codes.T])
    weights = _regress(kernel, cues, targets, examples.sequence, folds, repeats)
    held_out = np.empty((len(PENALTIES), *targets.shape), np.float32)
    # With too few frames for folds, the fit's own scores stand in, and the priors prevail.
    tests = [test for _, test in folds] or [np.arange(len(kernel))]
    for rows, each in zip(tests, weights):
        held_out[:, rows] = kernel[rows] @ each[:, :-2] + cues[rows] * each[:, -2:-1] + each[:, -1:]
    errors = np.array([np.nanmean((each.clip(0) - targets) ** 2, axis=0) for each in held_out])
    n_independent = np.sum(~np.isnan(targets), axis=0) / repeats
    best = choose_penalty(errors, n_independent)
    blend = choose_blend(held_out[best], outputs, targets, graded, n_independent)
    scores = blend.kept * held_out[best] + blend.slope * outputs + blend.offset
    slopes, offsets, cuts = calibrate(scores, examples.codes, graded, repeats)
    calibrated = slopes * np.insert(blend.kept * weights[:, best], -1, blend.slope, axis=1)
    calibrated[:, -1] += slopes * blend.offset + offsets
    return calibrated, cuts, slopes * scores + offsets


def _regress(
    kernel: FloatArray,
    cues: FloatArray,
    targets: FloatArray,
    sequence: IntArray,
    folds: list[Fold],
    repeats: FloatArray,
) -> FloatArray:
    """Weights indexed [fold, penalty, kernel feature or cue or 1, column]; all rows come last."""
    rate, centre = np.nanmean(targets), cues.mean(axis=0)
    trains = [np.isin(np.arange(len(kernel)), train) for train, _ in folds]
    trains.append(np.ones(len(kernel), bool))
    coded_alike = defaultdict(list)
    for k, column in enumerate(targets.T):
        coded_alike[np.isnan(column).tobytes()].append(k)
    weights = np.empty((len(trains), len(PENALTIES), kernel.shape[1] + 2, len(centre)), np.float32)
    for columns in coded_alike.values():
        rows = np.flatnonzero(~np.isnan(targets[:, columns[0]]))
        cue = (cues[rows] - centre)[:, columns]
        # Regressing what the prior's mean leaves, on features scaled by its spread, applies it.
        residuals = targets[rows][:, columns] - rate - CUE_SLOPE * cue
        constant = np.full(len(rows), RATE_SPREAD, np.float32)
        table = np.column_stack([kernel[rows], constant, CUE_SPREAD * cue, residuals])
        discount_sequences(table, sequence[rows])
        penalties = np.outer(repeats[columns], PENALTIES)
        weights[..., columns] = ridge_weights(table, [each[rows] for each in trains], penalties)
    weights[:, :, -2:] = weights[:, :, [-1, -2]]
    weights[:, :, -2] = CUE_SLOPE + CUE_SPREAD * weights[:, :, -2]
    weights[:, :, -1] = rate + RATE_SPREAD * weights[:, :, -1] - centre * weights[:, :, -2]
    return weights

"""From held-out scores to probabilities and intensities, and from those to codes."""

import numpy as np
from scipy.special import expit, logit

from aurepro.runtime.arrays import FloatArray, Labels

# A regression on 0 and 1 is nearly a probability already. With few codes to say otherwise, the
# log-odds rise by 6 per unit of score and are even a little below a half.
PIVOT = 0.4
USUAL_LINK = np.array([6.0, 0.0])
LINK_SPREAD = np.array([2.0, 0.5])
INTENSITY_CUTS = np.arange(5) + 0.5


def fit_link(scores: FloatArray, codes: Labels, prior: FloatArray, redundancy: float) -> FloatArray:
    """Platt's sigmoid, as its slope and its log-odds at `PIVOT`, under a Gaussian prior.

    Video repeats itself, so its slope stays nearer the prior. The offset does not, because it is
    what makes the probabilities' mean equal the codes'.
    """
    design = np.column_stack([scores - PIVOT, np.ones(len(scores))])
    link, precision = np.zeros(2), np.array([redundancy, 1]) / LINK_SPREAD**2
    for _ in range(50):
        p = expit(design @ link)
        gradient = design.T @ (p - codes) + precision * (link - prior)
        step = np.linalg.solve((design.T * (p * (1 - p))) @ design + np.diag(precision), gradient)
        link -= step / max(1, np.abs(step).max() / 2)  # a full Newton step can overshoot
        if np.abs(step).max() < 1e-6:
            break
    return link


def f1_cut(log_odds: FloatArray) -> float:
    """The log-odds above which calling an AU present maximises the expected F1.

    That is where the probability is half of the best F1 (Lipton, Elkan and Naryanaswamy 2014).
    """
    p = np.sort(expit(log_odds))[::-1]
    expected = 2 * np.cumsum(p) / (p.sum() + np.arange(1, len(p) + 1))
    return float(logit(expected.max() / 2))


def match_spread(scores: FloatArray, codes: Labels) -> tuple[float, float]:
    """The slope and offset that give scores the codes' mean and spread, which maximises ICC.

    Regression alone pulls toward the mean, and would hardly ever say 0 or 5.
    """
    slope = codes.std() / max(scores.std(), 1e-6)
    return slope, codes.mean() - slope * scores.mean()


def calibrate(
    scores: FloatArray, codes: Labels, is_intensity: list[bool], redundancy: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each column's slope, offset and cuts. Occurrences borrow strength from a shared sigmoid."""
    coded = ~np.isnan(codes)
    pooled = coded & ~np.array(is_intensity)
    shared = fit_link(scores[pooled], codes[pooled], USUAL_LINK, float(redundancy.mean()))
    slopes, offsets = np.empty((2, len(is_intensity)))
    cuts = np.full((len(is_intensity), len(INTENSITY_CUTS)), np.inf)
    for k, rows in enumerate(coded.T):
        if is_intensity[k]:
            slopes[k], offsets[k] = match_spread(scores[rows, k], codes[rows, k])
            cuts[k] = INTENSITY_CUTS
        else:
            slopes[k], at_pivot = fit_link(scores[rows, k], codes[rows, k], shared, redundancy[k])
            offsets[k] = at_pivot - slopes[k] * PIVOT
            cuts[k, 0] = f1_cut(slopes[k] * scores[:, k] + offsets[k])
    return slopes, offsets, cuts

"""Fall back on the detector's own output, as far as held-out codes say that it is the better.

With few codes a regression on many features adds noise to a good detector, and the square root
and the tanh that suit the kernel bend an intensity that was already straight.
"""

from typing import NamedTuple

import numpy as np

from aurepro.data.frames import PROBABILITY, SCORE, au_of, is_intensity, kind_of
from aurepro.features.views import Recipe
from aurepro.runtime.arrays import FloatArray

SHARES = np.linspace(0, 1, 5)


class Blend(NamedTuple):
    """A score is `kept` times the regression's, plus `slope` times the output, plus `offset`."""

    kept: FloatArray
    slope: FloatArray
    offset: FloatArray


def own_outputs(recipe: Recipe, aus: list[str]) -> FloatArray:
    """The `direct_weights` that give each column the detector's own output for its AU."""
    picks = np.zeros((2, recipe.n_measures, len(aus)), np.float32)
    for k, name in enumerate(aus):
        for place, output in enumerate(recipe.others, -len(recipe.others)):
            if au_of(output) == au_of(name) and kind_of(output) in (SCORE, PROBABILITY):
                # A score's measure is its root, which suits an occurrence and not an intensity.
                picks[int(kind_of(output) == SCORE and is_intensity(name)), place, k] = 1
    return picks


def choose_blend(
    held_out: FloatArray,
    outputs: FloatArray,
    targets: FloatArray,
    graded: list[bool],
    n_independent: FloatArray,
) -> Blend:
    """The share of the detector that gives each column the least error, with the others' advice."""
    n_columns = targets.shape[1]
    lines, losses = np.zeros((2, n_columns)), np.zeros((len(SHARES), n_columns))
    for k in range(n_columns):
        coded = ~np.isnan(targets[:, k])
        target, output = targets[coded, k], outputs[coded, k]
        if output.std() < 1e-6:
            continue
        # A handful of codes cannot turn a detector upside down.
        agreement = (n_independent[k] * np.corrcoef(target, output)[0, 1] + 3) / (
            n_independent[k] + 5
        )
        slope = max(agreement, 0.01) * target.std() / output.std()
        lines[:, k] = slope, target.mean() - slope * output.mean()
        trials = np.outer(1 - SHARES, held_out[coded, k]) + np.outer(
            SHARES, slope * output + lines[1, k]
        )
        losses[:, k] = n_independent[k] / 2 * np.log(np.mean((trials - target) ** 2, axis=1) + 1e-9)
        # The line saw these codes. And a weak detector's occurrences are easily improved on.
        doubt = 0 if graded[k] else 10 * (1 - agreement**2)
        losses[:, k] += SHARES * (2 + doubt)
    has_output = lines[0] > 0
    losses += losses.sum(axis=1, keepdims=True) / max(has_output.sum(), 1)
    shares = np.where(has_output, SHARES[losses.argmin(axis=0)], 0)
    return Blend(1 - shares, shares * lines[0], shares * lines[1])

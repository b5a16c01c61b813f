"""The fitted regressions as plain arrays, and their predictions."""

from dataclasses import dataclass

import numpy as np

from aurepro.features.kernel import similarity
from aurepro.runtime.arrays import FloatArray, Labels


@dataclass(frozen=True)
class Scaler:
    """Standardises features, fills in those that are missing, and tames outliers."""

    mean: FloatArray
    factor: FloatArray
    stand_in: FloatArray
    """For each view, 1 if the level stands in where it is missing: an average person's view."""

    def __call__(self, features: FloatArray) -> FloatArray:
        """From [view, frame, measure] to a row per frame, between −1 and 1."""
        scaled = np.subtract(features.transpose(1, 0, 2), self.mean, order="C")
        if np.isnan(scaled).any():
            level = np.nan_to_num(scaled[:, :1]) * self.stand_in[:, None]
            scaled = np.where(np.isnan(scaled), level, scaled)
        scaled *= self.factor
        return np.tanh(scaled, out=scaled).reshape(len(scaled), self.mean.size)

    def direct(self, features: FloatArray, weights: FloatArray) -> FloatArray:
        """Weighted sums of the measures and of their signed squares, with no scaling."""
        level = np.where(np.isnan(features[0]), self.mean[0], features[0])
        return level @ weights[0] + (level * np.abs(level)) @ weights[1]


@dataclass(frozen=True)
class Regression:
    """A score per code column from kernel and linear terms, and what turns it into a label."""

    scaler: Scaler
    centres: FloatArray
    gamma: float
    kernel_weights: FloatArray
    linear_weights: FloatArray
    direct_weights: FloatArray
    """[0 for a measure itself or 1 for its square, measure, column]: a detector's own share."""
    bias: FloatArray
    """NaN for a column that could not be learned."""
    cuts: FloatArray
    """Five per column. A label is the number of them that its score exceeds."""
    pairs: list[list[int]]
    """The occurrence and intensity columns of each AU whose two codes must agree."""

    def scores(self, features: FloatArray) -> FloatArray:
        """A column per code: the log-odds of an occurrence, or an intensity before rounding."""
        points = self.scaler(features)
        scores = similarity(points, self.centres, self.gamma) @ self.kernel_weights
        scores += points @ self.linear_weights
        if self.direct_weights.any():
            scores += self.scaler.direct(features, self.direct_weights)
        return scores + self.bias

    def imply(self, given: Labels, scores: FloatArray) -> Labels:
        """Given codes, with the occurrences that their intensities imply in usable frames."""
        known = given.copy(order="F")
        for occurrence, intensity in self.pairs:
            uncoded = np.isnan(known[:, occurrence]) & ~np.isnan(scores[:, occurrence])
            known[uncoded, occurrence] = np.sign(known[uncoded, intensity])
        return known

    def labels(self, scores: FloatArray) -> Labels:
        """Each frame's labels, by its own scores alone."""
        labels = np.zeros_like(scores)
        for cut in self.cuts.T:
            labels += scores > cut
        return labels

    def reconcile(self, labels: Labels, given: Labels) -> None:
        """Make the intensities that are not given agree with their occurrences, in place."""
        for occurrence, intensity in self.pairs:
            level = labels[:, occurrence] * np.maximum(labels[:, intensity], 1)
            np.copyto(labels[:, intensity], level, where=np.isnan(given[:, intensity]))

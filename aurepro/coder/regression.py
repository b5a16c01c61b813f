"""A fitted model as plain arrays, and its predictions."""

from dataclasses import dataclass

import numpy as np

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


def similarity(points: FloatArray, centres: FloatArray, gamma: float) -> FloatArray:
    """The Gaussian kernel, exp(−gamma · squared distance), from each point to each centre."""
    exponent = points @ centres.T
    exponent -= np.einsum("ij,ij->i", points, points)[:, None] / 2
    exponent -= np.einsum("ij,ij->i", centres, centres) / 2
    exponent *= 2 * gamma
    return np.exp(exponent, out=exponent)


@dataclass(frozen=True)
class Model:
    """A score per code column from kernel and linear terms, and what turns it into a code."""

    scaler: Scaler
    centres: FloatArray
    gamma: float
    kernel_weights: FloatArray
    linear_weights: FloatArray
    bias: FloatArray
    """NaN for a column that could not be learned."""
    cuts: FloatArray
    """Five per column. A code is the number of them that its score exceeds."""
    pairs: list[list[int]]
    """The occurrence and intensity columns of each AU whose two codes must agree."""

    def scores(self, features: FloatArray) -> FloatArray:
        """A column per code: the log-odds of an occurrence, or an intensity before rounding."""
        points = self.scaler(features)
        scores = similarity(points, self.centres, self.gamma) @ self.kernel_weights
        scores += points @ self.linear_weights
        return scores + self.bias

    def imply(self, given: Labels, scores: FloatArray) -> Labels:
        """Given codes, with the occurrences that their intensities imply in usable frames."""
        known = given.copy(order="F")
        for occurrence, intensity in self.pairs:
            uncoded = np.isnan(known[:, occurrence]) & ~np.isnan(scores[:, occurrence])
            known[uncoded, occurrence] = np.sign(known[uncoded, intensity])
        return known

    def decide(self, scores: FloatArray, given: Labels | None = None) -> Labels:
        """Codes from scores, NaN where there is no score, and the `given` codes as they are."""
        codes = np.where(np.isnan(scores), scores, 0)
        for cut in self.cuts.T:
            codes += scores > cut
        for occurrence, intensity in self.pairs:
            present = codes[:, occurrence]
            if given is not None:
                present = np.where(np.isnan(given[:, occurrence]), present, given[:, occurrence])
            codes[:, intensity] = present * np.maximum(codes[:, intensity], 1)
        return codes if given is None else np.where(np.isnan(given), codes, given)

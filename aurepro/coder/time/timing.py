"""From a person's scores and given codes to labels, frame after frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from aurepro.coder.time.bridge import Bridge, bridge_levels, moving_clock
from aurepro.coder.time.chain import Chain, code_ratios, forward_backward
from aurepro.coder.time.clock import nearest_codes
from aurepro.coder.time.evidence import Evidence, gather_evidence, movement
from aurepro.runtime.arrays import FloatArray, Labels

REACH = 400  # ticks. Beyond this a code's say fades, and at twice this the face alone speaks.
MOST_TRUST = 20.0  # at this, the labels all but follow each frame's own score
SUREST = 20  # log-odds


class Prediction(NamedTuple):
    """Frames by code columns."""

    labels: Labels
    expected: FloatArray
    """The probability of an occurrence, or an intensity before rounding."""


@dataclass(frozen=True)
class Timing:
    """What was learned about time, for the learned columns: occurrences, then intensities."""

    frame_rate: float
    """That of the training video, or 0 if it had no times."""
    scales: FloatArray
    """[span, column]: the usual size of a rise in the scores."""
    chain: Chain
    slip: float
    """The share of codes that are taken for mistakes."""
    near_cuts: FloatArray
    """Near a code, an AU is present above this probability."""
    trust_alone: float
    """Far from any code, how much of a score's log-odds counts per tick."""
    bridge: Bridge
    means: FloatArray
    """Of each intensity."""
    stretch: float
    """Makes up for the spread that intensities lose by averaging and rounding."""

    def predict(
        self, scores: FloatArray, clock: FloatArray, codes: Labels, cuts: FloatArray
    ) -> Prediction:
        """Label frames. `cuts` are the log-odds above which a face alone shows each AU."""
        evidence, n = gather_evidence(scores, clock), len(self.near_cuts)
        moving = movement(evidence, self.scales)
        # How much the codes count in each cell, from 1 near a code to 0 far from all.
        near = np.clip(2 - nearest_codes(clock, codes)[1] / REACH, 0, 1)
        labels, expected = np.empty((2, *scores.shape), np.float32)

        log_ratios, alone = self.log_ratios_alone(evidence, cuts), expit(evidence.steady[:, :n])
        log_ratios += near[:, :n] * (self.chain.log_ratios(evidence) - log_ratios)
        ratios = np.exp(log_ratios) * code_ratios(codes[:, :n], self.slip)
        present = forward_backward(ratios, *self.chain.switches(evidence, moving)).present
        labels[:, :n] = present > 0.5 + near[:, :n] * (self.near_cuts - 0.5)
        expected[:, :n] = alone + near[:, :n] * (present - alone)

        for k, mean in enumerate(self.means, n):
            centred = evidence.steady[:, k] - mean
            level = self.stretch * centred
            if near[:, k].any():
                ticks = moving_clock(evidence, moving, k)
                bridged = bridge_levels(self.bridge, centred, ticks, codes[:, k] - mean)
                level += near[:, k] * (bridged - level)
            expected[:, k] = np.clip(mean + level, 0, 5)
        labels[:, n:] = np.round(expected[:, n:])
        return Prediction(labels, expected)

    def log_ratios_alone(self, evidence: Evidence, cuts: FloatArray) -> FloatArray:
        """What each frame says for present, where no code can correct it."""
        weight = np.minimum(self.trust_alone * evidence.lasts, MOST_TRUST)
        return np.clip(weight * (evidence.scores[:, : len(cuts)] - cuts), -SUREST, SUREST)

"""Learning the model of time from held-out scores, and from codes however far apart."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from aurepro.coder.calibration import f1_cut
from aurepro.coder.time.bridge import learn_bridge
from aurepro.coder.time.chain import code_ratios, forward_backward, learn_chain
from aurepro.coder.time.clock import nearest_codes
from aurepro.coder.time.evidence import Evidence, gather_evidence, movement
from aurepro.coder.time.timing import MOST_TRUST, REACH, Timing
from aurepro.evaluation.metrics import defined_mean, mean_metric
from aurepro.runtime.arrays import FloatArray, Labels

LEAST_SLIP, NEIGHBOURLY = 0.002, 5  # codes this many ticks apart can show each other's slips
ALIKE = 50  # ticks, within which the codes of real video resemble each other
TRUSTS_ALONE = (0.25, 0.5, 1.0, 4.0, MOST_TRUST)
F1_GIVEN_UP = 0.01  # at most, for steadier labels
IMAGINED_CODES = 200
STRETCHES = 1 + 0.05 * np.arange(7)


def flows_in_time(scores: FloatArray, clock: FloatArray, codes: Labels) -> bool:
    """Whether frames whose measurements do not look like video are video all the same.

    Stills may be numbered like video, and video may be measured badly. So ask whether the scores
    move smoothly, or a code says more about the next code than the face does.
    """
    scores, codes = ((each - defined_mean(each, axis=0)) for each in (scores, codes))
    scores, codes = (
        each / np.sqrt(defined_mean(each**2, axis=0) + 1e-9) for each in (scores, codes)
    )
    if defined_mean((scores[1:] * scores[:-1]).ravel()) > 0.5:
        return True
    # With next to no such pairs of codes, a weak likeness is assumed.
    likeness = [np.full(10, 0.3)]
    for column in codes.T:
        coded = ~np.isnan(column)
        likeness.append((column[coded][1:] * column[coded][:-1])[np.diff(clock[coded]) <= ALIKE])
    return bool(np.concatenate(likeness).mean() > max(defined_mean((scores * codes).ravel()), 0.1))


def learn_timing(
    scores: FloatArray, clock: FloatArray, codes: Labels, cuts: FloatArray, frame_rate: float
) -> Timing:
    """Fit the chains, one for each of the `cuts`, and the bridge for the other columns."""
    evidence, n = gather_evidence(scores, clock), len(cuts)
    scales = np.sqrt(np.mean(evidence.rises**2, axis=1)) + np.float32(1e-3)
    moving, slip = movement(evidence, scales), _slip_rate(codes[:, :n], clock)
    chain = learn_chain(evidence, moving, codes[:, :n], slip)
    switches = chain.switches(evidence, moving)
    ratios = np.exp(chain.log_ratios(evidence)) * code_ratios(codes[:, :n], slip)
    near_cuts = _near_cuts(forward_backward(ratios, *switches).present, codes[:, :n], clock)

    means = np.nan_to_num(defined_mean(codes, axis=0)).astype(np.float32)
    centred = evidence._replace(steady=evidence.steady - means)
    bridge = learn_bridge(centred, moving, codes - means, first=n)
    stretch = _stretch(centred.steady[:, n:], means[n:], codes[:, n:])
    timing = Timing(frame_rate, scales, chain, slip, near_cuts, 1.0, bridge, means[n:], stretch)
    return _with_steadiest_labels(timing, evidence, switches, codes[:, :n], cuts)


def _slip_rate(codes: Labels, clock: FloatArray) -> float:
    """The share of codes that differ from both of two close neighbours."""
    n_lone, n_tested = 0, 100
    for column in codes.T:
        coded = ~np.isnan(column)
        close, differs = np.diff(clock[coded]) <= NEIGHBOURLY, np.diff(column[coded]) != 0
        tested = close[1:] & close[:-1]
        n_lone += np.sum(tested & differs[1:] & differs[:-1])
        n_tested += np.sum(tested)
    return float(np.clip(n_lone / n_tested, LEAST_SLIP, 0.2))


def _near_cuts(present: FloatArray, codes: Labels, clock: FloatArray) -> FloatArray:
    """The probabilities that should give the best F1 on the uncoded frames near a code."""
    distances, cuts = nearest_codes(clock, codes)[1], np.full(codes.shape[1], 0.5, np.float32)
    for k, (p, away) in enumerate(zip(present.T, distances.T)):
        if len(open_ := p[(away > 0) & (away <= REACH)]) > 100:
            cuts[k] = expit(f1_cut(logit(open_.clip(1e-6, 1 - 1e-6))))
    return cuts


def _stretch(centred: FloatArray, means: FloatArray, codes: Labels) -> float:
    """The stretch at which rounded intensities agree best with the codes."""
    coded = ~np.isnan(codes).all(axis=1)
    if not coded.any():
        return 1.0
    trials = (np.clip(np.round(means + each * centred[coded]), 0, 5) for each in STRETCHES)
    return float(STRETCHES[np.argmax([mean_metric("icc", codes[coded], each) for each in trials])])


def _with_steadiest_labels(
    timing: Timing,
    evidence: Evidence,
    switches: tuple[FloatArray, FloatArray],
    codes: Labels,
    cuts: FloatArray,
) -> Timing:
    """Trust a lone frame as little as the codes allow: the less, the less the labels flicker."""
    trials = [replace(timing, trust_alone=trust) for trust in TRUSTS_ALONE]
    if not len(cuts):
        return trials[0]
    # Some frames' probabilities count as codes too, for where there are only a handful.
    coded = np.flatnonzero(~np.isnan(codes).all(axis=1))
    every = slice(None, None, len(codes) // IMAGINED_CODES + 1)
    truth, f1 = np.vstack([codes[coded], expit(evidence.steady[every, : len(cuts)])]), []
    for trial in trials:
        ratios = np.exp(trial.log_ratios_alone(evidence, cuts))
        labels = forward_backward(ratios, *switches).present > 0.5
        f1.append(mean_metric("f1", truth, np.vstack([labels[coded], labels[every]])))
    return next(trial for trial, own in zip(trials, f1) if own >= max(f1) - F1_GIVEN_UP)

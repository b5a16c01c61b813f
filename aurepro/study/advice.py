"""Which frames or stretches to code next, and which given codes to look at again."""

from math import ceil

import numpy as np
import pandas as pd

from aurepro.coder.examples import spread
from aurepro.coder.learner import fit_scaler, kernel_gamma
from aurepro.coder.ridge import PENALTIES, USUAL_PENALTY
from aurepro.data.codes.sheets import SLIP
from aurepro.data.events import frame_rates, runs
from aurepro.data.frames import KEY, TIME
from aurepro.features.kernel import similarity
from aurepro.features.table import FeatureTable
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread
from aurepro.study.coding import Coding
from aurepro.study.verdict.events import in_stretches

USUAL_ROUND, LARGEST_ROUND = 100, 5_000  # frames
MAX_COMPARED = 1_000  # of the open stills, and of the coded ones
NOISE = float(PENALTIES[USUAL_PENALTY])
LONGEST_GAP = 150  # ticks. A longer one counts as several, since one code cannot settle it.
SHORTEST_STRETCH, LONGEST_STRETCH = 125, 500  # ticks


def code_next(coding: Coding, slips: pd.DataFrame) -> pd.DataFrame:
    """code_next.csv: what would help most to code, best first, and then the possible slips."""
    wanted = worth_coding(coding)
    advice = pd.concat([wanted.assign(reason="uncertain"), slips.assign(reason=SLIP)])
    advice = advice.reset_index(drop=True).assign(AUs=None)
    keys = coding.table.frames.reindex(columns=[*KEY, TIME]).iloc[
        coding.table.rows[advice["place"]]
    ]
    advice = advice.join(keys.reset_index(drop=True)).astype({"code": "Int64", "expected": float})
    return advice[[*KEY, "reason", "au", "code", "expected", TIME, *wanted.columns[1:], "AUs"]]


def worth_coding(coding: Coding) -> pd.DataFrame:
    """The `place` of each frame to code, or of each stretch, with its start and end."""
    is_open, doubt = _doubt(coding)
    if not is_open.any():
        return pd.DataFrame({"place": np.zeros(0, int)})
    if coding.model.timing is None:
        return pd.DataFrame(
            {"place": informative_stills(coding.table, is_open, doubt, coding.given)}
        )
    return _in_video(coding, is_open, doubt)


def _doubt(coding: Coding) -> tuple[BoolArray, FloatArray]:
    """Which frames lack a code, and their summed variance, with rare AUs weighing more."""
    prediction, graded = coding.prediction, coding.model.graded
    labelled = ~np.isnan(prediction.labels)
    if len(coding.model.unlearned) == len(graded):  # with nothing learned, any frame would help
        labelled[:] = True
    is_open = np.asarray((np.isnan(coding.given) & labelled).any(axis=1))
    doubt = np.where(is_open, 1e-3, 0)  # so that with intensities alone, all frames count alike
    for p in np.nan_to_num(prediction.expected[:, ~graded]).T:
        doubt += p * (1 - p) / np.sqrt(max(p.mean(dtype=float), 0.02))
    return is_open, doubt


def _in_video(coding: Coding, is_open: BoolArray, doubt: FloatArray) -> pd.DataFrame:
    """Single frames for a lab that codes frames, and stretches for one that codes events."""
    coded, clock, follows = np.isfinite(coding.given).sum(axis=1) > 0, coding.clock, coding.follows
    if in_stretches(coded, follows, clock).sum() < coded.sum() / 2:
        n_wanted = min(np.clip(coded.sum(), USUAL_ROUND, LARGEST_ROUND), ceil(is_open.sum() / 5))
        # Frames that lack only some AUs are open too, but the wholly uncoded ones come first.
        is_open = is_open & ~coded if (is_open & ~coded).any() else is_open
        pieces = _pieces(is_open, follows, clock, LONGEST_GAP)
        return pd.DataFrame({"place": split_gaps(*pieces, doubt)[:n_wanted]})
    first, last = runs(coded, follows)
    length = np.clip(np.median(clock[last] - clock[first]), SHORTEST_STRETCH, LONGEST_STRETCH)
    first, last = _pieces(is_open, follows, clock, length)
    summed = np.r_[0, np.cumsum(doubt)]
    # A person's second stretch teaches less than somebody else's first.
    value = pd.Series(summed[last + 1] - summed[first])
    value /= value.groupby(coding.table.person[first]).rank(method="first", ascending=False)
    n_wanted = int(np.clip(coded.sum() / length / 2, 5, USUAL_ROUND))
    best = np.argsort(-value.to_numpy(), kind="stable")[:n_wanted]
    first, last = first[best], last[best]
    frames = coding.table.frames.reindex(columns=["frame", TIME]).iloc[coding.table.rows]
    frame, time = frames["frame"].to_numpy(), frames[TIME].to_numpy(float)
    end = (time + 1 / frame_rates(np.cumsum(~follows), frame, time))[last]
    if np.isnan(end + time[first]).any():
        ends = {"start_frame": frame[first], "end_frame": frame[last]}
        return pd.DataFrame({"place": first} | ends).astype(dict.fromkeys(ends, "Int64"))
    return pd.DataFrame({"place": first, "start": time[first], "end": end.round(6)})


def _pieces(
    is_open: BoolArray, follows: BoolArray, clock: FloatArray, longest: float
) -> tuple[IntArray, IntArray]:
    """The first and last places of the runs of open frames, cut evenly where they are too long."""
    first, last = runs(is_open, follows)
    span, sizes = clock[last] - clock[first] + 1, last - first + 1
    length = np.repeat(span / np.ceil(span / longest), sizes)
    piece = np.zeros(len(clock))
    piece[is_open] = (clock[is_open] - np.repeat(clock[first], sizes)) // length
    return runs(is_open, follows & (np.diff(piece, prepend=0) == 0))


def split_gaps(first: IntArray, last: IntArray, doubt: FloatArray) -> IntArray:
    """Places that cut the gaps' doubt in halves, then quarters, then eighths; best first.

    A code in the middle of a gap leaves each side about a quarter of the doubt.
    """
    summed = np.cumsum(doubt)
    before = summed[first] - doubt[first]
    total = summed[last] - before
    shares, gains = np.array([4, 2, 6, 1, 3, 5, 7]) / 8, 1 / np.repeat([1, 4, 16], [1, 2, 4])
    places = np.searchsorted(summed, before + shares[:, None] * total).clip(first, last)
    return pd.unique(places.ravel()[np.argsort(-np.outer(gains, total).ravel(), kind="stable")])


@one_blas_thread()
def informative_stills(
    table: FeatureTable, is_open: BoolArray, doubt: FloatArray, given: FloatArray
) -> IntArray:
    """The places of up to a fifth of the open pictures, best first.

    The most doubtful pictures are often just odd ones, which teach less than random ones do. So
    each pick is the one that says most about all the doubtful pictures that look like it.
    """
    is_known = np.mean(~np.isnan(given), axis=1) > 0.5
    candidates, known = (spread(np.flatnonzero(each), MAX_COMPARED) for each in (is_open, is_known))
    places, features = table.take(np.isin(np.arange(len(given)), np.r_[candidates, known]))
    if not np.isin(places, candidates).any():
        return places[:0]
    points, open_ = fit_scaler(table.recipe, features)(features), np.isin(places, candidates)
    covariance = _unexplained(points[open_], points[is_known[places]], kernel_gamma(points))
    n_wanted = min(USUAL_ROUND, ceil(len(covariance) / 5))
    return places[open_][reduce_variance(covariance, doubt[places[open_]], n_wanted)]


def _unexplained(points: FloatArray, known: FloatArray, gamma: float) -> FloatArray:
    """The kernel's covariance between points that is left once the `known` ones are coded."""
    across = similarity(known, points, gamma)
    among = similarity(known, known, gamma) + NOISE * np.eye(len(known), dtype=known.dtype)
    return similarity(points, points, gamma) - across.T @ np.linalg.solve(among, across)


def reduce_variance(covariance: FloatArray, weights: FloatArray, n_wanted: int) -> list[int]:
    """Greedy A-optimal design: pick in turn the point that removes most weighted variance."""
    left, weights = covariance.copy(), weights.astype(covariance.dtype)
    picks: list[int] = []
    for _ in range(n_wanted):
        gain = weights * (left**2 @ weights) / (np.diag(left) + NOISE)
        gain[picks] = -1
        picks.append(pick := int(gain.argmax()))
        left -= np.outer(left[pick], left[pick] / (left[pick, pick] + NOISE))
    return picks

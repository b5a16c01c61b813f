"""Frames on one line of time, on which videos lie too far apart to bear on each other.

Time is counted in ticks of 1/25 s, so that a model serves video of any frame rate.
"""

import numpy as np

from aurepro.data.events import frame_rates
from aurepro.features.people import Person
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray

TICKS_PER_SECOND = 25
LONGEST_STEP = 1e5  # ticks within a video: over an hour, after which nothing is remembered
APART = 1e8  # ticks from one video to the next


def clock_of(people: list[Person], frame_rate: float) -> FloatArray:
    """The tick of each of the people's frames, one person after another.

    `frame_rate` is for the videos whose own is not known. If it is 0, a frame is always a tick.
    """
    video = video_numbers(people)
    frame = np.concatenate([person.frame for person in people])
    steps = np.diff(frame, prepend=0).astype(float)
    if frame_rate > 0:
        own = frame_rates(video, frame, np.concatenate([person.time for person in people]))
        steps *= TICKS_PER_SECOND / np.nan_to_num(own, nan=frame_rate)
    # Sums of 64ths are exact, so a video's ticks do not depend on what came before it.
    steps = np.round(64 * steps.clip(1 / 64, LONGEST_STEP)) / 64
    return np.cumsum(np.where(np.diff(video, prepend=-1) == 0, steps, APART))


def video_numbers(people: list[Person]) -> IntArray:
    """A number for each frame's video, counting up from 0."""
    starts = [np.diff(person.sequence, prepend=-1) != 0 for person in people]
    return np.cumsum(np.concatenate(starts)) - 1


def usual_frame_rate(people: list[Person]) -> float:
    """The frame rate of most frames, or 0 if no video has times."""
    frame, time = (np.concatenate([getattr(p, name) for p in people]) for name in ("frame", "time"))
    if np.isnan(time).all():
        return 0.0
    rates = frame_rates(video_numbers(people), frame, time)
    return float(np.nanmedian(rates)) if np.isfinite(rates).any() else 0.0


def nearest(clock: np.ndarray, marks: np.ndarray) -> IntArray:
    """For each tick, the place of the nearest of some sorted ticks; the earlier one in a tie."""
    return np.searchsorted((marks[:-1] + marks[1:]) / 2, clock)


def nearest_codes(clock: FloatArray, codes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each cell's nearest code in its column and video, and how many ticks away that is.

    Where there is none, they are NaN and infinity.
    """
    values = np.full(codes.shape, np.nan, np.float32)
    distances = np.full(codes.shape, np.inf, np.float32)
    previous: BoolArray = np.zeros(len(clock), bool)
    for k, column in enumerate(codes.T):
        coded = ~np.isnan(column)
        if not coded.any():
            continue
        if not np.array_equal(coded, previous):  # columns are mostly coded on the same frames
            source, previous = np.flatnonzero(coded)[nearest(clock, clock[coded])], coded
            away = np.abs(clock - clock[source])
            away[away >= APART] = np.inf
        values[:, k], distances[:, k] = np.where(away < np.inf, column[source], np.nan), away
    return values, distances

"""A simulated study: timed video, trials in two conditions, and a second coder.

Expressions mostly last from half a second to four seconds, and rise faster than they fade. The
numbers here are guesses from that. None was fitted to a database or to a result.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from aurepro.data.frames import KEY, MAX_FRAMES, TIME
from aurepro.data.simulator import acting
from aurepro.data.simulator.face import AUS, MOVES
from aurepro.data.simulator.second_coder import recode
from aurepro.data.simulator.video import INTENSITIES, PICTURE_SIZE, Clip, as_frames, cast, detect
from aurepro.runtime.arrays import BoolArray, FloatArray, check_number

CONDITIONS = ("control", "amusing")
# An expression's rest, onset, apex and offset: their median seconds, how far they vary on a log
# scale, and where each begins in an episode of `acting.perform`.
PHASE_SECONDS = np.array([1.5, 0.6, 1.2, 1.0])
PHASE_SPREAD = np.array([0.8, 0.3, 0.7, 0.4])
PHASE_START = np.array([0, 0, 0.45, 0.55])
LEAD_IN = 20  # seconds before the camera starts, so that the first trial is like any other
SWAY_SECONDS = 4
SMILE = AUS.index("AU12")


class SimulatedStudy(NamedTuple):
    """What `simulate_study` returns."""

    frames: pd.DataFrame
    trials: pd.DataFrame
    second_coder: pd.DataFrame


def simulate_study(
    n_subjects: int = 12,
    n_sequences: int = 2,
    n_trials: int = 2,
    seconds: float = 10,
    *,
    fps: float = 25,
    effect: float = 0.5,
    between: bool = False,
    detector_bias: float = 0,
    seed: int = 0,
) -> SimulatedStudy:
    """Simulate a study with the conditions `control` and `amusing`.

    Parameters
    ----------
    n_subjects, n_sequences, n_trials : int
        How many people are filmed, how many videos each has, and how many trials each video has.
    seconds : float
        The length of a trial. Trials follow each other without a pause.
    fps : float
        Frames per second.
    effect : float
        The share of the expressions in `amusing` trials that turn to amusement (AU6, 7, 12, 25
        and 26), from 0 to 1. At 0 the conditions do not differ.
    between : bool
        Whether each subject meets only one condition. Otherwise the two alternate.
    detector_bias : float
        How much AU12, from 0 to 5, the landmarks and the detector show in `amusing` trials
        beyond what is there, as when people look down at a screen. The codes do not change.
    seed : int
        The same seed gives the same study.

    Returns
    -------
    frames : DataFrame
        A frame table as from `simulate_video`, with `time`.
    trials : DataFrame
        `subject`, `sequence`, `condition`, and `start` and `end` in seconds.
    second_coder : DataFrame
        The same frames' key, time and codes, from a coder who makes a person's mistakes.
    """
    sizes = {"n_subjects": n_subjects, "n_sequences": n_sequences, "n_trials": n_trials}
    for name, size in sizes.items():
        check_number(name, size, 1, whole=True)
    check_number("fps", fps, 1, 1000)
    check_number("seconds", seconds, 1 / fps, MAX_FRAMES)
    check_number("effect", effect, 0, 1)
    check_number("detector_bias", detector_bias, 0, 5)
    length = round(seconds * fps)
    check_number(
        "The number of frames", n_subjects * n_sequences * n_trials * length, 1, MAX_FRAMES
    )
    rng = np.random.default_rng(seed)
    time, edges = np.arange(n_trials * length) / fps, np.arange(n_trials + 1) * length / fps
    tables, trials = [], []
    for place, (subject, actor) in enumerate(cast(rng, n_subjects)):
        turns = np.arange(n_sequences * n_trials).reshape(n_sequences, n_trials)
        conditions = np.full_like(turns, place % 2) if between else (turns + place) % 2
        habits, clips, seen = _new_habits(rng, effect), [], []
        for number, order in enumerate(conditions, 1):
            name, amusing = f"{subject}_{number:02}", np.repeat(order == 1, length)
            clip = _film(rng, (subject, name), actor, habits, time, amusing, detector_bias)
            clips.append(clip)
            seen.append(clip.take.intensities.copy())
            seen[-1][amusing, SMILE] += detector_bias
            for condition, start, end in zip(order, edges, edges[1:]):
                trials.append((subject, name, CONDITIONS[condition], start, end))
        tables.append(as_frames(clips).join(detect(rng, np.vstack(seen))))
    frames = pd.concat(tables, ignore_index=True)
    frames.insert(len(KEY), TIME, np.tile(time, n_subjects * n_sequences))
    second = recode(rng, frames[[*KEY, TIME, *AUS, *INTENSITIES]], fps)
    columns = [*KEY[:2], "condition", "start", "end"]
    return SimulatedStudy(frames, pd.DataFrame(trials, columns=columns), second)


class Habits(NamedTuple):
    """How a person differs from others over a whole study."""

    repertoire: FloatArray
    """The chance of each expression."""
    calm: float
    """A factor on the rests between expressions."""
    amusement: float
    """The share of expressions that an amusing trial turns to amusement."""


def _new_habits(rng: Generator, effect: float) -> Habits:
    repertoire = rng.dirichlet(np.full(len(acting.CHANCES), 2))
    spread = min(effect, 1 - effect) / 2
    return Habits(repertoire, rng.lognormal(0, 0.4), effect + spread * rng.uniform(-1, 1))


def _film(
    rng: Generator,
    ids: tuple[str, str],
    actor: acting.Actor,
    habits: Habits,
    time: FloatArray,
    amusing: BoolArray,
    detector_bias: float,
) -> Clip:
    """One video, with a frame at each `time` in seconds."""
    progress = _pace(rng, time, habits.calm)
    episode = progress.astype(int)
    episodes = rng.choice(list(acting.CHANCES), episode[-1] + 1, p=habits.repertoire)
    # An expression answers to the trial in which it sets in, and may outlast it.
    sets_in = np.searchsorted(progress, np.arange(len(episodes)), "right").clip(max=len(time) - 1)
    episodes[amusing[sets_in] & (rng.random(len(episodes)) < habits.amusement)] = "amusement"
    sway = time / SWAY_SECONDS
    take = acting.perform(rng, actor, episodes, progress, posed=False, head_time=sway)
    placement = acting.place(rng, sway, PICTURE_SIZE)
    seen = take.points + amusing[:, None, None] * MOVES[SMILE] * detector_bias / 5
    return Clip(*ids, episodes[episode], take, placement, acting.track(rng, seen, *placement))


def _pace(rng: Generator, time: FloatArray, calm: float) -> FloatArray:
    """Seconds as the time that `acting.perform` counts in, with phases of real lengths."""
    n_episodes = int(time[-1]) + LEAD_IN + 1  # more than enough: few last under a second
    phases = PHASE_SECONDS * rng.lognormal(0, PHASE_SPREAD, (n_episodes, len(PHASE_SECONDS)))
    phases[:, 0] *= calm
    begins = phases.cumsum() - phases.ravel() - LEAD_IN
    return np.interp(time, begins, (np.arange(n_episodes)[:, None] + PHASE_START).ravel())

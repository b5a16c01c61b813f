"""Simulated people on film, as frame tables."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from aurepro.data.frames import INTENSITY, MAX_FRAMES, SCORE, au_column, landmark_names
from aurepro.data.simulator import acting
from aurepro.data.simulator.face import AUS
from aurepro.runtime.arrays import FloatArray, check_number

INTENSITIES = [au_column(au, INTENSITY) for au in AUS]
PICTURE_SIZE = 240
FRAMES_PER_EPISODE = 30


class Clip(NamedTuple):
    """One sequence: its ids, and a row per frame of everything else."""

    subject: str
    sequence: str
    expressions: np.ndarray
    take: acting.Take
    placement: tuple[np.ndarray, np.ndarray]
    landmarks: FloatArray


def simulate_video(n_subjects: int, n_sequences: int, n_frames: int, seed: int = 0) -> pd.DataFrame:
    """Simulate spontaneous video, in which each sequence starts from rest.

    Parameters
    ----------
    n_subjects : int
        How many people are filmed.
    n_sequences : int
        How many times each of them is filmed.
    n_frames : int
        The length of each sequence. A new expression begins every 30 frames.
    seed : int
        The same seed gives the same video.

    Returns
    -------
    DataFrame
        A frame table. Every frame has 68 landmarks, its expression, its true codes (`AU12` and
        `AU12_intensity`), and an imperfect detector's `AU12_score`.
    """
    sizes = {"n_subjects": n_subjects, "n_sequences": n_sequences, "n_frames": n_frames}
    for name, size in sizes.items():
        check_number(name, size, 1, whole=True)
    check_number("The number of frames", n_subjects * n_sequences * n_frames, 1, MAX_FRAMES)
    rng = np.random.default_rng(seed)
    time = np.arange(n_frames) / FRAMES_PER_EPISODE
    tables = []
    for subject, actor in cast(rng, n_subjects):
        stories = rng.choice(list(acting.CHANCES), (n_sequences, int(time[-1]) + 1))
        clips = [film(rng, subject, n, actor, story, time) for n, story in enumerate(stories, 1)]
        scores = detect(rng, np.vstack([clip.take.intensities for clip in clips]))
        tables.append(as_frames(clips).join(scores))
    return pd.concat(tables, ignore_index=True)


def cast(rng: Generator, n_subjects: int) -> Iterator[tuple[str, acting.Actor]]:
    """Each subject's id and face, drawn only when it is their turn."""
    return ((f"S{number:02}", acting.new_actor(rng)) for number in range(1, n_subjects + 1))


def film(
    rng: Generator,
    subject: str,
    number: int,
    actor: acting.Actor,
    episodes: np.ndarray,
    time: FloatArray,
    posed: bool = False,
) -> Clip:
    """A subject's sequence of this number, with a frame at each `time`, counted in episodes."""
    take = acting.perform(rng, actor, episodes, time, posed=posed, head_time=time)
    placement = acting.place(rng, time, PICTURE_SIZE)
    landmarks = acting.track(rng, take.points, *placement)
    expressions = episodes[time.astype(int)]
    return Clip(subject, f"{subject}_{number:02}", expressions, take, placement, landmarks)


def as_frames(clips: list[Clip]) -> pd.DataFrame:
    """Clips as a frame table, coded by someone who makes no mistakes."""
    lengths = [len(clip.landmarks) for clip in clips]
    ids = {
        "subject": np.repeat([clip.subject for clip in clips], lengths),
        "sequence": np.repeat([clip.sequence for clip in clips], lengths),
        "frame": np.concatenate([np.arange(1, length + 1) for length in lengths]),
        "expression": np.concatenate([clip.expressions for clip in clips]),
    }
    codes = np.vstack([clip.take.intensities for clip in clips]).round()
    codes[:, AUS.index("AU43")] = codes[:, AUS.index("AU43")] >= 2  # closed or not, as in PAIN
    parts = [
        pd.DataFrame(ids),
        pd.DataFrame(np.hstack([codes > 0, codes]), columns=[*AUS, *INTENSITIES]),
        pd.DataFrame(np.vstack([clip.landmarks for clip in clips]), columns=landmark_names(68)),
    ]
    return pd.concat(parts, axis=1)


def detect(rng: Generator, intensities: FloatArray) -> pd.DataFrame:
    """A detector's intensities for one person: it confuses AUs, misjudges the face, and jitters."""
    look_alike = acting.MOVES.reshape(len(AUS), -1)
    look_alike = look_alike / np.linalg.norm(look_alike, axis=1, keepdims=True)
    confusion = 0.5 * np.eye(len(AUS)) + 0.3 * np.maximum(look_alike @ look_alike.T, 0)
    scores = intensities @ confusion * rng.lognormal(0, 0.25, len(AUS))
    scores += rng.normal(0, 0.4, len(AUS)) + rng.normal(0, 0.4, scores.shape)
    columns = [au_column(au, SCORE) for au in AUS]
    return pd.DataFrame(scores.clip(0, 5).round(2), columns=columns, dtype=np.float32)

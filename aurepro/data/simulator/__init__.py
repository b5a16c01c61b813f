"""Simulated stand-ins for the four databases, and simulated video of any length.

They have the real databases' AUs, expressions and kinds of label, and far fewer frames.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from aurepro.data.frames import COMMON, KEY, MAX_FRAMES, landmark_names
from aurepro.data.selection import EXPRESSIONS, OCCURRENCE_AUS, intensity_names
from aurepro.data.simulator import acting
from aurepro.data.simulator.face import AUS
from aurepro.facs import pspi
from aurepro.runtime.arrays import FloatArray, check_number

INTENSITIES = [f"{au}_intensity" for au in AUS]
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


def simulate_database(name: str) -> pd.DataFrame:
    """The frame table of a simulated database. It is the same on every call."""
    return {"ckplus": _ckplus, "semaine": _semaine, "bp4d": _bp4d, "pain": _pain}[name]()


def simulate_video(n_subjects: int, n_sequences: int, n_frames: int, seed: int = 0) -> pd.DataFrame:
    """Spontaneous video: `n_sequences` per subject, of `n_frames` each, starting from rest.

    Every frame has 68 landmarks, its true codes, and an imperfect detector's `AU12_score`.
    """
    sizes = {"n_subjects": n_subjects, "n_sequences": n_sequences, "n_frames": n_frames}
    for name, size in sizes.items():
        check_number(name, size, 1, whole=True)
    check_number("The number of frames", n_subjects * n_sequences * n_frames, 1, MAX_FRAMES)
    rng = np.random.default_rng(seed)
    time = np.arange(n_frames) / FRAMES_PER_EPISODE
    tables = []
    for subject, person in _cast(rng, n_subjects):
        stories = rng.choice(list(acting.CHANCES), (n_sequences, int(time[-1]) + 1))
        clips = [_film(rng, subject, n, person, story, time) for n, story in enumerate(stories, 1)]
        scores = _detect(rng, np.vstack([clip.take.intensities for clip in clips]))
        tables.append(_table(clips).join(scores))
    return pd.concat(tables, ignore_index=True)


def _cast(rng: Generator, n_subjects: int) -> Iterator[tuple[str, acting.Actor]]:
    return ((f"S{number:02}", acting.new_actor(rng)) for number in range(1, n_subjects + 1))


def _film(
    rng: Generator,
    subject: str,
    number: int,
    person: acting.Actor,
    episodes: np.ndarray,
    time: FloatArray,
    posed: bool = False,
) -> Clip:
    take = acting.perform(rng, person, episodes, time, posed=posed)
    placement = acting.place(rng, time, PICTURE_SIZE)
    landmarks = acting.track(rng, take.points, *placement)
    expressions = episodes[time.astype(int)]
    return Clip(subject, f"{subject}_{number:02}", expressions, take, placement, landmarks)


def _table(clips: list[Clip]) -> pd.DataFrame:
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


def _detect(rng: Generator, intensities: FloatArray) -> pd.DataFrame:
    """A detector's intensities for one person: it confuses AUs, misjudges the face, and jitters."""
    look_alike = acting.MOVES.reshape(len(AUS), -1)
    look_alike = look_alike / np.linalg.norm(look_alike, axis=1, keepdims=True)
    confusion = 0.5 * np.eye(len(AUS)) + 0.3 * np.maximum(look_alike @ look_alike.T, 0)
    scores = intensities @ confusion * rng.lognormal(0, 0.25, len(AUS))
    scores += rng.normal(0, 0.4, len(AUS)) + rng.normal(0, 0.4, scores.shape)
    columns = [f"{au}_score" for au in AUS]
    return pd.DataFrame(scores.clip(0, 5).round(2), columns=columns, dtype=np.float32)


def _keep(frames: pd.DataFrame, columns: list[str], points: np.ndarray) -> pd.DataFrame:
    """These columns, and these of the 68 points, numbered from 0."""
    landmarks = frames[[f"{axis}_{point}" for axis in "xy" for point in points]]
    landmarks = landmarks.set_axis(landmark_names(len(points)), axis=1)
    return pd.concat([frames[[*KEY, *columns]], landmarks], axis=1)


def _ckplus() -> pd.DataFrame:
    """30 people pose five of the seven emotions each: a neutral frame, then the coded peak."""
    rng = np.random.default_rng(1)
    clips = [
        _film(rng, subject, number, person, np.array([emotion]), np.array([0, 0.5]), posed=True)
        for subject, person in _cast(rng, 30)
        for number, emotion in enumerate(rng.choice(EXPRESSIONS["ckplus"], 5, replace=False), 1)
    ]
    frames = _table(clips)
    frames.insert(4, "neutral", (frames["frame"] == 1).astype(int))
    frames.loc[frames["neutral"] == 1, ["expression", *AUS, *INTENSITIES]] = np.nan
    return frames


def _bp4d() -> pd.DataFrame:
    """18 people do the eight tasks. The tracker loses one frame in fifty."""
    rng = np.random.default_rng(2)
    clips = [
        _film(rng, subject, number, person, np.array([task] * 2), np.arange(32) / 16)
        for subject, person in _cast(rng, 18)
        for number, task in enumerate(EXPRESSIONS["bp4d"], 1)
    ]
    columns = ["expression", *OCCURRENCE_AUS["bp4d"], *intensity_names("bp4d")]
    frames = _keep(_table(clips), columns, COMMON[68])
    frames.loc[rng.random(len(frames)) < 0.02, landmark_names(49)] = np.nan
    return frames


def _pain() -> pd.DataFrame:
    """15 patients, four times each, mostly wince and sometimes smile."""
    rng = np.random.default_rng(3)
    stories = ["pain", "pain", "happiness", "embarrassment"]
    clips = [
        _film(rng, subject, number, person, rng.choice(stories, 3), (np.arange(12) + 0.7) / 4)
        for subject, person in _cast(rng, 15)
        for number in range(1, 5)
    ]
    frames = _table(clips)
    frames["PSPI"] = pspi(frames)
    return _keep(frames, [*intensity_names("pain"), "PSPI"], np.r_[:17, COMMON[68]])


@cache
def semaine_clips() -> list[Clip]:
    """Two people, four conversations each: 180 frames, too far apart to share an episode."""
    rng = np.random.default_rng(4)
    return [
        _film(
            rng,
            subject,
            number,
            person,
            rng.choice(EXPRESSIONS["semaine"], length),
            np.arange(length) + rng.uniform(0.3, 0.7, length),
        )
        for subject, person in _cast(rng, 2)
        for number, length in enumerate((22, 23, 22, 23), 1)
    ]


def _semaine() -> pd.DataFrame:
    """Its `image` names no file: `data.pictures` draws the frame when asked for it."""
    frames = _table(semaine_clips())
    frames["image"] = "simulated:" + frames["sequence"] + "/" + frames["frame"].astype(str)
    return _keep(frames, ["expression", *OCCURRENCE_AUS["semaine"], "image"], np.arange(68))

"""Stand-ins for the four databases: the same on every call, and with far fewer frames.

Each database's spec hands its stand-in the expressions to act and the columns to keep.
"""

from functools import cache

import numpy as np
import pandas as pd

from aurepro.data.frames import COMMON, KEY, landmark_names
from aurepro.data.simulator.face import AUS
from aurepro.data.simulator.video import INTENSITIES, Clip, as_frames, cast, film

SIMULATED_PICTURE = "simulated:"


def _keep(frames: pd.DataFrame, columns: list[str], points: np.ndarray) -> pd.DataFrame:
    """These columns, and these of the 68 points, numbered from 0."""
    landmarks = frames[[f"{axis}_{point}" for axis in "xy" for point in points]]
    landmarks = landmarks.set_axis(landmark_names(len(points)), axis=1)
    return pd.concat([frames[[*KEY, *columns]], landmarks], axis=1)


def ckplus(emotions: tuple[str, ...]) -> pd.DataFrame:
    """30 people pose five of the seven emotions each: a neutral frame, then the coded peak."""
    rng = np.random.default_rng(1)
    clips = [
        film(rng, subject, number, actor, np.array([emotion]), np.array([0, 0.5]), posed=True)
        for subject, actor in cast(rng, 30)
        for number, emotion in enumerate(rng.choice(emotions, 5, replace=False), 1)
    ]
    frames = as_frames(clips)
    frames.insert(4, "neutral", (frames["frame"] == 1).astype(int))
    frames.loc[frames["neutral"] == 1, ["expression", *AUS, *INTENSITIES]] = np.nan
    return frames


def bp4d(tasks: tuple[str, ...], columns: list[str]) -> pd.DataFrame:
    """18 people do the eight tasks. The tracker loses one frame in fifty."""
    rng = np.random.default_rng(2)
    clips = [
        film(rng, subject, number, actor, np.array([task] * 2), np.arange(32) / 16)
        for subject, actor in cast(rng, 18)
        for number, task in enumerate(tasks, 1)
    ]
    frames = _keep(as_frames(clips), columns, COMMON[68])
    frames.loc[rng.random(len(frames)) < 0.02, landmark_names(49)] = np.nan
    return frames


def pain(columns: list[str]) -> pd.DataFrame:
    """15 patients, four times each, mostly wince and sometimes smile."""
    rng = np.random.default_rng(3)
    stories = ["pain", "pain", "happiness", "embarrassment"]
    clips = [
        film(rng, subject, number, actor, rng.choice(stories, 3), (np.arange(12) + 0.7) / 4)
        for subject, actor in cast(rng, 15)
        for number in range(1, 5)
    ]
    return _keep(as_frames(clips), columns, np.r_[:17, COMMON[68]])


@cache
def semaine_clips(expressions: tuple[str, ...]) -> list[Clip]:
    """Two people, four conversations each: 180 frames, too far apart to share an episode."""
    rng = np.random.default_rng(4)
    return [
        film(
            rng,
            subject,
            number,
            actor,
            rng.choice(expressions, length),
            np.arange(length) + rng.uniform(0.3, 0.7, length),
        )
        for subject, actor in cast(rng, 2)
        for number, length in enumerate((22, 23, 22, 23), 1)
    ]


def semaine(expressions: tuple[str, ...], aus: list[str]) -> pd.DataFrame:
    """Its `image` names no file: `data.pictures` draws the frame when asked for it."""
    frames = as_frames(semaine_clips(expressions))
    frames["image"] = SIMULATED_PICTURE + frames["sequence"] + "/" + frames["frame"].astype(str)
    return _keep(frames, ["expression", *aus, "image"], np.arange(68))

"""When each frame begins: by a table's own times where they can be believed, or by a frame rate."""

from typing import Any

import numpy as np
import pandas as pd

from aurepro.data.columns import plain, time_columns
from aurepro.data.files.checking import CheckedTable
from aurepro.data.frames import KEY, TIME
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.errors import InputError

MAX_SECONDS = 1e7  # four months: a larger number counts from a date, and not from a video's start
MIN_FPS, MAX_FPS = 0.4, 10_000
HIGH_SPEED = 500  # frames a second. Decoders claim 1,000 for a video that states no rate
TOLERANCE = 0.02


def times_in(table: CheckedTable) -> dict[str, FloatArray]:
    """The `time` column, if the table has one in plain numbers."""
    for name in time_columns(list(table.cells)):
        seconds = table.floats(name) / (1000 if plain(name).endswith("_ms") else 1)
        seconds[seconds < 0] = np.nan
        if not np.isnan(seconds).all() and np.nanmax(seconds) < MAX_SECONDS:
            return {TIME: seconds}
    return {}


def settle_time(
    table: CheckedTable, keys: dict[str, Any], fps: float | None = None, first_frame: int = 0
) -> tuple[dict[str, Any], str]:
    """The keys with a `time` that can be trusted, or with none; and why a time was left out."""
    untimed = {name: keys[name] for name in KEY}
    if fps:
        untimed[TIME] = (keys["frame"] - first_frame) / fps
    if TIME not in keys:
        return untimed, ""
    time, frame = keys[TIME], keys["frame"]
    before, after = _neighbours(keys)
    if (backwards := time[after] < time[before]).any():
        if fps:
            return untimed, ""
        one, other = before[backwards][0], after[backwards][0]
        raise InputError(
            f"{table.source.name}, row {table.rows[other]}: time runs backwards, from "
            f"{time[one]:g} at frame {frame[one]} to {time[other]:g} at frame {frame[other]}. "
            "If two videos follow each other, add a sequence column. To ignore these times, give "
            "the frame rate with --fps."
        )
    n_frames, seconds = np.sum(frame[after] - frame[before]), np.sum(time[after] - time[before])
    if n_frames:
        rate = n_frames / seconds if seconds else np.inf
        if not seconds or (fps and not MIN_FPS <= rate <= HIGH_SPEED):
            return untimed, ""
        if rate < MIN_FPS:
            return untimed, (
                f"its times rise by {1 / rate:.3g} a frame, so they may be milliseconds, and were "
                "not used. Give the frame rate with --fps"
            )
        if fps and abs(seconds * fps - n_frames) > max(1, TOLERANCE * n_frames):
            raise InputError(
                f"{table.source.name} has times of its own, at {rate:.4g} frames a second, and "
                f"--fps says {fps:g}. Leave out --fps, or remove the times if they are wrong."
            )
    if fps:
        time = np.where(np.isnan(time), untimed[TIME], time)
    return keys | {TIME: time}, ""


def video_numbers(keys: dict[str, Any]) -> IntArray:
    """The same number for the rows of one subject and sequence."""
    video = np.zeros(len(keys["frame"]), np.int64)
    for ids in (keys["subject"], keys["sequence"]):
        if not isinstance(ids, str):
            numbers, distinct = pd.factorize(ids)
            video = video * (len(distinct) + 1) + numbers
    return video


def _neighbours(keys: dict[str, Any]) -> tuple[IntArray, IntArray]:
    """The rows of every two timed frames that follow each other in a video."""
    video, frame = video_numbers(keys), keys["frame"]
    rows = np.lexsort((frame, video))
    rows = rows[~np.isnan(keys[TIME][rows])]
    follows = (np.diff(video[rows]) == 0) & (np.diff(frame[rows]) > 0)
    return rows[:-1][follows], rows[1:][follows]

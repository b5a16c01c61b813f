"""`aurepro demo`: what a lab would have, simulated, and `complete` run on it."""

from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.events import find_events
from aurepro.data.frames import (
    INTENSITY,
    KEY,
    SCORE,
    TIME,
    au_column,
    landmark_columns,
)
from aurepro.data.simulator import simulate_study
from aurepro.data.simulator.experiment import SimulatedStudy
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import csv_header, csv_rows, publishing
from aurepro.study.inputs import OUTPUTS, SIMULATED

N_SUBJECTS, N_SEQUENCES, N_TRIALS, TRIAL_SECONDS = 10, 2, 2, 6
OPENFACE_AUS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26)
CODED = [
    *(f"AU{au}" for au in (1, 2, 4, 6, 7, 9, 12, 14, 15, 17, 23, 24, 25)),
    *(au_column(au, INTENSITY) for au in ("AU6", "AU12")),
]
CODED_AS_EVENTS = ["AU1", "AU4", "AU6", "AU12", "AU25"]
CODED_EVERY = 7  # out of step with the simulated episodes, so that their onsets get coded too
WATCHED_SECONDS = (2, 4)  # of each trial
LOST_FRAMES = range(200, 212)


def prepare_demo(folder: Path) -> list[str]:
    """Write the simulated files, and give the arguments of the command that completes them."""
    out, labels = folder / "results", folder / "results" / "labels.csv"
    if any((out / name).exists() for name in OUTPUTS) and not _is_simulated(labels):
        raise _in_the_way(out)
    write_demo(folder)
    arguments = ["complete", folder / "openface", "--codes", folder / "onsets.csv"]
    arguments += ["--subjects", folder / "subjects.csv", "--trials", folder / "trials.csv"]
    arguments += ["--out", out]
    return list(map(str, arguments))


def write_demo(folder: Path | str) -> None:
    """Write `openface/*.csv`, `subjects.csv`, `trials.csv`, and two ways to have coded them.

    `onsets.csv` has two coders' events, and `codes.csv` is a sheet. No other file is ever replaced.
    """
    folder, files = Path(folder), _demo_files()
    for name, content in files.items():
        path = folder / name
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise _in_the_way(path)
    with publishing(folder) as staging:
        (staging / "openface").mkdir()
        for name, content in files.items():
            (staging / name).write_bytes(content)


def demo_study() -> SimulatedStudy:
    """The whole truth behind the demo's files."""
    study = simulate_study(N_SUBJECTS, N_SEQUENCES, N_TRIALS, TRIAL_SECONDS)
    return SimulatedStudy(*(part.assign(sequence=SIMULATED + part["sequence"]) for part in study))


def _demo_files() -> dict[str, bytes]:
    video, trials, second_coder = demo_study()
    clips = list(video.groupby("sequence"))
    tables = {
        f"openface/{name}.csv": _as_openface(clip, loses_face=number % 3 == 1)
        for number, (name, clip) in enumerate(clips)
    }
    # The lab got through some of the frames of each subject's first video.
    coded = video[video["sequence"].str.endswith("1") & (video["frame"] % CODED_EVERY == 1)]
    tables["codes.csv"] = coded[[*KEY[1:], *CODED]].astype(dict.fromkeys(CODED, int))
    # Or it coded a stretch of every trial as events, and a second coder checked the first videos.
    checked = second_coder[second_coder["sequence"].str.endswith("1")]
    tables["onsets.csv"] = pd.concat([_as_events(video, "first"), _as_events(checked, "second")])
    tables["trials.csv"] = trials
    tables["subjects.csv"] = video[["sequence", "subject"]].drop_duplicates()
    return {
        name: csv_header(table) + next(csv_rows(table, [len(table)]))
        for name, table in tables.items()
    }


def _as_events(frames: pd.DataFrame, coder: str) -> pd.DataFrame:
    watched = (frames[TIME] % TRIAL_SECONDS).between(*WATCHED_SECONDS, inclusive="left")
    labels = frames.loc[watched, [*KEY, TIME, *CODED_AS_EVENTS]]
    events = find_events(labels.assign(watched=1)).assign(coder=coder).rename(columns={"au": "AU"})
    return events[["sequence", "coder", "AU", "onset", "offset"]].round(3)


def _as_openface(clip: pd.DataFrame, loses_face: bool) -> pd.DataFrame:
    points, aus = landmark_columns(clip), [f"AU{au:02}" for au in OPENFACE_AUS]
    scores = clip[[au_column(f"AU{au}", SCORE) for au in OPENFACE_AUS]].to_numpy(float)
    measured = pd.DataFrame(
        np.hstack([clip[points].to_numpy(float).round(1), scores.round(2), scores >= 1]),
        clip.index,
        [*points, *(f"{au}_r" for au in aus), *(f"{au}_c" for au in aus)],
    )
    lost = clip["frame"].isin(LOST_FRAMES) & loses_face
    measured.loc[lost] = 0
    tracking = {
        "frame": clip["frame"],
        "face_id": 0,
        "timestamp": clip[TIME],
        "confidence": np.where(lost, 0, 0.98),
        "success": (~lost).astype(int),
    }
    return pd.DataFrame(tracking).join(measured)


def _is_simulated(labels: Path) -> bool:
    if not labels.is_file():
        return False
    with labels.open("rb") as file:
        return SIMULATED.encode() in file.read(2**16)


def _in_the_way(path: Path) -> InputError:
    return InputError(f"{path} is not the demo's, and would be replaced. Name another folder.")

"""`aurepro plan`: which frames or stretches to code, as a blank sheet."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from aurepro.data.detectors.folders import read_files
from aurepro.data.frames import TIME
from aurepro.data.join import name_subjects
from aurepro.data.trials import VIDEO, Trials, find_trials, whole_videos
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, check_number
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import replacing, write_csv
from aurepro.runtime.parallel import workers
from aurepro.runtime.words import count, listing, shorten
from aurepro.study.conditions.effects import MIN_SUBJECTS
from aurepro.study.inputs import find_measurements, paths_among, read_design
from aurepro.study.labels import usable_frames

SHORTEST_STRETCH = 0.1


def plan(
    measurements: list[Path],
    n_frames: int,
    out: Path,
    stretch: float | None = None,
    subjects: Path | None = None,
    trials: Path | None = None,
    seed: int = 0,
    fps: float | None = None,
    face: str | None = None,
) -> str:
    """Write the sheet, and say in a few lines what it holds and how to fill it in."""
    if stretch is not None:
        check_number("--stretch", stretch, SHORTEST_STRETCH)
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"The plan is a CSV file, and --out is {out}. Name it like plan.csv.")
    owners, listed = read_design(subjects, trials)
    files, _ = find_measurements(measurements, paths_among([subjects, trials, out]), fps, face)
    with workers(None, None):
        contents = read_files(files)
    frames = name_subjects(contents.frames, owners)
    placed = find_trials(listed or whole_videos(frames), frames)
    sheet = draw_plan(placed, usable_frames(frames), n_frames, stretch, seed)
    account = _account(sheet, placed, stretch)
    shares_names = frames[VIDEO].drop_duplicates()["sequence"].duplicated().any()
    _write(sheet.drop(columns=["condition"] if shares_names else ["condition", "subject"]), out)
    return "\n".join([*account, *contents.notes, *placed.notes])


def draw_plan(
    trials: Trials, usable: BoolArray, n_frames: int, stretch: float | None, seed: int
) -> pd.DataFrame:
    """The sheet's rows, each with its subject and condition. `usable` goes with the frames."""
    rng, places = np.random.default_rng(seed), np.flatnonzero(usable[trials.rows])
    if not len(places):
        raise InputError("No frame of a trial has a usable face, so there is nothing to code.")
    sizes = np.bincount(trials.trial[places], minlength=len(trials.table))
    cost = np.ones(len(sizes)) if stretch is None else _frames_per_stretch(trials, stretch, sizes)
    counts = _share_out(rng, trials.table, np.ceil(sizes / cost).astype(int), cost, n_frames)
    # Equal steps from a random start give each of a trial's frames the same chance.
    trial, turn = _turns(counts)
    along = (turn + rng.random(len(sizes))[trial]) / counts[trial]
    picks = places[(sizes.cumsum() - sizes)[trial] + (along * sizes[trial]).astype(int)]
    picked = trials.table.iloc[trial].reset_index(drop=True)
    if stretch is None:
        cells = {"frame": trials.frame[picks], TIME: trials.onset[picks].round(3), "AUs": np.nan}
        return picked[[*VIDEO, "condition"]].assign(**cells)
    # A trial is cut into stretches from its start, and a pick takes the one that it falls in. A
    # stretch that could begin anywhere would seldom hold a trial's first moments.
    begins = trials.onset[np.searchsorted(trials.trial, trial)]
    ends = trials.offset[np.searchsorted(trials.trial, trial, "right") - 1]
    middle = (trials.onset[picks] + trials.offset[picks]) / 2
    start = begins + (middle - begins) // stretch * stretch
    edges = {"start": start, "end": np.minimum(start + stretch, ends)}
    # With decimals, since a whole number could be taken for a frame.
    written = {name: np.char.mod("%.3f", seconds) for name, seconds in edges.items()}
    return picked.assign(**written).drop_duplicates()


def _frames_per_stretch(trials: Trials, stretch: float, sizes: IntArray) -> FloatArray:
    seconds = pd.Series(trials.offset - trials.onset).groupby(trials.trial).median()
    if seconds.isna().any():
        untimed = shorten(trials.table["sequence"][seconds.isna().idxmax()])
        raise InputError(f"--stretch is in seconds, and {untimed} has no time. Give --fps.")
    seconds = seconds.reindex(trials.table.index, fill_value=stretch)
    return np.clip(stretch / seconds.to_numpy(), 1, sizes.clip(1)).round(6)


def _share_out(
    rng: Generator, trials: pd.DataFrame, room: IntArray, cost: FloatArray, n_frames: int
) -> IntArray:
    """How many picks each trial gets: alike for each subject in each condition, as far as they fit.

    Picks are dealt in rounds. A round that cannot be finished goes to as many subjects as it can,
    and to the conditions in turn.
    """
    # With no subject known, a video is taken for a person of its own.
    person = trials["subject"].where(trials["subject"] != "", "in " + trials["sequence"])
    person, condition = (_shuffled(rng, names) for names in (person, trials["condition"]))
    trial, turn = _turns(np.minimum(room, n_frames))
    picks = pd.DataFrame({"trial": trial, "person": person[trial], "condition": condition[trial]})
    picks = picks.iloc[np.lexsort((rng.permutation(len(room))[trial], turn))]
    picks["round"] = picks.groupby(["person", "condition"]).cumcount()
    picks["rotated"] = (picks["condition"] + picks["person"]) % (condition.max() + 1)
    picks = picks.sort_values(["person", "rotated"])
    picks["visit"] = picks.groupby(["round", "person"]).cumcount()
    picks["place"] = picks.groupby(["round", "visit", "condition"]).cumcount()
    order = picks.sort_values(["round", "visit", "place", "condition"])["trial"].to_numpy()
    spent = cost[order].cumsum()
    n_picks = max(1, np.sum(spent - cost[order] / 2 <= n_frames))
    return np.bincount(order[:n_picks], minlength=len(room))


def _shuffled(rng: Generator, names: pd.Series) -> IntArray:
    numbers = pd.factorize(names, sort=True)[0]
    return rng.permutation(numbers.max() + 1)[numbers]


def _turns(counts: IntArray) -> tuple[IntArray, IntArray]:
    """For counts of 2 and 3: the owners 0, 0, 1, 1, 1, and their turns 0, 1, 0, 1, 2."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - np.searchsorted(owner, owner)


def _write(sheet: pd.DataFrame, out: Path) -> None:
    """Replace nothing but the same plan, or a sheet of frames that is still blank."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as aside:
        write_csv(sheet, aside)
        if out.exists() and out.read_bytes() != aside.read_bytes() and not _is_blank(out):
            raise InputError(f"{out} exists, and may hold someone's work. Choose another --out.")


def _is_blank(path: Path) -> bool:
    header, *rows = path.read_bytes().splitlines() or [b""]
    is_ours = header.removeprefix(b"subject,") == b"sequence,frame,time,AUs"
    return is_ours and all(
        row.endswith(b",") and row.count(b",") == header.count(b",") for row in rows
    )


def _account(sheet: pd.DataFrame, trials: Trials, stretch: float | None) -> list[str]:
    n_reached, n_videos = (len(table[VIDEO].drop_duplicates()) for table in (sheet, trials.table))
    videos = f"{n_reached:,} of {count(n_videos, 'video')}"
    if stretch is None:
        lines = [
            f"Planned {count(len(sheet), 'frame')} in {videos}.",
            "Under AUs write what each frame shows, like 1+2+12C, or 0 for none. Then give the "
            "sheet to `aurepro complete` as --codes.",
        ]
    else:
        seconds = (sheet["end"].astype(float) - sheet["start"].astype(float)).sum()
        lines = [
            f"Planned {count(round(seconds), 'second')} in {videos}.",
            "Code every event in these stretches. Then give `aurepro complete` the events as "
            "--codes, and this table as --watched.",
        ]
    conditions = trials.table["condition"].unique()
    reached = sheet[sheet["subject"] != ""].groupby("condition")["subject"].nunique()
    short = [name for name in conditions if name and reached.get(name, 0) < MIN_SUBJECTS]
    if short:
        lines.append(
            f"The plan reaches fewer than {MIN_SUBJECTS} known subjects in {listing(short)}, too "
            "few to compare. Ask for more --frames, or name the subjects with --subjects."
        )
    return lines

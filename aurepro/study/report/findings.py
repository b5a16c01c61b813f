"""What a run of `complete` found, in the sentences that the terminal and the report share."""

import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from aurepro.coder.estimator import AUCoder
from aurepro.data.detectors import MeasurementFile
from aurepro.data.frames import KEY
from aurepro.data.join import Joined

if TYPE_CHECKING:
    from aurepro.study.verdict import Verdict

SIMULATED = "simulated_"
"""How the demo's sequences are named, so that every output shows what it was made from."""
STAMP = "Simulated data: these results say nothing about real faces."
TRUST = {"good": "Trust", "fair": "Use with care", "poor": "Do not trust", "unknown": "Cannot tell"}
BASELINES = {
    "detector": "the detector",
    "detector-tuned": "the detector with tuned thresholds",
    "logistic": "plain logistic regression",
    "always-present": "calling every AU present",
}
LONGEST_NAME = 60


@dataclass(frozen=True)
class Reading:
    """The files that were read, and the frames in them that have no face, or several."""

    files: list[MeasurementFile]
    skipped: list[Path]
    sheet: Path
    n_lost: int
    n_crowded: int


@dataclass(frozen=True)
class Run:
    """All that there is to tell about one run."""

    reading: Reading
    joined: Joined
    coder: AUCoder
    verdict: "Verdict"
    labels: pd.DataFrame
    seed: int

    @property
    def simulated(self) -> bool:
        return bool(self.joined.frames["sequence"].str.startswith(SIMULATED).any())


def count(number: int, noun: str) -> str:
    """`1 frame`, `1,200 frames`."""
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def shorten(name: object) -> str:
    """A user's text, cut to a bounded length and without control characters."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…"


def listing(names: Collection[object], most: int = 3) -> str:
    """The first few of some names, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shorten, islice(names, most))) + rest


def aus_by_trust(run: Run) -> dict[str, list[str]]:
    """The code columns at each level of trust that has any, best first."""
    trust = run.verdict.aus["trust"]
    return {level: list(trust.index[trust == level]) for level in TRUST if (trust == level).any()}


def mean_gains(run: Run) -> pd.DataFrame:
    """The paired gain in mean F1 over each baseline, and the `comparison` that it supports."""
    means = run.verdict.gains.set_index("baseline")
    f1, kappa = (means[means["metric"] == m].reindex(list(BASELINES)) for m in ("f1", "kappa"))
    # F1 also rewards calling everything present, so a gain in it must be one in knowledge too.
    learned = run.verdict.aus["trust"].isin(["good", "fair"]).any()
    cases = [(f1["low"] > 0) & (kappa["low"] > 0) & learned, f1["high"] < 0]
    comparison = np.select(cases, ["better than", "worse than"], "not shown to be better than")
    return f1.assign(comparison=comparison).dropna(subset="value")


def gain_sentence(run: Run) -> str:
    """Our mean F1, and how it compares with the baseline that the lab would otherwise use."""
    ours = run.verdict.table.query("method == 'aurepro' and metric == 'f1'")
    gains = mean_gains(run)
    if gains.empty:
        return ""
    mean, gain = ours.iloc[-1], gains.iloc[0]
    shared = " on the AUs that both code" * gain.name.startswith("detector")
    hollow = gain.low > 0 and gain.comparison != "better than"
    return (
        f"Mean F1 is {mean.value:.2f} (95% interval {mean.low:.2f} to {mean.high:.2f}) "
        f"over {count(len(ours) - 1, 'AU')}. "
        f"aurepro is {gain.comparison} {BASELINES[gain.name]}: F1 differs by {gain.value:+z.2f} "
        f"({gain.low:+z.2f} to {gain.high:+z.2f}){shared}"
        f"{', but guessing raises F1 too' if hollow else ''}."
    )


def missed_runs(run: Run) -> list[str]:
    """The coded rows that match no frame, as one line per sequence."""
    misses = run.joined.misses.reindex(columns=KEY, fill_value="")
    lines = []
    for (subject, sequence), frames in misses.groupby(KEY[:2], sort=False)["frame"]:
        numbers = listing(frames.sort_values().to_numpy(), most=8)
        noun = "frames" if len(frames) > 1 else "frame"
        words = [shorten(subject), shorten(sequence), numbers and f"{noun} {numbers}"]
        lines.append(", ".join(filter(None, words)))
    return lines


def cautions(run: Run) -> list[str]:
    """What went unused, was taken on trust, or could not be done."""
    reading, frames, notes = run.reading, run.joined.frames, []
    if len(run.joined.misses):
        rows = count(len(run.joined.misses), "coded row")
        notes.append(f"No measured frame was found for {rows}, such as {missed_runs(run)[0]}.")
    if reading.n_lost:
        notes.append(f"The face was lost in {count(reading.n_lost, 'frame')}.")
    if reading.n_crowded:
        notes.append(f"Several faces were found in {count(reading.n_crowded, 'frame')}.")
    if reading.n_lost or reading.n_crowded:
        notes[-1] += " Such frames stay empty, but for their given codes."
    unnamed = frames["subject"] == ""
    if unnamed.any() and not unnamed.all():
        notes.append(f"No subject is known for {listing(frames['sequence'][unnamed].unique())}.")
    if reading.files[0].kind == "features":
        notes.append(f"Read as features: {listing(run.coder.columns_, most=12)}.")
    if reading.skipped:
        notes.append(f"Not read as measurements: {listing([p.name for p in reading.skipped])}.")
    unlearned = pd.Series(run.coder.unlearned_, dtype=object)
    for reason, aus in unlearned.groupby(unlearned).groups.items():
        notes.append(f"Left empty where not coded: {', '.join(aus)} ({reason}).")
    return notes


def terminal_lines(run: Run) -> list[str]:
    """The verdict in a few lines."""
    kind = run.reading.files[0].kind
    paragraphs = [
        STAMP * run.simulated,
        f"Read {count(len(run.labels), 'frame')} from {count(len(run.reading.files), 'file')} "
        f"({kind}), and matched codes to {run.joined.n_matched:,} of them.",
        *cautions(run),
        f"{run.verdict.title}. {run.verdict.meaning}",
        gain_sentence(run),
    ]
    lines = [textwrap.fill(paragraph, 100) for paragraph in paragraphs if paragraph]
    for level, aus in aus_by_trust(run).items():
        line = f"  {TRUST[level] + ':':<15}{', '.join(aus)}"
        lines.append(textwrap.fill(line, 100, subsequent_indent=" " * 17))
    return lines

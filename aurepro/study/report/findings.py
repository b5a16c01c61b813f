"""What `complete` found, in the sentences that the terminal and the report share."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from aurepro.coder.prior import partly_coded
from aurepro.data.frames import KEY, code_columns
from aurepro.runtime.arrays import BoolArray
from aurepro.runtime.words import count, listing, shorten

if TYPE_CHECKING:
    from aurepro.study.results import Study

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


def is_simulated(study: "Study") -> bool:
    """Whether the study is the demo's."""
    return bool(study.summary["sequence"].str.startswith(SIMULATED).any())


def coded_cells(study: "Study", columns: list[str]) -> BoolArray:
    """For each frame and each of some code columns, whether a person coded it."""
    return study.labels[[f"{name}_coded" for name in columns]].to_numpy() == 1


def coded_frames(study: "Study") -> BoolArray:
    """Which frames have a given code."""
    return np.asarray(coded_cells(study, code_columns(study.labels)).any(axis=1))


def source_of(study: "Study") -> str:
    """Where the measurements came from."""
    reading = study.reading
    return f"{count(reading.n_files, 'file')} ({reading.kind})" if reading.n_files else "a table"


def method_sentences(study: "Study") -> str:
    """What was fitted, for a paper's methods."""
    recipe, prior = study.model.recipe, study.model.prior
    inputs, views = [], ["as measured"]
    if recipe.landmarks:
        inputs.append("distances and positions of eye-aligned facial landmarks")
    if recipe.others:
        inputs.append(f"{len(recipe.others)} measurement columns")
    if recipe.rest:
        views.append("relative to the person's neutral face")
    if recipe.quantiles:
        views.append("relative to the person's own range")
    if recipe.reaches:
        views.append("over neighbouring frames")
    taken = views[0] if len(views) == 1 else f"{', '.join(views[:-1])} and {views[-1]}"
    sentences = [
        f"Each action unit was predicted by Gaussian-kernel ridge regression on "
        f"{' and '.join(inputs)}, taken {taken}. The penalty, the calibration and the thresholds "
        "were chosen by cross-validation within the training data."
    ]
    coded = coded_cells(study, [study.model.aus[k] for k in prior.columns])
    if prior.strength > 0 and partly_coded(np.where(coded, 1, np.nan)).any():
        sentences.append(
            "Where a frame was coded in part, its codes informed the other action units through a "
            "latent regression Bayesian network (Wang, Hao and Ji, 2019)."
        )
    return " ".join(sentences)


def aus_by_trust(study: "Study") -> dict[str, list[str]]:
    """The code columns at each level of trust that has any, best first."""
    trust = study.assessment.aus["trust"]
    return {level: list(trust.index[trust == level]) for level in TRUST if (trust == level).any()}


def mean_gains(study: "Study") -> pd.DataFrame:
    """The paired gain in mean F1 over each baseline, and the `comparison` that it supports."""
    means = study.assessment.table.query("au == 'mean' and method.str.startswith('aurepro-vs-')")
    means = means.set_index(means["method"].str.removeprefix("aurepro-vs-"))
    f1, kappa = (means[means["metric"] == m].reindex(list(BASELINES)) for m in ("f1", "kappa"))
    # F1 also rewards calling everything present, so a gain in it must be one in knowledge too.
    learned = study.assessment.aus["trust"].isin(["good", "fair"]).any()
    cases = [(f1["low"] > 0) & (kappa["low"] > 0) & learned, f1["high"] < 0]
    comparison = np.select(cases, ["better than", "worse than"], "not shown to be better than")
    return f1.assign(comparison=comparison).dropna(subset="value")


def gain_sentence(study: "Study") -> str:
    """Our mean F1, and how it compares with the baseline that the lab would otherwise use."""
    ours = study.assessment.table.query("method == 'aurepro' and metric == 'f1'")
    gains = mean_gains(study)
    if gains.empty:
        return ""
    mean, gain = ours.iloc[-1], gains.iloc[0]
    ending = " on the AUs that both code" if gain.name.startswith("detector") else ""
    if gain.low > 0 and gain.comparison != "better than":
        ending += ", but guessing raises F1 too"
    return (
        f"Mean F1 is {mean.value:.2f} (95% interval {mean.low:.2f} to {mean.high:.2f}) "
        f"over {count(len(ours) - 1, 'AU')}. "
        f"aurepro is {gain.comparison} {BASELINES[gain.name]}: F1 differs by {gain.value:+z.2f} "
        f"({gain.low:+z.2f} to {gain.high:+z.2f}){ending}."
    )


def missed_runs(study: "Study") -> list[str]:
    """The coded rows that match no frame, as one line per sequence."""
    misses = study.unmatched.reindex(columns=KEY, fill_value="")
    lines = []
    for (subject, sequence), frames in misses.groupby(KEY[:2], sort=False)["frame"]:
        numbers = listing(frames.sort_values().to_numpy(), most=8)
        noun = "frames" if len(frames) > 1 else "frame"
        words = [shorten(subject), shorten(sequence), numbers and f"{noun} {numbers}"]
        lines.append(", ".join(filter(None, words)))
    return lines


def cautions(study: "Study") -> list[str]:
    """What went unused, was taken on trust, or could not be done."""
    reading, frames, notes = study.reading, study.summary, []
    if len(study.unmatched):
        rows = count(len(study.unmatched), "coded row")
        notes.append(f"No measured frame was found for {rows}, such as {missed_runs(study)[0]}.")
    if reading.n_lost:
        notes.append(f"The face was lost in {count(reading.n_lost, 'frame')}.")
    if reading.n_crowded:
        notes.append(f"Several faces were found in {count(reading.n_crowded, 'frame')}.")
    if reading.n_lost or reading.n_crowded:
        notes[-1] += " Such frames stay empty, but for their given codes."
    unnamed = frames["subject"] == ""
    if unnamed.any() and not unnamed.all():
        notes.append(f"No subject is known for {listing(frames['sequence'][unnamed].unique())}.")
    if reading.kind == "features":
        notes.append(f"Read as features: {listing(study.model.recipe.columns, most=12)}.")
    if reading.skipped:
        notes.append(f"Not read as measurements: {listing([p.name for p in reading.skipped])}.")
    unlearned = pd.Series(study.model.unlearned, dtype=object)
    for reason, aus in unlearned.groupby(unlearned).groups.items():
        notes.append(f"Left empty where not coded: {', '.join(aus)} ({reason}).")
    return notes + study.trial_notes


def terminal_lines(study: "Study") -> list[str]:
    """The verdict in a few lines."""
    paragraphs = [
        STAMP if is_simulated(study) else "",
        f"Read {count(len(study.labels), 'frame')} from {source_of(study)}, and matched codes to "
        f"{coded_frames(study).sum():,} of them.",
        *cautions(study),
        f"{study.assessment.title}. {study.assessment.meaning}",
        gain_sentence(study),
    ]
    lines = [textwrap.fill(paragraph, 100) for paragraph in paragraphs if paragraph]
    for level, aus in aus_by_trust(study).items():
        line = f"  {TRUST[level] + ':':<15}{', '.join(aus)}"
        lines.append(textwrap.fill(line, 100, subsequent_indent=" " * 17))
    return lines

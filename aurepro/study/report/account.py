"""What was read, what became of each frame, and what is left to code."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from aurepro.data.codes.sheets import SLIP
from aurepro.data.frames import KEY
from aurepro.runtime.words import count, listing, shorten
from aurepro.study.report.tasks import in_prose, spoken

if TYPE_CHECKING:
    from aurepro.study.results import Study

MOST_REASONS = 8


def source_sentence(study: "Study") -> str:
    """How much was measured, and by what."""
    reading, subjects = study.reading, study.summary["subject"]
    read = f"{count(len(study.labels), 'frame')} in {count(len(study.summary), 'sequence')}"
    if n_subjects := subjects[subjects != ""].nunique():
        read += f" of {count(n_subjects, 'subject')}"
    source = f"{count(reading.n_files, 'file')} ({reading.kind})" if reading.n_files else "a table"
    return f"Read {read} from {source}."


def frames_sentence(study: "Study") -> str:
    """Each frame is coded, labelled or empty, so the three numbers add up."""
    frames = study.assessment.coverage
    parts = [f"{frames.coded:,} had a hand code"]
    if frames.completed:
        parts[0] += f" (aurepro completed {frames.completed:,} that were coded in part)"
    if frames.alone:
        parts.append(f"{frames.alone:,} had labels from aurepro alone")
    if frames.empty:
        parts.append(f"{frames.empty:,} stayed empty")
    return f"Of these frames, {in_prose(parts)}."


def place_of(row: Any) -> str:
    """A row of code_next.csv or unmatched.csv, as a coder would look it up."""
    cells = row.dropna()
    words = [shorten(cells[key]) for key in KEY[:2] if cells.get(key)]
    if "start" in cells:
        words.append(f"{cells['start']:.2f} to {cells['end']:.2f} s")
    elif "start_frame" in cells:
        words.append(f"frames {cells['start_frame']} to {cells['end_frame']}")
    elif "frame" in cells:
        words.append(f"frame {cells['frame']}")
    return ", ".join(words)


def _unmatched(misses: pd.DataFrame) -> list[str]:
    if misses.empty:
        return []
    reasons = list(misses.groupby("reason", sort=False))[:MOST_REASONS]
    notes = [f"Not used: {count(len(misses), 'row')} of the codes, all listed in unmatched.csv."]
    for reason, rows in reasons:
        first = rows.iloc[0]
        example = f"{shorten(first['file'])}, row {shorten(first['row'])}"
        if place := place_of(first):
            example += f" ({place})"
        notes.append(f"For {len(rows):,} of them, {reason}; the first is {example}.")
    return [" ".join(notes)]


def cautions(study: "Study") -> list[str]:
    """What went unused, was taken on trust, or could not be done."""
    reading, frames, coverage = study.reading, study.summary, study.assessment.coverage
    notes = _unmatched(study.unmatched)
    if reading.n_lost:
        notes.append(f"The face was lost in {count(reading.n_lost, 'frame')}.")
    if reading.n_crowded:
        notes.append(f"Several faces were found in {count(reading.n_crowded, 'frame')}.")
    if reading.n_lost or reading.n_crowded:
        notes[-1] += " Such frames stay empty, but for their given codes."
    if coverage.faceless:
        notes.append(
            f"No usable face was measured in {count(coverage.faceless, 'coded frame')}. Those "
            "codes are kept, but the verdict does not count them."
        )
    unnamed = frames["subject"] == ""
    if unnamed.any() and not unnamed.all():
        notes.append(f"No subject is known for {listing(frames['sequence'][unnamed].unique())}.")
    if reading.kind == "features":
        notes.append(f"Read as features: {listing(study.model.recipe.columns, most=12)}.")
    if reading.skipped:
        notes.append(f"Not read as measurements: {listing([p.name for p in reading.skipped])}.")
    unlearned = pd.Series(study.model.unlearned, dtype=object)
    for reason, aus in unlearned.groupby(unlearned).groups.items():
        notes.append(f"Left empty where not coded: {spoken(aus)} ({reason}).")
    return notes + reading.notes


def advice(study: "Study") -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of code_next.csv: those to code, and the codes to look at again."""
    is_slip = study.code_next["reason"] == SLIP
    return study.code_next[~is_slip], study.code_next[is_slip]


def what_tests_need(study: "Study") -> list[str]:
    """What to code so that the untested can be tested."""
    aus = study.assessment.aus
    needs: list[str] = []
    if study.assessment.held_out == "copies":  # more codes would not help
        return needs
    if len(untested := aus.index[~aus["tested"] & ~aus["tested_between"]]):
        needs.append(
            f"To test {spoken(untested)}, code more frames, both with and without the AU, and "
            "best in three people or more."
        )
    if len(study.events) and study.model.timing is not None and not aus["tested_events"].any():
        needs.append(
            "To test counts and durations of events, code some stretches frame by frame: "
            "aurepro plan with --stretch picks them."
        )
    return needs


def advice_sentence(study: "Study") -> str:
    """What code_next.csv asks for."""
    (wanted, slips), parts = advice(study), []
    if len(wanted):
        what = count(len(wanted), "frame")
        if "start" in wanted or "start_frame" in wanted:
            what = "1 stretch" if len(wanted) == 1 else f"{len(wanted):,} stretches"
        parts.append(f"{what} to code next, the most useful first")
    if len(slips):
        parts.append(f"{count(len(slips), 'code')} to look at again")
    if not parts:
        return "code_next.csv is empty: aurepro has no frame to suggest, and doubts no code."
    return f"code_next.csv lists {', and '.join(parts)}."

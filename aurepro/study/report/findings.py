"""What `complete` found, as the terminal shows it."""

import textwrap
from typing import TYPE_CHECKING

from aurepro.data.frames import is_intensity
from aurepro.study.report import account, comparisons
from aurepro.study.report.tasks import TRUST, UNSEEN, Task, limits, spoken, tasks_of

if TYPE_CHECKING:
    from aurepro.study.results import Study

STAMP = "Simulated data: these results say nothing about real faces."
WIDTH, MOST_DIFFERENCES = 100, 16


def terminal_lines(study: "Study") -> list[str]:
    """The report's first parts in a few lines."""
    tasks = tasks_of(study)
    lines = [STAMP] if study.reading.simulated else []
    lines.append(_fill(f"{account.source_sentence(study)} {account.frames_sentence(study)}"))
    lines += map(_fill, account.cautions(study) + limits(study, tasks[0]))
    for task in tasks:
        lines += ["", *_task_lines(task)]
    if study.effects is not None:
        lines += ["", *_effect_lines(study)]
    return [*lines, "", _fill(account.advice_sentence(study))]


def _fill(text: str, first: str = "") -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_on_hyphens=False,
    )


def _task_lines(task: Task) -> list[str]:
    lines, sentences = [_fill(f"{task.title}. {task.scope}")], task.sentences()
    if task.is_tested:
        for level, columns in task.by_trust().items():
            lines.append(_fill(", ".join(columns), f"  {TRUST[level] + ':':<15}"))
    if task.is_tested and task.name == UNSEEN:
        sentences += filter(None, (panel.coder_sentence() for panel in task.panels))
    return [*lines, _fill(" ".join(sentences), "  ")]


def _effect_lines(study: "Study") -> list[str]:
    rows = comparisons.shown_rows(study.effects)
    lines = [_fill(comparisons.chance_sentence(study.effects, rows))]
    differences = rows[rows["versus"] != ""]
    for row in differences.head(MOST_DIFFERENCES).itertuples():
        unit = "levels" if is_intensity(row.au) else "percentage points"
        lines.append(_fill(f"{spoken([row.au])}, {row.label}: {row.numbers} {unit}", "  "))
    if len(differences) > MOST_DIFFERENCES:
        lines.append(f"  and {len(differences) - MOST_DIFFERENCES} more in the report")
    return lines + [_fill(note) for note in study.trial_notes]

"""The verdict as a reader meets it: for each use of the labels, which AUs to trust."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from aurepro.coder.time.clock import TICKS_PER_SECOND
from aurepro.coder.time.timing import REACH
from aurepro.data.frames import au_of, intensity_columns, occurrence_columns
from aurepro.runtime.words import count
from aurepro.study.verdict.scores import NEAREST, OURS, SECOND_CODER
from aurepro.study.verdict.trust import LEVELS, TASKS

if TYPE_CHECKING:
    from aurepro.study.results import Study

UNSEEN, BETWEEN, EVENTS = TASKS
TRUST = {
    "good": "Trust",
    "fair": "Use with care",
    "poor": "Do not trust",
    "unsure": "Too uncertain",  # unknown, though tested
    "unknown": "Cannot tell",
}
UNITS = {"subjects": "subject", "sequences": "video", "blocks": "time block"}
# The simplest come first: a panel is held against the first of them that it has.
BASELINES = {
    NEAREST: "copying the nearest code",
    "detector": "the detector alone",
    "detector-tuned": "the detector tuned to the codes",
    "logistic": "plain regression",
    "always-present": "calling every AU present",
}
MEASURES = {"kappa": "kappa", "icc": "ICC", "f1": "F1", "event-f1": "event F1"}


def in_prose(phrases: Iterable[str]) -> str:
    """`a, b and c`."""
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def spoken(columns: Iterable[str]) -> str:
    """`AU6 and AU12 intensity`."""
    return in_prose(columns).replace("_", " ")


def with_interval(score: Any, form: str = "z.2f", lead: str = "") -> str:
    """`0.81 (0.75 to 0.86)`."""
    return f"{score.value:{form}} ({lead}{score.low:{form}} to {score.high:{form}})"


class Gain(NamedTuple):
    """Our mean score less a baseline's, on the AUs that both label."""

    baseline: str
    measure: str
    n_aus: int
    value: float
    low: float
    high: float

    @property
    def outcome(self) -> str:
        """Goes by the interval as it is printed, so that words and numbers agree."""
        if round(self.low, 2) > 0:
            return "better than"
        if round(self.high, 2) < 0:
            return "worse than"
        return "not clearly different from"

    def __str__(self) -> str:
        numbers = f"{self.measure} differed by {with_interval(self, '+z.2f')}"
        if self.baseline.startswith("the detector"):  # which may lack some AUs
            numbers += f" on the {count(self.n_aus, 'AU')} that both code"
        if self.outcome == "worse than":
            return f"{self.baseline.capitalize()} did better than aurepro: {numbers}."
        if self.outcome == "better than":
            return f"aurepro did better than {self.baseline}: {numbers}."
        if round(self.value, 2) < 0:
            return f"{self.baseline.capitalize()} was ahead, though not clearly: {numbers}."
        return f"aurepro was not clearly different from {self.baseline}: {numbers}."


@dataclass(frozen=True)
class Panel:
    """One task's scores for one kind of code: occurrence, intensity or events."""

    kind: str
    metric: str
    """That by which trust goes, without the task's ending."""
    aus: pd.DataFrame
    """This task's columns of `Assessment.aus`, without their ending."""
    scores: dict[tuple[str, str, str], Any]
    """This task's rows of verdict.csv, by method, AU and metric."""
    unit: str

    @property
    def measure(self) -> str:
        return MEASURES[self.metric]

    @cached_property
    def tested(self) -> pd.DataFrame:
        return self.aus[self.aus["tested"]]

    def score(self, column: str, method: str = OURS, metric: str = "") -> Any:
        """The row of a code column or of `mean`; None if there is none."""
        return self.scores.get((method, au_of(column) or column, metric or self.metric))

    def scored_by(self, method: str) -> list[str]:
        """The tested columns that a method has a score for."""
        return [column for column in self.tested.index if self.score(column, method)]

    @property
    def baseline(self) -> str:
        """The simplest thing that a lab would do instead; "" if none was scored."""
        return next((method for method in BASELINES if self.scored_by(method)), "")

    def gains(self) -> list[Gain]:
        """The gain over each baseline. Only F1 rewards calling everything present."""
        gains = []
        for method, name in BASELINES.items():
            metric = "f1" if method == "always-present" else self.metric
            row = self.score("mean", f"{OURS}-vs-{method}", metric)
            if row and (aus := self.scored_by(method)):
                gains.append(Gain(name, MEASURES[metric], len(aus), row.value, row.low, row.high))
        return gains

    def mean_sentence(self) -> str:
        """Our mean score, and how much it rests on."""
        fewest, most = self.tested["units"].agg(["min", "max"])
        units = count(most, self.unit)
        if fewest < most:
            units = f"{fewest} to {units} each"
        scores = f"{self.measure} was {with_interval(self.score('mean'), lead='95% interval ')}"
        if self.metric == "kappa":
            scores += f" and F1 was {self.score('mean', metric='f1').value:.2f}"
        if len(self.tested) == 1:
            return f"For the {self.kind} of {au_of(self.tested.index[0])}, {scores}, in {units}."
        aus = f"{len(self.tested)} AUs"
        if len(self.tested) < len(self.aus):
            aus = f"the {len(self.tested)} of {len(self.aus)} AUs that could be tested"
        return f"For {self.kind}, on average over {aus}, {scores}, in {units}."

    def sentences(self) -> list[str]:
        """The mean, the simplest alternative, and any other that won."""
        if self.tested.empty:
            return []
        gains = self.gains()
        won = [gain for gain in gains[1:] if gain.outcome == "worse than"]
        return [self.mean_sentence(), *map(str, gains[:1] + won)]

    def coder_sentence(self) -> str:
        """Two people's agreement beside ours, on the same AUs."""
        aus = self.scored_by(SECOND_CODER)
        if not aus:
            return ""
        ours = sum(self.score(column).value for column in aus) / len(aus)
        return (
            f"Two human coders agreed on {self.kind} with a mean {self.measure} of "
            f"{with_interval(self.score('mean', SECOND_CODER))} over {count(len(aus), 'AU')}; "
            f"aurepro's on those was {ours:z.2f}, against codes that left out their disagreements."
        )


class Task(NamedTuple):
    """One use of the labels, tested apart from the others."""

    name: str
    title: str
    scope: str
    """How many frames it covers, and to whom it applies."""
    test: str
    """How it was tested, or why nothing was."""
    panels: list[Panel]

    @property
    def is_tested(self) -> bool:
        return any(len(panel.tested) for panel in self.panels)

    def by_trust(self) -> dict[str, list[str]]:
        """The code columns at each level of trust that has any, best first."""
        trust = pd.concat([panel.aus["trust"] for panel in self.panels])
        found = {level: list(trust.index[trust == level]) for level in TRUST}
        return {level: columns for level, columns in found.items() if columns}

    def sentences(self) -> list[str]:
        """What the test found, or why there was none."""
        if not self.is_tested and self.test.startswith("Not tested"):
            return [self.test]
        if not self.is_tested:
            reasons = self.panels[0].aus["reason"]
            usual = reasons.mode()[0]
            which = (
                "each AU" if (reasons == usual).all() else spoken(reasons.index[reasons == usual])
            )
            return [f"Not tested. For {which}: {usual}."]
        return [sentence for panel in self.panels for sentence in panel.sentences()]


def reach_of(study: "Study") -> str:
    """How far from a code a frame still counts as between codes."""
    timing = study.model.timing
    if timing is not None and timing.frame_rate > 0:
        return f"{REACH / TICKS_PER_SECOND:g} seconds"
    return f"{REACH} frames"


def tasks_of(study: "Study") -> list[Task]:
    """The tasks that this study has, led by the one that covers most of its frames."""
    verdict, coverage = study.assessment, study.assessment.coverage
    total = coverage.between + coverage.unseen

    def task(name: str, title: str, scope: str, test: str) -> Task:
        return Task(name, title, scope, test, _panels(study, name))

    def share(name: str) -> str:
        n_frames = coverage.between if name == BETWEEN else coverage.unseen
        if n_frames == 0 and verdict.aus[f"labelled{name}"].any():
            return "Only some AUs of this study's frames."
        if n_frames == 0:
            return "No frame of this study."
        if n_frames == total > 1:
            return f"All {total:,} frames that aurepro labelled."
        return f"{n_frames:,} of the {count(total, 'frame')} that aurepro labelled."

    title = "Frames with no code" if study.model.timing is None else "Video with no code nearby"
    scope, test = share(UNSEEN), f"{verdict.title}. {verdict.meaning}"
    if verdict.aus["tested"].any():
        held_out = _held_out(study)
        scope, test = f"{scope} {held_out}", f"{held_out} {verdict.meaning}"
    tasks = [task(UNSEEN, title, scope, test)]
    if study.model.timing is None:
        return tasks
    if verdict.aus["labelled_between"].any():
        test = (
            f"These frames lie within {reach_of(study)} of a code. Tested by hiding codes and "
            "labelling their frames from the codes that were left."
        )
        place = 0 if coverage.between > coverage.unseen else 1
        tasks.insert(place, task(BETWEEN, "Frames between codes", share(BETWEEN), test))
    if occurrence_columns(verdict.aus.index):
        test = (
            "Tested as in video with no code nearby, on stretches that were coded frame by frame. "
            "An event is found if it overlaps a coded one by half of their joint length. The "
            "count ratio is the number of events given for each one that was coded."
        )
        scope = f"The {count(len(study.events), 'event')} in events.csv."
        tasks.append(task(EVENTS, "Counts and durations of events", scope, test))
    return tasks


def _held_out(study: "Study") -> str:
    """What was held out, and which columns are coded in less than all of it."""
    verdict = study.assessment
    units = verdict.aus["units"][verdict.aus["tested"]]
    fewer = units[units < verdict.n_groups]
    exceptions = [f"{spoken(aus)} on {n}" for n, aus in fewer.groupby(fewer).groups.items()]
    if exceptions:
        return f"{verdict.title}, but {'; '.join(exceptions)}."
    return f"{verdict.title}."


def _panels(study: "Study", task: str) -> list[Panel]:
    """A task's panels, led by the kind of code of which the lab gave most."""
    verdict = study.assessment
    own = {f"{name}{task}": name for name in ("trust", "reason", "tested", "units")}
    aus = verdict.aus[["coded", "present", *own]].rename(columns=own)
    aus["trust"] = aus["trust"].mask(aus["tested"] & (aus["trust"] == "unknown"), "unsure")
    scores = {}
    for row in verdict.table.itertuples():
        # Two people agree as well between codes as anywhere else.
        if row.metric.endswith("-between") == (task == BETWEEN) or row.method == SECOND_CODER:
            scores[row.method, row.au, row.metric.removesuffix("-between")] = row
    occurrences, intensities = occurrence_columns(aus.index), intensity_columns(aus.index)
    kinds = [("intensity", "icc", intensities), ("occurrence", "kappa", occurrences)]
    if task == EVENTS:
        kinds = [("events", "event-f1", occurrences)]
    panels = [
        Panel(kind, metric, aus.loc[columns], scores, UNITS.get(verdict.held_out, "video"))
        for kind, metric, columns in kinds
        if columns
    ]
    return sorted(panels, key=lambda panel: (panel.tested.empty, -panel.aus["coded"].sum()))


def headline(task: Task) -> str:
    """How many AUs earned trust in the leading task."""
    panel, use = task.panels[0], task.title.lower()
    if not task.is_tested:
        return f"No action unit could be tested for {use}"
    of = f"of {count(len(panel.aus), 'action unit')}"
    if panel.kind == "intensity":
        of = f"of {len(panel.aus)} {'intensities' if len(panel.aus) > 1 else 'intensity'}"
    for level, phrase in zip(LEVELS, ("trusted", "used with care")):
        if n_aus := int((panel.aus["trust"] == level).sum()):
            return f"{n_aus} {of} can be {phrase} for {use}"
    return f"0 {of} earned trust for {use}"


def limits(study: "Study", lead: Task) -> list[str]:
    """Where the leading verdict could be read for more than it says."""
    aus, notes = study.assessment.aus, []
    far = aus.index[aus["labelled"] > aus["labelled_between"]]
    if lead.name == BETWEEN and len(far):
        notes.append(
            f"Most labels of {spoken(far)} are far from any code of their own. For those, go by "
            "the verdict on video with no code nearby."
        )
    if rated := rated_where_present(study):
        notes.append(
            f"No frame is rated 0 for {spoken(rated)}. The scores say how well strengths are told "
            "apart where the AU is present, and nothing about the frames where it is absent."
        )
    return notes


def rated_where_present(study: "Study") -> list[str]:
    """The intensities that are never coded 0."""
    aus = study.assessment.aus
    return intensity_columns(aus.index[(aus["present"] == aus["coded"]) & (aus["coded"] > 0)])

"""Score the whole procedure on codes that it did not see, beside the baselines."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aurepro.evaluation.metrics import group_sums
from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.blas import one_blas_thread
from aurepro.study.coding import Coding
from aurepro.study.labels import usable_frames
from aurepro.study.verdict.baselines import detector_says
from aurepro.study.verdict.between import label_between
from aurepro.study.verdict.coverage import Coverage, count_frames, labelled_cells
from aurepro.study.verdict.events import event_sums, in_stretches
from aurepro.study.verdict.scores import (
    OURS,
    SECOND_CODER,
    Row,
    as_table,
    count_episodes,
    score_rows,
)
from aurepro.study.verdict.trust import LEVELS, find_slips, judge, untested
from aurepro.study.verdict.unseen import honest_split, label_unseen, nearest_examples

# Each metric's name in verdict.csv, and the one of `evaluation` that it is computed as.
FRAMES = {name: name for name in ("f1", "kappa", "rate", "icc")}
BETWEEN = {f"{name}-between": name for name in ("f1", "kappa", "icc")}
EVENTS = {"event-f1": "f1", "event-ratio": "rate"}
WORDS = {
    "subjects": (
        "Tested on {} held-out subjects",
        "Each person was coded by a model that saw none of their codes, so the scores are what to "
        "expect for new people, recorded in the same way.",
    ),
    "sequences": (
        "Tested on {} held-out videos, not on new people",
        "Fewer than three coded subjects are known, so whole videos were held out. The same person "
        "may be on both sides: the scores apply to more video of these people, and to nobody else.",
    ),
    "blocks": (
        "Tested on {} held-out blocks of time, not on new people",
        "Fewer than three videos have codes, so long stretches of them were held out. The scores "
        "apply to the rest of these videos, and to no other video or person.",
    ),
    "copies": (
        "Not tested",
        "Many pictures are near-copies of others, as the frames of a video are, so any test would "
        "flatter the coder. Name each picture's subject with --subjects, or give the frames of a "
        "video one sequence.",
    ),
    "nothing": (
        "Not tested",
        "The codes are too few, or too much alike, so nothing is known about the accuracy.",
    ),
}


@dataclass(frozen=True)
class Assessment:
    """How well codes that the coder never saw were predicted."""

    held_out: str
    """`subjects`, `sequences`, `blocks`; or untested, `copies` or `nothing`."""
    n_groups: int
    table: pd.DataFrame
    """verdict.csv: method, au, metric, value, low, high. The metric `icc` marks an intensity."""
    aus: pd.DataFrame
    """For each code column: in how many usable frames it is `coded` and `present`. Then, for
    videos with no code: `trust`, `reason`, whether it was `tested` and so is in the means, in how
    many `units`, and how many frames were `labelled`. The same end in `_between` and, but for the
    last, in `_events`."""
    coverage: Coverage
    slips: pd.DataFrame
    """Codes that the face or their neighbours contradict: `place`, `au`, `code` and `expected`."""
    blind: pd.DataFrame
    """Row for row with the frames: the probability or the unrounded intensity, from the face alone,
    by a model that never saw the codes of the frame's unit."""

    @property
    def title(self) -> str:
        return WORDS[self.held_out][0].format(self.n_groups)

    @property
    def meaning(self) -> str:
        return WORDS[self.held_out][1]


@one_blas_thread()
def assess(coding: Coding, coders: tuple[pd.DataFrame, pd.DataFrame] | None = None) -> Assessment:
    """Cross-validate everything that the coder fits and chooses.

    `coders` are two people's own codes, row for row with the frames.
    """
    table, examples, model = coding.table, coding.examples, coding.model
    aus, seed = model.aus, model.seed
    split = honest_split(examples, seed)
    groups = split.groups[nearest_examples(coding, split)]
    unseen, between = label_unseen(coding, split), label_between(coding, groups)

    learned = ~np.isnan(model.regression.bias)
    truth = np.where(learned, examples.codes, np.nan)
    sums = {
        method: group_sums("f1", truth, labels, split.groups)
        for method, labels in unseen.by_method.items()
    }
    episodes = count_episodes(truth, split.groups)
    events, n_events = {}, np.zeros(len(aus))
    if model.timing is not None and split.folds:
        events = _event_sums(coding, unseen.labels, groups)
        n_events = events[OURS][:, 1].sum(axis=0)
    reasons = untested(examples, split, n_events)
    rows: list[Row] = []
    counts: dict[str, np.ndarray] = {}
    for task, own, metrics, found in (
        ("", sums, FRAMES, episodes),
        ("_between", between.sums, BETWEEN, episodes),
        ("_events", events, EVENTS, n_events[None]),
    ):
        units = np.count_nonzero(own[OURS][:, 0], axis=0) if own else np.zeros(len(aus), int)
        able = (reasons[task] == "").to_numpy() & (units >= 2)
        rows += score_rows(own, metrics, aus, found, able, seed)
        counts |= {f"units{task}": units, f"tested{task}": able}
    if coders is not None:
        first, second = (model.given(table, each) for each in coders)
        both = np.where(np.isnan(second), np.nan, first)
        sums = {SECOND_CODER: group_sums("f1", first, second, groups)}
        rows += score_rows(sums, FRAMES, aus, count_episodes(both, groups), counts["tested"], seed)
    scores = as_table(rows)

    usable, (near, far) = usable_frames(table.frames)[table.rows], labelled_cells(coding)
    counts |= {
        "coded": np.sum(~np.isnan(coding.given[usable]), axis=0),
        "present": np.sum(coding.given[usable] > 0, axis=0),
        "labelled": far.sum(axis=0),
        "labelled_between": near.sum(axis=0),
    }
    trust = judge(scores[scores["method"] == OURS], reasons)
    # A code is doubted on its neighbours' word, or else on that of a face that has earned trust.
    by_face = np.where(trust["trust"].isin(LEVELS), unseen.expected[examples.places], np.nan)
    slips = find_slips(examples, np.where(np.isnan(between.expected), by_face, between.expected))
    tested = (scores["method"] == OURS).any()
    back = np.argsort(table.rows)
    return Assessment(
        held_out=split.unit if tested or not split.folds else "nothing",
        n_groups=len(np.unique(split.groups)) if tested else 0,
        table=scores,
        aus=pd.DataFrame(counts, aus).join(trust),
        coverage=count_frames(coding, usable, near, far),
        slips=slips,
        blind=pd.DataFrame(unseen.expected[back], table.frames.index, aus, copy=False),
    )


def _event_sums(coding: Coding, labels: Labels, groups: IntArray) -> dict[str, FloatArray]:
    """Our held-out events and the detector's, against those of the stretches that were coded."""
    frames, rows, model = coding.table.frames, coding.table.rows, coding.model
    follows = coding.follows
    truth, detected = np.full((2, *labels.shape), np.nan, np.float32)
    for k in np.flatnonzero(~model.graded & ~np.isnan(model.regression.bias)):
        scored = in_stretches(~np.isnan(coding.given[:, k]), follows, coding.clock)
        scored &= ~np.isnan(labels[:, k])
        truth[scored, k] = coding.given[scored, k]
        if (says := detector_says(frames, model.aus[k])) is not None:
            detected[:, k] = np.where(np.isnan(labels[:, k]), np.nan, says[rows])
    methods = {OURS: labels, "detector": detected}
    return {method: event_sums(truth, each, follows, groups) for method, each in methods.items()}

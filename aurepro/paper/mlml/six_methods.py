"""What Tables 4 and 5 share: MLML beside four baselines, and whether it beats them."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from aurepro.evaluation import Estimate, gain, mean_metric, subject_folds
from aurepro.evaluation.names import METHOD_NAMES, METRIC_NAMES
from aurepro.mlml import MLML
from aurepro.paper.item import Item
from aurepro.paper.mlml.experiments import Masks, mlml_scores
from aurepro.paper.mlml.inputs import Preprocessors
from aurepro.paper.mlml.summaries import (
    SPREAD,
    hardest_to_beat,
    in_points,
    masks_led,
    percent,
    plot_methods,
    score_masks,
)
from aurepro.paper.mlml.tuning import CANDIDATES, tuned_baseline
from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.parallel import progress

HeldOut = dict[str, dict[tuple[str, float], FloatArray]]
"""Predictions under `f1` and scores under `ap`, each by method and share, shaped like the masks."""


def six_methods(
    model: MLML,
    frames: pd.DataFrame,
    X: FloatArray,
    preprocessors: Preprocessors,
    masks: Mapping[float, Masks],
    n_blocks: int,
    seed: int,
    n_folds: int | None = None,
    baselines: Collection[str] = tuple(CANDIDATES),
) -> HeldOut:
    """The steps that Table 4's notebook spells out. `model` gives β and γ to both solvers.

    By default each subject is a fold. Otherwise `n_folds` is a multiple of `n_blocks`.
    """
    folds, keys = subject_folds(frames["subject"], n_folds, seed), frames[["subject", "sequence"]]
    blocks = subject_folds(frames["subject"], n_blocks, seed)
    scores: dict[tuple[str, float], np.ndarray] = {}
    predicted: dict[tuple[str, float], np.ndarray] = {}
    for method in progress(baselines):
        models = CANDIDATES[method]
        by_share = tuned_baseline(models, preprocessors, X, masks, blocks, folds, keys, seed)
        for share, tuned in by_share.items():
            _, scores[method, share], predicted[method, share] = tuned
    for solver, share in progress(product(("cut", "cg"), masks)):
        each = clone(model).set_params(solver=solver)
        z = mlml_scores(each, preprocessors.original, X, masks[share], folds)
        predicted[f"{solver}-selected", share] = z > 0
        if solver == "cg":  # the cut gives no ranking
            scores["cg-selected", share] = z
    return {"f1": predicted, "ap": scores}


def means_table(item: Item, shares: Sequence[float], au: str = "mean") -> pd.DataFrame:
    """A row per method and a column per share, for F1 and then AP, as in the paper."""
    methods = [*CANDIDATES, "cut-selected", "cg-selected"]
    where = {"method": methods, "metric": ["f1", "ap"], "setting": shares, "au": au}
    return item.layout(["method"], ["metric", "setting"], digits=1, scale=100, where=where)


class Contest(NamedTuple):
    """The six methods' answers on one database, and the codes that they are scored against."""

    item: Item
    held_out: HeldOut
    truth: Labels
    groups: IntArray

    @property
    def shares(self) -> list[float]:
        return [share for method, share in self.held_out["f1"] if method == "cg-selected"]

    def show_scores(self, database: str, aus: Sequence[str], resampled: str) -> None:
        """Record the scores, and show their table, their spread over masks and their curves."""
        item = self.item
        for metric, answers in self.held_out.items():
            for (method, share), each in answers.items():
                rows = score_masks(metric, self.truth, each, self.groups, aus, item.seed)
                item.record(rows, database, method, share)
        note = f"In percent, averaged over masks. Brackets: 95% interval over {resampled}."
        item.table(means_table(item, self.shares), note=note)
        if (item.scorecard()["au"] == SPREAD).any():
            note = "Standard deviation over masks, in percentage points."
            item.table(means_table(item, self.shares, SPREAD), "spread", note)
        means = item.scorecard().query("au == 'mean' and status != 'quoted'")
        figure = plot_methods(means, mean_metric("f1", self.truth, np.ones_like(self.truth)))
        item.figure(figure, "curves", "Our results. Bands: 95% bootstrap intervals.")

    def judge(self, excepted: Collection[tuple[str, float]] = ()) -> None:
        """Show CG-Selected's gains, and test its claim to beat every baseline at every share.

        `excepted` holds the pairs of baseline and share for which the paper claims no lead.
        """
        shares = self.shares
        gains = {pair: self._gains(*pair) for pair in product(self.held_out, shares)}
        lines = {
            (METRIC_NAMES[metric], percent(share)): [in_points(lead) for lead in leads.values()]
            for (metric, share), leads in gains.items()
        }
        table = pd.DataFrame(lines, [METHOD_NAMES[rival] for rival in CANDIDATES]).T
        note = "CG-Selected less each baseline, in percentage points, with the paired 95% interval."
        self.item.table(table.rename_axis(["Metric", "Labels"]), "gains", note)
        for (metric, share), leads in gains.items():
            rivals = {
                rival: lead for rival, lead in leads.items() if (rival, share) not in excepted
            }
            self._claim(metric, share, rivals)
        beaten = [r for r in CANDIDATES if all(gains["f1", share][r].low > 0 for share in shares)]
        names = ", ".join(METHOD_NAMES[rival] for rival in beaten) or "none"
        self.item.finding(f"Baselines that CG-Selected beats in F1 at every share: {names}.")

    def _gains(self, metric: str, share: float) -> dict[str, Estimate]:
        answers, seed = self.held_out[metric], self.item.seed
        ours = answers["cg-selected", share]
        return {
            rival: gain(metric, self.truth, ours, answers[rival, share], self.groups, seed)
            for rival in CANDIDATES
        }

    def _claim(self, metric: str, share: float, leads: Mapping[str, Estimate]) -> None:
        """A claim to beat several rivals stands or falls with the hardest one."""
        hardest, answers = hardest_to_beat(leads), self.held_out[metric]
        spared = [f" but {METHOD_NAMES[rival]}" for rival in CANDIDATES if rival not in leads]
        remarks = [f"the hardest is {METHOD_NAMES[hardest]}"]
        ours, theirs = answers["cg-selected", share], answers[hardest, share]
        if led := masks_led(metric, self.truth, ours, theirs):
            remarks.append(led)
        self.item.claim(
            f"With {percent(share)} of labels, CG-Selected beats every baseline{''.join(spared)} "
            f"in {METRIC_NAMES[metric]}",
            leads[hardest],
            f"MLML beats four baselines in {METRIC_NAMES[metric]}",
            percent(share),
            remark="; ".join(remarks),
        )

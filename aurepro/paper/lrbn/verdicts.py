"""Sentences and claims that two notebooks each compute from their results."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from aurepro.data.databases import DATABASE_NAMES
from aurepro.evaluation import Estimate
from aurepro.evaluation.names import METRIC_NAMES

STRONG_WEIGHT = 2


def significant_changes(tests: pd.DataFrame) -> Iterator[str]:
    """For each database of Table III or V, its significant gains and losses by name."""
    for name, rows in tests.groupby("database", sort=False):
        found: dict[str, list[str]] = {"gains": [], "losses": []}
        for row in rows[rows["p"] < 0.05].itertuples():
            better = row.t < 0 if row.metric == "mse" else row.t > 0
            found["gains" if better else "losses"].append(
                f"{row.method} against {row.against} in {METRIC_NAMES[row.metric]} "
                f"({row.difference:+.3f}, p = {row.p:.2g})"
            )
        gains, losses = (", ".join(each) or "none" for each in found.values())
        yield (
            f"Of {len(rows)} comparisons on {DATABASE_NAMES[name]}, significant gains (p < .05): "
            f"{gains}. Significant losses: {losses}."
        )


def leads_over_quoted(scorecard: pd.DataFrame) -> Iterator[tuple[str, Estimate]]:
    """The claim to beat the highest quoted number, and our score less that number."""
    quoted = scorecard[scorecard["status"] == "quoted"].dropna(subset="printed")
    for ours in scorecard.dropna(subset="measured").itertuples():
        rivals = quoted[(quoted["database"] == ours.database) & (quoted["metric"] == ours.metric)]
        if len(rivals):
            best = rivals.loc[rivals["printed"].idxmax()]
            claim = f"On {DATABASE_NAMES[ours.database]}, mean {METRIC_NAMES[ours.metric]} beats"
            lead = np.array([ours.measured, ours.low, ours.high]) - best["printed"]
            yield f"{claim} the best quoted, {best['method']}", Estimate(*lead)


def read_nodes(weights: pd.DataFrame, described: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    """What the first two nodes do, and which node is closest to each of the paper's.

    `weights` is AUs by nodes. `described` gives the sign of each AU in a node of the paper's.
    """
    for node in weights.columns[:2]:
        raised, lowered = (
            ", ".join(weights.index[sign * weights[node] > STRONG_WEIGHT]) or "no AU"
            for sign in (1, -1)
        )
        by = f"by more than {STRONG_WEIGHT} in log odds"
        yield f"Node {node} raises {raised} and lowers {lowered}, {by}."
    for name, signs in described.items():
        pattern = pd.Series(signs).reindex(weights.index, fill_value=0)
        lengths = np.linalg.norm(pattern) * np.linalg.norm(weights, axis=0)
        cosines = (pattern @ weights).abs() / lengths
        closest = f"node {cosines.idxmax()} (cosine {cosines.max():.2f})"
        yield f"Closest to the paper's {name} node is {closest}."

"""Sentences and claims that two notebooks each compute from their results."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from aurepro.data.databases import DATABASE_NAMES
from aurepro.evaluation import Estimate
from aurepro.evaluation.names import METRIC_NAMES
from aurepro.paper.claims import CONTRADICTED, HELD, INCONCLUSIVE, Claim

STRONG_WEIGHT = 2
SIGNIFICANT = 0.05


def significance_claims(tests: pd.DataFrame, topic: str) -> Iterator[Claim]:
    """Each row of Table III or V as the claim that its gain is significant."""
    for row in tests.itertuples():
        database, metric = DATABASE_NAMES[row.database], METRIC_NAMES[row.metric]
        less_is_better = row.metric == "mse"
        # t has the sign of the first half alone, which may differ from that of all ten.
        if not (row.p < SIGNIFICANT and row.t * row.difference > 0):
            outcome = INCONCLUSIVE
        elif (row.difference < 0) == less_is_better:
            outcome = HELD
        else:
            outcome = CONTRADICTED
        evidence = f"{row.difference:+.3f}, p = {row.p:.2g}"
        if less_is_better:
            evidence += "; less is better"
        sentence = f"On {database}, {row.method} beats {row.against} significantly in {metric}"
        yield Claim(sentence, outcome, evidence, topic, database)


def leads_over_quoted(scorecard: pd.DataFrame) -> Iterator[tuple[str, Estimate, str]]:
    """The claim to beat the highest quoted number, our score less that number, and the database."""
    quoted = scorecard[scorecard["status"] == "quoted"].dropna(subset="printed")
    for ours in scorecard.dropna(subset="measured").itertuples():
        rivals = quoted[(quoted["database"] == ours.database) & (quoted["metric"] == ours.metric)]
        if len(rivals):
            best = rivals.loc[rivals["printed"].idxmax()]
            database = DATABASE_NAMES[ours.database]
            claim = f"On {database}, mean {METRIC_NAMES[ours.metric]} beats"
            lead = np.array([ours.measured, ours.low, ours.high]) - best["printed"]
            yield f"{claim} the best quoted, {best['method']}", Estimate(*lead), database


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
        cosines = pattern @ weights / lengths
        closest, opposite = cosines.idxmax(), cosines.idxmin()
        if cosines[closest] > 0:
            sentence = f"Closest to the paper's {name} node is node {closest}"
            sentence += f" (cosine {cosines[closest]:.2f})."
        else:
            sentence = f"No node, as drawn, resembles the paper's {name} node."
        if -cosines[opposite] > max(cosines[closest], 0):
            sentence += f" Node {opposite} is its opposite (cosine {cosines[opposite]:.2f}), and so"
            sentence += " comes closer when it is off."
        yield sentence

"""Whether a claim held, and the words in which readers are told."""

from collections import Counter
from typing import NamedTuple

import pandas as pd

from aurepro.evaluation import Estimate
from aurepro.runtime.words import count

OUTCOMES = HELD, INCONCLUSIVE, CONTRADICTED = "Held", "Inconclusive", "Contradicted"
MORE_IS_BETTER = ("f1", "f1-upper", "ap", "pcc", "icc")


class Claim(NamedTuple):
    """One test of something that a paper says."""

    sentence: str
    """What is tested. It holds no result, so that it is the same in every run."""
    outcome: str
    evidence: str
    topic: str
    """The claim in a few words, which its tests share: a row of the gallery's first table."""
    at: str
    """What tells this test from the topic's others, such as `CK+` or `5%`."""

    def __str__(self) -> str:
        return f"**{self.outcome}:** {self.sentence} ({self.evidence})."


def outcome(gain: Estimate, less_is_better: bool = False) -> str:
    """Judge a difference by whether its whole interval lies on one side of 0."""
    if gain.low > 0:
        return CONTRADICTED if less_is_better else HELD
    if gain.high < 0:
        return HELD if less_is_better else CONTRADICTED
    return INCONCLUSIVE


def in_words(gain: Estimate, points: bool) -> str:
    """A difference and its interval, as a fraction or in percentage points."""
    if points:
        return "{:+.1f} points, 95% interval {:+.1f} to {:+.1f}".format(*(100 * x for x in gain))
    return "{:+.3f}, 95% interval {:+.3f} to {:+.3f}".format(*gain)


def _standing(status: str, metric: str) -> str:
    """A scorecard's status as a reader would say it: an error that is `above` is worse."""
    if status not in ("above", "below"):
        return {"matches": "matching", "no data": "with no data"}.get(status, status)
    if metric == "mse":
        return "worse" if status == "above" else "better"
    if metric in MORE_IS_BETTER:
        return "better" if status == "above" else "worse"
    return "larger" if status == "above" else "smaller"


def tally(rows: pd.DataFrame) -> str:
    """A sentence on how an item's rows of the scorecard stand to the printed numbers."""
    counts = Counter(map(_standing, rows["status"], rows["metric"]))
    order = ("matching", "better", "worse", "larger", "smaller", "with no data", "quoted")
    parts = ", ".join(f"{counts[word]} {word}" for word in order if counts[word])
    return f"Ours against {count(len(rows), 'printed number')}: {parts}."

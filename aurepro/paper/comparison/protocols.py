"""`compare`: the papers' methods and a user's own, on the same frames, folds and masks."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import pandas as pd

from aurepro.data.databases import DATABASES
from aurepro.data.frames import INTENSITY, OCCURRENCE
from aurepro.data.selection import INTENSITY_AUS, MLML_AUS, OCCURRENCE_AUS
from aurepro.evaluation import gain, score
from aurepro.paper.comparison import lrbn, mlml
from aurepro.paper.comparison.estimators import check_methods
from aurepro.paper.comparison.inputs import checked_frames
from aurepro.runtime.arrays import check_choice, check_number
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.parallel import default_workers, showing_progress

PROTOCOLS = {
    "lrbn/table_2": (OCCURRENCE, OCCURRENCE_AUS),
    "lrbn/table_4": (INTENSITY, INTENSITY_AUS),
    "mlml/table_4": (OCCURRENCE, MLML_AUS),
}
"""Each protocol's kind of label, and the AUs of the databases that the paper runs it on."""

COLUMNS = ["method", "setting", "metric", "au", "measured", "low", "high"]


def compare(
    methods: Mapping[str, Any],
    frames: pd.DataFrame,
    protocol: str,
    seed: int = 0,
    database: str | None = None,
) -> pd.DataFrame:
    """Test your classifiers beside a paper's methods, on held-out subjects.

    Parameters
    ----------
    methods : dict
        scikit-learn classifiers or pipelines by name, such as `{"mine": LogisticRegression()}`.
        They get the features unscaled, and each fit is of a fresh copy.
    frames : DataFrame
        A frame table with `subject`, codes (NaN where not coded) and features. These are its
        landmarks, aligned by the eyes; or else a detector's scores; or else its other numbers.
    protocol : {"lrbn/table_2", "lrbn/table_4", "mlml/table_4"}
        AU occurrence, AU intensity, or occurrence with 5% to 100% of the training labels.
    seed : int, default 0
        Decides the folds, the masks, the resamples, and any `random_state` that is None.
    database : {"ckplus", "semaine", "bp4d", "pain"} or None, default None
        Use the paper's AUs, frames and folds for this database, which gives the scorecard's
        numbers. None takes every coded AU and frame, in five folds by subject.

    Returns
    -------
    DataFrame
        Rows of `method, setting, metric, au, measured, low, high`, with 95% intervals over
        subjects. `setting` is the share of labels under MLML's protocol, and otherwise NaN. Under
        the LRBN's, `mine+lrbn` is your classifier corrected by the prior. A method `a-vs-b` is
        a's mean score less b's, with its paired interval.
    """
    check_choice("protocol", protocol, tuple(PROTOCOLS))
    check_number("seed", seed, 0, 2**32 - 1, whole=True)
    task, paper_aus = PROTOCOLS[protocol]
    if database is not None:
        check_choice(f"Under {protocol}, database", database, tuple(paper_aus))
    paper = lrbn if protocol.startswith("lrbn") else mlml
    check_methods(methods, paper.METHODS)
    pictures = paper is mlml and database is not None and DATABASES[database].uses_pictures
    frames, aus = checked_frames(frames, task, database, paper_aus.get(database or ""), pictures)
    watched = "ipykernel" in sys.modules or sys.stdout.isatty()
    with default_workers(), one_blas_thread(), showing_progress() if watched else nullcontext():
        truth, groups, held_out = paper.run(methods, frames, task, aus, database, seed)
        rows = []
        for (share, metric), by_method in held_out.items():
            for method, each in by_method.items():
                scores = score(truth, each, groups, aus, [metric], seed)
                rows += [(method, share, *row) for row in scores.to_numpy()]
            for new, old in _pairs(list(by_method), paper.METHODS):
                lead = gain(metric, truth, by_method[new], by_method[old], groups, seed)
                rows.append((f"{new}-vs-{old}", share, metric, "mean", *lead))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"setting": float})


def _pairs(names: Sequence[str], papers: Sequence[str]) -> list[tuple[str, str]]:
    """Each of the user's methods with each of the paper's, and with the user's earlier ones."""
    theirs, own = [n for n in names if n in papers], [n for n in names if n not in papers]
    return [(new, old) for place, new in enumerate(own) for old in theirs + own[:place]]

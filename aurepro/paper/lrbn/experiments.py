"""The steps that Tables II and IV spell out, for the notebooks that repeat them."""

from collections.abc import Sequence

import pandas as pd

from aurepro.evaluation import Fold, subject_folds
from aurepro.lrbn import LRBN, IntensityBN, OccurrenceBN
from aurepro.paper.lrbn.measurements import RECIPES, Recipe, measure
from aurepro.paper.lrbn.networks import Fits, held_out, infer
from aurepro.paper.lrbn.samples import N_FOLDS, Sample, paper_sample
from aurepro.runtime.arrays import FloatArray


def three_methods(
    sample: Sample,
    folds: Sequence[Fold],
    n_hidden: int,
    seed: int,
    recipes: Sequence[Recipe] = (),
) -> dict[str, Fits]:
    """Each fold's predictions by `image-driven`, `model-based` and, if it can run, `expression`.

    The inner folds choose among `recipes`, by default all of the sample's task.
    """
    measured = measure(sample, folds, recipes or RECIPES[sample.task], seed)
    prior = LRBN(n_hidden, solver="gibbs", random_state=seed)
    kind = "level" if sample.database == "pain" else "category"
    network = OccurrenceBN(prior) if sample.task == "occurrence" else IntensityBN(prior, kind)
    fits: dict[str, Fits] = {
        "image-driven": measured,
        "model-based": infer(network, sample, measured),
        "expression": infer(network, sample, measured, expression=True),
    }
    return {method: each for method, each in fits.items() if each}


def within_database(
    task: str, name: str, frames: pd.DataFrame, n_hidden: int, seed: int
) -> tuple[Sample, dict[str, FloatArray]]:
    """A database's sample, and the three methods' predictions on the paper's folds."""
    sample = paper_sample(task, name, frames)
    folds = subject_folds(sample.keys["subject"], N_FOLDS[name], seed)
    return sample, held_out(sample, three_methods(sample, folds, n_hidden, seed))

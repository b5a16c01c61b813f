"""The steps that Tables II and IV spell out, for the notebooks that repeat them."""

from collections.abc import Mapping, Sequence

import pandas as pd

from aurepro.evaluation import Fold, pool
from aurepro.lrbn import LRBN, HybridBN, IntensityBN, OccurrenceBN
from aurepro.paper.lrbn.image_driven import SVM_VARIANTS, ClassifierFit, SVMVariant, measure
from aurepro.paper.lrbn.networks import Inferred, infer
from aurepro.paper.lrbn.samples import Sample, paper_sample
from aurepro.runtime.arrays import FloatArray

Fits = Sequence[ClassifierFit] | Sequence[Inferred]
"""One method's answers, fold by fold."""


def held_out(sample: Sample, fits: Mapping[str, Fits]) -> dict[str, FloatArray]:
    """For each method that ran, a frame's prediction by the fold that tested it; else NaN."""
    pooled = {}
    for method, answers in fits.items():
        if answers:
            folds = [(each.train, each.test) for each in answers]
            pooled[method] = pool(folds, [each.predicted for each in answers], sample.labels.shape)
    return pooled


def paper_network(sample: Sample, n_hidden: int, seed: int, solver: str = "gibbs") -> HybridBN:
    """The hybrid network for the sample's task, not yet fitted."""
    prior = LRBN(n_hidden, solver=solver, random_state=seed)
    if sample.task == "occurrence":
        return OccurrenceBN(prior)
    return IntensityBN(prior, sample.spec.expression_kind)


def three_methods(
    sample: Sample,
    folds: Sequence[Fold],
    n_hidden: int,
    seed: int,
    variants: Sequence[SVMVariant] = (),
) -> dict[str, Fits]:
    """Each fold's predictions by `image-driven`, `model-based` and, if it can run, `expression`.

    The inner folds choose among `variants`, by default all of the sample's task.
    """
    svms = measure(sample, folds, variants or SVM_VARIANTS[sample.task], seed)
    network = paper_network(sample, n_hidden, seed)
    fits: dict[str, Fits] = {
        "image-driven": svms,
        "model-based": infer(network, sample, svms),
        "expression": infer(network, sample, svms, expression=True),
    }
    return {method: each for method, each in fits.items() if each}


def within_database(
    task: str, name: str, frames: pd.DataFrame, n_hidden: int, seed: int
) -> tuple[Sample, dict[str, FloatArray]]:
    """A database's sample, and the three methods' predictions on the paper's folds."""
    sample = paper_sample(task, name, frames)
    return sample, held_out(sample, three_methods(sample, sample.folds(seed), n_hidden, seed))

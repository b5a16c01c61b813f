"""Any scikit-learn classifier as a method: on several AUs, with gaps, and named when it fails."""

import pickle
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import wrap_non_picklable_objects
from sklearn.base import clone
from sklearn.multioutput import MultiOutputClassifier

from aurepro.evaluation import Fold
from aurepro.paper.cache import current_processes
from aurepro.paper.fingerprints import own_modules
from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.errors import InputError
from aurepro.runtime.parallel import parallel_map, workers

# The ways to give a classifier its labels.
TOGETHER, ALONE, AS_COLUMN = "all AUs at once", "one AU at a time", "one AU as a table"
FEW_LABELS = 10  # outside an AU's commonest class

Predictions = dict[tuple[float | None, str], dict[str, np.ndarray]]
"""By the share of labels and the metric, what each method said of its test frames."""


class Material(NamedTuple):
    """What all the fits of one comparison share."""

    features: FloatArray
    masks: FloatArray
    """Masks by frames by AUs. A protocol that hides no label has one mask."""
    subjects: np.ndarray
    aus: Sequence[str]
    highest: int
    """The highest label."""
    ranked: bool
    """Whether the protocol needs scores too."""


class Job(NamedTuple):
    """One fit: it gets the labels of `train` under one mask, and no others."""

    fold: str
    """What a message calls it."""
    train: IntArray
    asked: IntArray
    mask: int = 0


class Answers(NamedTuple):
    """What a classifier says of the asked frames, each as frames by AUs."""

    predicted: FloatArray
    scores: FloatArray
    """From 0 to 1, and NaN if it does not rank the AUs."""


def fold_name(folds: Sequence[Fold], number: int, subjects: np.ndarray) -> str:
    """Such as `fold 2 of 5 (testing S004, S011, S012 and others)`."""
    tested = np.unique(subjects[folds[number][1]])
    listed = ", ".join(tested[:3])
    if len(tested) > 3:
        listed += " and others"
    return f"fold {number + 1} of {len(folds)} (testing {listed})"


def check_methods(methods: Any, reserved: Sequence[str]) -> None:
    """Refuse anything but classifiers by name."""
    if not isinstance(methods, Mapping):
        raise InputError('methods must be a dict, such as {"mine": LogisticRegression()}.')
    for name, estimator in methods.items():
        if not isinstance(name, str) or not name or "-vs-" in name or name.endswith("+lrbn"):
            raise InputError(f"A method is called {name!r}. Use text, without -vs- or +lrbn.")
        if name in reserved:
            raise InputError(f"{name} is one of the paper's methods. Give yours another name.")
        if isinstance(estimator, type):
            raise InputError(f"{name} is a class. Give an instance: {estimator.__name__}().")
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise InputError(f"{name} is {estimator!r}, which lacks fit or predict.")


def run_method(
    name: str, estimator: Any, material: Material, jobs: Sequence[Job], seed: int
) -> list[Answers]:
    """A fresh copy of a classifier's answers for each job. The first job has the most labels."""
    if type(estimator) is MultiOutputClassifier:  # which is one AU at a time, but refuses gaps
        estimator = estimator.estimator
    method = _first_that_works(_OwnMethod(name, estimator, seed), material, jobs[0])
    with current_processes() if _can_travel(estimator) else workers(1):
        results = parallel_map(partial(method.run, material), jobs)
    distinct = {place: text for _, caught in results for place, text in caught.items()}
    for (category, *_), text in distinct.items():
        warnings.warn(f"{name}: {text}", category, stacklevel=4)
    return [answers for answers, _ in results]


@dataclass(frozen=True)
class _OwnMethod:
    name: str
    estimator: Any
    seed: int
    way: str = ALONE
    on_trial: bool = False

    def run(self, material: Material, job: Job) -> tuple[Answers, dict[Any, str]]:
        """The answers, and the warnings by their place: a thousand fits would repeat them."""
        with warnings.catch_warnings(record=True, action="always") as caught:
            answers = self._answer(material, job)
        return answers, {(w.category, w.filename, w.lineno): str(w.message) for w in caught}

    def _answer(self, material: Material, job: Job) -> Answers:
        labels = material.masks[job.mask][job.train]
        counts = np.array([(labels == k).sum(axis=0) for k in range(material.highest + 1)])
        n_unusual = counts.sum(axis=0) - counts.max(axis=0)
        predicted, scores = np.tile(counts.argmax(axis=0) * 1.0, (2, len(job.asked), 1))
        varied = np.flatnonzero(n_unusual)
        groups = [varied] if self.way == TOGETHER and varied.size else list(varied[:, None])
        n_failed = 0
        for aus in groups:
            try:
                predicted[:, aus], scores[:, aus] = self._fit(material, job, labels[:, aus])
            except Exception as error:
                n_failed += 1
                too_few = isinstance(error, ValueError) and n_unusual[aus].max() < FEW_LABELS
                cause = f"{type(error).__name__}: {error}"
                if not too_few or (self.on_trial and n_failed == len(groups)):
                    on = TOGETHER if self.way == TOGETHER else material.aus[aus[0]]
                    raise InputError(
                        f"{self.name} failed in {job.fold}, on {on}. {cause}"
                    ) from error
                note = f"An AU with too few labels in a fold got a constant, after {cause}"
                warnings.warn(note, stacklevel=1)
        return Answers(predicted, scores)

    def _fit(self, material: Material, job: Job, labels: Labels) -> Answers:
        coded = ~np.isnan(labels).all(axis=1)
        rows, targets = job.train[coded], labels[coded]
        if not np.isnan(targets).any():
            targets = targets.astype(int)
        model, extras = self._fresh(), {}
        if "Group" in type(getattr(model, "cv", None)).__name__:  # a search that splits by subject
            extras["groups"] = material.subjects[rows]
        model.fit(
            material.features[rows], targets[:, 0] if self.way == ALONE else targets, **extras
        )
        asked, n_aus = material.features[job.asked], labels.shape[1]
        predicted = _as_table(model.predict(asked), len(asked), n_aus)
        wrong = ~np.isin(predicted, range(material.highest + 1))
        if wrong.any():
            raise TypeError(
                f"It predicted {predicted[wrong][0]:g}, where a classifier gives a whole number "
                f"from 0 to {material.highest}."
            )
        scores = _scores(model, asked, n_aus) if material.ranked else predicted
        return Answers(predicted, scores)

    def _fresh(self) -> Any:
        """An unfitted copy, with the comparison's seed wherever it has none."""
        model = clone(self.estimator, safe=False)
        unseeded = [
            name
            for name, value in _settings(model).items()
            if name.endswith("random_state") and value is None
        ]
        if unseeded:
            model.set_params(**dict.fromkeys(unseeded, self.seed))
        return model


def _first_that_works(method: _OwnMethod, material: Material, job: Job) -> _OwnMethod:
    """Find how the classifier takes its labels by trying: pipelines and searches do not tell."""
    parts = [method.estimator, *_settings(method.estimator).values()]
    n_varied = np.count_nonzero(np.ptp(material.masks[job.mask][job.train], axis=0))
    if any(getattr(part, "takes_missing_labels", False) for part in parts):
        ways = [TOGETHER]
    elif np.isnan(material.masks).any():
        ways = [ALONE, AS_COLUMN]
    else:
        ways = [TOGETHER, ALONE] if n_varied > 1 else [ALONE, TOGETHER]
    errors = {}
    for way in ways:
        try:
            replace(method, way=way, on_trial=True).run(material, job)
        except InputError as error:
            errors[way] = error
            continue
        if way == AS_COLUMN:
            message = f"{method.name} cannot take labels with gaps, so it gets one AU at a time."
            warnings.warn(message, stacklevel=5)
        return replace(method, way=way)
    main = errors.pop(ALONE, None) or errors.pop(TOGETHER)
    lines = [str(main)]
    for way, other in errors.items():
        if str(other.__cause__) != str(main.__cause__):
            lines.append(f"Given {way}, it failed too: {other.__cause__}")
    raise InputError("\n".join(lines)) from main.__cause__


def _settings(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _can_travel(estimator: Any) -> bool:
    """Whether a worker would run the same code. It keeps a module that has since been edited."""
    try:
        pickled = pickle.dumps(wrap_non_picklable_objects(estimator))
    except Exception:
        return False
    return not any(name.encode() in pickled for name in own_modules())


def _as_table(values: Any, n_frames: int, n_aus: int) -> FloatArray:
    table = np.asarray(values, dtype=float)
    if table.shape != (n_frames, n_aus) and (n_aus > 1 or table.shape != (n_frames,)):
        raise TypeError(f"It gave the shape {table.shape} for {n_frames} frames and {n_aus} AUs.")
    return table.reshape(n_frames, n_aus)


def _scores(model: Any, features: FloatArray, n_aus: int) -> FloatArray:
    """How sure it is of each AU, from 0 to 1, so that a constant AU ranks last or first."""
    if hasattr(model, "predict_proba"):
        chances = model.predict_proba(features)
        if isinstance(chances, list):
            chances = np.column_stack([each[:, -1] for each in chances])
        return _as_table(np.reshape(chances, (len(features), -1))[:, -n_aus:], len(features), n_aus)
    if hasattr(model, "decision_function"):
        decisions = _as_table(model.decision_function(features), len(features), n_aus)
        return 0.5 + np.arctan(decisions) / np.pi
    return np.full((len(features), n_aus), np.nan)

"""Folds that never split a subject, metrics, their intervals, and the 5×2cv test."""

from aurepro.evaluation.folds import (
    Fold,
    hide_labels,
    inner_folds,
    inner_groups,
    pool,
    subject_folds,
    subject_halves,
    tuning_folds,
)
from aurepro.evaluation.intervals import Estimate, gain, score, t_test_5x2cv
from aurepro.evaluation.metrics import mean_metric, metric

__all__ = [
    "Estimate",
    "Fold",
    "gain",
    "hide_labels",
    "inner_folds",
    "inner_groups",
    "mean_metric",
    "metric",
    "pool",
    "score",
    "subject_folds",
    "subject_halves",
    "t_test_5x2cv",
    "tuning_folds",
]

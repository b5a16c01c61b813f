"""Folds that never split a subject, metrics, their intervals, and the 5×2cv test."""

from aurepro.evaluation.folds import (
    Fold,
    hide_labels,
    inner_folds,
    pool,
    subject_folds,
    subject_halves,
)
from aurepro.evaluation.intervals import Estimate, gain, score, t_test_5x2cv
from aurepro.evaluation.metrics import mean_metric, metric

__all__ = [
    "Estimate",
    "Fold",
    "gain",
    "hide_labels",
    "inner_folds",
    "mean_metric",
    "metric",
    "pool",
    "score",
    "subject_folds",
    "subject_halves",
    "t_test_5x2cv",
]

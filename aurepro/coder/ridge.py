"""Ridge regression for every penalty and every inner fold, from one pass over the rows."""

import numpy as np
from scipy.linalg import get_lapack_funcs

from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels

PENALTIES = 0.25 * 4.0 ** np.arange(-2, 2)
USUAL_PENALTY = 2
SEQUENCE_EFFECT = 0.6


def redundancy(codes: Labels) -> float:
    """How many consecutive codes say as much as one independent code: (1 + ρ) / (1 − ρ)."""
    centred = codes - codes.mean()
    correlation = max(centred[1:] @ centred[:-1] / (centred @ centred), 0)
    return float(np.clip((1 + correlation) / (1 - correlation), 1, max(len(codes) / 20, 1)))


def discount_sequences(table: FloatArray, sequence: IntArray) -> None:
    """Take part of each sequence's mean from its rows, in place, as random-effects models do.

    Errors are shared within a recording, so a change inside one is better evidence than a
    difference between two, which may only be a difference between people.
    """
    starts = np.flatnonzero(np.r_[1, np.diff(sequence)])
    sizes = np.diff(starts, append=len(sequence))
    for start, size in zip(starts[sizes > 1], sizes[sizes > 1]):
        rows = table[start : start + size]
        rows -= float(SEQUENCE_EFFECT * (1 - size**-0.5)) * rows.mean(axis=0)


def _solve(gram: FloatArray, right: FloatArray, penalties: FloatArray) -> FloatArray:
    """By Cholesky's method, in the precision in which the Gram matrix was summed."""
    solve = get_lapack_funcs("posv", [gram])
    solutions = np.empty((len(penalties), len(right)))
    for solution, penalty in zip(solutions, penalties):
        system = gram.copy()
        system.flat[:: len(system) + 1] += penalty
        solution[:] = solve(system.T, right, lower=True, overwrite_a=True)[1]
    return solutions


def ridge_weights(table: FloatArray, subsets: list[BoolArray], penalties: FloatArray) -> FloatArray:
    """Several regressions on the same rows, each with a row of `penalties`.

    The table has the features that they share, then one feature of each one's own, and then their
    targets. The result is indexed [subset of rows, penalty, shared feature or own, regression].
    """
    n_targets, n_penalties = penalties.shape
    n_shared = table.shape[1] - 2 * n_targets
    weights = np.zeros((len(subsets), n_penalties, n_shared + 1, n_targets))
    few, shared = len(table) <= n_shared, table[:, :n_shared]
    gram = shared @ shared.T if few else table.T @ table
    for solution, used in zip(weights, subsets):
        if not used.any():
            continue
        rows = table[used] if few else table[~used]
        rest = gram[np.ix_(used, used)] if few else gram - rows.T @ rows
        for k, own in enumerate(range(n_shared, n_shared + n_targets)):
            features, target = np.r_[:n_shared, own], own + n_targets
            if few:  # the dual problem is the smaller one
                system = rest + np.outer(rows[:, own], rows[:, own])
                solution[..., k] = _solve(system, rows[:, target], penalties[k]) @ rows[:, features]
            else:
                system = rest[features][:, features]
                solution[..., k] = _solve(system, rest[features, target], penalties[k])
    return weights


def choose_penalty(errors: FloatArray, n_independent: FloatArray) -> int:
    """The likeliest of `PENALTIES`, from each one's held-out squared error in each column.

    All columns choose together, and a handful of codes cannot outvote the usual penalty.
    """
    steps = np.arange(len(PENALTIES)) - USUAL_PENALTY
    return int(np.argmin(np.log(errors + 1e-12) @ n_independent / 2 + 4 * steps**2))

"""The paper's two solvers behind one call, with answers in the rows that the caller gave."""

from collections.abc import Iterator
from typing import NamedTuple

from aurepro.mlml.cg import descend
from aurepro.mlml.cut import minimum_cut
from aurepro.mlml.problem import Problem
from aurepro.runtime.arrays import FloatArray, check_choice

TOL, MAX_ITER = 1e-4, 10_000


class Solution(NamedTuple):
    """z with a row per frame and a column per AU, its objective, and the iterations it took."""

    scores: FloatArray
    objective: float
    n_iter: int


def solve(
    problem: Problem, solver: str = "cg", tol: float = TOL, max_iter: int = MAX_ITER
) -> Solution:
    """Minimise Eq. 9 exactly by `cut`, or its relaxation by `cg` to within `tol`, relative."""
    check_choice("solver", solver, ("cg", "cut"))
    if solver == "cut":
        n_iter, (z, objective) = 1, minimum_cut(problem)
    else:
        *_, (n_iter, (z, objective)) = enumerate(descend(problem, tol, max_iter))
    return Solution(problem.frames.by_row(z), float(objective), n_iter)


def cg_iterates(problem: Problem, tol: float = TOL, max_iter: int = MAX_ITER) -> Iterator[Solution]:
    """Every iterate of `cg`, from z = 0 to the one that `solve` returns (Figure 4)."""
    for n_iter, (z, objective) in enumerate(descend(problem, tol, max_iter)):
        yield Solution(problem.frames.by_row(z), float(objective), n_iter)

"""The paper's two solvers behind one call, with answers in the rows that the caller gave."""

from collections.abc import Iterator
from typing import NamedTuple

from aurepro.mlml.cg import descend
from aurepro.mlml.cut import minimum_cut
from aurepro.mlml.problem import Problem
from aurepro.runtime.arrays import FloatArray, check_choice
from aurepro.runtime.blas import one_blas_thread

TOL, MAX_ITER = 1e-4, 10_000


class Solution(NamedTuple):
    """A solver's answer.

    Attributes
    ----------
    scores : array of shape (n_frames, n_aus)
        z, from −1 to 1. Present means z > 0.
    objective : float
        The value of Eq. 9 at z.
    n_iter : int
        The iterations taken, and 1 for the cut.
    """

    scores: FloatArray
    objective: float
    n_iter: int


def solve(
    problem: Problem, solver: str = "cg", tol: float = TOL, max_iter: int = MAX_ITER
) -> Solution:
    """Minimise Eq. 9, or its relaxation, Eq. 10.

    Parameters
    ----------
    problem : Problem
        From `build_problem`.
    solver : {"cg", "cut"}, default "cg"
        "cg" solves Eq. 10 on [−1, 1] (§3.6.2), and "cut" solves Eq. 9 exactly (§3.6.1).
    tol : float, default 1e-4
        "cg" stops once its objective is this close to the optimum, relative.
    max_iter : int, default 10,000
        "cg" warns if this many iterations do not get it there.

    Returns
    -------
    Solution
        The scores, their objective and the iterations taken.
    """
    check_choice("solver", solver, ("cg", "cut"))
    with one_blas_thread():
        if solver == "cut":
            z, objective = minimum_cut(problem)
            n_iter = 1
        else:
            iterates = list(descend(problem, tol, max_iter))  # they all share one z
            z, objective = iterates[-1]
            n_iter = len(iterates) - 1
    return Solution(problem.frames.by_row(z), float(objective), n_iter)


def cg_iterates(problem: Problem, tol: float = TOL, max_iter: int = MAX_ITER) -> Iterator[Solution]:
    """Every iterate of conjugate gradients on Eq. 10, as in Figure 4.

    Parameters
    ----------
    problem : Problem
        From `build_problem`.
    tol, max_iter
        As in `solve`.

    Returns
    -------
    iterator of Solution
        From z = 0 to the one that `solve` returns.
    """
    for n_iter, (z, objective) in enumerate(descend(problem, tol, max_iter)):
        yield Solution(problem.frames.by_row(z), float(objective), n_iter)

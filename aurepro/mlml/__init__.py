"""Multi-label learning with missing labels (Li et al. 2016). Arrays only: rows are frames."""

from aurepro.mlml.estimator import MLML
from aurepro.mlml.frameset import FrameSet
from aurepro.mlml.graphs import class_graph, instance_graph, laplacian
from aurepro.mlml.lda import fit_lda, lda_directions
from aurepro.mlml.problem import Problem, build_problem, label_weights
from aurepro.mlml.solvers import Solution, cg_iterates, solve

__all__ = [
    "MLML",
    "FrameSet",
    "Problem",
    "Solution",
    "build_problem",
    "cg_iterates",
    "class_graph",
    "fit_lda",
    "instance_graph",
    "label_weights",
    "laplacian",
    "lda_directions",
    "solve",
]

"""The LRBN as a scikit-learn estimator."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from aurepro.lrbn.exact import MAX_ITERATIONS, learn_exactly
from aurepro.lrbn.gibbs import default_steps, learn_by_sampling
from aurepro.lrbn.network import MAX_HIDDEN, MAX_VISIBLE, Network
from aurepro.lrbn.nodes import Nodes, distinct_rows, label_nodes
from aurepro.lrbn.objective import precisions, starting_point, to_network
from aurepro.lrbn.posterior import LABEL_RATIOS, explain, marginals
from aurepro.runtime import arrays
from aurepro.runtime.arrays import FloatArray, IntArray, check_choice, check_number
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError


class LRBN(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A distribution over patterns of binary labels (Wang, Hao and Ji 2019, §III).

    Independent hidden causes switch the visible labels on and off through logistic regressions.
    Labels are 0 or 1, in up to 64 columns, and NaN where not coded.

    Parameters
    ----------
    n_hidden : int, default 6
        The number of hidden nodes, from 1 to 14.
    solver : {"exact", "gibbs"}, default "exact"
        "exact" maximises the likelihood by L-BFGS. "gibbs" follows the paper's Algorithm 1, but
        takes a fixed number of steps, shares a chain among equal frames and re-centres the bias.
    random_state : int, numpy.random.Generator or None, default None
        Seeds the first weights, the chains and `sample`.
    alpha : float, default 0.3
        The precision of a Gaussian prior on each weight. Its pull fades as frames accumulate.
    max_iter : int or None, default None
        The most L-BFGS iterations, or the number of mini-batches. None suits the data.

    Attributes
    ----------
    weights_ : ndarray of shape (n_visible, n_hidden)
        W in Eq. 3.
    visible_bias_ : ndarray of shape (n_visible,)
        b in Eq. 3.
    hidden_bias_ : ndarray of shape (n_hidden,)
        d in Eq. 2.
    n_iter_ : int
        The iterations or mini-batches that the fit took.
    """

    def __init__(
        self,
        n_hidden: int = 6,
        solver: str = "exact",
        random_state: Any = None,
        *,
        alpha: float = 0.3,
        max_iter: int | None = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.solver = solver
        self.random_state = random_state
        self.alpha = alpha
        self.max_iter = max_iter

    def fit(self, Y: ArrayLike, y: None = None) -> Self:
        """Maximise the likelihood of the coded labels (Eq. 8).

        Parameters
        ----------
        Y : array-like of shape (n_frames, n_visible)
            Labels: 0, 1, and NaN where not coded.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_settings()
        labels = label_nodes(Y, "Y")
        n_visible = labels.shape[1]
        if n_visible > MAX_VISIBLE:
            raise InputError(
                f"Too many nodes: Y has {n_visible} columns, and an LRBN takes at most "
                f"{MAX_VISIBLE}. Rows are frames and columns are AUs."
            )
        patterns, counts = distinct_rows(labels)
        if len(patterns) == 0:
            raise InputError("Y holds only NaN: there is no coded label to learn from.")
        rng = self._generator()
        start = starting_point(patterns, counts, self.n_hidden, rng)
        problem = start, precisions(n_visible, self.n_hidden, self.alpha), patterns, counts
        if self.solver == "exact":
            with one_blas_thread():
                parameters, self.n_iter_ = learn_exactly(*problem, self.max_iter or MAX_ITERATIONS)
        else:
            self.n_iter_ = self.max_iter or default_steps(patterns, counts)
            parameters = learn_by_sampling(*problem, self.n_iter_, rng)
        self.weights_, self.visible_bias_, self.hidden_bias_ = to_network(parameters, n_visible)
        arrays.remember_columns(self, Y, n_visible)
        return self

    @cached_property
    def n_features_in_(self) -> int:
        """The number of visible nodes, also of a network whose arrays were set by hand."""
        return len(self.weights_)

    @property
    def network_(self) -> Network:
        """The three fitted arrays, as the functions of `aurepro.lrbn` take them."""
        check_is_fitted(self)
        return Network(self.weights_, self.visible_bias_, self.hidden_bias_)

    def score_samples(self, Y: ArrayLike) -> FloatArray:
        """The exact log probability of each frame's coded labels: Eq. 4, summed over h.

        Parameters
        ----------
        Y : array-like of shape (n_frames, n_visible)
            Labels: 0, 1, and NaN where not coded.

        Returns
        -------
        ndarray of shape (n_frames,)
            log P(v), with the labels that are not coded summed out.
        """
        return explain(self.network_, self._nodes(Y))[1]

    def score(self, Y: ArrayLike, y: None = None) -> float:
        """The mean log likelihood per frame, which Eq. 8 maximises.

        Parameters
        ----------
        Y : array-like of shape (n_frames, n_visible)
            Labels: 0, 1, and NaN where not coded.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        float
            The mean of `score_samples`. Higher is better.
        """
        return float(self.score_samples(Y).mean())

    def transform(self, Y: ArrayLike, /) -> FloatArray:
        """How probable each hidden node is, given a frame.

        Parameters
        ----------
        Y : array-like of shape (n_frames, n_visible)
            Labels: 0, 1, and NaN where not coded.

        Returns
        -------
        ndarray of shape (n_frames, n_hidden)
            P(h_j = 1 | the frame's coded labels). After `set_output`, the columns are named
            lrbn0, lrbn1 and so on.
        """
        return explain(self.network_, self._nodes(Y))[0]

    def predict_proba(self, Y: ArrayLike) -> FloatArray:
        """Fill in the labels that are not coded.

        Parameters
        ----------
        Y : array-like of shape (n_frames, n_visible)
            Labels: 0, 1, and NaN where not coded.

        Returns
        -------
        ndarray of shape (n_frames, n_visible)
            Y, with each NaN replaced by P(present | the frame's coded labels).
        """
        return marginals(self.network_, LABEL_RATIOS[self._nodes(Y)], surely_ratios=True)

    def sample(self, n: int = 1) -> IntArray:
        """Draw patterns of labels (Eqs. 2 and 3).

        Parameters
        ----------
        n : int, default 1
            How many patterns to draw.

        Returns
        -------
        ndarray of shape (n, n_visible)
            Labels, as 0 or 1.
        """
        check_number("n", n, 1, whole=True)
        return self.network_.sample(n, self._generator())

    @property
    def _n_features_out(self) -> int:
        """For scikit-learn's `get_feature_names_out`."""
        return len(self.hidden_bias_)

    def _nodes(self, Y: ArrayLike) -> Nodes:
        labels = label_nodes(Y, "Y")
        arrays.check_columns(self, Y, labels.shape[1], "Y")
        return labels

    def _generator(self) -> np.random.Generator:
        try:
            return np.random.default_rng(self.random_state)
        except (TypeError, ValueError):
            raise InputError(
                f"random_state is {self.random_state!r}. It must be None, a whole number of at "
                "least 0, or a NumPy generator."
            ) from None

    def _check_settings(self) -> None:
        check_number("n_hidden", self.n_hidden, 1, MAX_HIDDEN, whole=True)
        check_choice("solver", self.solver, ("exact", "gibbs"))
        check_number("alpha", self.alpha, 1e-6)
        if self.max_iter is not None:
            check_number("max_iter", self.max_iter, 1, whole=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

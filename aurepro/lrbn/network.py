"""The network of §III (Eqs. 1 to 5), and the mixture of 2^H products of Bernoullis that it is."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from aurepro.lrbn.nodes import binary_digits
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread

MAX_VISIBLE = 64
MAX_HIDDEN = 14


class Network(NamedTuple):
    """The parameters Θ of an LRBN (Wang, Hao and Ji 2019, Eqs. 2 and 3).

    Parameters
    ----------
    weights : ndarray of shape (n_visible, n_hidden)
        W: what each hidden node adds to the log odds of each visible node.
    visible_bias : ndarray of shape (n_visible,)
        b: the log odds of each visible node when all hidden nodes are off.
    hidden_bias : ndarray of shape (n_hidden,)
        d: the log odds of each hidden node.
    """

    weights: FloatArray
    visible_bias: FloatArray
    hidden_bias: FloatArray

    def mixture(self) -> tuple[FloatArray, FloatArray]:
        """The factors of P(v, h) in Eq. 1, for every state h of the hidden nodes.

        Their product is Eq. 4, so the energy Γ of Eq. 5 is never needed. With the states listed,
        as in `all_states`, every sum over h is exact.

        Returns
        -------
        shares : ndarray of shape (2 ** n_hidden,)
            P(h), the product of Eq. 2 over the hidden nodes.
        tables : ndarray of shape (n_visible, 2, 2 ** n_hidden)
            P(v_i | h) of Eq. 3, indexed [node, v_i, h].
        """
        states = all_states(len(self.hidden_bias))
        shares = np.exp(states @ self.hidden_bias + log_expit(-self.hidden_bias).sum())
        logits = self.weights @ states.T + self.visible_bias[:, None]
        return shares, expit(np.stack([-logits, logits], axis=1))

    @one_blas_thread()
    def sample(self, n_samples: int, rng: np.random.Generator) -> IntArray:
        """Draw the hidden nodes (Eq. 2), then the visible ones (Eq. 3).

        Parameters
        ----------
        n_samples : int
            How many patterns to draw.
        rng : numpy.random.Generator
            The source of random numbers.

        Returns
        -------
        ndarray of shape (n_samples, n_visible)
            The visible nodes, as 0 or 1.
        """
        hidden = rng.random((n_samples, len(self.hidden_bias))) < expit(self.hidden_bias)
        present = expit(hidden @ self.weights.T + self.visible_bias)
        return (rng.random(present.shape) < present).astype(np.int64)


@cache
def all_states(n_nodes: int) -> FloatArray:
    """Every state of some binary nodes, a row each. Node i is bit i of the row's number."""
    states = binary_digits(np.arange(2**n_nodes), n_nodes).astype(float)
    states.flags.writeable = False
    return states


def _products(tables: FloatArray) -> FloatArray:
    """From factors [node, value, h], their product for every state of the nodes."""
    product = np.ones((1, tables.shape[-1]))
    for table in tables:
        product = (table[:, None] * product).reshape(-1, tables.shape[-1])
    return product


def pattern_probabilities(shares: FloatArray, tables: FloatArray) -> FloatArray:
    """P(v) = Σ_h P(h) Π_i P(v_i | h), which is Eq. 4 summed over h, for `all_states` of v.

    The sum is one matrix product, between the two halves of the nodes.
    """
    half = len(tables) // 2
    return ((_products(tables[half:]) * shares) @ _products(tables[:half]).T).ravel()

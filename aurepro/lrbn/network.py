"""The network's parameters, and the mixture of 2^H products of Bernoullis that they stand for."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread

MAX_VISIBLE = 64
MAX_HIDDEN = 14


class Mixture(NamedTuple):
    """One component per joint state of the hidden nodes, numbered as in `all_states`."""

    shares: FloatArray
    """P(h), of shape (components,)."""
    tables: FloatArray
    """P(v_i | h), indexed [node, v_i, component]."""


class Network(NamedTuple):
    """W, b and d in Wang, Hao and Ji (2019), Eqs. 2 and 3."""

    weights: FloatArray
    visible_bias: FloatArray
    hidden_bias: FloatArray

    def mixture(self) -> Mixture:
        """Enumerate the hidden states, after which every sum over them is exact."""
        states = all_states(len(self.hidden_bias))
        logits = self.weights @ states.T + self.visible_bias[:, None]
        shares = np.exp(states @ self.hidden_bias + log_expit(-self.hidden_bias).sum())
        return Mixture(shares, expit(logits[:, None] * [[-1.0], [1.0]]))

    def sample(self, n_samples: int, rng: np.random.Generator) -> IntArray:
        """Draw the hidden nodes (Eq. 2), then the visible ones (Eq. 3)."""
        hidden = rng.random((n_samples, len(self.hidden_bias))) < expit(self.hidden_bias)
        present = expit(hidden @ self.weights.T + self.visible_bias)
        return (rng.random(present.shape) < present).astype(np.int64)


@cache
def all_states(n_nodes: int) -> FloatArray:
    """Every state of some binary nodes, a row each. Node i is bit i of the row's number."""
    states = (np.arange(1 << n_nodes)[:, None] >> np.arange(n_nodes) & 1).astype(float)
    states.flags.writeable = False
    return states


def products(tables: FloatArray) -> FloatArray:
    """From factors [node, value, component], their product for every state of the nodes."""
    product = np.ones((1, tables.shape[-1]))
    for table in tables:
        product = (table[:, None] * product).reshape(-1, tables.shape[-1])
    return product


def mix(shares: FloatArray, tables: FloatArray) -> FloatArray:
    """Sum `products` over the components, as one matrix product over two halves of the nodes."""
    half = len(tables) // 2
    with one_blas_thread():
        return ((products(tables[half:]) * shares) @ products(tables[:half]).T).ravel()

"""Who labelled which frames: a person, the coder in one of its two tasks, or nobody."""

from typing import NamedTuple

import numpy as np

from aurepro.coder.time.clock import nearest_codes
from aurepro.coder.time.timing import REACH
from aurepro.runtime.arrays import BoolArray
from aurepro.study.coding import Coding


class Coverage(NamedTuple):
    """Numbers of frames. One whose labels come from both tasks counts for that of most of them."""

    coded: int
    faceless: int
    """Coded, with no usable face."""
    examples: int
    """Coded, and learned from."""
    completed: int
    """Coded in part, and completed by the coder. They count in `between` or `unseen` too."""
    between: int
    unseen: int
    empty: int

    @property
    def alone(self) -> int:
        """Labelled by the coder alone, with no code given."""
        return self.between + self.unseen - self.completed


def labelled_cells(coding: Coding) -> tuple[BoolArray, BoolArray]:
    """The cells that the coder labelled within reach of a code, and the others that it labelled."""
    labelled = np.isnan(coding.given) & ~np.isnan(coding.prediction.labels)
    if coding.model.timing is None:
        return np.zeros_like(labelled), labelled
    near = nearest_codes(coding.clock, coding.given)[1] <= REACH
    return labelled & near, labelled & ~near


def count_frames(
    coding: Coding, usable: BoolArray, between: BoolArray, unseen: BoolArray
) -> Coverage:
    """`between` and `unseen` are the `labelled_cells`."""
    coded = ~np.isnan(coding.given).all(axis=1)
    n_between, n_unseen = between.sum(axis=1), unseen.sum(axis=1)
    labelled = n_between + n_unseen > 0
    return Coverage(
        coded=int(coded.sum()),
        faceless=int(np.sum(coded & ~usable)),
        examples=len(coding.examples.places),
        completed=int(np.sum(coded & labelled)),
        between=int(np.sum(n_between > n_unseen)),
        unseen=int(np.sum(labelled & (n_between <= n_unseen))),
        empty=int(np.sum(~coded & ~labelled)),
    )

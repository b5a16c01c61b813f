"""Splits and masks. None of them looks at a label's value."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aurepro.runtime.arrays import FloatArray, IntArray, Labels, check_number
from aurepro.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Fold = tuple[IntArray, IntArray]
"""The row numbers of the training frames and of the test frames."""

MIN_GROUPS = 3
N_BLOCKS = 6


def group_numbers(groups: ArrayLike) -> IntArray:
    """Number the groups from 0 in sorted order, so that row order does not matter."""
    ids = np.asarray(groups)
    # Video has long runs of one id, and sorting text is slow: sort one id per run.
    starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])
    numbers = np.unique(ids[starts], return_inverse=True)[1]
    return np.repeat(numbers, np.diff(starts, append=len(ids)))


def subject_folds(groups: ArrayLike, n_folds: int | None = None, seed: int = 0) -> list[Fold]:
    """Deal whole groups at random into `n_folds` folds.

    Parameters
    ----------
    groups : array of shape (n_frames,)
        Each frame's subject, or whatever else must stay together.
    n_folds : int or None
        None leaves one group out at a time. There are never more folds than groups.
    seed : int
        Decides which groups share a fold.

    Returns
    -------
    list of Fold
        For each fold, the row numbers of its training frames and of its test frames.
    """
    numbers = group_numbers(groups)
    n_groups = int(numbers.max()) + 1
    if n_groups < 2:
        raise InputError("Holding out a subject needs at least two of them, and there is one.")
    if n_folds is not None:
        check_number("n_folds", n_folds, 2, whole=True)
        numbers = np.random.default_rng(seed).permutation(n_groups)[numbers] % n_folds
    return [
        (np.flatnonzero(numbers != k), np.flatnonzero(numbers == k)) for k in np.unique(numbers)
    ]


class Split(NamedTuple):
    """How some frames were divided for testing on each other."""

    unit: str
    """What is kept together: `subjects`, `sequences`, `blocks`, or `nothing` without folds."""
    groups: IntArray
    """The number of each frame's unit."""
    folds: list[Fold]


def inner_folds(
    subjects: ArrayLike | None, sequences: ArrayLike, n_folds: int, seed: int = 0
) -> Split:
    """Divide training frames by the largest unit of which they have three.

    That is subjects, or else sequences, or else blocks of time.

    Parameters
    ----------
    subjects : array of shape (n_frames,), or None
        Each frame's subject. None says that they are not known.
    sequences : array of shape (n_frames,)
        Each frame's sequence. The frames of a sequence come in order of time.
    n_folds : int
        The most folds of subjects or sequences. There are always six blocks.
    seed : int
        Decides which subjects or sequences share a fold.

    Returns
    -------
    Split
        The unit, each frame's group, and the folds. Fewer than six frames get no folds.
    """
    units = {"sequences": group_numbers(sequences)}
    if subjects is not None:
        people = group_numbers(subjects)
        # Two subjects may each have a sequence of the same name.
        recordings = group_numbers(people * (units["sequences"].max() + 1) + units["sequences"])
        units = {"subjects": people, "sequences": recordings}
    for unit, groups in units.items():
        if groups.max() + 1 >= MIN_GROUPS:
            return Split(unit, groups, subject_folds(groups, n_folds, seed))
    return _blocks_of_time(len(units["sequences"]))


def _blocks_of_time(n_frames: int) -> Split:
    place = np.arange(n_frames)
    if n_frames < N_BLOCKS:
        return Split("nothing", np.zeros_like(place), [])
    blocks, position = place * N_BLOCKS // n_frames, (place + 0.5) * N_BLOCKS / n_frames - 0.5
    # An AU that lasts across a block's edge would be remembered, so half a block is left unused
    # on either side.
    folds: list[Fold] = [
        (place[np.abs(position - k) > 1], place[blocks == k]) for k in range(N_BLOCKS)
    ]
    return Split("blocks", blocks, folds)


def tuning_folds(frames: "pd.DataFrame", n_folds: int, seed: int = 0) -> list[Fold]:
    """The `inner_folds` of a frame table, for a setting that must be chosen whatever its size.

    Parameters
    ----------
    frames : DataFrame
        A frame table, or just its `subject` and `sequence`.
    n_folds, seed : int
        As for `inner_folds`.

    Returns
    -------
    list of Fold
        Frames too few to divide get one fold, which tests on its own training frames.
    """
    rows = np.arange(len(frames))
    return inner_folds(frames["subject"], frames["sequence"], n_folds, seed).folds or [(rows, rows)]


def inner_groups(frames: "pd.DataFrame") -> IntArray:
    """What halves and intervals keep together: the same units as `inner_folds`.

    Parameters
    ----------
    frames : DataFrame
        A frame table, or just its `subject` and `sequence`.

    Returns
    -------
    array of shape (n_frames,)
        The number of each frame's unit. Frames too few to divide each stand alone.
    """
    split = inner_folds(frames["subject"], frames["sequence"], n_folds=2)
    return split.groups if split.folds else np.arange(len(frames))


def subject_halves(groups: ArrayLike, seed: int = 0) -> list[Fold]:
    """The ten folds of 5×2 cross-validation: five halvings, each used both ways in turn.

    Parameters
    ----------
    groups : array of shape (n_frames,)
        Each frame's subject, or whatever else must stay together.
    seed : int
        Decides the halvings.

    Returns
    -------
    list of Fold
        Ten folds, in the order that `t_test_5x2cv` expects.
    """
    seeds = np.random.SeedSequence(seed).generate_state(5)
    return [fold for each in seeds for fold in subject_folds(groups, 2, int(each))]


def pool(folds: Sequence[Fold], parts: Iterable[ArrayLike], shape: tuple[int, ...]) -> FloatArray:
    """Put each fold's results for its test frames into one array.

    Parameters
    ----------
    folds : sequence of Fold
        The folds.
    parts : iterable of arrays of shape (..., n_test_frames, n_aus)
        One for each fold.
    shape : tuple
        The shape of the whole, (..., n_frames, n_aus).

    Returns
    -------
    array
        Each frame's row from the fold that tested it, and NaN for a frame that none did.
    """
    whole = np.full(shape, np.nan)
    for (_, test), part in zip(folds, parts, strict=True):
        whole[..., test, :] = part
    return whole


def hide_labels(labels: Labels, share: float, seed: int = 0) -> Labels:
    """Keep each cell with probability `share`, and make the others NaN.

    Parameters
    ----------
    labels : array of shape (n_frames, n_aus)
        The labels, which are left as they are.
    share : float
        From 0 to 1.
    seed : int
        With one seed, a smaller share keeps a subset of what a larger one keeps.

    Returns
    -------
    array of shape (n_frames, n_aus)
        The labels that are still provided.
    """
    check_number("The share of labels", share, 0, 1)
    return np.where(np.random.default_rng(seed).random(np.shape(labels)) < share, labels, np.nan)

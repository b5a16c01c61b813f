"""Everything that differs from one database to another, in one record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from aurepro.data.databases.publishers import Files
from aurepro.runtime.arrays import FloatArray


def aus(*numbers: int) -> list[str]:
    """`AU1`, `AU2` and so on."""
    return [f"AU{number}" for number in numbers]


class PublisherReader(NamedTuple):
    """How to find and read a database as its publisher ships it."""

    example: str
    """One of its files, for error messages."""
    patterns: Mapping[str, str]
    """How the path of each kind of file ends. One kind is `codes`."""
    read: Callable[[Files], pd.DataFrame]


class FrameRule(NamedTuple):
    """Which frames the papers use (Wang et al. 2019, §VI-A)."""

    wanted: str
    """The rule in words: a frame with ..."""
    coded: list[str]
    """The columns that such a frame has filled."""
    narrow: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    """A further choice among those frames."""


@dataclass(frozen=True, kw_only=True)
class Database:
    """How a database is read and simulated, and what the papers do with it."""

    title: str
    reader: PublisherReader | None = None
    """None if it comes only as a frame table."""
    amend_table: Callable[[Path, pd.DataFrame], pd.DataFrame] | None = None
    """Adds what its frame table may lack."""
    uses_pictures: bool = False
    simulate: Callable[[], pd.DataFrame]
    occurrence_aus: list[str] = field(default_factory=list)
    intensity_aus: list[str] = field(default_factory=list)
    mlml_aus: list[str] = field(default_factory=list)
    expressions: tuple[str, ...] = ()
    expression_level: Callable[[pd.DataFrame], FloatArray] | None = None
    """Each frame's level, where an expression is a level from 0 to 5 and not a category."""
    frames: FrameRule
    n_folds: int | None = None
    """The LRBN paper's folds of subjects. None leaves one subject out at a time."""
    balance_training: bool = False
    """Whether training frames are resampled so that the AUs are about equally common."""

    @property
    def expression_kind(self) -> str:
        """`level` or `category`, as `IntensityBN` takes it."""
        return "level" if self.expression_level else "category"

"""What a detector's adapter can say about that detector's files."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import pandas as pd

from aurepro.data.columns import canonical_names
from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.opening import Source
from aurepro.data.frames import au_column, au_of, detector_columns, kind_of


class Adapter(ABC):
    """How one detector's files differ from a frame table. Each step does nothing by default."""

    name: ClassVar[str]
    guesses: ClassVar[Mapping[str, str]] = {}
    """For the AU columns that are named like a kind of code, the kind of guess that they hold."""
    id_columns: ClassVar[Sequence[str]] = ()
    """Columns other than the key that tell one sequence from another."""
    resembles_sheet: ClassVar[bool] = False
    """Whether a coding sheet's header can pass for this detector's."""

    @abstractmethod
    def wrote(self, header: tuple[str, ...]) -> bool:
        """Whether this is the detector's header."""

    def names(self, header: tuple[str, ...]) -> tuple[str, ...]:
        """Each column's name in a frame table."""
        names = list(canonical_names(header))
        for place, name in enumerate(names):
            if kind := self.guesses.get(kind_of(name)):
                names[place] = au_column(au_of(name), kind)
        return tuple(names)

    def measurement_columns(
        self, source: Source, names: Sequence[str], points: list[str]
    ) -> list[str]:
        """The columns to read as numbers, the landmarks' `points` first."""
        return points + detector_columns(names)

    def mend_keys(self, table: CheckedTable, keys: dict[str, Any]) -> dict[str, Any]:
        """The key and the time of each row, where the columns so named fall short."""
        return keys

    def finish(self, frames: pd.DataFrame) -> pd.DataFrame:
        """The frame table, with whatever follows from the columns that were read."""
        return frames

"""Tables of no detector that we know: a frame table, or any numbers with a frame column."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from aurepro.data.columns import EXTRA, is_feature
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.files.notation import MISSING, to_number
from aurepro.data.files.opening import NoHeader, Source
from aurepro.data.frames import MAX_COLUMNS, detector_columns

SAMPLE_ROWS = 50


class FrameTable(Adapter):
    name = "frame table"
    writes_frame_table = True

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = self.names(header)
        return {"x_40", "y_40"} <= set(names) or bool(detector_columns(names))

    def measurement_columns(
        self, source: Source, names: Sequence[str], points: list[str]
    ) -> list[str]:
        if "frame" not in names:
            raise NoHeader(
                f"{source.name} has no frame column. Measurements need one, to be joined by."
            )
        if known := points + detector_columns(names):
            return known + sorted(
                _numeric_columns(source, names, lambda name: name.startswith(EXTRA))
            )
        return _numeric_columns(source, names, is_feature)


class AnyNumbers(FrameTable):
    name = "features"
    resembles_sheet = True

    def wrote(self, header: tuple[str, ...]) -> bool:
        return True


def _numeric_columns(
    source: Source, names: Sequence[str], wanted: Callable[[str], bool]
) -> list[str]:
    """The `wanted` columns whose first cells are mostly numbers."""
    places = [index for index, name in enumerate(names) if wanted(name)]
    if not places or len(places) > 2 * MAX_COLUMNS:
        return [names[index] for index in places]
    rows = ([cell.strip().casefold() for cell in row] for _, row in source.rows())
    rows = (row for row in rows if len(row) > places[-1])
    filled = (row for row in rows if any(row[index] not in MISSING for index in places))
    votes = dict.fromkeys(places, 0)
    for row in islice(filled, SAMPLE_ROWS):
        for index in (index for index in places if row[index] not in MISSING):
            votes[index] += -1 if np.isnan(to_number(row[index])) else 2
    return list(dict.fromkeys(names[index] for index in places if votes[index] > 0))

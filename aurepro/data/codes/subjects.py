"""Tables that say who is in which video."""

import pandas as pd

from aurepro.data.columns import canonical_names
from aurepro.data.files.checking import CheckedTable, read_table
from aurepro.data.files.opening import Source
from aurepro.data.frames import KEY
from aurepro.runtime.errors import InputError


def subject_cells(source: Source) -> CheckedTable:
    """The `subject` and `sequence` columns of any table that has both."""
    names = canonical_names(source.header)
    if absent := [name for name in KEY[:2] if name not in names]:
        raise InputError(
            f"{source.name} has no {absent[0]} column. It needs the two, sequence and subject."
        )
    return read_table(source, names, KEY[:2], typed=True)


def subject_per_sequence(table: CheckedTable) -> pd.DataFrame:
    """A row for each sequence that has a subject. One that has two is refused."""
    named = table.filled("sequence") & table.filled("subject")
    table = table.keep(named, "has no row with both a sequence and a subject")
    pairs = pd.DataFrame(table.keys())[["sequence", "subject"]]
    second = (pairs.duplicated("sequence") & ~pairs.duplicated()).to_numpy()
    advice = f"An earlier row gives {pairs['sequence'][second.argmax()]} another subject."
    table.refuse(second, "subject", advice)
    return pairs.drop_duplicates(ignore_index=True)

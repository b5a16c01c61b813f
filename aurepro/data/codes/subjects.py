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


def subject_pairs(table: CheckedTable) -> pd.DataFrame:
    """A row for each sequence and its subject."""
    named = table.filled("sequence") & table.filled("subject")
    table = table.keep(named, "has no row with both a sequence and a subject")
    pairs = pd.DataFrame(table.keys())[["sequence", "subject"]]
    return pairs.assign(subject=one_spelling(pairs["subject"])).drop_duplicates(ignore_index=True)


def one_spelling(ids: pd.Series) -> pd.Series:
    """Ids that differ only in letter case or surrounding spaces, all spelled like one of them."""
    names = sorted(ids.unique(), key=lambda name: (len(name), name), reverse=True)
    spelled = {name.strip().casefold(): name for name in names}
    if len(spelled) == len(names):
        return ids
    return ids.map({name: spelled[name.strip().casefold()] for name in names})

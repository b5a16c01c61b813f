"""From a file or a DataFrame to a checked table.

`opening` finds the header and hands out the rows. `checking` turns their cells into ids and
numbers, or into an error that says where, by the rules of `notation`. `frame_table` holds what
every table with a row per frame has in common.
"""

from aurepro.data.files.frame_table import read_frame_table
from aurepro.data.files.opening import NoHeader

__all__ = ["NoHeader", "read_frame_table"]

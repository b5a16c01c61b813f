"""What programs measured.

`folders` finds the files and `reading` reads each, through the adapter of the detector that wrote
it; `faces` chooses among the faces of a frame. A new detector is a subclass of `adapter.Adapter`,
listed in `reading.ADAPTERS`.
"""

from aurepro.data.detectors.folders import find_files, read_files, read_measurements
from aurepro.data.detectors.reading import FileContents, MeasurementFile, read_file, sequences_in

__all__ = [
    "FileContents",
    "MeasurementFile",
    "find_files",
    "read_file",
    "read_files",
    "read_measurements",
    "sequences_in",
]

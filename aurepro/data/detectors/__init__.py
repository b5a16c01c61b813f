"""What programs measured.

`folders` finds the files and `reading` reads each, through the adapter of the detector that wrote
it. A new detector is a subclass of `adapter.Adapter`, listed in `reading.ADAPTERS`.
"""

from aurepro.data.detectors.folders import combine, find_files, read_measurements
from aurepro.data.detectors.reading import MeasurementFile, read_file, sequences_in

__all__ = [
    "MeasurementFile",
    "combine",
    "find_files",
    "read_file",
    "read_measurements",
    "sequences_in",
]

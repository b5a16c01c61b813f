"""What programs measured: files of OpenFace, py-feat and LibreFace, and frame tables."""

from aurepro.data.detectors.file import MeasurementFile, read_file, sequences_in
from aurepro.data.detectors.folders import combine, feature_columns, find_files, read_measurements

__all__ = [
    "MeasurementFile",
    "combine",
    "feature_columns",
    "find_files",
    "read_file",
    "read_measurements",
    "sequences_in",
]

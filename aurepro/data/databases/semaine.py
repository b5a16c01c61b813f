"""SEMAINE's 180 coded frames (McKeown et al. 2012). We have seen no copy, so it has no reader."""

from functools import partial
from pathlib import Path

import pandas as pd

from aurepro.data.columns import feature_columns
from aurepro.data.databases.spec import Database, FrameRule, aus
from aurepro.data.detectors import read_measurements
from aurepro.data.files import NoHeader
from aurepro.data.frames import KEY, landmark_columns
from aurepro.data.simulator import stand_ins

OCCURRENCES = aus(1, 2, 4, 5, 6, 7, 12, 17, 25, 26)
EXPRESSIONS = ("fear", "anger", "happiness", "sadness", "disgust", "contempt", "amusement")


def _with_own_features(path: Path, frames: pd.DataFrame) -> pd.DataFrame:
    """Frames without landmarks get whatever else their table measures: an embedding, say."""
    if landmark_columns(frames):
        return frames
    try:
        measurements = read_measurements(path)
    except NoHeader:  # it holds codes only
        return frames
    return frames.merge(measurements[[*KEY, *feature_columns(measurements)]], how="left", on=KEY)


SPEC = Database(
    title="SEMAINE",
    amend_table=_with_own_features,
    uses_pictures=True,
    simulate=partial(stand_ins.semaine, EXPRESSIONS, OCCURRENCES),
    occurrence_aus=OCCURRENCES,
    mlml_aus=OCCURRENCES,
    expressions=EXPRESSIONS,
    frames=FrameRule("all ten AUs coded", OCCURRENCES),
)

"""The Extended Cohn-Kanade database (Lucey et al. 2010), in its publisher's layout."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.databases import publishers
from aurepro.data.databases.publishers import Files, Key
from aurepro.data.databases.spec import Database, FrameRule, PublisherReader, aus
from aurepro.data.frames import INTENSITY, au_column, occurrence_columns
from aurepro.data.simulator import stand_ins
from aurepro.runtime.parallel import progress

EXAMPLE = "FACS/S005/001/S005_001_00000011_facs.txt"
PATTERNS = {
    "codes": r"(S\d+)_(\d+)_(\d+)_facs\.txt",
    "emotion": r"(S\d+)_(\d+)_(\d+)_emotion\.txt",
    "landmarks": r"(S\d+)_(\d+)_(\d+)_landmarks\.txt",
}
OCCURRENCES = aus(1, 2, 4, 5, 6, 7, 9, 12, 17, 23, 24, 25, 27)
MLML_OCCURRENCES = aus(1, 2, 4, 5, 6, 7, 9, 12, 14, 15, 17, 20, 23, 24, 25, 27)
# In the order of their numbers, from 1.
EMOTIONS = ("anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")


def read(files: Files) -> pd.DataFrame:
    """Every frame that has a file. Only a sequence's last frame is coded; its first is neutral."""
    emotions = [
        EMOTIONS[publishers.read_number(path, 1, len(EMOTIONS), "the number of an emotion") - 1]
        for path in files["emotion"].values()
    ]
    parts = [
        pd.DataFrame({"expression": emotions}, _index(files["emotion"]), dtype="str"),
        _codes(files["codes"]),
    ]
    if files["landmarks"]:
        points = [
            publishers.read_points(path, 68) for path in progress(files["landmarks"].values())
        ]
        parts.append(publishers.landmark_table(np.stack(points), _index(files["landmarks"])))
    frames = pd.concat(parts, axis=1).sort_index().copy()
    frames.insert(1, "neutral", (frames.index.get_level_values("frame") == 1).astype(int))
    return frames.reset_index()


def _index(paths: dict[Key, Path]) -> pd.MultiIndex:
    return publishers.key_index(
        [(who.upper(), f"{who.upper()}_{take}", int(frame)) for who, take, frame in paths]
    )


def _codes(paths: dict[Key, Path]) -> pd.DataFrame:
    """Occurrence and intensity of every AU that some file lists; an AU not listed is absent."""
    listed = pd.DataFrame([_actions(path) for path in paths.values()], _index(paths))
    listed = listed.reindex(columns=occurrence_columns([*listed.columns, *MLML_OCCURRENCES]))
    intensities = listed.fillna(0).mask(listed == 0)  # a listed 0 is present, but not rated
    intensities.columns = [au_column(au, INTENSITY) for au in listed]
    return pd.concat([listed.notna().astype(float), intensities], axis=1)


def _actions(path: Path) -> dict[str, float]:
    numbers, intensities = publishers.read_numbers(path, 2, "an AU and its intensity").T
    numbers = np.where(numbers == 1.7, 17, numbers)  # the publisher's typo, in sequence S128_004
    publishers.check_actions(path, numbers, intensities)
    return {f"AU{au:g}": intensity for au, intensity in zip(numbers, intensities)}


SPEC = Database(
    title="CK+",
    reader=PublisherReader(EXAMPLE, PATTERNS, read),
    simulate=partial(stand_ins.ckplus, EMOTIONS),
    occurrence_aus=OCCURRENCES,
    mlml_aus=MLML_OCCURRENCES,
    expressions=EMOTIONS,
    frames=FrameRule("an emotion label and FACS codes", [*OCCURRENCES, "expression"]),
)

"""A lab's files for the tests and benchmarks of `complete` and `apply`, all simulated."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from aurepro.data.frames import KEY, landmark_names, landmarks
from aurepro.data.simulator import simulate_video
from aurepro.features.landmarks import to_49

AUS = ["AU1", "AU4", "AU12", "AU25", "AU12_intensity"]


@dataclass
class StudyFiles:
    measurements: Path
    codes: Path
    subjects: Path

    def complete(self, out):
        arguments = [self.measurements, "--codes", self.codes, "--subjects", self.subjects]
        return ["complete", *map(str, arguments), "--out", str(out)]

    def apply(self, model, out):
        arguments = [model, self.measurements, "--subjects", self.subjects, "--out", out]
        return ["apply", *map(str, arguments)]


def write_study(folder, n_subjects=4, n_frames=60, share=0.5, aus=AUS):
    """Two videos of each subject, as 49 landmarks. By name, a subject's files lie far apart."""
    study = StudyFiles(folder / "video", folder / "codes.csv", folder / "subjects.csv")
    study.measurements.mkdir(parents=True)
    video = simulate_video(n_subjects, 2, n_frames)
    video["sequence"] = video["sequence"].str[-1] + "_" + video["subject"]
    for name, clip in video.groupby("sequence"):
        points = np.hstack(np.moveaxis(to_49(landmarks(clip)), -1, 0)).astype(float).round(2)
        table = pa.table([clip["frame"], *points.T], names=["frame", *landmark_names(49)])
        csv.write_csv(table, study.measurements / f"{name}.csv")
    sheet = video[[*KEY[1:], *aus]].sample(frac=share, random_state=0)
    sheet.astype(dict.fromkeys(aus, int)).to_csv(study.codes, index=False)
    video[KEY[:2]].drop_duplicates().to_csv(study.subjects, index=False)
    return study


def contents(folder):
    """Every file under a folder, but for its lock."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def read_output(path):
    text = {"subject": str, "sequence": str}
    return pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])

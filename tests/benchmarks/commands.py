"""`complete` and `apply`, from files on disk to files on disk."""

import contextlib
import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from aurepro.cli import main
from aurepro.data.detectors import read_measurements
from aurepro.data.frames import landmark_names
from aurepro.study.demo import write_demo
from tests.benchmarks.harness import Figure, Row, best_time, measure_process
from tests.studies import StudyFiles, write_study

AUREPRO = [sys.executable, "-m", "aurepro"]
AUS = [f"AU{au}" for au in (1, 2, 4, 6, 7, 10, 12, 14, 15, 17, 23, 24)]


def run(data, large):
    with TemporaryDirectory() as name:
        folder = Path(name)
        tiny = write_study(folder / "tiny", 5, 30, 0.5, AUS)
        measure_process([*AUREPRO, *tiny.complete(folder / "warm")])  # compiles the kernels
        seconds, _ = measure_process([*AUREPRO, *tiny.complete(folder / "warm")])
        yield Figure("`complete`", "300 frames", seconds, "s", 5)
        yield from growth(folder, large)
        yield from wide_files(folder)


def growth(folder, large):
    """A tenth of the frames coded, for 12 AUs; each size has ten times the frames of the last."""
    sizes = [(10, 500, None, None), (20, 2_500, 60, None), *[(200, 2_500, 30, 2)] * large]
    before = {}
    for n_subjects, n_frames, most_seconds, most_memory in sizes:
        home, size = folder / str(n_subjects), f"{2 * n_subjects * n_frames:,} frames, 49 points"
        study = write_study(home, n_subjects, n_frames, 0.1, AUS)
        model = home / "complete" / "model.npz"
        commands = [study.complete(model.parent), study.apply(model, home / "apply")]
        for command, targets in zip(commands, [(most_seconds, most_memory), (None, None)]):
            work, figures = f"`{command[0]}`", measure_process([*AUREPRO, *command])
            for value, unit, target in zip(figures, ("s", "GiB"), targets):
                last = before.get((work, unit))
                note = f"{value / last:.1f} times that for a tenth of the frames" if last else ""
                before[work, unit] = value
                yield Figure(work, size, value, unit, target, note)
        if most_seconds == 60:
            yield beside_pandas(study, model, f"{size}, 40 files")
            yield many_files(study, model, before["`apply`", "GiB"])
            yield beside_pandas(as_one_file(study), model, f"{size}, 1 file")


def many_files(study, model, gib_before, times=5):
    """The same files several times over, as other people's."""
    (folder := study.measurements.with_name("many")).mkdir()
    table = pd.read_csv(study.subjects)
    copies = [table + f"_{copy}" for copy in range(times)]
    for copy in copies:
        for name, original in zip(copy["sequence"], table["sequence"]):
            (folder / f"{name}.csv").hardlink_to(study.measurements / f"{original}.csv")
    pd.concat(copies).to_csv(subjects := folder / "subjects.csv")
    command = StudyFiles(folder, study.codes, subjects).apply(model, folder / "out")
    _, gib = measure_process([*AUREPRO, *command])
    note = f"{gib / gib_before:.2f} times that for {len(table)} files"
    return Figure("`apply`", f"{times * len(table)} files", gib, "GiB", None, note)


def as_one_file(study):
    paths = sorted(study.measurements.iterdir())
    table = pd.concat(pd.read_csv(path).assign(sequence=path.stem) for path in paths)
    (folder := study.measurements.with_name("one")).mkdir()
    table.to_csv(folder / "all.csv", index=False)
    return StudyFiles(folder, study.codes, study.subjects)


def beside_pandas(study, model, size):
    """Reading, labelling and writing, beside pandas only reading. Neither pays for its imports."""
    command = study.apply(model, study.measurements.with_name("timed"))
    paths = sorted(study.measurements.iterdir())
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(command) == 0
        ours = best_time(lambda: main(command))
    peer = best_time(lambda: [pd.read_csv(path) for path in paths])
    n_frames = sum(len(pd.read_csv(path, usecols=["frame"])) for path in paths)
    assert len(pd.read_csv(Path(command[-1], "labels.csv"))) == n_frames
    return Row("`apply`", size, ours, peer, 0.5, "pandas only reads the files")


def wide_files(folder):
    """The demo's files, longer and with as many other columns as OpenFace writes."""
    write_demo(folder := folder / "demo")
    study = StudyFiles(folder / "openface", folder / "codes.csv", folder / "subjects.csv")
    measure_process([*AUREPRO, *study.complete(folder / "results")])
    table = pd.concat(map(pd.read_csv, sorted(study.measurements.iterdir())), ignore_index=True)
    others = np.random.default_rng(0).normal(0, 100, (len(table), 714 - table.shape[1])).round(1)
    table = table.join(pd.DataFrame(others).add_prefix("eye_lmk_"))
    table = table.drop(columns=["frame", "timestamp"])
    header, *lines = table.to_csv(index=False).replace(",", ", ").splitlines()
    (folder / "wide").mkdir()
    path = folder / "wide" / min(study.measurements.iterdir()).name
    size = "30,000 frames, 714 columns"
    text = "".join(f"{n}, {(n - 1) / 25}, {line}\n" for n, line in enumerate(lines * 5, 1))
    path.write_text(f"frame, timestamp, {header}\n{text}", encoding="utf-8")

    def plain():
        return pd.read_csv(path, skipinitialspace=True)

    expected, points = plain().query("success == 1"), landmark_names(68)
    np.testing.assert_allclose(read_measurements(path).dropna()[points], expected[points], 1e-6)
    ours, peer = best_time(lambda: read_measurements(path)), best_time(plain)
    yield Row("`read_measurements`", size, ours, peer, None, "pandas.read_csv")
    wide = StudyFiles(path.parent, study.codes, study.subjects)
    yield beside_pandas(wide, folder / "results" / "model.npz", size)

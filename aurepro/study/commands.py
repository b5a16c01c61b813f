"""`aurepro complete` and `aurepro apply`: files in, a folder of results out."""

import shutil
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from tqdm import tqdm

from aurepro.coder.estimator import AUCoder
from aurepro.coder.examples import gather_examples
from aurepro.data.codes import read_codes, read_subjects
from aurepro.data.detectors import MeasurementFile, combine, find_files, read_file
from aurepro.data.frames import KEY
from aurepro.data.join import Joined, join_codes
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import publishing, write_csv
from aurepro.runtime.parallel import parallel_map
from aurepro.study.labels import label_header, label_lines, summarise
from aurepro.study.report.findings import Reading, Run, count, listing, terminal_lines
from aurepro.study.streaming import label_files

LABELS = ("labels.csv", "summary.csv")
ASSESSMENT = ("verdict.csv", "report.html", "code_next.csv")
OUTPUTS = (*LABELS, *ASSESSMENT, "model.npz")
STEPS = "{desc:<28}{bar} {n}/{total} {elapsed}"


def complete(
    measurements: list[Path], codes: Path, out: Path, subjects: Path | None = None, seed: int = 0
) -> None:
    """Learn from the coded frames, code the others, and say how far to trust the result."""
    # These bring scikit-learn, whose import would take `apply` longer than most files do.
    from aurepro.study.advice import code_next
    from aurepro.study.report import render_report
    from aurepro.study.verdict import assess_examples

    files, skipped = _inputs(measurements, [codes, subjects], out, OUTPUTS)
    with tqdm(desc="Reading", total=4, bar_format=STEPS, leave=False, disable=None) as progress:

        def begin(step: str) -> None:
            progress.update()
            progress.set_description_str(step)

        joined, reading = _read(files, skipped, codes, subjects)
        frames = joined.frames
        with publishing(out) as staging:
            begin("Learning")
            examples = gather_examples(frames, joined.codes, seed)
            coder = AUCoder(random_state=seed).fit_examples(examples)
            begin("Testing on held-out codes")
            verdict = assess_examples(frames, joined.codes, examples, seed)
            del examples  # up to 128 MiB, freed before the labels are made
            begin("Coding the other frames")
            labels = coder.label(frames, joined.codes)
            run = Run(reading, joined, coder, verdict, labels, seed)
            with (staging / "labels.csv").open("wb") as file:
                file.write(label_header(labels))
                file.writelines(label_lines(frames, labels))
            write_csv(summarise(frames, labels, coder.unlearned_), staging / "summary.csv")
            write_csv(verdict.table.round(4), staging / "verdict.csv")
            write_csv(code_next(frames, labels, verdict), staging / "code_next.csv")
            (staging / "report.html").write_bytes(render_report(run).encode())
            coder.save(staging / "model.npz")
    print(*terminal_lines(run), f"Report: {out / 'report.html'}", sep="\n")


def apply(model: Path, measurements: list[Path], out: Path, subjects: Path | None = None) -> None:
    """Code more files with a saved model."""
    coder = AUCoder.load(model)
    files, skipped = _inputs(measurements, [model, subjects], out, LABELS)
    table = read_subjects(subjects) if subjects else None
    summaries = []
    with (
        publishing(out) as staging,
        TemporaryDirectory(dir=staging) as parts,
        tqdm(desc="Coding", total=len(files), unit="file", leave=False, disable=None) as progress,
    ):
        if any((out / name).exists() for name in ASSESSMENT):
            raise InputError(
                f"{out} holds the results of `aurepro complete`. New labels would replace those "
                "that its report describes, with the given codes in them. Choose another --out."
            )
        # Subjects come in their own order, and labels.csv keeps the order of the files.
        for labelled in label_files(coder, files, table):
            for place, lines in labelled.lines.items():
                Path(parts, str(place)).write_bytes(lines)
            summaries.append(labelled.summary)
            progress.update(len(labelled.lines))
        _concatenate(labelled.header, Path(parts), len(files), staging / "labels.csv")
        summary = pd.concat(summaries).sort_values(KEY[:2])
        write_csv(summary, staging / "summary.csv")
    print(*_apply_lines(summary, skipped), f"Labels: {out / 'labels.csv'}", sep="\n")


def _inputs(
    measurements: list[Path], others: list[Path | None], out: Path, outputs: Collection[str]
) -> tuple[list[MeasurementFile], list[Path]]:
    """Find the files of measurements, and refuse to let an output replace any input."""
    inputs = [path for path in others if path]
    # A Dask worker has a working folder of its own.
    paths = [path.absolute() for path in measurements]
    files, skipped = find_files(paths, inputs)
    inputs += [file.path for file in files]
    for target in filter(Path.exists, (out / name for name in outputs)):
        if target.is_dir():
            raise InputError(f"{target} is a folder, where a result must go. Choose another --out.")
        if any(path.exists() and path.samefile(target) for path in inputs):
            raise InputError(
                f"{target} is an input, and a result would replace it. Choose another --out."
            )
    return files, [path for path in skipped if path.name not in OUTPUTS]


def _read(
    files: list[MeasurementFile], skipped: list[Path], codes: Path, subjects: Path | None
) -> tuple[Joined, Reading]:
    sheet, table = read_codes(codes), read_subjects(subjects) if subjects else None
    if files[0].kind == "LibreFace" and any(file.path.samefile(codes) for file in files):
        raise InputError(
            f"{codes} has LibreFace's header, so its AU columns are measurements and cannot also "
            "be the codes. If they are codes, rename the column frame_idx to frame."
        )
    parts = parallel_map(read_file, files)
    lost, crowded = sum(part.n_lost for part in parts), sum(part.n_crowded for part in parts)
    frames = combine(files, [part.frames for part in parts])
    reading = Reading(files, skipped, codes, lost, crowded)
    return join_codes(frames, sheet, table, name=str(codes)), reading


def _concatenate(header: bytes, parts: Path, n_parts: int, target: Path) -> None:
    with target.open("wb") as file:
        file.write(header)
        for path in (parts / str(place) for place in range(n_parts)):
            with path.open("rb") as part:
                shutil.copyfileobj(part, file)
            path.unlink()


def _apply_lines(summary: pd.DataFrame, skipped: list[Path]) -> list[str]:
    n_frames, n_usable = summary["frames"].sum(), summary["usable_frames"].sum()
    lines = [
        f"Coded {n_usable:,} of {count(n_frames, 'frame')} in {count(len(summary), 'sequence')}."
    ]
    if n_usable < n_frames:
        lines[0] += " The others have no usable face."
    if unnamed := list(summary["sequence"][summary["subject"] == ""]):
        lines.append(
            f"No subject is known for {listing(unnamed)}, so each is taken for a person of its "
            "own. --subjects names them."
        )
    if skipped:
        lines.append(f"Not read as measurements: {listing([path.name for path in skipped])}.")
    return lines

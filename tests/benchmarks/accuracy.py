"""How well `AUCoder` codes unseen subjects, and whether its verdict and advice deserve belief."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from aurepro import load_database, read_codes, read_measurements
from aurepro.data.columns import feature_columns
from aurepro.data.databases import database_files
from aurepro.data.frames import intensity_columns, landmark_columns, occurrence_columns, tracked
from aurepro.data.join import join_codes
from aurepro.data.selection import MLML_AUS
from aurepro.data.simulator import simulate_video
from aurepro.evaluation import hide_labels, mean_metric, subject_folds
from aurepro.features.landmarks import aligned_features
from aurepro.runtime.parallel import parallel_map, workers
from aurepro.study.advice import worth_coding
from tests.benchmarks.harness import Figure
from tests.coder import labs

FIRST_SEED = 100
CKPLUS_TARGETS = {0.05: 0.66, 0.1: 0.72, 0.2: 0.75, 0.5: 0.78, 1: 0.80}
OPENFACE_TARGETS = {0.2: 0.74, 1: 0.79}


def seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count)


def hide(frames, codes, share, unit, seed):
    """Keep a share of the cells, of the frames or of the sequences."""
    if unit == "cell":
        return pd.DataFrame(hide_labels(codes.to_numpy(), share, seed), codes.index, codes.columns)
    which = np.arange(len(frames)) if unit == "frame" else pd.factorize(frames["sequence"])[0]
    return codes + hide_labels(np.zeros((which.max() + 1, 1)), share, seed)[which]


def plain_features(frames):
    """The detector's columns, or aligned landmarks less the neutral frame's where there is one."""
    if not landmark_columns(frames):
        return frames[feature_columns(frames)].to_numpy()
    points = pd.DataFrame(aligned_features(frames), frames.index)
    if "neutral" in frames:
        points -= points.where(frames["neutral"] == 1).groupby(frames["sequence"]).transform("mean")
    return points.to_numpy()


def plain_codes(known, codes, new):
    """Balanced logistic regression, and rounded ridge regression for intensities."""
    predicted = pd.DataFrame(0.0, range(len(new)), codes.columns)
    for au in codes.columns[codes.nunique() > 1]:
        rows = np.flatnonzero(codes[au].notna())
        rows = rows[:: len(rows) // 6000 + 1]
        logistic = LogisticRegression(C=0.1, class_weight="balanced", solver="newton-cholesky")
        learner = Ridge(alpha=100) if au.endswith("_intensity") else logistic
        pipeline = make_pipeline(StandardScaler(), learner).fit(known[rows], codes[au].iloc[rows])
        predicted[au] = pipeline.predict(new).round().clip(0, 5)
    return predicted


def cross_validated(frames, truth, share, unit, n_folds, seed):
    """Our codes and the plain baseline's. An AU that is left empty counts as absent."""
    codes, features = hide(frames, truth, share, unit, seed), plain_features(frames)
    ours, plain = truth * 0, truth * 0
    for train, test in subject_folds(frames["subject"].to_numpy(), n_folds, seed):
        coder = labs.fit(frames.iloc[train], codes.iloc[train], seed)
        ours.iloc[test] = coder.predict(frames.iloc[test])[truth.columns].fillna(0).to_numpy()
        plain.iloc[test] = plain_codes(
            features[train], codes.iloc[train], features[test]
        ).to_numpy()
    return ours, plain


def accuracy(name, frames, truth, share, targets, n_repeats, unit="cell", n_folds=5, aus=None):
    runs = parallel_map(
        lambda seed: cross_validated(frames, truth, share, unit, n_folds, seed), seeds(n_repeats)
    )
    size = f"{share:.0%} of codes" + f", by {unit}" * (share < 1)
    for metric, columns in (
        ("f1", aus or occurrence_columns(truth)),
        ("icc", intensity_columns(truth)),
    ):
        if columns:
            scores = [
                [mean_metric(metric, truth[columns], p[columns]) for p in run] for run in runs
            ]
            ours, plain = np.transpose(scores)
            spread = f"{ours.min():.3f} to {ours.max():.3f} in {len(ours)} runs"
            note = f"{spread}; plain regression {plain.mean():.3f}"
            yield Figure(name, size, ours.mean(), metric.upper(), targets.get(metric), note)


def advice_gain(name, frames, truth, n_coded, n_repeats):
    """F1 on unseen subjects after coding the advised frames, less that after as many at random."""
    truth = truth[occurrence_columns(truth)]

    def trial(seed):
        train, test = subject_folds(frames["subject"].to_numpy(), 3, seed)[0]
        pool, answers = frames.iloc[train], truth.iloc[train]
        codable = np.random.default_rng(seed).permutation(np.flatnonzero(answers.count(axis=1)))
        start, others = np.split(codable, [n_coded])

        def given(rows):
            return answers.iloc[rows].reindex(answers.index)

        def fit(rows):
            return labs.fit(pool, given(rows), seed)

        def f1(added):
            predicted = fit(np.r_[start, added]).predict(frames.iloc[test]).fillna(0)
            return mean_metric("f1", truth.iloc[test], predicted)

        coding = labs.coding(pool, given(start), seed)
        answered = (answers.count(axis=1) > 0).to_numpy()[coding.table.rows, None]
        labels = np.where(answered, coding.prediction.labels, np.nan)  # no answer to look up
        coding = coding._replace(prediction=coding.prediction._replace(labels=labels))
        advised = coding.table.rows[worth_coding(coding)["place"]]
        return f1(advised) - f1(others[: len(advised)]), len(advised)

    gains, counts = np.transpose(parallel_map(trial, seeds(n_repeats)))
    note = f"standard error {gains.std(ddof=1) / n_repeats**0.5:.3f} over {n_repeats} runs"
    size = f"{n_coded} frames coded, then {counts.mean():.0f}"
    return Figure(f"code_next less random, {name}", size, gains.mean(), "F1", "above 0", note)


def memorising(unit, shape, n_repeats):
    """How many AUs are trusted when codes are random per unit, and features only name the unit."""

    def trial(seed):
        frames, codes = labs.memorable(unit, *shape, seed=seed)
        verdict = labs.study(
            frames, labs.keep(codes, 300 / len(codes), seed, whole_frames=True), seed=seed, jobs=1
        ).assessment
        return verdict.aus["trust"].isin(["good", "fair"]).tolist()

    trusted = np.array(parallel_map(trial, seeds(n_repeats)))
    size = "{} subjects × {} videos × {} frames".format(*shape)
    work = f"verdict on codes random per {unit}"
    return Figure(work, size, trusted.sum(), f"of {trusted.size} AUs trusted", "0")


def ckplus(data, repeats):
    frames = load_database("ckplus", data)
    truth = frames[list(MLML_AUS["ckplus"])].astype(float)
    for share, target in CKPLUS_TARGETS.items():
        n_repeats = repeats * (4 if share < 0.2 else 1)
        yield from accuracy("CK+, 16 AUs", frames, truth, share, {"f1": target}, n_repeats)
    yield from accuracy("CK+, 16 AUs", frames, truth, 0.2, {}, repeats, unit="frame")
    yield advice_gain("CK+", frames, truth, 40, 4 * repeats)


def openface(folder, repeats):
    joined = join_codes(
        read_measurements(folder / "openface.csv"), read_codes(folder / "codes.csv")
    )
    frames, truth = joined.frames, joined.codes
    aus = [au for au in truth if f"{au}_score" in frames]
    for share, target in OPENFACE_TARGETS.items():
        name = f"OpenFace on CK+, {len(aus)} AUs"
        yield from accuracy(name, frames, truth, share, {"f1": target}, 2 * repeats, aus=aus)
    yield advice_gain("OpenFace on CK+", frames, truth, 40, 4 * repeats)


def bp4d(data, repeats, large):
    frames = load_database("bp4d", data)
    frames = frames[tracked(frames)].reset_index(drop=True)
    truth = frames[occurrence_columns(frames) + intensity_columns(frames)].astype(float)
    name, targets = "BP4D, tracked frames", {"f1": 0.63, "icc": 0.66}
    yield from accuracy(name, frames, truth, 1, targets, repeats, n_folds=3)
    if large:
        for share, unit in ((0.01, "frame"), (0.2, "sequence")):
            yield from accuracy(name, frames, truth, share, {}, 2, unit, n_folds=3)
        yield advice_gain("BP4D", frames, truth, 100, 4 * repeats)


def run(data, large):
    repeats = 5 if large else 1
    with workers():
        if data and database_files("ckplus", data):
            yield from ckplus(data, repeats)
        if data and (folder := data.parent / "samples" / "openface-and-codes").is_dir():
            yield from openface(folder, repeats)
        if data and database_files("bp4d", data):
            yield from bp4d(data, repeats, large)
        video = simulate_video(12, 4, 150, FIRST_SEED)
        yield advice_gain("simulated video", video, video, 60, 4 * repeats)
        for unit, shape in (
            ("subject", (12, 2, 50)),
            ("sequence", (2, 6, 100)),
            ("run", (1, 1, 2000)),
        ):
            yield memorising(unit, shape, 2 * repeats)

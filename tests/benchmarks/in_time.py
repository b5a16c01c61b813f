"""The model of time on real video, beside copying the nearest code; and its kernel's speed."""

from dataclasses import replace

import numpy as np
import pandas as pd
from hmmlearn.hmm import CategoricalHMM

from aurepro import find_events, load_database, read_measurements
from aurepro.coder.examples import gather_examples
from aurepro.coder.learner import learn_model
from aurepro.coder.time.chain import forward_backward
from aurepro.coder.time.clock import nearest_codes
from aurepro.data.frames import (
    KEY,
    au_of,
    code_columns,
    intensity_columns,
    occurrence_columns,
    tracked,
)
from aurepro.evaluation import mean_metric, subject_folds
from aurepro.evaluation.metrics import from_sums
from aurepro.features.table import FeatureTable
from aurepro.features.views import choose_recipe
from aurepro.runtime.parallel import parallel_map, workers
from aurepro.study.advice import worth_coding
from aurepro.study.verdict.events import event_sums
from tests.benchmarks.accuracy import seeds
from tests.benchmarks.harness import Figure, Row, best_time
from tests.coder import labs


def coded_frames(frames, design, rng):
    """Every so many frames from a random start, or a fifth of each video in one stretch."""
    videos = frames.groupby("sequence")
    place, length = videos.cumcount().to_numpy(), videos["frame"].transform("size").to_numpy()
    start = rng.random(videos.ngroups)[videos.ngroup()]
    if design == "a fifth":
        return (place >= 0.8 * length * start) & (place < 0.8 * length * start + length // 5)
    return place % design == np.floor(design * start)


def in_frame_order(coding, values):
    return pd.DataFrame(values, coding.table.rows, coding.model.aus).sort_index().fillna(0)


def scores(truth, labels):
    kinds = (("f1", occurrence_columns(truth)), ("icc", intensity_columns(truth)))
    return [mean_metric(metric, truth[aus], labels[aus]) for metric, aus in kinds]


def design_half(frames):
    """The subjects on whom the design was chosen: every other one."""
    return frames["subject"].isin(sorted(frames["subject"].unique())[::2])


def between(name, frames, truth, design, n_draws, spoil=""):
    def trial(seed):
        rng = np.random.default_rng(seed)
        coded, measured = pd.Series(coded_frames(frames, design, rng)), frames
        codes, aus = truth.where(coded, axis=0), occurrence_columns(truth)
        if spoil == "5% flipped":
            codes[aus] = (codes[aus] - (rng.random(codes[aus].shape) < 0.05)).abs()
        if spoil == "noise for measurements":
            measured = labs.with_features(frames[KEY], rng.normal(size=(len(frames), 6)))
        coding = labs.coding(measured, codes, seed)
        ours = in_frame_order(coding, coding.prediction.labels)
        copied = in_frame_order(coding, nearest_codes(coding.clock, coding.given)[0])
        hidden = truth.where(~coded & coded.groupby(frames["sequence"]).transform("any"), axis=0)
        other = hidden.where(~design_half(frames), axis=0)
        return scores(hidden, ours), scores(hidden, copied), scores(other, ours)

    results = np.mean(parallel_map(trial, seeds(n_draws)), axis=0)
    for metric, (ours, copied, other) in zip(("F1", "ICC"), results.T):
        note = f"nearest code {copied:.3f}; other half of the subjects {other:.3f}; {n_draws} draws"
        yield Figure(
            f"{name} between codes", f"{design}, {spoil}".strip(", "), ours, metric, note=note
        )


def estimated(name, frames, truth, design, n_draws):
    """How far the verdict's `f1-between` is from the truth."""
    gaps = []
    for seed in seeds(n_draws):
        coded = pd.Series(coded_frames(frames, design, np.random.default_rng(seed)))
        study = labs.study(frames, truth.where(coded, axis=0), seed=seed)
        claimed = study.verdict.set_index(["method", "au", "metric"])["value"]
        delivered = scores(truth.where(~coded, axis=0), study.labels.fillna(0))[0]
        gaps.append(claimed["aurepro", "mean", "f1-between"] - delivered)
    note = f"{min(gaps):+.3f} to {max(gaps):+.3f} in {n_draws} draws"
    return Figure(f"{name}, f1-between less the truth", str(design), np.mean(gaps), "F1", note=note)


def advised(name, frames, truth):
    """From every 100th frame to 2% and 4% of the frames, by code_next.csv."""
    coded = coded_frames(frames, 100, np.random.default_rng(seeds(1)[0]))
    for share in (0.02, 0.04, None):
        coding = labs.coding(frames, truth.where(pd.Series(coded), axis=0))
        if share != 0.02:
            labels = in_frame_order(coding, coding.prediction.labels)
            f1 = scores(truth.where(pd.Series(~coded), axis=0), labels)[0]
            yield Figure(f"{name}, following code_next", f"{coded.mean():.1%} of frames", f1, "F1")
        coded[coding.table.rows[worth_coding(coding)["place"]]] = True


def unseen(name, frames, truth, n_draws):
    def trial(seed):
        labels = truth * 0
        for train, test in subject_folds(frames["subject"].to_numpy(), 3, seed):
            coder = labs.fit(frames.iloc[train], truth.iloc[train], seed)
            labels.iloc[test] = coder.predict(frames.iloc[test]).to_numpy()
        return [measures(part, labels) for part in (truth.index, truth.index[~design_half(frames)])]

    def measures(rows, labels):
        aus, keys = occurrence_columns(truth), frames.loc[rows, KEY]
        follows = (keys["frame"].diff() == 1).to_numpy()
        true, found = (each.loc[rows, aus] for each in (truth, labels))
        sums = event_sums(true.to_numpy(), found.to_numpy(), follows, np.zeros(len(rows), int))[0]
        assert sums[2].sum() == len(find_events(keys.join(found.where(true.notna()))))
        events = [from_sums(metric, sums).mean() for metric in ("f1", "rate")]
        return [*scores(truth.loc[rows], labels.loc[rows]), *events]

    results = np.mean(parallel_map(trial, seeds(n_draws)), axis=0)
    for metric, (whole, other) in zip(("F1", "ICC", "event F1", "event ratio"), results.T):
        note = f"other half of the subjects {other:.3f}; {n_draws} draws"
        yield Figure(f"{name}, unseen subjects", "all codes", whole, metric, note=note)


def short_clips(name, frames, truth):
    """Kappa on unseen subjects who are given whole, a video at a time, or in 3-second clips."""
    train, test = subject_folds(frames["subject"].to_numpy(), 2, seeds(1)[0])[0]
    codes, new = truth[occurrence_columns(truth)], frames.iloc[test]
    clip = new["sequence"] + "/" + (new.groupby("sequence").cumcount() // 75).astype(str)
    cases = {
        "whole": new,
        "a video": new.assign(subject=""),
        "3 s": new.assign(subject="", sequence=clip),
    }
    recipe = choose_recipe(frames.iloc[train])
    plain = replace(recipe, quantiles={}, reaches={}, average=recipe.average[:1], enough=0)
    tables = (FeatureTable(frames.iloc[train], each) for each in (recipe, plain))
    models = [learn_model(gather_examples(each, codes.iloc[train], 0), 0) for each in tables]
    for size, table in cases.items():
        labels = (model.label(model.features_of(table))[codes.columns] for model in models)
        ours, impersonal = (mean_metric("kappa", codes.iloc[test], each) for each in labels)
        note = f"never comparing a person with themselves {impersonal:.3f}"
        yield Figure(f"{name}, unseen subjects", size, ours, "kappa", note=note)


def beside_hmmlearn(n_frames, n_aus=12):
    hmm = CategoricalHMM(2, implementation="scaling")
    hmm.startprob_, hmm.transmat_ = np.array([0.5, 0.5]), np.array([[0.99, 0.01], [0.03, 0.97]])
    hmm.emissionprob_ = np.array([[0.7, 0.29, 0.01], [0.1, 0.4, 0.5]])
    seen = np.random.default_rng(0).integers(3, size=(n_frames, n_aus))
    on, off = np.full(seen.shape, 0.01 / 0.97), np.full(seen.shape, 0.03 / 0.99)
    on[0] = off[0] = 1

    def ours():
        ratio = (hmm.emissionprob_[1] / hmm.emissionprob_[0] * 0.97 / 0.99)[seen]
        ratio[0] *= 0.99 / 0.97
        return forward_backward(ratio, on, off).present

    def peer():
        return np.transpose([hmm.predict_proba(column[:, None])[:, 1] for column in seen.T])

    np.testing.assert_allclose(ours(), peer(), atol=1e-9)
    size = f"{n_frames:,} frames × {n_aus} AUs"
    return Row("forward-backward", size, best_time(ours), best_time(peer), 10, "hmmlearn, scaling")


def bp4d(data):
    frames = load_database("bp4d", data)
    frames = frames[tracked(frames)].reset_index(drop=True)
    return "BP4D", frames.drop(columns=code_columns(frames)), frames[code_columns(frames)]


def pain(data):
    frames = read_measurements(data / "pain-scores.csv.gz").dropna(subset="AU4_score")
    frames = frames.reset_index(drop=True)
    truth = frames[intensity_columns(frames)]
    truth = np.sign(truth).rename(columns=au_of).join(truth)
    return "PAIN", frames.drop(columns=code_columns(frames)), truth


def run(data, large):
    yield from (beside_hmmlearn(n_frames) for n_frames in (2_500, 100_000))
    if not (data and large):
        return
    video, scored = bp4d(data), pain(data)
    with workers():
        for study, designs in ((video, (25, 100, "a fifth")), (scored, (20, 100))):
            for design in designs:
                yield from between(*study, design, 4)
                yield estimated(*study, design, 2)
        yield from unseen(*video, 2)
        yield from short_clips(*video)
        yield from between(*video, 50, 2)
        yield from advised(*video)
        for spoil in ("", "5% flipped", "noise for measurements"):
            for spacing in (2, 5, 25, 100, 400):
                yield from between(*video, spacing, 1, spoil)

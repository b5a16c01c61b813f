"""Whether effects.csv and summary.csv find what full hand coding would, and invent nothing.

BP4D's tasks are the conditions. Unless `--large` is given, only every fifth frame is used, and in
whole runs of `complete` only every second AU.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from aurepro import complete, load_database
from aurepro.data.databases import database_files
from aurepro.data.frames import KEY, code_columns, is_intensity, occurrence_columns, tracked
from aurepro.data.simulator import simulate_study
from aurepro.data.trials import find_trials, read_trials, whole_videos
from aurepro.runtime.parallel import parallel_map, workers
from aurepro.study.conditions.effects import compare_conditions
from aurepro.study.conditions.trials import trial_table
from aurepro.study.labels import usable_frames
from aurepro.study.plan import draw_plan
from tests.benchmarks.harness import Figure

FIRST_SEED, N_SEEDS = 100, 13
ROW = ["au", "condition", "versus"]
DESIGNS = ["some people", "some videos", "short stretches", "a frame every two seconds"]


def design(name, frames, seed):
    """Which frames get coded: a quarter of the people or videos, or a little of every video."""
    rng = np.random.default_rng(seed)
    if name.startswith("some"):
        unit = pd.factorize(frames["subject" if name == "some people" else "sequence"])[0]
        return np.isin(unit, rng.permutation(unit.max() + 1)[: (unit.max() + 1) // 4])
    video = pd.factorize(frames["sequence"])[0]
    per_two_seconds = round(2 / frames["time"].diff().median())
    if name == "a frame every two seconds":
        place = frames.groupby(video).cumcount().to_numpy()
        return place % per_two_seconds == rng.integers(per_two_seconds, size=video.max() + 1)[video]
    videos = find_trials(whole_videos(frames), frames)
    n_frames = per_two_seconds * len(videos.table)
    return inside(frames, draw_plan(videos, usable_frames(frames), n_frames, 2, seed))


def inside(frames, wanted):
    """Whether each frame is one of some frames, or in one of some stretches."""
    rows = frames[[*KEY, "time"]].reset_index()
    if "start" not in wanted:
        return frames.index.isin(rows.merge(wanted[KEY])["index"])
    rows = rows.merge(wanted[[*KEY[:2], "start", "end"]].astype({"start": float, "end": float}))
    return frames.index.isin(rows.query("start <= time + 0.001 < end")["index"])


def hand_codes_alone(codes, trials):
    """The differences between subjects' means, each with a t interval that allows for pairs."""
    means = codes.merge(trials).groupby(["subject", "condition"])[code_columns(codes)].mean()
    tables = []
    for au, values in means.items():
        table = values.unstack()
        table = table.loc[:, table.count() >= 3]
        y, n, (a, b) = (
            table.to_numpy(),
            table.count().to_numpy(),
            np.triu_indices(table.shape[1], 1),
        )
        mean = np.nanmean(y, axis=0)
        parts = np.nan_to_num((y - mean) / np.sqrt(n * (n - 1)))
        v = (parts**2).sum(axis=0) + 1e-30
        welch = (v[a] + v[b]) ** 2 / (v[a] ** 2 / (n[a] - 1) + v[b] ** 2 / (n[b] - 1))
        freedom = np.minimum(welch, np.sum(np.isfinite(y[:, a]) | np.isfinite(y[:, b]), axis=0) - 1)
        width = 2 * stats.t.ppf(0.975, freedom) * np.linalg.norm(parts[:, a] - parts[:, b], axis=0)
        columns = au, table.columns[a], table.columns[b], mean[a] - mean[b], width
        tables.append(pd.DataFrame(dict(zip([*ROW, "value", "width"], columns))))
    return pd.concat(tables).set_index(ROW)


def two_rounds(frames, truth, trials, name, seed):
    """A design's differences, before and after a round of code_next.csv."""
    random = design(name, frames, seed)
    codes, tables = truth[random], []
    alone = hand_codes_alone(codes, trials)["width"].rename("alone")
    for after in (False, True):
        study = complete(frames, codes, trials=trials, seed=seed, jobs=1)
        summary = study.summary[[*KEY[:2], *occurrence_columns(truth)]]
        summary = hand_codes_alone(summary, trials)["value"].rename("summary")
        table = study.effects.set_index(ROW).join(alone).join(summary)
        tables.append(table.assign(design=name, after=after, share=len(codes) / len(frames)))
        chosen = inside(frames, study.code_next.query("reason == 'uncertain'")) & ~random
        codes = pd.concat([codes, truth[chosen].assign(reason="uncertain")])
    return pd.concat(tables)


def slope(estimated, true):
    return (estimated * true).sum() / (true[estimated.notna()] ** 2).sum()


def accuracy_figures(name, size, rows):
    """`rows` are differences, with the fully coded `true` value and `full` width."""
    graded = rows.index.get_level_values("au").map(is_intensity).to_numpy(bool)
    covers = rows["true"].between(rows["low"], rows["high"])
    rates, is_dense = rows[~graded], name.startswith(DESIGNS[-1])
    width = rates["high"] - rates["low"]
    figures = {
        "coverage": (covers[~graded].mean(), "≥ 0.9"),
        "coverage of the worst AU": (covers[~graded].groupby("au").mean().min(), None),
        "coverage of intensities": (covers[graded].mean(), "≥ 0.9"),
        "slope of effects.csv": (slope(rates["value"], rates["true"]), "0.9 to 1.1"),
        "slope of intensities": (slope(rows["value"][graded], rows["true"][graded]), "0.9 to 1.1"),
        "width": (width.mean(), None),
        "width over hand codes'": (width.mean() / rates["alone"].mean(), "≤ 1"),
        "width over full coding's": (width.mean() / rates["full"].mean(), is_dense and "≤ 1.1"),
        "mean error": ((rates["value"] - rates["true"]).abs().mean(), is_dense and "≤ 0.02"),
    }
    if "summary" in rows:
        figures["slope of summary.csv"] = slope(rates["summary"], rates["true"]), "0.85 to 1.15"
    for work, (value, target) in figures.items():
        yield Figure(f"{work}: {name}", size, value, target=target)


def read_bp4d(data, large):
    """The measurements, the codes, the trials, and the fully coded differences."""
    table = load_database("bp4d", data)
    table = table[tracked(table) & (large | (table["frame"] % 5 == 0))].reset_index(drop=True)
    frames = table.drop(columns=[*code_columns(table), "expression"])
    truth = table[[*KEY, *occurrence_columns(table), "AU12_intensity"]]
    trials = table[["sequence"]].assign(condition=table["expression"]).drop_duplicates()
    full = hand_codes_alone(truth, trials).set_axis(["true", "full"], axis=1)
    return frames.assign(time=frames["frame"] / 25), truth, trials, full


def many_designs(frames, truth, trials, full, n_designs=50):
    """Designs that share one run's held-out predictions, which were learned from ten people."""
    blind = complete(frames, truth[design(DESIGNS[0], frames, 0)]).assessment.blind
    placed, usable = find_trials(read_trials(trials), frames), usable_frames(frames)
    for name in DESIGNS:
        tables = []
        for seed in range(FIRST_SEED, FIRST_SEED + n_designs):
            codes = truth[design(name, frames, seed)]
            table, _ = compare_conditions(
                placed, codes.reindex(frames.index), blind, usable, ~usable
            )
            alone = hand_codes_alone(codes, trials)["width"].rename("alone")
            tables.append(table.set_index(ROW).join(alone))
        rows = pd.concat(tables).join(full, how="inner").dropna(subset="value")
        size = f"{n_designs} designs, {len(codes) / len(frames):.0%} of {len(frames):,} frames"
        yield from accuracy_figures(f"{name}, shared predictions", size, rows)


def whole_runs(frames, truth, trials, full):
    for name in DESIGNS:
        run_design = partial(two_rounds, frames, truth, trials, name)
        rows = pd.concat(parallel_map(run_design, range(FIRST_SEED, FIRST_SEED + N_SEEDS)))
        rows = rows.join(full, how="inner").dropna(subset="value")
        for after, own in rows.groupby("after"):
            size = f"{N_SEEDS} designs, {own['share'].mean():.0%} of {len(frames):,} frames"
            yield from accuracy_figures(name + (", and code_next" if after else ""), size, own)

    one_task = truth.merge(trials.query("condition == 'happiness'")[["sequence"]])
    effects = complete(frames, one_task, trials=trials).effects
    n_claimed = effects.query("versus != ''")["value"].count()
    yield Figure("differences claimed with one task coded", "BP4D", n_claimed, target="0")
    yield added_time("BP4D", frames, truth[design(DESIGNS[-1], frames, FIRST_SEED)], trials)


def added_time(name, frames, codes, trials):
    """The processor time of all that trials add, over that of `complete` without them."""
    complete(frames, codes, jobs=1)
    start = time.process_time()
    study = complete(frames, codes, jobs=1)
    middle = time.process_time()
    placed, usable = find_trials(read_trials(trials), frames), usable_frames(frames)
    trial_table(study.labels, study.model, placed)
    aligned = frames[KEY].merge(codes, how="left")
    compare_conditions(placed, aligned, study.assessment.blind, usable, np.zeros_like(usable))
    share = (time.process_time() - middle) / (middle - start)
    return Figure(f"time that trials add: {name}", f"{len(frames):,} frames", share, target="≤ 0.2")


def simulated(seed, **settings):
    """24 people with two videos of 20 s each, as a detector's scores at five frames a second."""
    table, trials, _ = simulate_study(24, 2, 1, 20, fps=5, seed=seed, **settings)
    frames = table[[*KEY, "time", *table.filter(like="_score")]]
    return frames, table[[*KEY, "AU1", "AU4", "AU6", "AU12", "AU27", "AU12_intensity"]], trials


def no_effect(bias, seed):
    """A study with no effect. Seeds take turns at each design, within and between subjects."""
    frames, truth, trials = simulated(seed, effect=0, detector_bias=bias, between=seed // 4 % 2)
    codes = truth[design(DESIGNS[seed % 4], frames, seed)]
    study = complete(frames, codes, trials=trials, seed=seed, jobs=1)
    rows = study.effects.query("versus != ''").dropna().set_index(ROW)
    usual = hand_codes_alone(study.summary[[*KEY[:2], "AU12"]], trials)
    return rows.assign(
        excludes=(rows["low"] > 0) | (rows["high"] < 0),
        summary=(usual["value"].abs() > usual["width"] / 2).astype(float),
    )


def false_effects(n_studies):
    for bias, name in ((0, "a fair detector"), (1, "a detector that errs by condition")):
        first = FIRST_SEED + bias * n_studies
        rows = pd.concat(parallel_map(partial(no_effect, bias), range(first, first + n_studies)))
        smiles, size = rows.loc["AU12"], f"{n_studies} simulated studies"
        shares = {"all AUs": rows["excludes"].mean(), "AU12": smiles["excludes"].mean()}
        for aus, share in shares.items():
            yield Figure(f"false effects, {aus}: {name}", size, share, target="≤ 0.07")
        yield Figure(f"false effects, AU12 in summary.csv: {name}", size, smiles["summary"].mean())


def beside_ppi(n_studies, n_units=1000, n_coded=200):
    """With a frame per subject, how far our limits are from ppi-python's, in its widths."""
    from ppi_py import ppi_mean_ci

    frames = pd.DataFrame({"subject": range(n_units), "sequence": range(n_units)}).astype(str)
    trials = find_trials(whole_videos(frames), frames.assign(frame=1))
    usable, gaps = np.ones(n_units, bool), []
    for seed in range(FIRST_SEED, FIRST_SEED + n_studies):
        rng = np.random.default_rng(seed)
        blind = rng.beta(0.5, 1, n_units)
        truth = (rng.random(n_units) < blind).astype(float)[:n_coded]
        codes, predicted = pd.DataFrame({"AU1": truth}), pd.DataFrame({"AU1": blind})
        table, _ = compare_conditions(
            trials, codes.reindex(frames.index), predicted, usable, ~usable
        )
        theirs = np.ravel(ppi_mean_ci(truth, blind[:n_coded], blind[n_coded:], alpha=0.05))
        gaps.append(np.abs(table[["low", "high"]].to_numpy() - theirs).max() / np.ptp(theirs))
    size = f"{n_studies} studies, {n_coded} of {n_units:,} coded"
    return Figure("distance from ppi-python's limits", size, np.mean(gaps), "widths")


def run(data, large):
    yield beside_ppi(50)
    frames, truth, trials = simulated(FIRST_SEED)
    yield added_time("simulated", frames, truth[design(DESIGNS[-1], frames, FIRST_SEED)], trials)
    with workers():
        yield from false_effects(400 if large else 80)
        if data and database_files("bp4d", data):
            frames, truth, trials, full = read_bp4d(data, large)
            yield from many_designs(frames, truth, trials, full)
            fewer = [] if large else occurrence_columns(truth)[1::2]
            yield from whole_runs(frames, truth.drop(columns=fewer), trials, full)

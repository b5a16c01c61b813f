"""The report never claims more than was tested."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.stats import t

from aurepro import complete
from aurepro.data.frames import KEY
from aurepro.data.simulator import simulate_study
from aurepro.evaluation.metrics import group_sums
from aurepro.study.report.comparisons import MOST_ROWS, chance_sentence, shown_rows
from aurepro.study.report.findings import STAMP
from aurepro.study.report.page import render_report
from aurepro.study.report.patterns import find_patterns
from aurepro.study.report.tasks import Gain
from aurepro.study.verdict.scores import score_rows

AUS = ["AU6", "AU12", "AU25"]
SCORES = [f"{au}_score" for au in AUS]


def text_of(study, part="body"):
    return " ".join(
        BeautifulSoup(render_report(study), "html.parser").select_one(part).text.split()
    )


def printed(study):
    return " ".join(str(study).split())


def run(frames, codes, **options):
    return complete(frames[[*KEY, "time", *SCORES]], codes, jobs=1, **options)


@pytest.fixture(scope="module")
def simulated():
    return simulate_study(10, 1, 2, 15, fps=5)


@pytest.fixture(scope="module")
def sparse(simulated):
    """Occurrence in ten subjects and intensity in three, with a third of the faces lost."""
    frames = simulated.frames.copy()
    frames["sequence"] = "simulated_pain_" + frames["sequence"]
    frames.loc[frames["frame"] > 100, SCORES] = np.nan
    codes = frames[[*KEY, *AUS, "AU12_intensity"]][::3].copy()
    codes.loc[codes["subject"] > "S03", "AU12_intensity"] = np.nan
    return run(frames, codes)


@pytest.fixture(scope="module")
def stills(simulated):
    frames = simulated.frames[::5]
    return frames.assign(sequence=frames["sequence"] + "_" + frames["frame"].astype(str), frame=1)


def test_each_au_is_counted_in_its_own_subjects(sparse):
    for text in (text_of(sparse, "#trust"), printed(sparse)):
        assert "Tested on 10 held-out subjects, but AU12 intensity on 3." in text
    assert re.search(
        r"intensity of AU12, ICC was [^)]*\), in 3 subjects", text_of(sparse, "#methods")
    )
    assert "Most labels of AU12 intensity are far from any code" in text_of(sparse, "#limits")


def test_an_interval_is_widened_for_its_own_subjects():
    rng = np.random.default_rng(0)
    truth = (rng.random((3000, 2)) < 0.5) * 1.0
    guess = np.where(rng.random(truth.shape) < 0.2, 1 - truth, truth)
    groups = np.arange(3000) // 300
    truth[groups >= 3, 1] = np.nan
    sums = {"aurepro": group_sums("f1", truth, guess, groups)}
    rows = score_rows(sums, {"rate": "rate"}, AUS[:2], np.ones((2, 2)), np.ones(2, bool), 0)
    *_, low, high = list(rows)[1]
    rates = [guess[groups == k, 1].sum() / truth[groups == k, 1].sum() for k in range(3)]
    assert high - low > 2 * t.ppf(0.975, 2) * np.std(rates, ddof=1) / np.sqrt(3)


def test_the_page_leads_with_the_task_of_most_frames(sparse):
    assert text_of(sparse, "h1").endswith("for frames between codes")
    assert "copying the nearest code" in text_of(sparse, ".lead")
    verdict = sparse.verdict.set_index(["method", "au", "metric"])["value"]
    assert f"{verdict['aurepro', 'mean', 'kappa-between']:.2f}" in text_of(sparse, ".lead")
    gain = verdict["aurepro-vs-nearest-code", "mean", "kappa-between"]
    assert f"differed by {gain:+z.2f}" in text_of(sparse, ".lead")


def test_lost_faces_are_counted_truly(sparse):
    labels = sparse.labels
    coded, seen = labels["AU6_coded"] == 1, labels["frame"] <= 100
    assert (coded.sum(), (coded & seen).sum(), (~coded & ~seen).sum()) == (500, 340, 340)
    assert "660 had labels from aurepro alone and 340 stayed empty" in printed(sparse)
    assert "No usable face was measured in 160 coded frames" in text_of(sparse, "#cautions")
    methods = text_of(sparse, "#methods")
    assert "codes of 340 frames with a usable face, to label 660 further frames" in methods
    assert "left 340 frames without labels" in methods
    assert "of 340 codes" in text_of(sparse, ".scores")


def test_only_what_we_simulated_is_stamped(sparse):
    assert "Simulated" not in render_report(sparse) + str(sparse)
    ours = replace(sparse, reading=replace(sparse.reading, simulated=True, notes=["Mind this."]))
    for text in (text_of(ours, ".stamp"), text_of(ours, "#methods"), str(ours)):
        assert text.startswith(STAMP)
    assert "Mind this." in text_of(ours, "#cautions") and "Mind this." in str(ours)


def test_only_what_was_used_is_cited(sparse, stills):
    video = text_of(sparse, "#paper")
    assert "Lafferty, J." in video and "Ornstein" in video
    assert "Wang" not in video and "Angelopoulos" not in video
    codes = stills[[*KEY, *AUS]][::2].copy()
    whole = text_of(run(stills, codes), "#paper")
    assert "ridge regression" in whole and not re.search("Bayesian|Lafferty|ICC", whole)

    # Here the face says nothing of AU6, and the code of AU12 says everything.
    codes["AU6"] = codes["AU12"] = np.random.default_rng(0).integers(2, size=len(codes)) * 1.0
    codes.iloc[::4, codes.columns.get_loc("AU6")] = np.nan
    partly = text_of(run(stills, codes), "#paper")
    assert "Bayesian network (Wang" in partly and "complete 38 partly coded frames" in partly


def test_the_mean_leaves_out_what_could_not_be_tested():
    frames = simulate_study(1, 1, 1, 300, fps=5).frames
    codes = frames[[*KEY, *AUS]][:500].assign(AU1=lambda rows: (rows["frame"] < 20) * 1, AU2=0)
    study = run(frames, codes)
    kappas = study.verdict.query("method == 'aurepro' and metric == 'kappa'").set_index("au")
    assert kappas["value"]["mean"] == pytest.approx(kappas["value"][AUS].mean(), abs=1e-3)
    assert "over the 3 of 5 AUs that could be tested" in text_of(study, ".lead")
    assert "not on new people" in text_of(study, "#trust")
    assert "says nothing about new people" in text_of(study, "#methods")
    assert "To test AU1 and AU2" in text_of(study, "#next")


def test_a_baseline_that_won_is_named(sparse):
    table = sparse.assessment.table.copy()
    lost = (table["method"] == "aurepro-vs-logistic") & (table["metric"] == "kappa")
    table.loc[lost, ["value", "low", "high"]] = -0.2, -0.3, -0.1
    study = replace(sparse, assessment=replace(sparse.assessment, table=table))
    assert "Plain regression did better than aurepro: kappa differed by -0.20" in printed(study)
    assert "aurepro was worse than plain regression" in text_of(study, "#scores")


@pytest.mark.parametrize(
    ("numbers", "words"),
    [
        ((0.05, 0.01, 0.12), "aurepro did better"),
        ((0.05, 0.004, 0.12), "not clearly different"),
        ((-0.05, -0.12, 0.01), "A rule was ahead, though not clearly"),
        ((-0.05, -0.12, -0.01), "A rule did better"),
    ],
)
def test_the_words_of_a_gain_agree_with_its_printed_interval(numbers, words):
    assert words in str(Gain("a rule", "kappa", 3, *numbers))


def test_a_sheet_of_intensities_leads_with_the_icc(stills, tmp_path):
    stills[[*KEY, "AU6_intensity", "AU12_intensity"]][::2].to_csv(tmp_path / "c.csv", index=False)
    study = run(stills, tmp_path / "c.csv")
    assert "of 2 intensities" in text_of(study, "h1")
    assert "ICC was" in text_of(study, ".lead") and "F1" not in text_of(study, "header")
    assert printed(study).index("ICC") < printed(study).index("kappa")


def test_ratings_only_where_present_are_said_to_be_so(stills):
    codes = stills[[*KEY, "AU12", "AU12_intensity"]][::2].replace({"AU12_intensity": {0: np.nan}})
    study = run(stills, codes)
    for text in (text_of(study, "#trust"), printed(study)):
        assert "No frame is rated 0 for AU12 intensity" in text
    assert "only where the AU was present" in text_of(study, "#methods")


def test_a_second_coder_stands_beside_the_model(simulated):
    first, second = simulated.frames[::5], simulated.second_coder[::5]
    codes = pd.concat([first.assign(coder="A"), second.assign(coder="B")])[[*KEY, "coder", *AUS]]
    study = run(simulated.frames, codes, trials=simulated.trials)
    kappa = study.verdict.query("method == 'second-coder' and metric == 'kappa'")["value"].iloc[-1]
    for text in (text_of(study, "#methods"), text_of(study, "#scores"), printed(study)):
        assert f"Two human coders agreed on occurrence with a mean kappa of {kappa:.2f}" in text
    assert "Angelopoulos, A. N." in text_of(study, "#references")
    assert printed(study).count("amusing minus control") == 3


def test_many_misses_are_counted_and_keep_the_page_small():
    rng = np.random.default_rng(0)
    frames = pd.DataFrame({"sequence": np.arange(3000) // 6, "frame": np.arange(3000) % 6})
    frames["feature"] = rng.normal(size=len(frames)).round(2)
    codes = frames[::6].assign(AU1=(frames["feature"] > 0) * 1).drop(columns="feature")
    names = [f"{'study_' * 20}{number}_left" for number in range(330)]
    misses = pd.DataFrame({"sequence": names, "frame": 5, "AU1": 0})
    study = complete(frames, pd.concat([codes, misses]), jobs=1)
    assert len(study.unmatched) == 330
    for text in (text_of(study, "#cautions"), printed(study)):
        assert "330 rows of the codes, all listed in unmatched.csv" in text
        assert "study_0_left" in text
    assert len(render_report(study)) < 20_000


def test_codes_that_cannot_be_learned_earn_nothing():
    rng = np.random.default_rng(0)
    frames = pd.DataFrame({"subject": np.arange(600) // 50, "sequence": range(600), "frame": 1})
    codes = frames.assign(**{f"AU{k}": (rng.random(600) < 0.4) * 1 for k in (1, 2, 4, 6, 7)})
    study = complete(frames.assign(feature=rng.random(600)), codes, jobs=1)
    assert text_of(study, "h1").startswith("0 of 5 action units earned trust")
    assert "better than" not in text_of(study) and "come together" not in text_of(study)


def test_one_coded_frame_gives_a_page_that_claims_nothing():
    frames = pd.DataFrame({"frame": [1, 2, 3], "feature": [0.1, 0.5, 0.2]})
    study = complete(frames, pd.DataFrame({"frame": [1], "AU12": [1]}), jobs=1)
    text = text_of(study)
    assert "No action unit could be tested" in text and "Read as features: feature." in text
    assert not re.search("kappa|F1|regression", text + str(study))


def test_patterns_are_found_where_they_are_and_seldom_by_chance():
    rng, units = np.random.default_rng(0), np.arange(600) // 100
    aus, n_false = [f"AU{k}" for k in range(8)], 0
    for _ in range(200):  # long events, so that chance correlations are large
        codes = np.repeat(rng.random((30, 8)) < 0.3, 20, axis=0) * 1.0
        n_false += bool(find_patterns(codes, units, aus))
    assert n_false <= 4
    codes = (rng.random((600, 8)) < 0.3) * 1.0
    codes[:, 5] = np.maximum(codes[:, 2], rng.random(600) < 0.1)
    [pattern] = find_patterns(codes, units, aus)
    assert pattern == ("AU2", "AU5", 1, codes[codes[:, 2] == 0, 5].mean())


def test_many_conditions_are_cut_blindly_and_counted_in_full():
    names = [f"c{k:02}" for k in range(20)]
    pairs = [(a, "") for a in names] + [(a, b) for a in names for b in names if a < b]
    effects = pd.DataFrame(
        [(f"AU{k}", *pair, 0.1, -0.1, 0.3) for k in range(30) for pair in pairs],
        columns=["au", "condition", "versus", "value", "low", "high"],
    )
    effects.loc[effects["versus"] == "c19", "low"] = 0.05
    rows = shown_rows(effects)
    assert len(rows) <= MOST_ROWS and not rows["clear"].any()
    sentence = chance_sentence(effects, rows)
    assert "shows 187 comparisons" in sentence and "about 9.35 by chance" in sentence
    assert "5,700 in all: 570 exclude 0, and about 285 would" in sentence

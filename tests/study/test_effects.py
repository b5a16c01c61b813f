"""effects.csv against t-tests, ppi-python and brute force, on codes and predictions made here."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aurepro.data.trials import place_trials, read_trials
from aurepro.study.conditions.effects import compare_conditions
from aurepro.study.conditions.estimator import Cells, estimate
from aurepro.study.conditions.sampling import frame_weights


def lab(n_subjects=12, n_frames=400, between=False, seed=0):
    """A video per subject and condition, with true codes and a noisy prediction, `blind`."""
    rng = np.random.default_rng(seed)
    videos = pd.DataFrame([(f"s{n}", c) for n in range(n_subjects) for c in "ab"])
    videos = videos.set_axis(["subject", "condition"], axis=1)
    if between:
        videos = videos[np.isin(videos.index % 6, (0, 2, 5))]
    videos = videos.assign(sequence=videos["subject"] + videos["condition"])
    chance = rng.uniform(0, 0.7, len(videos)) + 0.2 * (videos["condition"] == "a")
    frames = videos.assign(chance=chance).merge(pd.Series(range(n_frames), name="frame"), "cross")
    present = (rng.random(len(frames)) < frames["chance"]).astype(float)
    return frames.assign(
        AU1=present,
        AU1_intensity=present * rng.integers(1, 6, len(frames)),
        blind=0.2 + 0.5 * present + rng.normal(0, 0.15, len(frames)),
        chosen=False,
    )


def compare(frames, coded=True):
    """The table by AU, condition and versus; and the notes. `blind` is NaN where a face is lost."""
    trials = place_trials(read_trials(frames[["sequence", "condition"]].drop_duplicates()), frames)
    codes = frames[["AU1", "AU1_intensity"]].where(pd.Series(coded, frames.index), axis=0)
    blind = pd.DataFrame({"AU1": frames["blind"], "AU1_intensity": 3 * frames["blind"]})
    masks = frames["blind"].notna().to_numpy(), frames["chosen"].to_numpy()
    table, notes = compare_conditions(trials, codes, blind, *masks)
    return table.set_index(["au", "condition", "versus"]).sort_index(), " ".join(notes)


def interval(table, *row):
    return table.loc[row, ["low", "high"]].tolist()


@pytest.mark.parametrize("au", ["AU1", "AU1_intensity"])
@pytest.mark.parametrize(("between", "test"), [(False, stats.ttest_rel), (True, stats.ttest_ind)])
def test_full_coding_gives_the_usual_t_tests(au, between, test):
    frames = lab(between=between)
    table, notes = compare(frames)
    a, b = (rows.groupby("subject")[au].mean() for _, rows in frames.groupby("condition"))
    result = test(a, b, equal_var=False) if between else test(a, b)
    assert interval(table, au, "a", "b") == pytest.approx(result.confidence_interval(), abs=1e-4)
    alone = stats.ttest_1samp(a, 0).confidence_interval()
    assert interval(table, au, "a", "") == pytest.approx(alone, abs=1e-4)
    assert table.loc[au, "subjects"].tolist() == [len(a), 12, len(b)] and notes == ""


def test_a_subjects_trials_count_alike_whatever_their_length():
    frames = lab()
    frames["sequence"] += np.where(frames["frame"] < 10, "short", "long")
    means = frames.groupby(["condition", "subject", "sequence"])["AU1"].mean()
    assert compare(frames)[0].loc[("AU1", "a", ""), "value"] == round(means["a"].mean(), 4)


def test_independent_units_agree_with_ppi_python():
    ppi = pytest.importorskip("ppi_py")
    frames = lab(1500, 1).query("condition == 'a'").reset_index()
    coded = frames.index < 300
    ours = interval(compare(frames, coded)[0], "AU1", "a", "")
    # At full scale, since ppi-python's weight stops at 1.
    y, blind = frames["AU1"].to_numpy(), 2 * frames["blind"].to_numpy()
    theirs = np.ravel(ppi.ppi_mean_ci(y[coded], blind[coded], blind[~coded], alpha=0.05))
    assert ours == pytest.approx(theirs, abs=0.002)
    assert np.ptp(ours) < 0.7 * np.ptp(stats.ttest_1samp(y[coded], 0).confidence_interval())


def test_the_jackknife_equals_leaving_each_subject_out():
    rng = np.random.default_rng(0)
    predicted = rng.random((30, 3))
    predicted[:5, 0] = np.nan
    sampled = np.where(rng.random((30, 3)) < 0.6, predicted + rng.normal(0, 0.2, (30, 3)), np.nan)
    cells = Cells(sampled + rng.normal(0, 0.1, (30, 3)), sampled, predicted, np.ones((30, 3)))
    whole = estimate(cells)
    without = [estimate(Cells(*np.delete(cells, n, axis=1))).value for n in range(30)]
    n = np.where(np.isnan(sampled), np.isfinite(predicted).sum(0), np.isfinite(sampled).sum(0))
    np.testing.assert_allclose(whole.sway, (whole.value - without) * np.sqrt(1 - 1 / n), atol=1e-12)


def test_an_error_of_the_predictions_in_one_condition_changes_nothing():
    frames = lab()
    coded = (frames["subject"] < "s4") & (frames["frame"] % 50 == 0)
    biased = frames.assign(blind=frames["blind"] + 0.3 * (frames["condition"] == "b"))
    pd.testing.assert_frame_equal(compare(biased, coded)[0], compare(frames, coded)[0], atol=2e-4)


def test_a_condition_needs_three_coded_subjects():
    frames = lab()
    table, notes = compare(frames, (frames["condition"] == "a") | (frames["subject"] > "s7"))
    assert table.loc["AU1", "value"].notna().tolist() == [True, False, False]
    assert table.loc["AU1", "coded_subjects"].tolist() == [12, 12, 2]
    assert "AU1, AU1_intensity: fewer than 3 subjects are coded in b." in notes


def test_videos_of_unknown_people_are_not_taken_for_subjects():
    table, notes = compare(lab().assign(subject=""))
    assert table["value"].isna().all() and "--subjects" in notes and "fewer than" not in notes


def test_a_single_condition_gets_its_rate():
    table, notes = compare(lab().assign(condition="a"))
    assert len(table) == 2 and table["value"].notna().all() and "nothing to compare" in notes


def test_frames_chosen_for_their_doubt_are_set_aside():
    frames = lab()
    grid = frames["frame"] % 50 == 0
    chosen = ~grid & (frames["AU1"] == 1)
    table, notes = compare(frames.assign(chosen=chosen), grid | chosen)
    pd.testing.assert_frame_equal(table, compare(frames, grid)[0])
    assert "no random sample" in notes


def test_a_condition_whose_frames_were_picked_for_what_they_show_gets_no_number():
    frames = lab()
    peaks = (frames["AU1"] == 1) & (frames["condition"] == "b")
    table, notes = compare(
        frames, (frames["frame"] % 50 == 0) | (peaks & (frames["frame"] % 5 == 2))
    )
    assert table.loc["AU1", "value"].notna().tolist() == [True, False, False]
    assert "the frames coded in b look unlike the others" in notes


def test_an_au_that_was_never_seen_keeps_an_interval_that_narrows_with_more_codes():
    frames = lab().assign(AU1=0.0, AU1_intensity=0.0)
    for every, looks in ((400, 12), (50, 96), (1, 96)):
        table, _ = compare(frames, frames["frame"] % every == 0)
        assert interval(table, "AU1", "a", "") == pytest.approx([0, 3 / looks], abs=1e-4)
        assert interval(table, "AU1", "a", "b") == pytest.approx([-3 / looks, 3 / looks], abs=1e-4)
    table, _ = compare(frames.assign(time=frames["frame"] / 5))  # 80 seconds, and so 40 looks each
    assert interval(table, "AU1", "a", "") == pytest.approx([0, 3 / 480], abs=1e-4)


def test_a_sheet_with_only_the_present_frames_gives_no_rate():
    frames = lab()
    table, notes = compare(frames, frames["AU1"] == 1)
    assert table["value"].isna().all() and "no frame is coded as absent" in notes


def test_intensities_count_only_as_a_fair_sample():
    frames = lab()
    rating, present, few = frames["AU1_intensity"], frames["AU1"] == 1, frames["subject"] > "s5"

    def rated(where):
        table, notes = compare(frames.assign(AU1_intensity=rating.where(where)))
        return table.loc["AU1_intensity"], notes

    pd.testing.assert_frame_equal(rated(present)[0], compare(frames)[0].loc["AU1_intensity"])
    pd.testing.assert_frame_equal(rated(few)[0], compare(frames, few)[0].loc["AU1_intensity"])
    assert rated(frames["frame"] % 7 == 0)[0]["value"].notna().all()
    for unfair in (present & few, ~present | few):
        table, notes = rated(unfair)
        assert table["value"].isna().all() and "would bias the mean" in notes


def test_lost_frames_count_where_a_person_coded_them_and_nowhere_else():
    frames = lab()
    lost = ((frames["AU1"] == 1) & (frames["frame"] < 200)) | (frames["sequence"] == "s0a")
    hidden = frames.assign(blind=frames["blind"].mask(lost))
    pd.testing.assert_frame_equal(compare(hidden)[0], compare(frames)[0], atol=2e-4)
    table = compare(hidden, ~lost)[0]
    pd.testing.assert_frame_equal(table, compare(frames[~lost])[0], atol=1e-4)
    assert table.loc[("AU1", "a", ""), "subjects"] == 11


def test_a_densely_coded_part_counts_no_more_than_the_rest():
    frame = np.arange(1000)
    coded = (frame % 50 == 25) | (frame < 100)
    weights = frame_weights(np.zeros(1000, int), coded)
    assert weights[:100].sum() / weights.sum() == pytest.approx(0.1, abs=0.03)
    weights = frame_weights(np.zeros(1000, int), (frame < 300) & (frame % 5 == 0))
    assert weights.max() < 4 * weights.min()


@given(st.lists(st.booleans(), min_size=1, max_size=12).filter(any))
def test_at_a_random_start_every_frame_of_a_trial_counts_alike(pattern):
    size = len(pattern)
    coded = np.concatenate([np.roll(pattern, shift) for shift in range(size)])
    weights = np.zeros(size * size)
    weights[coded] = frame_weights(np.repeat(np.arange(size), size), coded)
    weights = weights.reshape(size, size)
    shares = (weights / weights.sum(axis=1, keepdims=True)).sum(axis=0)
    alone = not (np.array(pattern) & np.roll(pattern, 1)).any()  # a run may be cut at the ends
    np.testing.assert_allclose(shares, 1, atol=1e-9 if alone else 0.25)

import numpy as np
import pandas as pd
import pytest

from aurepro import InputError, read_codes
from aurepro.data.trials import place_trials, read_trials, whole_videos
from aurepro.study.plan import draw_plan, plan


def filmed(n_subjects=4, n_frames=250):
    """Each subject has a clip `a` and a clip `b`, at 25 frames a second."""
    videos = pd.DataFrame([(f"s{n}", name) for n in range(n_subjects) for name in "ab"])
    frames = pd.DataFrame({"frame": np.arange(n_frames) + 1, "time": np.arange(n_frames) / 25})
    return videos.set_axis(["subject", "sequence"], axis=1).merge(frames, "cross").assign(e=1.0)


def draw(frames, n_frames, trials=None, stretch=None, seed=0):
    listed = whole_videos(frames) if trials is None else read_trials(trials)
    usable = frames["e"].notna().to_numpy()
    return draw_plan(place_trials(listed, frames), usable, n_frames, stretch, seed)


TRIALS = pd.DataFrame(
    {"sequence": list("aab"), "condition": list("xyy"), "start": [0, 2, 0], "end": [2, 10, 5]}
)


def test_each_subject_gets_as_many_frames_in_each_condition_evenly_spread():
    sheet = draw(filmed(), 80, TRIALS)
    assert sheet.groupby(["subject", "condition"]).size().tolist() == [10] * 8
    steps = sheet.groupby(["subject", "sequence", "condition"])["frame"].diff().dropna()
    assert set(steps) == {5, 40, 25}
    assert sheet.query("sequence == 'b'")["frame"].max() <= 125
    assert sheet.equals(draw(filmed(), 80, TRIALS))
    assert not sheet.equals(draw(filmed(), 80, TRIALS, seed=1))


@pytest.mark.parametrize("between", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_small_plan_reaches_as_many_subjects_as_it_can_in_every_condition(between, seed):
    frames = filmed(12, 20)
    trials = frames[["subject", "sequence"]].drop_duplicates()
    trials["condition"] = trials["subject"] > "s6" if between else trials["sequence"]
    sheet = draw(frames, 6, trials, seed=seed)
    assert sheet.groupby("condition")["subject"].nunique().tolist() == [3, 3]
    assert sheet["subject"].is_unique


def test_lost_faces_are_passed_over_and_their_share_goes_to_others():
    frames = filmed(2, 50)
    frames.loc[3:99, "e"] = np.nan
    for asked, drawn in ((60, 60), (10**9, 103)):
        sheet = draw(frames, asked)
        assert len(sheet.merge(frames.dropna(), on=["subject", "sequence", "frame"])) == drawn
        assert not sheet.duplicated().any()


@pytest.mark.parametrize("stretch", [None, 1.6])
def test_the_first_moments_of_a_trial_count_as_much_as_any(stretch):
    sheet = draw(filmed(2000, 100), 4000 * (40 if stretch else 1), stretch=stretch)
    if stretch:
        edges = sheet[["start", "end"]].agg(" ".join, axis=1).value_counts(normalize=True)
        shares = {"0.000 1.600": 0.4, "1.600 3.200": 0.4, "3.200 4.000": 0.2}
        assert edges.to_dict() == pytest.approx(shares, abs=0.025)
    else:
        np.testing.assert_allclose(np.bincount(sheet["time"].astype(int)), 1000, atol=90)


def test_stretches_need_time():
    with pytest.raises(InputError, match="--fps"):
        draw(filmed().drop(columns="time"), 100, stretch=2)


def test_the_sheet_can_be_filled_in_and_is_then_never_replaced(tmp_path):
    filmed().to_csv(video := tmp_path / "video.csv", index=False)
    out = tmp_path / "plan.csv"
    plan([tmp_path], 16, out)
    assert "Planned 8 frames in 8 of 8 videos." in plan([tmp_path], 8, out)
    sheet = pd.read_csv(out)
    assert list(sheet) == ["subject", "sequence", "frame", "time", "AUs"]
    sheet.assign(AUs=["12", "0", *[""] * 6]).to_csv(out, index=False)
    assert read_codes(out)["AU12"].dropna().tolist() == [1, 0]
    for path in (out, video):
        before = path.read_bytes()
        with pytest.raises(InputError, match="may hold someone's work"):
            plan([video], 8, path)
        assert path.read_bytes() == before


def test_stretches_go_into_a_watched_table_which_no_other_plan_replaces(tmp_path):
    frames = filmed()
    frames["sequence"] += frames["subject"]
    frames.drop(columns="time").to_csv(video := tmp_path / "video.csv", index=False)
    out = tmp_path / "watched.csv"
    for _ in range(2):
        assert "Planned 16 seconds in 8 of 8 videos." in plan([video], 400, out, stretch=2, fps=25)
    assert list(pd.read_csv(out)) == ["sequence", "start", "end"]
    with pytest.raises(InputError, match="exists"):
        plan([video], 400, out, stretch=2, fps=25, seed=1)

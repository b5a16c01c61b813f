import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from aurepro import InputError, find_events
from aurepro.data.frames import KEY
from aurepro.data.simulator import simulate_study


def by_condition(study, column):
    frames = study.frames[[*KEY, "time", column]].merge(study.trials)
    frames = frames[(frames["start"] <= frames["time"]) & (frames["time"] < frames["end"])]
    assert len(frames) == len(study.frames)
    return frames.groupby(["subject", "condition"])[column].mean().unstack()


@pytest.fixture(scope="module")
def study():
    return simulate_study(8, 1, 2, 30)


def test_a_study_is_seeded():
    one, same, other = (simulate_study(2, 1, 2, 3, seed=seed) for seed in (1, 1, 2))
    for table, twin in zip(one, same):
        pd.testing.assert_frame_equal(table, twin)
    assert not one.frames.equals(other.frames)
    assert one.frames.notna().all(axis=None)
    np.testing.assert_allclose(one.frames["time"], (one.frames["frame"] - 1) / 25)


@pytest.mark.parametrize("fps", [10, 50])
def test_most_events_last_half_a_second_to_four_at_any_frame_rate(fps):
    events = find_events(simulate_study(3, 1, 1, 60, fps=fps).frames)
    assert 0.7 < (events["offset"] - events["onset"]).between(0.5, 4).mean() < 0.98


def test_amusing_trials_show_more_smiles(study):
    smiles = by_condition(study, "AU12").mean()
    assert smiles["amusing"] > smiles["control"] + 0.1


def test_a_biased_detector_sees_an_effect_where_there_is_none():
    fair, biased = (simulate_study(30, 1, 2, 60, fps=2, effect=0, detector_bias=b) for b in (0, 1))
    pd.testing.assert_series_equal(fair.frames["AU12"], biased.frames["AU12"])
    assert abs(by_condition(biased, "AU12").mean().diff().iloc[1]) < 0.06
    for column in ("AU12_score", "y_54"):
        shift = (by_condition(biased, column) - by_condition(fair, column)).abs().mean()
        assert shift["control"] == 0 and shift["amusing"] > 0.3


def test_between_subjects_each_meets_one_condition():
    trials = simulate_study(4, 2, 2, 1, between=True).trials
    assert (trials.groupby("subject")["condition"].nunique() == 1).all()
    assert trials["condition"].value_counts().tolist() == [8, 8]


def test_the_second_coder_mostly_agrees_and_errs_by_the_event(study):
    first, second = study.frames, study.second_coder
    pd.testing.assert_frame_equal(first[KEY], second[KEY])
    assert 0.6 < cohen_kappa_score(first["AU12"], second["AU12"]) < 0.95
    assert ((second["AU12_intensity"] > 0) == second["AU12"]).all()
    assert 0.7 < len(find_events(second)) / len(find_events(first)) < 1


@pytest.mark.parametrize("wrong", [{"effect": 2}, {"seconds": 0}, {"seconds": 1e6}, {"fps": 0}])
def test_an_impossible_study_is_refused(wrong):
    with pytest.raises(InputError, match="must be a"):
        simulate_study(**wrong)

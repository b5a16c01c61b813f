from itertools import pairwise, product

import numpy as np
import pytest

from aurepro.data.simulator import simulate_video
from aurepro.widgets import coding_timeline, timeline

CLIP = simulate_video(1, 1, 60)
LOG_RATIOS = np.random.default_rng(0).normal(size=len(CLIP))


def make(clip=CLIP, coded=(20, 45)):
    return coding_timeline(clip, "AU12", LOG_RATIOS, coded, 0.02)


@pytest.mark.parametrize("seed", range(5))
def test_it_fills_in_as_the_sum_over_all_paths_of_a_markov_chain(seed):
    rng = np.random.default_rng(seed)
    codes, log_ratios = rng.choice([0, 1, np.nan, np.nan], 7), rng.normal(size=7)
    switch, slip = rng.uniform(0.01, 0.5), timeline.LEAST_SLIP
    paths = np.array(list(product((0, 1), repeat=7)))
    weights = [
        np.prod([switch if a != b else 1 - switch for a, b in pairwise(path)])
        * np.prod(np.where(path == codes, 1 - slip, slip)[~np.isnan(codes)])
        * np.exp(path @ log_ratios)
        for path in paths
    ]
    expected = np.average(paths, axis=0, weights=weights)
    assert timeline.fill_in(codes, log_ratios, switch) == pytest.approx(expected, abs=1e-6)


def test_every_control_changes_the_picture_and_leaves_no_trace():
    explorer = make()
    first = explorer.picture.value
    for control, value in zip(explorer.controls, [59, "present", 0.5, 1, True], strict=True):
        before, control.value = control.value, value
        assert explorer.picture.value != first, control.description
        control.value = before
        assert explorer.picture.value == first, control.description


def test_a_code_stays_with_its_frame_until_it_is_taken_back(monkeypatch):
    drawn = []

    def spy(codes, log_ratios, switch):
        drawn.append({frame: codes[frame] for frame in np.flatnonzero(~np.isnan(codes))})
        return np.zeros(len(codes))

    monkeypatch.setattr(timeline, "fill_in", spy)
    frame, answer, *_ = make(CLIP.assign(AU12=0), coded=[20]).controls
    frame.value, answer.value = 5, "present"
    assert drawn[-1] == {5: 1, 20: 0}
    for frame.value, expected in [(6, "not coded"), (20, "absent"), (5, "present")]:
        assert answer.value == expected
        assert drawn[-1] == {5: 1, 20: 0}
    answer.value = "not coded"
    assert drawn[-1] == {20: 0}


def test_the_truth_of_uncoded_frames_shows_only_when_asked_for():
    opposite = CLIP.assign(AU12=CLIP["AU12"].where(CLIP.index.isin([20, 45]), 1 - CLIP["AU12"]))
    one, other = make(), make(opposite)
    assert one.picture.value == other.picture.value
    one.controls[-1].value = other.controls[-1].value = True
    assert one.picture.value != other.picture.value

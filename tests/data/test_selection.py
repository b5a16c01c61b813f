import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro import InputError, load_database
from aurepro.data.databases.pain import pspi, pspi_level
from aurepro.data.frames import tracked
from aurepro.data.selection import (
    OCCURRENCE_AUS,
    balance,
    intensity_names,
    paper_frames,
)


def test_real_ckplus_gives_the_counts_of_table_1(real_data):
    frames = paper_frames("ckplus", load_database("ckplus", real_data))
    assert (len(frames), frames["subject"].nunique(), tracked(frames).sum()) == (327, 118, 327)
    printed = [130, 99, 122, 92, 95, 79, 61, 80, 115, 43, 43, 181, 72]
    assert frames[OCCURRENCE_AUS["ckplus"]].sum().tolist() == printed


def test_real_bp4d_gives_the_counts_of_table_1(real_data):
    frames = paper_frames("bp4d", load_database("bp4d", real_data))
    assert len(frames) == 4162
    printed = [852, 676, 998, 3271, 3362, 3515, 2921, 2772, 922, 1745, 798, 831]
    assert frames[OCCURRENCE_AUS["bp4d"]].sum().tolist() == printed


def test_real_pain_has_7487_frames_with_two_aus(real_data):
    frames = load_database("pain", real_data)
    assert len(paper_frames("pain", frames)) == 7487
    assert (pspi(frames) == frames["PSPI"]).all()


@given(st.integers(0, 10_000))
def test_apex_frames_equal_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    aus, intensities = OCCURRENCE_AUS["bp4d"], intensity_names("bp4d")
    frames = pd.DataFrame(rng.random((60, 12)) < 0.1, columns=aus, dtype=float)
    frames[intensities] = rng.choice([0, 1, np.nan], (60, 5), p=[0.8, 0.17, 0.03])
    frames["subject"], frames["sequence"] = rng.choice(["a", "b"], 60), rng.choice(["1", "2"], 60)
    expected = []
    for _, sequence in frames.dropna().groupby(["subject", "sequence"]):
        ranks = {row: (f[intensities].sum(), f[aus].sum()) for row, f in sequence.iterrows()}
        ranks = {row: rank for row, rank in ranks.items() if min(rank) > 0}
        expected += [row for row, rank in ranks.items() if rank == max(ranks.values())]
    assert paper_frames("bp4d", frames).index.tolist() == sorted(expected)


def test_a_table_that_cannot_serve_the_paper_says_why():
    frames = load_database("ckplus", "simulated")
    with pytest.raises(InputError, match="lacks AU9, expression"):
        paper_frames("ckplus", frames.drop(columns=["AU9", "expression"]))
    with pytest.raises(InputError, match="no frame with an emotion label"):
        paper_frames("ckplus", frames.assign(expression=None))


@given(st.integers(0, 10_000))
def test_balance_evens_out_rare_and_common_aus(seed):
    rng = np.random.default_rng(seed)
    labels = 3 * np.eye(5)[rng.choice(4, 503, p=[0.8, 0.1, 0.05, 0.05])]  # the fifth never occurs
    rows = balance(labels, seed)
    assert len(rows) == len(labels)
    assert np.ptp((labels[rows, :4] > 0).sum(axis=0)) <= 5
    assert np.array_equal(rows, balance(labels, seed))


def test_balance_keeps_rows_that_show_no_au():
    assert balance(np.zeros((3, 2))).tolist() == [0, 1, 2]


def test_pspi_and_its_levels():
    columns = [f"AU{number}_intensity" for number in (4, 6, 7, 9, 10, 43)]
    rows = [[4, 3, 5, 4, 2, 1], [0, 2, 0, 0, 0, 0], [1, np.nan, 1, 1, 1, 0]]
    np.testing.assert_array_equal(pspi(pd.DataFrame(rows, columns=columns)), [14, 2, np.nan])
    levels = pspi_level([0, 1, 2, 3, 4, 5, 6, 16, np.nan])
    np.testing.assert_array_equal(levels, [0, 1, 2, 3, 4, 4, 5, 5, np.nan])

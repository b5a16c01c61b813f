import re
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aurepro import AUCoder, InputError, read_codes
from aurepro.data.events import find_events
from aurepro.data.join import join_codes
from tests.codings import FORMATS, footage, write_coding


def random_study(seed, fps):
    """Frames with true codes, and the coding that a person would make of them."""
    rng, frames, events = np.random.default_rng(seed), footage("ab", 2000, fps), []
    for name in ("AU4", "AU12", "watched"):
        levels = np.repeat(rng.integers(-3, 6, 4000).clip(0), rng.geometric(0.02, 4000))[:4000]
        frames[name] = levels if name == "AU12" else np.sign(levels)
        for (sequence, level), run in groupby(
            zip(frames["sequence"], frames[name], frames["frame"]), key=lambda row: row[:2]
        ):
            numbers = [row[2] for row in run]
            text = " ABCDE"[level] if name == "AU12" else ""
            events += [(sequence, name, text, numbers[0], numbers[-1])] if level else []
    truth = pd.DataFrame({"AU4": frames["AU4"], "AU12": np.sign(frames["AU12"])})
    truth = truth.assign(AU12_intensity=frames["AU12"]).where(frames["watched"] == 1)
    coding = pd.DataFrame(events, columns=["sequence", "name", "text", "first", "last"])
    return frames.drop(columns=["AU4", "AU12", "watched"]), truth.astype(float), coding


@pytest.mark.parametrize(("seed", "fps"), list(enumerate([25, 29.97, 30])))
def test_one_coding_gives_the_same_frames_in_every_format(tmp_path, fps, seed):
    frames, truth, coding = random_study(seed, fps)
    frames = frames.sample(frac=1, random_state=0)
    for form in FORMATS:
        codes = join_codes(frames, write_coding(form, coding, fps, tmp_path / form.__name__)).codes
        pd.testing.assert_frame_equal(codes.sort_index(), truth, obj=form.__name__)


@settings(max_examples=12)
@given(
    fps=st.sampled_from([25, 29.97, 30]),
    edges=st.sampled_from([["onset", "offset"], ["onset_frame", "offset_frame"]]),
    seed=st.integers(0, 2**32),
    step=st.integers(1, 3),
)
def test_frames_become_events_and_the_same_frames_again(fps, edges, seed, step):
    frames = footage("ab", 300, fps)[::step]
    labels = np.random.default_rng(seed).integers(0, 2, (len(frames), 2)).astype(float)
    labels = pd.DataFrame(labels, frames.index, ["AU1", "AU2"])
    events = find_events(frames.join(labels))[["sequence", "au", *edges]].round(3)
    pd.testing.assert_frame_equal(
        join_codes(frames, read_codes(events, watched="all")).codes, labels
    )


def test_the_coder_learns_from_events_as_from_their_frames(tmp_path):
    frames, truth, coding = random_study(1, 25)
    frames = frames.assign(feature=truth["AU12"].fillna(0) + np.sin(frames["frame"]))[:2000:4]
    path = write_coding(FORMATS[3], coding, 25, tmp_path / "elan")
    sheet = frames[["sequence", "frame"]].join(truth)
    one, other = (AUCoder().fit(frames, codes).predict(frames, codes) for codes in (path, sheet))
    pd.testing.assert_frame_equal(one, other)


def test_damaged_files_never_give_a_traceback(tmp_path):
    rng, frames, n_refused = np.random.default_rng(0), footage("ab"), 0
    rows = [("a", "AU12", "B", 2, 4), ("a", "watched", "", 1, 8), ("a", "AU4", "", 3, 3)]
    coding = pd.DataFrame(rows, columns=["sequence", "name", "text", "first", "last"])
    junk = ["", "\t", ",", ";", "\n", '"', "-1", "1e999", "9" * 30, "nan", "<", "|", ":", "AU", "#"]
    for form in FORMATS[:-1]:
        [path] = write_coding(form, coding, 10, tmp_path / form.__name__).iterdir()
        encoding = "utf-16" if path.name == "log.txt" else "utf-8"
        whole = re.findall(r"[\w.]+|\W", path.read_text(encoding))
        for _ in range(10):
            words = list(whole)
            for place in rng.integers(len(words), size=rng.integers(1, 3)):
                words[place] = rng.choice(junk if rng.random() < 0.5 else whole)
            path.write_text("".join(words), encoding)
            try:
                join_codes(frames, read_codes(path, watched="all"))
            except InputError as error:
                n_refused += 1
                assert path.name in str(error)
    assert 10 < n_refused < 85

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from aurepro import AUCoder, InputError, read_measurements
from aurepro.coder import storage
from tests.coder import labs

# Written once, from simulated faces, by the first release. Never write them again.
FORMAT_1 = Path(__file__).parent / "format_1"
MODEL = FORMAT_1 / "model.npz"


def format_1_case():
    """Frames that take every path of a prediction, and some given codes."""
    table = pd.read_csv(FORMAT_1 / "frames.csv", encoding="utf-8")
    long = pd.concat([table[:20]] * 60).assign(subject="long", frame=range(1200), neutral=0)
    table = pd.concat([table, long], ignore_index=True)
    return table.filter(regex=r"^(?!AU\d+(_intensity)?$)"), table.filter(
        regex=r"^AU\d+(_intensity)?$"
    )


def test_a_model_of_format_1_predicts_what_it_always_did():
    expected = pd.read_csv(FORMAT_1 / "labels.csv", encoding="utf-8")
    coder = AUCoder.load(MODEL)
    labels = labs.label(coder, *format_1_case())[: len(expected)]
    assert_frame_equal(labels, expected, check_dtype=False, atol=0.0021)
    assert list(coder.unlearned_) == ["AU9"] and len(coder.model_.prior.weights) == 5


@pytest.mark.parametrize("lab", [labs.embedding, labs.video])
def test_saving_and_loading_changes_nothing(tmp_path, lab):
    frames, truth = lab()
    codes = labs.keep(truth, 0.5)
    coder = labs.fit(frames, codes, 3)
    coder.save(tmp_path / "modèle un")
    loaded = AUCoder.load(str(tmp_path / "modèle un"))
    assert_frame_equal(
        labs.label(loaded, frames, codes), labs.label(coder, frames, codes), check_exact=True
    )
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "modèle un").read_bytes()
    assert loaded.random_state == 3 and len(list(tmp_path.iterdir())) == 2


def test_a_model_of_format_1_is_saved_again_whole(tmp_path):
    AUCoder.load(MODEL).save(tmp_path / "model.npz")
    with np.load(MODEL) as old, np.load(tmp_path / "model.npz") as new:
        for name in set(old) - {"header"}:
            np.testing.assert_array_equal(new[name], old[name])
        header = json.loads(str(old["header"])) | {"format": 2}
        assert json.loads(str(new["header"])).items() >= header.items()
    before, after = (AUCoder.load(path) for path in (MODEL, tmp_path / "model.npz"))
    assert_frame_equal(*(labs.label(each, *format_1_case()) for each in (before, after)))


def test_a_model_that_would_exhaust_memory_is_refused(tmp_path, monkeypatch):
    many = {"prior.weights": np.zeros((5, 40)), "prior.hidden_bias": np.zeros(40)}
    with pytest.raises(InputError, match="40 hidden nodes, and the limit is 14"):
        AUCoder.load(rewritten(tmp_path, **many))
    with zipfile.ZipFile(path := rewritten(tmp_path, **{"model.centres": None}), "a") as archive:
        claim = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 500)}
        with archive.open("model.centres.npy", "w") as file:
            np.lib.format.write_array_header_1_0(file, claim)
    with pytest.raises(InputError, match=r"model\.npz is damaged"):
        AUCoder.load(path)
    monkeypatch.setattr(storage, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        AUCoder.load(MODEL)


def rewritten(folder, header=None, **arrays):
    with np.load(MODEL) as archive:
        parts = dict(archive) | arrays
    parts["header"] = json.dumps(json.loads(str(parts["header"])) | (header or {}))
    np.savez(folder / "model.npz", **{k: v for k, v in parts.items() if v is not None})
    return folder / "model.npz"


def test_a_model_of_format_1_still_finds_the_blendshapes_that_it_took_for_features(tmp_path):
    names = ["mouthSmileLeft", "browDownLeft", "bs_jawOpen", "yaw"]
    coder = AUCoder.load(rewritten(tmp_path, {"recipe.others": names}))
    frames = format_1_case()[0][:40].dropna()
    detector = ["AU12_detected", "AU4_score", "AU6_score", "AU12_score"]
    saved = frames.rename(columns=dict(zip(detector, [*names[:3], "extra_yaw"])))
    saved = read_measurements(saved.drop(columns="neutral"))
    expected = AUCoder.load(MODEL).predict_proba(frames.drop(columns="neutral"))
    np.testing.assert_allclose(coder.predict_proba(saved), expected, atol=1e-3)


def test_a_later_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"format 3, .* Upgrade"):
        AUCoder.load(rewritten(tmp_path, {"format": 3}, **{"model.centres": None}))


@pytest.mark.parametrize(
    "change",
    [
        {"model.centres": None},
        {"model.bias": np.zeros(2)},
        {"model.cuts": np.full((7, 5), np.nan)},
        {"model.cuts": np.full((7, 5), "text")},
        {"model.bias": np.array([print], dtype=object)},
        {"header": {"format": "one"}},
        {"header": {"aus": ["AU1"]}},
        {"header": {"prior.columns": [0, 1, 2, 3, 99]}},
    ],
)
def test_parts_that_do_not_fit_are_refused(tmp_path, change):
    with pytest.raises(InputError, match=r"model\.npz is damaged"):
        AUCoder.load(rewritten(tmp_path, **change))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_is_refused_or_harmless(tmp_path_factory, where, cut):
    data, folder = bytearray(MODEL.read_bytes()), tmp_path_factory.mktemp("model")
    place = int(where * len(data))
    data[place] ^= 0x55
    (folder / "damaged").write_bytes(data[:place] if cut else data)
    try:
        AUCoder.load(folder / "damaged").save(folder / "found")
    except InputError as error:
        assert "is damaged" in str(error)
    else:  # only a date or the like was hit
        AUCoder.load(MODEL).save(folder / "whole")
        assert (folder / "found").read_bytes() == (folder / "whole").read_bytes()


def test_other_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="is not a file"):
        AUCoder.load(tmp_path)
    with pytest.raises(InputError, match="is no aurepro model"):
        AUCoder.load(FORMAT_1 / "labels.csv")

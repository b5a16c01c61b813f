import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from aurepro import InputError, load_database
from aurepro.data.databases import database_files
from aurepro.data.frames import KEY, landmark_columns, tracked
from tests.data import publishers

LANDMARKS = "Landmarks/S01/01/S01_01_00000002_landmarks.txt"
FACS = "FACS/S01/01/S01_01_00000002_facs.txt"
EMOTION = "Emotion/S01/01/S01_01_00000002_emotion.txt"
OCCURRENCE = "AUCoding/AU_OCC/F001_T1.csv"
INTENSITY = "AUCoding/AU_INT/AU06/F001_T1_AU06.csv"
MAT = "2DFeatures/F001_T1.mat"
PAIN_FACS = "Frame_Labels/FACS/S01/S01_01/S01_01001_facs.txt"


def small(name):
    frames = load_database(name, "simulated")
    if name != "bp4d":
        return frames.head(14)
    frames = frames.head(64).query("frame > 3").reset_index(drop=True)  # coding starts mid-video
    frames["subject"] = "F001"
    frames["sequence"] = frames["sequence"].str.replace("S01_0", "F001_T")
    frames.loc[2, ["AU1", "AU6_intensity"]] = np.nan
    frames.loc[5, landmark_columns(frames)] = np.nan
    return frames


def publish(name, data):
    frames = small(name)
    getattr(publishers, f"write_{name}")(frames, data / name)
    return frames


def assert_same(read, expected):
    """Equal in every column read. A reader lists no AU that the files never mention."""
    assert not expected.drop(columns=read.columns).fillna(0).to_numpy().any()
    pd.testing.assert_frame_equal(read, expected[read.columns], check_dtype=False)


@pytest.mark.parametrize("name", ["ckplus", "bp4d", "pain"])
def test_a_publishers_layout_reads_back_as_the_table_it_was_written_from(name, tmp_path):
    frames = publish(name, tmp_path)
    assert_same(load_database(name, tmp_path), frames)
    assert database_files(name, tmp_path) == sorted(p for p in tmp_path.rglob("*") if p.is_file())


@pytest.mark.parametrize("name", ["ckplus", "bp4d", "pain"])
def test_archive_levels_stray_files_and_windows_text_change_nothing(name, tmp_path):
    data = tmp_path / "mes données"
    frames = publish(name, data)
    for path in database_files(name, data):
        if path.suffix != ".mat":
            text = path.read_bytes().replace(b"\n", b"\r\n")
            path.write_bytes(b"\xef\xbb\xbf\r\n" + text + b"\r\n  \r\n")
        for stray in (".DS_Store", "Thumbs.db", "README.txt", f"._{path.name}"):
            path.with_name(stray).write_bytes(b"\0\xff")
    for part in list((data / name).iterdir()):
        shutil.copytree(part, data / name / "second copy" / part.name)
        shutil.move(part, data / name / f"{part.name}_labels" / part.name)
    (data / name).rename(data / name.upper())
    assert_same(load_database(name, str(data)), frames)


@pytest.mark.parametrize("name", ["ckplus", "semaine", "bp4d", "pain"])
@pytest.mark.parametrize("suffix", [".csv", ".csv.gz"])
def test_any_database_may_be_a_frame_table(name, suffix, tmp_path):
    frames = small(name).drop(columns="image", errors="ignore")
    frames.to_csv(tmp_path / f"{name}{suffix}", index=False)
    assert_same(load_database(name, tmp_path), frames)
    assert database_files(name, tmp_path) == [tmp_path / f"{name}{suffix}"]


def test_a_frame_table_may_write_zeros_for_a_lost_face_and_leave_expression_empty(tmp_path):
    frames = small("bp4d")
    frames.fillna(dict.fromkeys(landmark_columns(frames), 0)).assign(expression="").to_csv(
        tmp_path / "bp4d.csv", index=False
    )
    assert not tracked(frames).all()
    assert_same(load_database("bp4d", tmp_path), frames.drop(columns="expression"))


def test_a_semaine_without_landmarks_keeps_its_own_features(tmp_path):
    labels = small("semaine").filter(regex="^(?![xy]_|image)")
    for frames in (labels, labels.assign(brightness=[np.nan, *range(13)])):
        frames.to_csv(tmp_path / "semaine.csv", index=False)
        assert_same(load_database("semaine", tmp_path), frames)


def test_semaines_pictures_are_among_its_files(tmp_path):
    (tmp_path / "semaine").mkdir()
    Image.new("L", (8, 8)).save(tmp_path / "semaine/1.png")
    small("semaine").head(1).assign(image="semaine/1.png").to_csv(
        tmp_path / "semaine.csv", index=False
    )
    files = [tmp_path / "semaine.csv", tmp_path / "semaine/1.png"]
    assert database_files("semaine", tmp_path) == files


def test_ckplus_unrated_intensities_and_the_publishers_typo(tmp_path):
    publish("ckplus", tmp_path)
    publishers.write_numbers(tmp_path / "ckplus" / FACS, [(1.7, 0), (12, 3)])
    frame = load_database("ckplus", tmp_path).iloc[1]
    assert frame[["AU17", "AU12", "AU1", "AU12_intensity", "AU1_intensity"]].tolist() == [
        *(1, 1, 0),
        *(3, 0),
    ]
    assert np.isnan(frame["AU17_intensity"])


def test_a_whole_ckplus_has_middle_frames_and_sequences_without_an_emotion(tmp_path):
    publish("ckplus", tmp_path)
    folder = tmp_path / "ckplus"
    for name in (LANDMARKS, FACS):
        shutil.copy(folder / name, folder / name.replace("00000002", "00000003"))
    (folder / FACS).unlink()
    (folder / EMOTION).unlink()
    frames = load_database("ckplus", tmp_path).query("sequence == 'S01_01'")
    assert frames["neutral"].tolist() == [1, 0, 0]
    assert frames["AU12"].notna().tolist() == [False, False, True]
    assert frames["expression"].isna().all()
    assert tracked(frames).all()


def test_bp4d_as_fera_2015_released_it(tmp_path):
    frames = small("bp4d")
    publishers.write_bp4d(frames, tmp_path / "bp4d", "AUCoding", "AU Intensity Codes3.0")
    assert_same(load_database("bp4d", tmp_path), frames)


@pytest.mark.parametrize(
    ("name", "part"), [("bp4d", "2DFeatures"), ("pain", "AAM_landmarks"), ("ckplus", "Landmarks")]
)
def test_without_its_landmarks_a_database_is_labels_only(name, part, tmp_path):
    frames = publish(name, tmp_path).dropna(subset="AU12_intensity").reset_index(drop=True)
    shutil.rmtree(tmp_path / name / part)
    assert_same(load_database(name, tmp_path), frames.drop(columns=landmark_columns(frames)))


def test_a_bp4d_sequence_without_landmarks_or_intensities_keeps_its_rows(tmp_path):
    frames = publish("bp4d", tmp_path)
    (tmp_path / "bp4d" / MAT).unlink()
    (tmp_path / "bp4d" / INTENSITY).unlink()
    frames.loc[frames["sequence"] == "F001_T1", ["AU6_intensity", *landmark_columns(frames)]] = None
    assert_same(load_database("bp4d", tmp_path), frames)


def test_pain_scores_follow_from_the_aus_when_not_given(tmp_path):
    frames = publish("pain", tmp_path)
    shutil.rmtree(tmp_path / "pain/Frame_Labels/PSPI")
    assert_same(load_database("pain", tmp_path), frames)
    shutil.rmtree(tmp_path / "pain")
    frames.drop(columns="PSPI").to_csv(tmp_path / "pain.csv", index=False)
    assert_same(load_database("pain", tmp_path), frames)


@pytest.mark.parametrize("intensity", [0, 1, 5])
def test_pain_counts_a_listed_au43_as_one(intensity, tmp_path):
    publish("pain", tmp_path)
    publishers.write_numbers(tmp_path / "pain" / PAIN_FACS, [(43, intensity, 0, 0), (50, 0, 0, 0)])
    assert load_database("pain", tmp_path).loc[0, "AU43_intensity"] == 1


@pytest.mark.parametrize(
    ("name", "file", "damage", "cause"),
    [
        ("ckplus", LANDMARKS, lambda b: b[: 33 * 40], "has 40 points, not 68: it is truncated"),
        ("ckplus", LANDMARKS, lambda b: b[: 33 * 40 + 12], "line 41"),
        ("ckplus", LANDMARKS, lambda b: b[:-6], "is truncated: its last number"),
        ("ckplus", LANDMARKS, lambda b: b"", "has 0 points"),
        ("ckplus", LANDMARKS, lambda b: b"\x89PNG\xff", "UTF-8"),
        ("ckplus", FACS, lambda b: b"12 6\n", "AU12 has intensity 6"),
        ("ckplus", FACS, lambda b: b"2.5 1\n", "found 2.5 where the number of an AU"),
        ("ckplus", FACS, lambda b: b"1 0\nAU12 3\n", "line 2: found 'AU12 3'"),
        ("ckplus", EMOTION, lambda b: b"8\n", "found 8, and expected the number of an emotion"),
        ("ckplus", EMOTION, lambda b: b"", "found nothing"),
        ("bp4d", MAT, lambda b: b[: len(b) // 2], "is damaged"),
        ("bp4d", MAT, lambda b: b"MATLAB 5.0 MAT-file", "no MATLAB 7.3 file"),
        ("bp4d", INTENSITY, lambda b: b"4,7\n", "frame 4, AU6: found 7"),
        ("bp4d", INTENSITY, lambda b: b"4,1\n4,2\n", "disagree about frame 4"),
        ("bp4d", INTENSITY, lambda b: b"0.5,1\n", "found 0.5 where a frame's number"),
        ("bp4d", INTENSITY, lambda b: b"4,1,0\n", "expected a frame and an intensity"),
        ("bp4d", OCCURRENCE, lambda b: b.split(b"\n", 1)[1], "its header is not"),
        ("bp4d", OCCURRENCE, lambda b: b[:-20], "line 30"),
        ("bp4d", OCCURRENCE, lambda b: re.sub(rb"\n4,\d", b"\n4,-1", b), "AU1: found -1"),
        ("pain", PAIN_FACS, lambda b: b"4 6 0 0\n", "AU4 has intensity 6"),
        ("pain", PAIN_FACS, lambda b: b"4 2\n", "line 1"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(name, file, damage, cause, tmp_path):
    publish(name, tmp_path)
    path = tmp_path / name / file
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=re.escape(str(path)) + ".*" + re.escape(cause)):
        load_database(name, tmp_path)


def test_a_mat_file_of_other_points_is_refused(tmp_path):
    publish("bp4d", tmp_path)
    publishers.write_mat(tmp_path / "bp4d" / MAT, np.ones((32, 2, 49)))
    with pytest.raises(InputError, match=r"F001_T1.mat .* has shape \(49, 2\)"):
        load_database("bp4d", tmp_path)


def test_nothing_falls_back_to_simulated_data(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        load_database("ckplus", tmp_path / "nowhere")
    with pytest.raises(InputError, match="has no ckplus database"):
        load_database("ckplus", tmp_path)
    with pytest.raises(InputError, match="'disfa'"):
        load_database("disfa", "simulated")
    assert database_files("ckplus", tmp_path) == database_files("ckplus", "simulated") == []


@pytest.mark.parametrize("read", [load_database, database_files])
def test_a_folder_in_the_wrong_layout_is_not_taken_for_an_absent_database(read, tmp_path):
    publishers.write_ckplus(small("ckplus"), tmp_path / "bp4d")
    (tmp_path / "pain").mkdir()
    (tmp_path / "semaine").mkdir()
    for name, cause in [("bp4d", "F001_T1.csv"), ("pain", "is empty"), ("semaine", "frame table")]:
        with pytest.raises(InputError, match=cause):
            read(name, tmp_path)


def test_two_versions_are_refused_rather_than_chosen_between(tmp_path):
    frames = publish("ckplus", tmp_path)
    publishers.write_numbers(tmp_path / "ckplus/old" / FACS, [(1, 1), (64, 1)])
    with pytest.raises(InputError, match="differ"):
        load_database("ckplus", tmp_path)
    shutil.rmtree(tmp_path / "ckplus/old")
    frames.to_csv(tmp_path / "ckplus.csv", index=False)
    with pytest.raises(InputError, match="both hold ckplus"):
        load_database("ckplus", tmp_path)


def test_the_native_bp4d_sample_equals_its_rows_in_the_frame_table(real_data, samples, tmp_path):
    shutil.copytree(samples / "bp4d-native", tmp_path / "bp4d", copy_function=shutil.copyfile)
    native = load_database("bp4d", tmp_path)
    table = pd.read_csv(real_data / "bp4d.csv.gz").merge(native[KEY[:2]].drop_duplicates())
    assert len(native) == 201
    # The table's landmarks are rounded to a tenth of a pixel.
    pd.testing.assert_frame_equal(native, table, check_dtype=False, rtol=0, atol=0.051)

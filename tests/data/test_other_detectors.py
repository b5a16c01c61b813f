"""FaceReader, iMotions, MediaPipe, py-feat 2 and OpenFace 3."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from aurepro.data.columns import feature_columns
from aurepro.data.detectors import read_measurements
from aurepro.data.frames import KEY
from aurepro.data.join import name_subjects
from aurepro.runtime.errors import InputError

NAN = np.nan


def facereader(times, smiles, rate="25.000000000"):
    head = f"Video analysis detailed log\n\nFilename\tC:\\v\\p01.mp4\nFrame rate\t{rate}\n\n"
    head += "Video Time\tNeutral\tHappy\tMouth\tAction Unit 12 - Lip Corner Puller\n"
    return head + "".join(
        "\t".join([time, *([smile] * 3 if "FAILED" in smile else ["0.5", "0.25", "Open"]), smile])
        + "\n"
        for time, smile in zip(times, smiles)
    )


def imotions(**columns):
    table = pd.DataFrame({"Name": "r1", "Age": 30, "Timestamp": 9000} | columns)
    return "#Study : made up\n\n" + table.rename(
        columns=lambda name: name.replace("_", " ")
    ).to_csv(sep="\t", index=False)


def test_facereader_letters_and_lost_faces(save):
    times = [f"00:00:00.{ms:03}" for ms in (0, 40, 80, 120)]
    log = facereader(times, ["NotActive", "FIT_FAILED", "C", "E"])
    frames = read_measurements(save(log, "Participant 1_p01_Analysis 1_detailed.txt"))
    assert frames[KEY].to_numpy().tolist() == [["", "p01", n] for n in range(4)]
    assert feature_columns(frames) == ["AU12_score", "extra_happy", "extra_neutral"]
    assert_allclose(frames["time"], [0, 0.04, 0.08, 0.12])
    assert_allclose(frames["AU12_score"], [0, NAN, 3, 5])
    assert_allclose(frames["extra_happy"], [0.25, NAN, 0.25, 0.25])
    pd.testing.assert_frame_equal(read_measurements(frames), frames)
    assert set(read_measurements(save(log, "renamed.txt"))["sequence"]) == {"renamed"}


def test_facereader_on_every_third_frame_with_continuous_aus(save):
    log = facereader(["00:00:00.000", "00:00:00.100", "00:00:00.200"], ["0", "0,5", "1"], "30")
    frames = read_measurements(save(log))
    assert list(frames["frame"]) == [0, 3, 6]
    assert list(frames["AU12_score"]) == [0, 2.5, 5]


def test_facereader_times_that_excel_cut_to_tenths(save):
    frames = read_measurements(save(facereader([f"00:00.{n}" for n in (0, 0, 1, 1, 2)], "AAAAA")))
    assert list(frames["frame"]) == [0, 1, 2, 3, 4]
    assert_allclose(frames["time"], np.arange(5) / 25)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (facereader([f"00:00.{n}" for n in (0, 1, 2, 2, 3, 4)], "A" * 6), "row 9.*too coarse"),
        (facereader(["0:00.040", "0:00.000"], "AA"), "row 8.*backwards"),
        (facereader(["0:00.040", "0:00.080"], "AF"), "row 8, column Action Unit 12.*found F"),
        (facereader(["0:00.040", "0:00.080"], "AA", rate=""), "--fps"),
    ],
)
def test_a_bad_facereader_log(save, log, message):
    with pytest.raises(InputError, match=message):
        read_measurements(save(log))


@pytest.mark.parametrize(("frame", "au"), [("FrameNo", "AU12_Evidence"), ("frame", "AU12")])
def test_facet_evidence_is_log_odds_and_never_a_code(save, frame, au):
    columns = {frame: [0, 1, 2, 3], "MediaTime": [0, 40, 80, 120], "NoOfFaces": [1, 0, 1, 2]}
    frames = read_measurements(save(imotions(**columns, **{au: [0, None, -1, 2]})))
    assert list(frames) == [*KEY, "time", "AU12_evidence", "AU12_probability"]
    assert_allclose(frames["AU12_probability"], [0.5, NAN, 1 / 11, NAN], rtol=1e-6)
    assert_allclose(frames["time"], [0, 0.04, 0.08, 0.12])


def test_imotions_with_other_sensors_and_two_stimuli(save):
    export = imotions(
        StimulusName=[*"aaaabb"],
        EventSource=["Emotient FACET", "Emotient FACET", "ET", *["ET|Emotient FACET"] * 3],
        FrameNo=[-1, 0, 0, 1, 0, 1],
        AU4_Evidence=[9, 1, 1, 2, 3, 4],
    )
    rows = read_measurements(save(export))[[*KEY, "AU4_evidence"]].to_numpy().tolist()
    assert rows == [["r1", "a", 0, 1], ["r1", "a", 1, 2], ["r1", "b", 0, 3], ["r1", "b", 1, 4]]


def test_affdex(save):
    scores = {"Smile": [90, 0], "InnerBrowRaise": [5, 0], "Lid_Tighten": [50, 0], "Joy": [80, 0]}
    frames = read_measurements(save(imotions(FrameIndex=[0, 1], Number_of_faces=[1, 0], **scores)))
    names = ["AU1_probability", "AU7_probability", "AU12_probability", "extra_joy"]
    assert feature_columns(frames) == names
    assert_allclose(frames[names], [[0.05, 0.5, 0.9, 0.8], [NAN] * 4], rtol=1e-6)
    with pytest.raises(InputError, match="iMotions export with no FrameNo"):
        read_measurements(save(imotions(SampleNumber=[0, 1], **scores)))


def test_blendshapes_are_cues_and_a_mesh_beside_them_does_no_harm(save):
    shapes = {"_neutral": 2e-6, "mouthSmileLeft": [0.25, 0, 0.5], "mouthSmileRight": [0.5, 0, 0]}
    table = pd.DataFrame({"frame_index": [0, 1, 2], "timestamp_ms": [0, 40, 80]} | shapes)
    mesh = pd.DataFrame(0.5, range(3), [f"{axis}_{n}" for axis in "xyz" for n in range(478)])
    frames = read_measurements(save(table.join(mesh)))
    assert list(frames)[3:] == [
        "time",
        "extra_mouthSmileLeft",
        "extra_mouthSmileRight",
        "AU12_score",
    ]
    assert_allclose(frames["AU12_score"], [2.5, NAN, 2.5])
    assert_allclose(frames["time"], [0, 0.04, 0.08])
    assert feature_columns(name_subjects(frames.join(mesh))) == feature_columns(frames)
    with pytest.raises(InputError, match="a face mesh and nothing else"):
        read_measurements(save(mesh.assign(frame=range(3))))
    with pytest.raises(InputError, match="read_measurements first"):
        name_subjects(table)


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (["s/a.jpg", "s/b.jpg", "s/c.PNG"], ["a", "b", "c"]),
        (["v/anna/task.mp4", "v\\bert\\task.mp4", "v/x.mp4"], ["anna/task", "bert/task", "x"]),
    ],
)
def test_each_input_of_pyfeat_is_a_sequence(save, inputs, expected):
    table = pd.DataFrame({"FaceScore": 1, "AU12": [0.1, NAN, 0.9], "input": inputs})
    frames = read_measurements(save(table.assign(frame=range(3))))
    assert list(frames["sequence"]) == expected


def test_extra_columns_of_numbers_are_features_beside_the_aus(save):
    table = pd.DataFrame({"frame": [1], "AU12_score": 1, "extra_a": 2, "extra_note": "x", "b": 3})
    for frames in (table, read_measurements(save(table))):
        assert feature_columns(frames) == ["AU12_score", "extra_a"]


def test_openface_3_is_refused_by_name(save):
    text = 'frame_index,gaze_yaw,landmarks,action_units\n0,0.1,"[[1, 2]]","[[0.1, 0.9]]"\n'
    with pytest.raises(InputError, match="OpenFace 3's output"):
        read_measurements(save(text))


def test_a_real_facereader_log_equals_what_pandas_reads(samples):
    path = samples / "exports" / "facereader" / "v6_detailed_with_aus.txt"
    frames, plain = read_measurements(path), pd.read_csv(path, sep="\t", skiprows=6)
    levels = {word: level for level, word in enumerate(["NotActive", *"ABCDE"])}
    aus = plain.filter(like="Action Unit")
    ours = frames[[f"AU{int(name.split()[2])}_score" for name in aus]]
    assert_allclose(ours, aus.map(levels.get))
    assert_allclose(frames["extra_happy"], plain["Happy"], rtol=1e-6)
    assert_allclose(frames["time"], np.arange(len(plain)) / 29.97002997)
    with pytest.raises(InputError, match="the face was lost in every frame"):
        read_measurements(path.with_name("2026_detailed.txt"))


@pytest.mark.parametrize(
    ("name", "ours", "theirs", "scale", "clock"),
    [
        ("facet_v5", "AU12_evidence", "AU12 Evidence", 1, "FrameTime"),
        ("facet_v6", "AU12_evidence", "AU12 Evidence", 1, "MediaTime"),
        ("affdex", "AU4_probability", "Brow Furrow", 100, "MediaTime"),
    ],
)
def test_real_imotions_exports_equal_what_pandas_reads(samples, name, ours, theirs, scale, clock):
    path = samples / "exports" / "imotions" / f"{name}.txt"
    frames, plain = read_measurements(path), pd.read_csv(path, sep="\t", skiprows=5)
    plain = plain[plain["EventSource"].str.contains("FACET") & (plain["FrameNo"] >= 0)]
    assert list(frames["frame"]) == list(plain["FrameNo"])
    assert_allclose(frames[ours] * scale, plain[theirs], rtol=1e-6)
    assert_allclose(frames["time"], plain[clock] / 1000)

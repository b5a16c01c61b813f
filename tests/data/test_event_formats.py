import re

import pytest

from aurepro import InputError, read_codes
from aurepro.data.join import join_codes
from tests.codings import eaf, footage, picture

TABLE = "sequence,AU,onset,offset\n"
BORIS = "Observation id,Media file name,Behavior,Behavior type,Time\n"


@pytest.fixture
def join(tmp_path):
    def run(text, name=None, frames=None, watched="all", **options):
        path = tmp_path / (name or ("a.eaf" if text.startswith("<") else "a.txt"))
        path.write_text(text, encoding="utf-8")
        codes = read_codes(path, watched=watched, **options)
        return join_codes(footage() if frames is None else frames, codes)

    return run


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TABLE + "a,12,0.149,0.351\n", "0111000000"),
        (TABLE + "a,12,0.151,0.349\n", "0010000000"),
        (TABLE + "a,12,0.299,0.299\na,12,0.79,0.79\n", "0001000100"),
        (TABLE + "a,12,0.1,0.2\nTotal,,0.1,0.2\n", "0100000000"),
        (TABLE + "a,L12,0.0,0.3\na,R12,0.2,1.1\n", "1111111111"),
        (TABLE + "a,AU12 lip corner puller,0.0,0.1\na,talking,0.5,\n", "1000000000"),
        ("AU,onset_s,duration_s\n12,0,1\n", "1111111111"),
        ("AU,Onset (ms),Offset (ms)\n12,100,300\n", "0110000000"),
        ("AU,start_frame,duration_frames\n12,2,3\n", "0111000000"),
        ("video,AU12,Start frame,End frame\na,1,5,6\na,0,1,2\n", "0000110000"),
        (BORIS + "1,a.mp4,AU12,POINT,0.52\n", "0000010000"),
        (
            "Time_Relative_sf,Duration_sf,Observation,Behavior,Event_Type\n"
            "0.1,0.2,a,12,State start\n",
            "0110000000",
        ),
        ("AU12\t01\t100\t300\t3\n", "0110000000"),
        (
            '"#file:///v/a.mp4 -- offset: 0, duration: 1.0"\n\nAUs\t\t0.1\t0.3\t0.2\t12\n',
            "0110000000",
        ),
        ("Begin Time - ss.msec\tEnd Time - ss.msec\tAU12\n0.1\t0.3\t\n", "0110000000"),
        (eaf({"AU12": [(0, 200, "")]}, origin=300), "0001100000"),
        (eaf({"Smiles": [(0, 200, "AU12"), (500, 600, "6+12")]}, media=""), "1100010000"),
        (
            eaf({"face": [(100, 300, "")], ("AU12", 'PARENT_REF="face"'): [(0, "yes")]}),
            "0110000000",
        ),
    ],
)
def test_the_frames_of_an_event(join, text, expected):
    assert picture(join(text).codes, "AU12") == expected


@pytest.mark.parametrize(
    ("tiers", "expected"),
    [
        ({"AU12": [(0, 100, "C"), (100, 200, "2"), (200, 300, "a smile")]}, "32.0000000"),
        ({"AU12": [(0, 100, "L12D")], "R12": [(0, 200, "B - slight")]}, "4200000000"),
        ({"AU12 intensity": [(0, 100, "1")]}, "1000000000"),
        ({"AU12": [(0, 200, "")], ("Intensity", 'PARENT_REF="AU12"'): [(0, "E")]}, "5500000000"),
        ({"FACS": [(0, 200, "12")], ("Intensity", 'PARENT_REF="FACS"'): [(0, "B")]}, "2200000000"),
    ],
)
def test_the_intensity_of_an_event(join, tiers, expected):
    codes = join(eaf(tiers)).codes
    assert picture(codes, "AU12_intensity") == expected
    assert picture(codes, "AU12") == re.sub("[^0]", "1", expected)


def test_no_code_is_invented_and_what_is_ignored_is_named(join):
    tiers = {
        "AU4": [(0, 100, "1"), (200, 300, "4")],
        "<b>trial</b>": [(0, 500, "1"), (500, 900, "2")],
    }
    joined = join(eaf(tiers))
    assert list(joined.codes) == ["AU4"]
    assert joined.notes == ["Tiers and behaviours that name no AU were ignored: <b>trial</b>."]


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "a,12,3,9\n", "row 2, column onset: found 3. .*seconds or frames.*onset_frame"),
        (TABLE + "a,12,0.1,0.2\na,12,0.5,\n", "row 3: this event starts and never stops"),
        (TABLE + "a,12,0.5,0.2\n", "row 2: the offset lies before the onset"),
        (TABLE + "a,12,0.5,7.5\n", "row 2: this runs to 7.50 s, past the end of a.*1.00 s"),
        (TABLE + "a,12,00:00:01:12,00:00:02:00\n", "row 2: found 00:00:01:12 in the column onset"),
        (TABLE + "a,12,0.1,0.2\n,12,0.5,0.6\n", "row 3: .*Every row needs its sequence"),
        (TABLE + "a,,0.1,0.2\n", "row 2: this event names no AU"),
        (TABLE + "a,12F,0.1,0.2\n", "row 2: found 12F"),
        (TABLE + "z,12,0.1,0.2\n", "matches a measured frame. It has sequence 'z'"),
        ("AU,intensity,onset,offset\n12,7,0.1,0.2\n", "row 2: found 7 for AU12"),
        ("AU,onset_frame,offset_frame\n12,0,2\n", "row 2: this starts at frame 0"),
        ("AU,onset_frame,offset_frame\n12,1.5,2\n", "row 2: found 1.5"),
        ("au,onset_frame,offset_frame,p,coded\nAU1,1,2,0.9,0\n", "events that aurepro predicted"),
        (
            BORIS + "1,a.mp4,12,START,0.1\n1,a.mp4,12,START,0.5\n1,a.mp4,12,STOP,0.6\n",
            "row 2: .*never stops",
        ),
        (BORIS + "1,a.mp4,12,STOP,0.1\n", "row 2: this event stops and never started"),
        (BORIS + "1,a.mp4,12,POINT,0.1\n1,b.mp4,12,POINT,1.5\n", "several videos in a row"),
        (
            BORIS + "1,a.mp4,smile,POINT,0.1\n",
            "no tier, behaviour or annotation names an AU. Found smile",
        ),
        ("AU12\t\t00:00:01:12\t00:00:02:00\tB\n", "PAL or NTSC"),
        (
            "Begin Time - msec\tEnd Time - msec\tAU1\tAU2\n1\t99\t\t\n",
            "row 2.*does not show its tier",
        ),
        (eaf({"AU12": [(0, 100, "")]})[:-40], r"cut short.*line \d+"),
        (f'<!DOCTYPE a [<!ENTITY e0 "x">{BOMB}]><a>&e9;</a>', "expand without bound"),
        (eaf({"AU12": [(0, 100, "")]}).replace('REF2="ts1"', 'REF2="ts7"'), "damaged"),
        (
            eaf({"AU12": [(0, 100, "")]}).replace(' TIME_VALUE="100"', ""),
            "tier AU12: .*not aligned",
        ),
        (eaf({"AU12": [(200, 300, "6+12")]}), r"tier AU12 at 0.200 s: found 6\+12 for AU12"),
        (eaf({"AU12 apex": [(0, 100, "")]}), "found AU12 apex"),
    ],
)
def test_bad_events_are_refused_with_their_place_and_cause(join, text, message):
    with pytest.raises(InputError, match=rf"a\.(txt|eaf).*{message}"):
        join(text)


def test_seconds_need_times_or_a_frame_rate(join):
    text, untimed = TABLE + "a,12,0.1,0.3\n", footage().drop(columns="time")
    with pytest.raises(InputError, match=r"row 2: these codes are in seconds.*--fps"):
        join(text, frames=untimed)
    assert picture(join(text, frames=untimed, fps=20).codes, "AU12") == "0011110000"
    from_zero = untimed.assign(frame=range(10))
    assert picture(join(text, frames=from_zero, fps=20).codes, "AU12") == "0011110000"
    lost = footage().assign(time=lambda frames: frames["time"].mask(frames["frame"] < 3))
    assert picture(join(text, frames=lost).codes, "AU12") == "0110000000"


def test_a_trusted_event_past_the_end_is_cut_or_listed(join):
    joined = join(TABLE + "a,12,0.8,7.5\na,12,8.0,9.0\n", trust_codes=True)
    assert picture(joined.codes, "AU12") == "0000000011"
    assert joined.misses[["row", "onset"]].to_numpy().tolist() == [[3, 8.0]]


def test_too_many_events_are_refused_before_they_are_read(join):
    with pytest.raises(InputError, match="more than 2,000,000 events"):
        join(TABLE + "a,1,x,y\n" * 2_000_001)


def test_a_project_file_is_told_which_export_to_make(join):
    with pytest.raises(InputError, match="export its aggregated events"):
        join("{}", "study.boris")


@pytest.mark.parametrize(
    ("name", "old", "expected"),
    [
        ("elan/test.eaf", "Person1 (Utterance)", ("test", 1.04, 2.33)),
        ("elan/test.eaf.tsv", "Person1 (Utterance)", ("", 1.04, 2.33)),
        ("boris/tabular_v7.tsv", "\ts\t", ("video_test_25fps_360s", 3.3, 7.75)),
        ("boris/tabular_v8_head.csv", "behavior1", ("Video11", 5.355, 9.626)),
        ("boris/aggregated_v7.tsv", "\ts\t", None),
    ],
)
def test_other_programs_real_files(samples, tmp_path, name, old, expected):
    original = samples / "exports" / name
    with pytest.raises(InputError, match="no tier, behaviour or annotation names an AU"):
        read_codes(original, watched="all")
    text = original.read_text("utf-8").replace(old, old.replace(old.strip(), "AU12"))
    if name.endswith("v7.tsv") and expected:  # it is cut off after a start
        text = text[: text.rindex("STOP") + 4]
    (path := tmp_path / original.name).write_text(text, "utf-8")
    if expected is None:
        with pytest.raises(InputError, match="several videos in a row"):
            read_codes(path, watched="all")
    else:
        events = read_codes(path, watched="all").events.query("role == 'event'")
        assert tuple(events[["sequence", "start", "end"]].iloc[0]) == expected

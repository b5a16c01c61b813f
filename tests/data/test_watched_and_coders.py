import numpy as np
import pytest

from aurepro import InputError, read_codes
from aurepro.data.join import join_codes
from tests.codings import eaf, footage, picture

EVENTS = "sequence,AU,onset_frame,offset_frame\n"
NEXT = "subject,sequence,frame,reason,au,code,expected,time,start,end,AUs\n"


@pytest.fixture
def join(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, watched=None, frames=None, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        given = dict.fromkeys(name.split("/")[0] for name in files if name not in (watched or []))
        codes = read_codes(list(given), watched=watched, **options)
        return join_codes(footage("ab", 5) if frames is None else frames, codes)

    return run


def pictures(codes):
    return {code: picture(codes, code) for code in codes}


def test_events_alone_do_not_say_what_was_watched(join):
    with pytest.raises(InputError, match=r"e\.csv says where.*--watched all.*--watched FILE"):
        join({"e.csv": EVENTS + "a,12,2,3\n"})
    with pytest.raises(InputError, match="stretches of b were watched"):
        join({"e.csv": EVENTS + "a,watched,1,5\nb,12,2,3\n"})


def test_all_means_every_video_that_the_codes_name(join):
    assert pictures(join({"e.csv": EVENTS + "a,12,2,3\n"}, "all").codes) == {"AU12": "01100....."}
    joined = join({"e.csv": EVENTS + "a,12,2,3\nb,talking,1,2\n"}, "all")
    assert pictures(joined.codes) == {"AU12": "0110000000"}


def test_a_files_own_stretches_win_and_may_be_for_one_code(join):
    rows = "a,watched,1,2\na,watched AU4,4,5\na,12,2,3\na,4,3,4\na,12,5,5\nb,4,1,1\n"
    joined = join({"e.csv": EVENTS + rows}, "all")
    assert pictures(joined.codes) == {"AU4": "00.1010000", "AU12": "01...00000"}
    assert joined.misses[["row", "reason"]].to_numpy().tolist() == [
        [6, "it lies outside what was watched"]
    ]


def test_watched_tables_add_up_and_a_reason_marks_frames_as_chosen(join):
    files = {
        "e.csv": EVENTS + "a,12,2,3\n",
        "plan.csv": "sequence,start,end\na,0,0.2\nz,0,1\n",
        "next.csv": NEXT + ",a,3,uncertain,,,,0.2,0.1,0.4,\n,b,1,uncertain,,,,0,0,0.1,\n"
        ",b,5,possible slip,AU12,1,0.1,0.4,,,\n",
    }
    joined = join(files, ["plan.csv", "next.csv"])
    assert pictures(joined.codes) == {"AU12": "0110.0...."}
    assert list(np.flatnonzero(joined.chosen)) == [2, 3, 5]
    assert joined.misses[["file", "row"]].to_numpy().tolist() == [["plan.csv", 3]]
    assert joined.notes == ["Watched, and taken to show no AU: 1 video with no event."]


def test_watched_frames_taken_for_seconds_are_refused(join):
    with pytest.raises(InputError, match=r"w\.csv, row 2: this runs to 5\.00 s, past the end"):
        join({"e.csv": EVENTS + "a,12,2,3\n", "w.csv": "sequence,start,end\na,1,5\n"}, ["w.csv"])


def test_a_missing_tier_is_not_coded_and_an_empty_one_is_absent(join):
    files = {
        "elan/a.eaf": eaf({"AU1": [(0, 100, "")], "AU2": [], "default": []}),
        "elan/b.eaf": eaf({"AU2": [(0, 100, "")], "default": []}, media=""),
    }
    assert pictures(join(files, "all").codes) == {"AU1": "10000.....", "AU2": "0000010000"}


def test_one_coders_files_add_up_unless_they_code_the_same_event(join):
    files = {"up.csv": EVENTS + "a,1,1,2\n", "low.csv": EVENTS + "a,12,2,3\na,1,1,2\n"}
    assert pictures(join(files, "all").codes) == {"AU1": "11000.....", "AU12": "01100....."}
    files["again.csv"] = EVENTS + "a,12,3,4\n"
    with pytest.raises(InputError, match=r"again\.csv, row 2: low\.csv codes the same AU12"):
        join(files, "all")
    assert picture(join(files, "all", trust_codes=True).codes, "AU12") == "01110....."


ANNA, BERT = 'ANNOTATOR="Anna"', 'ANNOTATOR="Bert"'
TWO_CODERS = {
    "a column": {"e.csv": f"coder,{EVENTS}Anna,a,12,1,2\nbert,a,12,2,3\n,a,watched,1,4\n"},
    "folders": {
        "anna/e.csv": EVENTS + "a,12,1,2\na,watched,1,4\n",
        "bert/e.csv": EVENTS + "a,12,2,3\na,watched,1,4\n",
    },
    "ELAN files": {
        "1.eaf": eaf({("AU12", ANNA): [(0, 200, "")], "watched": [(0, 400, "")]}),
        "2.eaf": eaf({"AU12": [(100, 300, "")], ("watched", BERT): [(0, 400, "")]}),
    },
    "ELAN tiers": {
        "1.eaf": eaf(
            {
                ("AU12", ANNA): [(0, 200, "")],
                ("AU12_bert", BERT): [(100, 300, "")],
                ("watched", ANNA): [(0, 400, "")],
                ("speech", 'ANNOTATOR="Carl"'): [(0, 400, "Hello")],
            }
        )
    },
    "a sheet's header": {
        "a.csv": "frame,AU12 (coder 1),AU12 (coder 2)\n1,1,0\n2,1,1\n3,0,1\n4,0,0\n"
    },
    "a sheet's column": {
        "a.csv": "frame,Rater,AUs\n1,x,12\n2,x,12\n3,x,0\n4,x,0\n1,y,0\n2,y,12\n3,y,12\n4,y,0\n"
    },
}


@pytest.mark.parametrize("how", TWO_CODERS)
def test_where_two_coders_differ_a_cell_is_not_coded(join, how):
    joined = join(TWO_CODERS[how], frames=footage("a", 5))
    assert pictures(joined.codes) == {"AU12": ".1.0."}
    assert [picture(codes, "AU12") for codes in joined.coders] == ["1100.", "0110."]
    assert "left 2 open" in " ".join(joined.notes)


def test_coders_who_share_the_work_are_compared_with_whoever_checked_it(join):
    text = "sequence,frame,coder,AU1\na,1,x,1\nb,1,y,0\n"
    assert join({"s.csv": text}).coders is None
    joined = join({"s.csv": text + "a,1,z,0\nb,1,z,0\n"})
    assert [picture(codes, "AU1") for codes in joined.coders] == ["1....0....", "0....0...."]


def test_a_filled_in_plan_and_code_next_are_codes(join):
    files = {
        "plan.csv": "sequence,frame,time,AUs\na,1,0,6+12C\na,2,0.1,0\na,3,0.2,\n",
        "next.csv": NEXT + ",b,1,uncertain,,,,0,,,0\n,b,2,uncertain,,,,0.1,,,\n"
        ",a,1,possible slip,AU12,1,0.02,0,,,6\n,a,2,possible slip,AU6,0,0.9,0.1,,,\n",
        "blank.csv": NEXT + ",b,3,uncertain,,,,0,,,\n",
    }
    joined = join(files)
    expected = {"AU6": "10...0....", "AU12": "00...0....", "AU12_intensity": "00........"}
    assert pictures(joined.codes) == expected
    assert list(np.flatnonzero(joined.chosen)) == [5]
    assert (joined.coders, len(joined.misses)) == (None, 0)
    assert joined.notes == ["Revisions changed 1 code."]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("sequence,frame,AUs\na,2,12\n", r"s\.csv, row 2, and t\.csv, row 2, column AU12"),
        (EVENTS + "a,12,2,3\n", r"s\.csv, row 2: the events say otherwise about AU12"),
    ],
)
def test_one_coder_may_not_say_two_things(join, other, message):
    with pytest.raises(InputError, match=message):
        join({"s.csv": "sequence,frame,AU12\na,2,0\n", "t.csv": other}, "all")


def test_subjects_come_from_the_events_and_a_partner_is_never_coded(join):
    dyad = "Observation id,Subject,Behavior,Start (s),Stop (s)\na,child,12,0,0.1\n"
    assert list(join({"e.csv": dyad}, "all").frames["subject"].unique()) == ["child", ""]
    known = footage("a", 5, subject="P01")
    assert picture(join({"e.csv": dyad}, "all", known).codes, "AU12") == "10000"
    dyad += "a,mother,12,0.3,0.4\n"
    with pytest.raises(InputError, match=r"two subjects, child and mother.*--subjects"):
        join({"e.csv": dyad}, "all")
    joined = join({"e.csv": dyad}, "all", known.assign(subject="Mother"))
    assert (picture(joined.codes, "AU12"), list(joined.misses["row"])) == ("00010", [2])


def test_clips_that_share_a_name_need_their_subject(join):
    frames, text = footage("aa", 2, subject=list("ppqq")), eaf({"AU1": [(0, 100, "")]})
    assert picture(join({"elan/q/a.eaf": text}, "all", frames).codes, "AU1") == "..10"
    with pytest.raises(InputError, match="several subjects have a sequence of this name"):
        join({"a.eaf": text}, "all", frames)

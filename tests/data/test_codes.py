import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from aurepro.data.codes import read_codes, read_subjects
from aurepro.runtime.errors import InputError

NAN = np.nan
CLEAN = "subject,sequence,frame,AU1,AU12\n007,NA,1,0,1\n007,NA,2,1,\nJosé,b,10,,0\n"
EXPECTED = {
    "subject": ["007", "007", "José"],
    "sequence": ["NA", "NA", "b"],
    "frame": [1, 2, 10],
    "AU1": [0, 1, NAN],
    "AU12": [1, NAN, 0],
}
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(";1", ";1,0", 2),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "title": "sep=,\nSmile study, wave 2\nVideo,b\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "trailing separators": CLEAN.replace("\n", ",\n").replace("AU12,", "AU12"),
    "other names": CLEAN.replace(CLEAN[:31], "Participant,Video,Frame #,au 1,AU12 (smile)"),
    "AU names": CLEAN.replace("AU1,AU12", "AU01,AU12 Lip corner puller"),
    "words for not coded": CLEAN.replace("1,\n", "1,NA\n").replace(",,0", ",9,0"),
    "truth values": CLEAN.replace("1,0,1", "1,FALSE,TRUE"),
    "exponents": CLEAN.replace(",10,", ",1e+01,").replace("1,0,1", "1,0,1.000e+00"),
    "split accents": CLEAN.replace("é", "e\u0301"),
    "a repeated header and a footnote": CLEAN + CLEAN[:32] + "Checked in May\n",
    "a total": CLEAN + "Total,,13,2,2\n",
    "a row twice, and in halves": CLEAN + "007,NA,1,0,1\n007,NA,1,,1\n",
}


@pytest.fixture
def sheet(tmp_path):
    def write(text, name="codes.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def assert_reads(path, expected):
    pd.testing.assert_frame_equal(read_codes(path), pd.DataFrame(expected), check_dtype=False)


def workbook(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        worksheet = book.create_sheet(title)
        for row in rows:
            worksheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("how", SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(sheet, how):
    assert_reads(sheet(SAVED[how]), EXPECTED)


def test_gzip(sheet):
    assert_reads(sheet(gzip.compress(CLEAN.encode()), "codes.csv.gz"), EXPECTED)


def test_xlsx_finds_the_worksheet_with_the_codes(tmp_path):
    rows = [["Title"], [], list(EXPECTED), ["007", "NA", 1, 0, 1], ["007", "NA", 2.0, 1]]
    rows += [[], ["José", "b", 10, None, 0, "a note beside the table"]]
    people = [["sequence", "subject"], ["b", "José"]]
    assert_reads(workbook(tmp_path / "c.xlsx", about=[["Read me"]], who=people, c=rows), EXPECTED)
    with pytest.raises(InputError, match="worksheets 'one', 'two'"):
        read_codes(workbook(tmp_path / "c.xlsx", one=rows, two=rows))


def test_intensities_give_presence_too(sheet):
    path = sheet("AU12,frame,AU4_intensity,AU6\n0,1,1,A\n3,2,0,0\nE,3,9,\n")
    expected = {"frame": [1, 2, 3], "AU4": [1, 0, NAN], "AU6": [1, 0, NAN], "AU12": [0, 1, 1]}
    levels = {"AU4": [1, 0, NAN], "AU6": [1, 0, NAN], "AU12": [0, 3, 5]}
    assert_reads(path, expected | {f"{au}_intensity": values for au, values in levels.items()})


def test_presence_and_intensity_may_disagree(sheet):
    path = sheet("frame,AU12,AU12_intensity\n1,0,2\n2,1,0\n3,,4\n")
    assert_reads(path, {"frame": [1, 2, 3], "AU12": [0, 1, NAN], "AU12_intensity": [2, 0, 4]})


def test_facs_strings(sheet):
    cells = ["1+22B", "B22", '"AU1, AU 9"', "0", "", "L22A + R22c", "9"]
    path = sheet("frame,Action Units\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    expected = {
        "frame": range(7),
        "AU1": [1, 0, 1, 0, NAN, 0, 0],
        "AU9": [0, 0, 1, 0, NAN, 0, 1],
        "AU22": [1, 1, 0, 0, NAN, 1, 0],
        "AU22_intensity": [2, NAN, 0, 0, NAN, 3, 0],
    }
    assert_reads(path, expected)


@given(st.lists(st.lists(st.integers(0, 5), min_size=3, max_size=3), max_size=8), st.randoms())
def test_both_layouts_give_the_same_codes_in_any_column_order(tmp_path_factory, levels, random):
    folder, aus, levels = tmp_path_factory.mktemp("sheets"), [2, 9, 25], [[2, 3, 4], *levels]
    wide = pd.DataFrame(levels, columns=[f"AU{au:02}" for au in aus]).reset_index(names="frame")
    terms = [[f"{au}{' ABCDE'[n]}" for au, n in zip(aus, row) if n] for row in levels]
    strings = wide[["frame"]].assign(FACS=["+".join(row) or "0" for row in terms])
    wide[random.sample(list(wide), 4)].to_csv(folder / "wide.csv", sep=random.choice(",;\t"))
    strings.to_csv(folder / "strings.csv")
    codes = read_codes(folder / "wide.csv")
    assert codes.filter(like="intensity").to_numpy().tolist() == levels
    pd.testing.assert_frame_equal(codes, read_codes(folder / "strings.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nframe,AU01\n1,0\n\n2,-1\n", "row 6, column AU01: found -1. Write 0 for absent"),
        ("frame,AU1\n1,0.4\n", "row 2, column AU1: found 0.4.*AU12_probability"),
        ("frame,AU1\n1,6\n", "found 6"),
        ("frame,AU1\n1,none\n", "found none"),
        ("frame,AU1\n1.5,1\n", "column frame: found 1.5"),
        ("frame;AU1\n999;0\n1.000;1\n", "row 3, column frame: found 1.000"),
        ("frame,AU1\n1-20,1\n", "found 1-20"),
        ("sequence,frame,AU1\na,1,0\n,2,1\n", "row 3, column sequence: found an empty cell"),
        ("frame,AU1\n1,0\n2,0\n1,1\n", "rows 2 and 4, column AU1: two rows disagree about frame 1"),
        ("frame,AUs\n1,6\n1,12\n", "two rows disagree"),
        ("frame,AU1,AU01\n1,0,0\n2,0,1\n", "row 3, column AU01: found 1. Column 2 is AU1 too"),
        ("frame,AU1,AU2,AU4\n1,0,0,0\n2,1,0\n", "row 3: the header has 4 cells, and this row 3"),
        ("frame,AUs\n1,6,12\n", "row 2: the header has 2 cells, and this row 3"),
        ('frame,AU1,note\n1,0,"oops\n2,1,\n', "row 2: a quotation mark"),
        ("frame,AUs\n1,6.12\n", "found 6.12"),
        ("frame,AUs\n1,12F\n", "found 12F"),
        ("frame,AU1,AU1_intensity\n1,3,3\n", "0 and 1 only"),
        ("frame,AUs\n1,AU6 2 + AU12 4\n", "The 2 after 6 could be an AU or an intensity"),
        ("frame,AUs\n1,12 4\n", "could be an AU or an intensity"),
        ("frame,AUs\n1,0\n", "no row names an AU"),
        ("frame,AU1,AU12 peak\n1,0,1\n", "has a column AU12 peak"),
        ("frame,AU1,AUs\n1,0,12\n", "has both"),
        ("frame,smile\n1,0\n", "has no codes"),
        ("trial,AU1\n1,0\n", "no frame column"),
        ("frame,FaceScore,AU01\n0,0.9,1\n", "py-feat's output"),
        ("frame,AU1,AU1_p,AU1_coded\n0,1,0.9,0\n", "aurepro predicted"),
        ("frame,AU1\n", "a header and no rows"),
        ("1,0\n2,1\n", "is a header"),
        ("", "is empty"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_place_and_cause(sheet, text, message):
    with pytest.raises(InputError, match=f"codes.csv.*{message}"):
        read_codes(sheet(text))


@pytest.mark.parametrize("name", ["codes.xlsx", "codes.csv.gz"])
def test_a_damaged_archive_is_refused(sheet, name):
    with pytest.raises(InputError, match=f"{name} (cannot be read|is not a table)"):
        read_codes(sheet(gzip.compress(CLEAN.encode())[:-12], name))


def test_an_absent_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_codes(tmp_path / "codes.csv")


def test_subjects_come_from_any_table_that_has_both_columns(sheet):
    expected = [["NA", "007"], ["b", "José"]]
    assert read_subjects(sheet(CLEAN)).to_numpy().tolist() == expected
    assert (
        read_subjects(sheet("Subject;Video\n007;NA\n;c\nJosé;b\n")).to_numpy().tolist() == expected
    )
    shared = read_subjects(sheet("sequence,subject\ntask,p1\ntask,P1\ntask,P2\n"))
    assert shared.to_numpy().tolist() == [["task", "P1"], ["task", "P2"]]
    with pytest.raises(InputError, match="no subject column"):
        read_subjects(sheet("sequence,frame\na,7\n"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("frame,AU1,AU14_R\n1,0,1\n2,1,0\n", {"AU1": [0, 1], "AU14": [1, 0]}),
        ("frame,AU14,AU14_L,AU14_R\n1,0,0,1\n2,0,1,0\n", {"AU14": [1, 1]}),
        ("frame,AU12 score\n1,0\n2,4\n", {"AU12": [0, 1], "AU12_intensity": [0, 4]}),
        ("frame,AU12,AU12 level\n1,0,0\n2,1,4\n", {"AU12": [0, 1], "AU12_intensity": [0, 4]}),
        ("frame,AD19,AD29\n1,0,1\n2,1,0\n", {"AU19": [0, 1], "AU29": [1, 0]}),
        ("frame,AUs\n1,4\n2,None\n", {"AU4": [1, 0]}),
        ("frame,AUs\n1,4+12L\n2,4R\n", {"AU4": [1, 1], "AU12": [1, 0]}),
        ("frame,AUs\n1,1 2\n2,AU 2 B\n", {"AU1": [1, 0], "AU2": [1, 1], "AU2_intensity": [NAN, 2]}),
    ],
)
def test_no_column_and_no_term_is_lost(sheet, text, expected):
    assert_reads(sheet(text), {"frame": [1, 2]} | expected)


@pytest.mark.parametrize("key", ["Picture ID", "image"])
def test_a_picture_is_a_sequence(sheet, key):
    assert_reads(
        sheet(f"{key};FACS\na.jpg;1\nb.jpg;0\n"), {"sequence": ["a.jpg", "b.jpg"], "AU1": [1, 0]}
    )


def test_a_stray_intensity_is_asked_about_unless_trusted(sheet):
    path = sheet("frame,AU12\n" + "".join(f"{n},{n % 2}\n" for n in range(40)) + "40,2\n")
    with pytest.raises(InputError, match=r"row 42, column AU12: found 2.*--trust-codes"):
        read_codes(path)
    assert read_codes(path, trust_codes=True).columns == ["AU12", "AU12_intensity"]

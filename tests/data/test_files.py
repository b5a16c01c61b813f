"""Bytes to text, workbooks, limits, and the names of a sheet's columns."""

import gzip
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from aurepro.data.detectors import read_measurements
from aurepro.data.files import opening, text, workbook
from aurepro.data.files.checking import read_table
from aurepro.data.files.frame_table import codes_in
from aurepro.data.files.notation import parse_clock
from aurepro.data.files.opening import open_headless, open_source
from aurepro.data.files.sheet_columns import sheet_code_columns, sheet_names, unread_au_columns
from aurepro.runtime.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def codes_of(path, **options):
    source = open_source(path)
    names = sheet_names(source.header)[""]
    codes = codes_in(read_table(source, names, sheet_code_columns(names), typed=True), **options)
    return {name: list(values) for name, values in codes.items()}


def save_workbook(path, rows, old="", new=""):
    """A workbook, with a part of its worksheet's XML replaced."""
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new) if "sheet1" in name else part)
    return path


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(name=st.from_regex("[A-Z][éëüßñøŠœ][a-z]{0,3}", fullmatch=True), end=st.sampled_from("\r\n"))
def test_a_name_is_the_same_in_every_encoding(tmp_path_factory, encoding, name, end):
    path = tmp_path_factory.getbasetemp() / "encoded.csv"
    rows = ["sequence;frame;e1", *(f"a;{n};0,5" for n in range(300)), f"{name};1;2"]
    path.write_bytes(end.join(rows).encode(encoding))
    assert read_measurements(path).iloc[-1].tolist() == ["", name, 1, 2]


def test_a_letter_cut_by_the_end_of_the_sample_is_still_utf_8(save, monkeypatch):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 27)
    assert set(read_measurements(save("sequence,frame,e1\né,1,1\nxé,1,1\n"))["sequence"]) == {
        "é",
        "xé",
    }
    monkeypatch.setattr(text, "SAMPLE_BYTES", 21)
    assert list(read_measurements(save("sequence,frame,e1\nZoë,1,1\n"))["sequence"]) == ["Zoë"]


def test_headers_of_other_names_and_none(save):
    source = open_source(save("Observation,one\n\nTime,Behavior\n1,x\n"), known="time|behavior")
    assert (source.header, source.preamble[0]) == (("Time", "Behavior"), ("Observation", "one"))
    assert list(open_headless(save("AU12\t\t1.5\n")).rows()) == [(1, ["AU12", "", "1.5"])]


def test_clock_times():
    cells = ["62.5", "62,5", "1:02.5", "00:01:02,500", "1:00:00"]
    assert [parse_clock(cell) for cell in cells] == [62.5, 62.5, 62.5, 62.5, 3600]
    for cell in ("", "1:75", "-1", "1:2:3:4"):
        with pytest.raises(ValueError, match="seconds"):
            parse_clock(cell)


def test_csv_text_under_the_name_xlsx_and_decimal_commas_among_commas(save):
    picture = save("facial_expression,au_12,au_12_intensity\nNeutral,0,0.5\n", "picture.xlsx")
    assert list(read_measurements(picture)["AU12_score"]) == [0.5]
    with pytest.raises(InputError, match=r"row 2.*decimal commas"):
        read_measurements(save("frame, timestamp, AU12_r\n1, 0,000, 2,10\n"))


def test_a_formula_counts_by_its_stored_value(tmp_path):
    rows = [["frame", "AU12", "note"], [1, 0, "=1"], [2, "=1", None]]
    with pytest.raises(InputError, match="column AU12: the cell B3 holds a formula"):
        codes_of(save_workbook(tmp_path / "a.xlsx", rows))
    stored = save_workbook(tmp_path / "b.xlsx", rows, '"B3"><f>1</f>', '"B3"><f>1</f><v>1</v>')
    assert codes_of(stored) == {"AU12": [0, 1]}
    blank = save_workbook(tmp_path / "c.xlsx", rows, '"B3">', '"B3" t="str">')
    np.testing.assert_array_equal(codes_of(blank)["AU12"], [0, np.nan])


def test_limits_of_a_workbook(tmp_path, monkeypatch):
    path = save_workbook(tmp_path / "a.xlsx", [["frame", "AU12"], [1, 0]], 'r="2"', f'r="{10**12}"')
    monkeypatch.setattr(workbook, "MAX_ROWS", 1000)
    with pytest.raises(InputError, match="a row past number 1,000"):
        codes_of(path)
    monkeypatch.setattr(workbook, "MAX_UNPACKED", 1000)
    with pytest.raises(InputError, match="the most that a workbook may hold"):
        codes_of(path)


def test_limits_of_a_gzipped_file(tmp_path, monkeypatch):
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(b"frame,e1\n1,1\n" + b"," * 3_000_000))
    with pytest.raises(InputError, match="line 3: more than 1,000,000 characters"):
        read_measurements(path)
    path.write_bytes(gzip.compress(b"frame,e1\n" + b"1,1\n" * 100_000))
    monkeypatch.setattr(opening, "MAX_FRAMES", 50_000)
    with pytest.raises(InputError, match="more than 50,000 frames"):
        open_source(path)
    monkeypatch.setattr(text, "FREE_BYTES", 1000)
    with pytest.raises(InputError, match="more than 100 times its size"):
        open_source(path)


def test_files_that_pass_the_limit_together_are_refused_before_any_is_parsed(save, monkeypatch):
    monkeypatch.setattr(opening, "MAX_FRAMES", 100)
    paths = [save("frame,AU12_r\n" + "1,oops\n" * 60, name) for name in ("a.csv", "b.csv")]
    with pytest.raises(InputError, match=r"a\.csv and the other files: more than 100 frames"):
        read_measurements(*paths)


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        ("AU14_R\n1,1\n2,0", {"AU14": [1, 0]}),
        ("AU14,AU14L,AU14 (right)\n1,0,0,1\n2,0,0,0", {"AU14": [1, 0]}),
        ("AU14_l,AU14_r\n1,1,3\n2,1,0", {"AU14": [1, 1], "AU14_intensity": [3, 1]}),
        ("AU12,AU12 level\n1,0,0\n2,1,4", {"AU12": [0, 1], "AU12_intensity": [0, 4]}),
        ("AU12 score\n1,0\n2,4", {"AU12_intensity": [0, 4]}),
        ("AD19,Action Unit 01 - Inner Brow Raiser\n1,0,1", {"AU1": [1], "AU19": [0]}),
        ("AU12,AU12_r,AU12_c\n1,1,2,1", {"AU12": [1]}),
    ],
)
def test_spellings_of_a_column_of_codes(save, sheet, expected):
    assert codes_of(save(f"frame,{sheet}\n")) == expected


def test_two_coders_and_a_picture_as_the_key():
    header = ("Picture ID", "AU12 (coder 1)", "AU12 (coder 2)", "AU6 (cheeks)")
    assert sheet_names(header) == {
        "coder 1": ("sequence", "AU12", "", "AU6"),
        "coder 2": ("sequence", "", "AU12", ""),
    }


@pytest.mark.parametrize(("score", "expected"), [("4", ["AU12_score"]), ("0.4", [])])
def test_no_column_that_looks_like_an_au_is_dropped_in_silence(score, expected):
    header = ("frame", "AU12", "AU12 notes", "AU12 apex", "L14", "AU12_score")
    rows = [(2, ["1", "1", "", "", "", score])]
    unread = unread_au_columns(header, sheet_names(header)[""], rows)
    assert unread == ["AU12 apex", "L14", *expected]


def test_one_stray_2_among_zeros_and_ones_is_asked_about(save):
    def sheet(codes):
        return save("frame,AU12\n" + "".join(f"{n},{code}\n" for n, code in enumerate(codes)))

    with pytest.raises(InputError, match=r"row 32, column AU12: found 2.*--trust-codes"):
        codes_of(sheet("001" * 10 + "2"))
    assert "AU12_intensity" in codes_of(sheet("001" * 10 + "2"), trust=True)
    assert "AU12_intensity" in codes_of(sheet("001" * 10 + "232"))

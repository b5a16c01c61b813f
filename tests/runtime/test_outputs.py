import errno
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro import InputError
from aurepro.runtime.outputs import escape_text, publishing, unescape_text, write_csv


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != ".lock"}


def test_a_failed_run_leaves_earlier_outputs_whole(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError, match="No space"), publishing(tmp_path) as staging:
        (staging / "a.csv").write_text("ha")
        raise OSError("No space left on device")
    assert contents(tmp_path) == {"a.csv": "old"}


def test_what_a_killed_run_left_is_cleared_and_not_published(tmp_path):
    (tmp_path / ".aurepro-staging").mkdir()
    (tmp_path / ".aurepro-staging" / "b.csv").write_text("ha")
    with publishing(tmp_path) as staging:
        (staging / "a.csv").write_text("new")
    assert contents(tmp_path) == {"a.csv": "new"}


def test_runs_into_one_folder_take_turns(tmp_path):
    def run(text):
        with publishing(tmp_path) as staging:
            for name in "abc":
                (staging / name).write_text(text)
                time.sleep(0.01)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, "xyz"))
    assert contents(tmp_path) in [dict.fromkeys("abc", text) for text in "xyz"]


@pytest.mark.parametrize("failing", range(6))
def test_a_rename_that_fails_midway_leaves_all_old(tmp_path, monkeypatch, failing):
    for name in ("a", "b", "stale"):
        (tmp_path / name).write_text("old")
    calls, rename = iter(range(99)), Path.replace

    def as_if_open_in_excel(source, target):
        if next(calls) == failing:
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", as_if_open_in_excel)
    with pytest.raises(InputError, match="close it"), publishing(tmp_path, ["stale"]) as staging:
        for name in "abc":
            (staging / name).write_text("new")
    assert contents(tmp_path) == dict.fromkeys(["a", "b", "stale"], "old")


def test_stale_results_go_as_the_new_ones_come(tmp_path):
    for name in ("a", "stale", "mine"):
        (tmp_path / name).write_text("old")
    with publishing(tmp_path, stale=["a", "stale", "absent"]) as staging:
        (staging / "a").write_text("new")
    assert contents(tmp_path) == {"a": "new", "mine": "old"}


def test_a_drive_without_locks_gets_its_results(tmp_path, monkeypatch, capsys):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_locks)
    with publishing(tmp_path) as staging:
        (staging / "a").write_text("new")
    assert contents(tmp_path) == {"a": "new"}
    assert "cannot be locked" in capsys.readouterr().err


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="is a file"), publishing(tmp_path / "out"):
        pass


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_csv(pd.DataFrame({"id": ["=1+1", "007", "<b>"], "x": [-1, 2, 3]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b"id,x\n'=1+1,-1\n007,2\n<b>,3\n"


@given(st.lists(st.text("'=+-@ \ta1"), min_size=1))
def test_escaping_can_be_undone(ids):
    escaped = escape_text(pd.Series(ids))
    assert not escaped.str.match(r"\s*[=+\-@]").any()
    assert unescape_text(escaped).tolist() == ids

import numpy as np
import pandas as pd
import pytest
import xmlschema
from hypothesis import given, settings
from hypothesis import strategies as st
from pympi.Elan import Eaf

from aurepro import InputError, read_codes
from aurepro.data.join import join_codes
from aurepro.runtime.outputs import publishing
from aurepro.study.elan import write_elan
from tests.codings import footage, picture
from tests.studies import contents

CODES = ["AU4", "AU12", "AU12_intensity"]
NAMES = ["../up", "C:\\x", "con", "<b>&\"'", "=1+1", "a\x01b", "é" * 200, "x/y", "A", "a", ".z"]


def random_labels(frames, seed=0):
    """Labels, of which each code was given in its own frames."""
    rng, labels = np.random.default_rng(seed), frames.drop(columns="feature")
    for code in CODES:
        labels[code] = rng.integers(0, 6 if "intensity" in code else 2, len(frames))
        labels[f"{code}_coded"] = (rng.random(len(frames)) < 0.7).astype(int)
    return labels.assign(AU4_p=0.5, AU12_p=0.5)


def publish(labels, out):
    with publishing(out) as staging:
        return write_elan(labels, staging, out)


def assert_reads_back(frames, labels, folder):
    joined = join_codes(frames, read_codes(folder, watched="all"))
    expected = {code: labels[code].where(labels[f"{code}_coded"] == 1) for code in CODES}
    pd.testing.assert_frame_equal(joined.codes, pd.DataFrame(expected).astype(float))
    assert joined.misses.empty
    assert joined.coders is None


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from([25, 29.97, 30, 240]), st.integers(1, 3))
def test_the_files_read_back_to_the_given_codes_and_no_others(tmp_path_factory, seed, fps, step):
    frames = footage("ab", 90, fps, subject="p")[::step].sample(frac=0.9, random_state=seed % 99)
    labels, out = random_labels(frames, seed), tmp_path_factory.mktemp("out")
    publish(labels, out)
    assert sorted(contents(out)) == ["elan/a.eaf", "elan/b.eaf"]
    assert_reads_back(frames, labels, out / "elan")


def test_any_name_is_safe_and_stays_text(tmp_path):
    frames = footage(NAMES * 2, 4, subject=np.repeat(["..", "<q>"], 4 * len(NAMES)))
    labels, out = random_labels(frames), tmp_path / "out"
    publish(labels, out)
    files = list(contents(tmp_path))
    assert len({name.casefold() for name in files if name.startswith("out/elan/")}) == 2 * len(
        NAMES
    )
    assert not set("".join(files)) & set('<>:"\\\x01')
    assert_reads_back(frames, labels, out / "elan")


def test_the_files_validate_against_elans_schema(tmp_path, samples):
    schema = xmlschema.XMLSchema(samples / "exports" / "elan" / "EAFv3.0.xsd", allow="local")
    publish(random_labels(footage(NAMES, 4, subject="<p>\x02")), tmp_path)
    assert [list(schema.iter_errors(path)) for path in tmp_path.rglob("*.eaf")] == [[]] * len(NAMES)


@pytest.fixture
def study(tmp_path):
    """A video whose first two frames were coded, and its ELAN file."""
    frames = footage(subject="p")
    labels = frames.assign(
        AU12=[1, 0, 0, 1, 1, 0, 0, 1, 1, 0], AU12_p=0.8, AU12_coded=[1, 1] + [0] * 8
    )
    publish(labels, tmp_path)
    return frames, labels, tmp_path / "elan" / "a.eaf"


def review(path):
    """Correct the first six frames and mark them as watched. Add an event, and forget to."""
    document = Eaf(path)
    document.remove_annotation("AU12", 50)
    document.add_annotation("AU12", 100, 200, "")
    document.add_annotation("AU12", 900, 1000, "")
    document.add_annotation("watched", 200, 600, "")
    document.to_file(path)


def test_a_revision_replaces_codes_within_what_it_marks_as_watched(study):
    frames, _, path = study
    review(path)
    sheet = pd.DataFrame({"frame": [1, 2, 8], "AU12": [1, 0, 0]})
    joined = join_codes(frames, [path.parent, sheet])
    assert (picture(joined.codes, "AU12"), joined.coders) == ("010110.0..", None)
    assert list(joined.misses["row"]) == ["tier AU12 at 0.900 s"]
    assert "1 event that aurepro predicted" in joined.notes[-1]


def test_predictions_do_not_come_back_through_an_export_as_text(study):
    frames, _, path = study
    rows = Eaf(path).get_annotation_data_for_tier("AU12")
    export = path.with_suffix(".txt")
    export.write_text("".join(f"AU12\t\t{start}\t{end}\t{text}\n" for start, end, text in rows))
    with pytest.raises(InputError, match="nothing was watched"):
        join_codes(frames, read_codes(export, watched="all"))


def test_a_second_run_replaces_only_files_that_nobody_edited(study, tmp_path):
    frames, labels, path = study
    first = path.read_bytes()
    assert publish(labels.assign(AU12_p=0.9), tmp_path) == []
    assert path.read_bytes() != first
    review(path)
    edited = path.read_bytes()
    [said] = publish(labels, tmp_path)
    assert "elan-2/a.eaf" in said
    assert (path.read_bytes(), (tmp_path / "elan-2" / "a.eaf").read_bytes()) == (edited, first)
    joined = join_codes(frames, [tmp_path / "elan", tmp_path / "elan-2"])
    assert picture(joined.codes, "AU12") == "010110...."


def test_frames_with_no_time_are_refused(study, tmp_path):
    with pytest.raises(InputError, match="--fps"):
        publish(study[1].assign(time=np.nan), tmp_path)

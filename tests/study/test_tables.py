import csv
import io

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from aurepro.runtime import outputs
from aurepro.runtime.outputs import csv_header, csv_rows, unescape_text, write_csv

IDS = st.text(st.sampled_from("ab0é ,;\"'\n=+-@<"), max_size=4)
CHANCES = st.one_of(st.just(np.nan), st.integers(0, 1000).map(lambda step: step / 1000))


@given(st.lists(st.tuples(IDS, IDS, st.integers(0, 2**40), CHANCES), min_size=1))
def test_the_csv_module_reads_back_what_was_written(rows):
    frames = pd.DataFrame(rows, columns=["subject", "sequence", "frame", "AU1_p"])
    labels = frames[["AU1_p"]].astype(np.float32).assign(AU1_intensity=np.int8(5))
    table = frames.assign(**labels)
    text = (csv_header(table) + b"".join(csv_rows(table, [1, len(table)]))).decode()
    read = pd.DataFrame(csv.DictReader(io.StringIO(text, newline="")))
    for key in ("subject", "sequence"):
        assert list(unescape_text(read[key])) == list(frames[key])
        assert not read[key].str.match(r"\s*[-=+@]").any()
    assert list(read["frame"].astype(int)) == list(frames["frame"])
    np.testing.assert_array_equal([float(p or "nan") for p in read["AU1_p"]], frames["AU1_p"])
    assert set(read["AU1_intensity"]) == {"5"}


def test_chunks_join_up(monkeypatch, tmp_path):
    monkeypatch.setattr(outputs, "CHUNK_ROWS", 2)
    frames = pd.DataFrame({"subject": "", "sequence": list("aab"), "frame": [1, 2, 1]})
    labels = pd.DataFrame({"AU1": [0, np.nan, 1]})
    write_csv(frames.join(labels), path := tmp_path / "labels.csv")
    assert path.read_bytes() == b"subject,sequence,frame,AU1\n,a,1,0\n,a,2,\n,b,1,1\n"

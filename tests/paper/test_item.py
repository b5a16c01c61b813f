import json
import re

import mistune
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from aurepro import InputError
from aurepro.evaluation import Estimate
from aurepro.paper import Item
from aurepro.paper.formats import as_markdown, for_reading
from aurepro.paper.runner.reproduce import reproduce
from aurepro.paper.scorecard import printed_numbers

SCORES = pd.DataFrame(
    [
        ("f1", "AU1", 0.85, 0.80, 0.90),
        ("f1", "AU2", 0.95, 0.90, 0.99),
        ("f1", "mean", 0.50, 0.40, 0.60),
    ],
    columns=["metric", "au", "value", "low", "high"],
)


@pytest.fixture
def data(tmp_path):
    """A data folder with a CK+ of one frame, and a detector's scores on PAIN."""
    (folder := tmp_path / "data").mkdir()
    (folder / "ckplus.csv").write_text("subject,sequence,frame,AU1\na,b,1,1\n")
    scores = "subject,sequence,frame,AU4_intensity,AU4_score\na,b,1,2,0.5\n"
    (folder / "pain-scores.csv").write_text(scores)
    return folder


def summary_of(item):
    item.finish()
    return json.loads((item.out / f"{item.name}.json").read_bytes())


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*")}


def table_2(data, out):
    item = Item("lrbn/table_2", data, out)
    item.load("ckplus")
    item.record(SCORES, "ckplus", "image-driven")
    item.record(SCORES, "ckplus", "always-present")
    item.table(item.layout(["database", "method"], ["au"]), note="100% & more")
    item.claim("it helps", Estimate(0.01, -0.01, 0.03))
    item.claim("it is better", Estimate(-0.02, -0.03, -0.01))
    return item, summary_of(item)


def test_real_results_are_judged_against_the_printed_numbers(data, tmp_path):
    item, summary = table_2(data, tmp_path)
    assert summary["rows"][:3] == [
        "lrbn,table_2,ckplus,image-driven,,f1,mean,0.79,0.5,0.4,0.6,below",
        "lrbn,table_2,ckplus,image-driven,,f1,AU1,0.84,0.85,0.8,0.9,matches",
        "lrbn,table_2,ckplus,image-driven,,f1,AU2,0.87,0.95,0.9,0.99,above",
    ]
    assert len(summary["rows"]) == 3 * (14 + 11 + 13)
    assert all(row.endswith(",,,,no data") for row in summary["rows"][3:])
    assert [line.split("**")[1] for line in summary["verdict"][:2]] == [
        "Inconclusive:",
        "Contradicted:",
    ]
    line = item.layout(["database", "method"], ["au"]).sort_index().loc["CK+", "Image-driven"]
    assert line["Mean"].to_dict() == {"ours": "0.50 [0.40, 0.60]", "printed": "0.79"}
    assert list(line.columns[:3]) == ["Mean", "AU1", "AU2"]


def test_simulated_results_are_stamped_and_never_beside_the_papers(tmp_path):
    _, summary = table_2("simulated", tmp_path)
    assert summary["rows"][0] == "lrbn,table_2,ckplus,image-driven,,f1,mean,,0.5,0.4,0.6,simulated"
    assert summary["verdict"] == ["Simulated data: no verdict on the paper."]
    for suffix in ("csv", "md", "tex"):
        text = (tmp_path / "lrbn" / f"table_2.{suffix}").read_text(encoding="utf-8")
        assert "simulated" in text.lower()
        assert "0.79" not in text
    assert r"100\% \& more" in text
    title = (tmp_path / "lrbn" / "table_2.md").read_text(encoding="utf-8").splitlines()[0]
    assert "LRBN Table II" in title and "SIMULATED" in title


def test_an_error_keeps_its_sign_and_one_above_the_printed_is_called_worse(data, tmp_path):
    item = Item("lrbn/table_4", data, tmp_path)
    rows = pd.DataFrame({"metric": ["mse", "icc", "pcc"], "au": "mean", "value": [9, 0.99, 0.99]})
    item.record(rows, "bp4d", "image-driven")
    item.claim("it errs less", Estimate(0.2, 0.1, 0.3), less_is_better=True)
    summary = summary_of(item)
    assert [row.split(",")[-1] for row in summary["rows"]].count("above") == 3
    assert summary["verdict"] == [
        "**Contradicted:** it errs less (+0.200, 95% interval +0.100 to +0.300; less is better).",
        "Ours against 153 printed numbers: 2 better, 1 worse, 150 with no data.",
    ]


def test_mlmls_claims_are_in_the_unit_of_its_tables(data, tmp_path):
    item = Item("mlml/figure_1", data, tmp_path)
    item.claim("it wins", Estimate(0.19, 0.182, 0.199))
    assert summary_of(item)["verdict"] == [
        "**Held:** it wins (+19.0 points, 95% interval +18.2 to +19.9)."
    ]


def test_a_study_reads_printed_numbers_and_other_tables_and_adds_no_row(data, tmp_path):
    item = Item("studies/mine", data, tmp_path)
    item.record(SCORES, "ckplus", "image-driven")
    assert item.load_table("pain-scores").loc[0, ["AU4_intensity", "AU4_score"]].tolist() == [
        2,
        0.5,
    ]
    assert item.load_table("absent") is None
    assert item.printed("lrbn/table_2")["printed"].iloc[0] == 0.79
    assert summary_of(item)["rows"] == []
    simulated = Item("studies/mine", "simulated", None)
    assert simulated.printed("lrbn/table_2").empty and simulated.load_table("pain-scores") is None


def test_a_database_is_read_again_after_an_edit_and_never_shared(data):
    item = Item("lrbn/table_1", data, None)
    frames = item.load("ckplus")
    frames.loc[0, "AU1"] = 7
    assert item.load("ckplus")["AU1"].tolist() == [1]
    (data / "ckplus.csv").write_text("subject,sequence,frame,AU1\na,b,1,0\n")
    assert item.load("ckplus")["AU1"].tolist() == [0]


def test_a_simulated_or_emptier_run_never_replaces_real_results(data, tmp_path):
    out = tmp_path / "out"
    table_2("simulated", out)
    table_2(data, out)
    table_2(data, out)
    saved = files_in(out)
    with pytest.raises(InputError, match="this run is on simulated data"):
        Item("lrbn/table_2", "simulated", out)
    with pytest.raises(InputError, match="no data for it"):
        Item("lrbn/table_2", data, out).no_data("two subjects")
    with pytest.raises(InputError, match="no data for some"):
        Item("lrbn/table_2", data, out).table(SCORES)
    (data / "ckplus.csv").unlink()
    with pytest.raises(InputError, match=r"this run has no CK\+"):
        table_2(data, out)
    assert files_in(out) == saved


def test_the_results_of_an_interrupted_run_are_protected_too(data, tmp_path):
    Item("mlml/table_1", data, tmp_path).table(SCORES)
    with pytest.raises(InputError, match="results from real data"):
        Item("mlml/table_1", "simulated", tmp_path)
    with pytest.raises(InputError, match="a notebook saved from real data"):
        reproduce(out=tmp_path, only=["mlml/table_1"])


def test_a_tilde_in_out_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    Item("lrbn/figure_2", "simulated", "~/res").finish()
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert (tmp_path / "home/res/lrbn/figure_2.json").is_file()


def test_a_table_on_a_screen_keeps_text_as_text_and_every_number():
    rows = [("a", "ours", "<b>|*"), ("a", "printed", "0.5 [0.4, 0.6]"), ("c", "ours", "")]
    text = pd.DataFrame(rows, columns=["Method", "Source", "Mean"])
    html = mistune.html(for_reading(as_markdown(text, 2, "Title", "A note.", simulated=False)))
    cells = re.findall(r"<td[^>]*>(.*?)</td>", html.replace("\N{NO-BREAK SPACE}", " "))
    assert cells == [
        *("a", "ours", "&lt;b&gt;|*"),
        *("", "<em>printed</em>", "<em>0.5 [0.4, 0.6]</em>"),
        *("c", "ours", ""),
    ]


def test_the_same_figure_gives_the_same_bytes(tmp_path):
    for out in "ab":
        item = Item("mlml/figure_4", "simulated", tmp_path / out)
        figure = Figure((2, 2))
        figure.subplots().plot([1, 2])
        item.figure(figure)
    for name in ("mlml/figure_4.png", "mlml/figure_4.pdf"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert b"CreationDate" not in (tmp_path / "a" / name).read_bytes()


def test_a_legend_below_a_figure_stays_above_its_note(tmp_path):
    item, figure = (
        Item("mlml/figure_4", "simulated", tmp_path),
        Figure((3, 2), layout="constrained"),
    )
    figure.subplots().plot([], [], color="lime", linewidth=4, label="a line")
    figure.legend(loc="outside lower center")
    item.figure(figure, note="A long note. " * 30)
    picture = imread(tmp_path / "mlml/figure_4.png")[..., :3]
    legend_rows = (picture == [0, 1, 0]).all(axis=2).any(axis=1).nonzero()[0]
    assert 0 < legend_rows.max() < 0.75 * len(picture)


def test_a_notebook_cannot_write_into_a_gallery(tmp_path):
    (tmp_path / "provenance.json").touch()
    with pytest.raises(InputError, match="another folder"):
        Item("lrbn/table_2", "simulated", tmp_path)


@pytest.mark.parametrize("name", ["lrbn/table_2", "lrbn/table_8", "mlml/table_2", "mlml/table_3"])
def test_typed_in_entries_average_to_their_printed_means(name):
    for _, row in printed_numbers(name).groupby(["database", "method", "setting"]):
        values = row.set_index("au")["printed"]
        if "mean" in values and len(values) > 1 and values.notna().all():
            assert values.drop("mean").mean() == pytest.approx(values["mean"], abs=0.008)

import re

import numpy as np
import pandas as pd
import pytest

from aurepro.cli import main
from aurepro.data.frames import KEY
from aurepro.data.simulator import simulate_video
from aurepro.study.report.findings import STAMP, TRUST

HOSTILE = '<b id="injected">=1+1</b><script>document.title="x"</script>'


def run_complete(folder, measurements, codes):
    measurements.to_csv(folder / "video.csv", index=False)
    codes.to_csv(folder / "codes.csv", index=False)
    arguments = [folder / "video.csv", "--codes", folder / "codes.csv", "--out", folder / "out"]
    assert main(["complete", *map(str, arguments)]) == 0
    return folder / "out" / "report.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    video = simulate_video(6, 1, 150)
    video["sequence"] = HOSTILE + video["sequence"] + "w" * 300
    codes = video[[*KEY, "AU1", "AU2", "AU6", "AU12", "AU25", "AU12_intensity"]][::2]
    codes = pd.concat([codes, codes[:1].assign(frame=999)]).assign(AU43=0)
    measurements = video[KEY].join(video.filter(like="_score"))
    return run_complete(tmp_path_factory.mktemp("report"), measurements, codes)


@pytest.mark.slow
def test_the_page_shows_the_verdict_and_needs_nothing_else(report, page):
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(report.as_uri())
    assert events == [report.as_uri()]

    verdict = pd.read_csv(report.parent / "verdict.csv").set_index(["method", "au", "metric"])
    row = page.locator("#occurrence tr", has_text="AU12 lip corner puller")
    kappa = verdict["value"]["aurepro", "AU12", "kappa"]
    assert float(row.locator(".num").first.inner_text()) == pytest.approx(kappa, abs=0.0051)
    assert row.locator(".badge").inner_text() in TRUST.values()
    axis, dot = row.locator("svg").bounding_box(), row.locator("circle.ours").bounding_box()
    place = (dot["x"] + dot["width"] / 2 - axis["x"]) / axis["width"]
    assert place == pytest.approx(kappa, abs=0.01)

    icc = page.locator("#intensity tr", has_text="AU12").locator(".num").first.inner_text()
    assert float(icc) == pytest.approx(verdict["value"]["aurepro", "AU12", "icc"], abs=0.0051)
    assert f"mean ICC(3,1) is {icc}" in page.inner_text("#methods")

    text = page.inner_text("body")
    assert "451 coded rows, of which 450 matched" in text
    assert "frame 999" in page.inner_text("#misses")
    assert "AU43" in page.inner_text("#cautions")
    assert "the detector" in page.inner_text("#gains")
    assert "6 held-out subjects" in page.inner_text("#methods")
    assert page.locator(".timeline path.ours").first.bounding_box()["width"] > 300
    assert page.locator("#groups tbody tr").count() == 5
    dots = page.locator("#groups i").evaluate_all("dots => dots.map(dot => +dot.style.scale)")
    assert (np.reshape(dots, (5, -1)).max(axis=0) >= 0.1).all()
    assert STAMP not in text
    assert not re.search(r"\b(nan|None)\b", text)

    assert HOSTILE[:25] in text
    assert page.locator("#injected, script").count() == 0
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_stays_small_for_many_sequences_and_misses(tmp_path):
    rng = np.random.default_rng(0)
    frames = pd.DataFrame({"sequence": np.arange(15_000) // 30, "frame": np.arange(15_000) % 30})
    frames["feature"] = rng.normal(size=len(frames)).round(2)
    codes = frames[::30].assign(AU1=(frames["feature"] > 0) * 1)
    misses = pd.DataFrame({"sequence": range(1000, 9000), "frame": 5, "AU1": 0})
    page = run_complete(tmp_path, frames, pd.concat([codes, misses])).read_text(encoding="utf-8")
    assert "7,980 more sequences" in page
    assert len(page) < 30_000


def test_no_gain_is_claimed_on_codes_that_cannot_be_learned(tmp_path, capsys):
    rng = np.random.default_rng(0)
    frames = pd.DataFrame({"subject": np.arange(600) // 50, "frame": range(600)})
    frames = frames.assign(AU1_r=rng.random(600), AU1_c=(rng.random(600) < 0.02) * 1)
    codes = frames[["frame"]].assign(AU1=(rng.random(600) < 0.4) * 1)
    page = run_complete(tmp_path, frames, codes).read_text(encoding="utf-8")
    assert "<b>better than" not in page
    assert "is not shown to be better than the detector" in " ".join(
        capsys.readouterr().out.split()
    )


def test_one_coded_frame_gives_a_page_that_claims_nothing(tmp_path):
    frames = pd.DataFrame({"frame": [1, 2, 3], "feature": [0.1, 0.5, 0.2]})
    report = run_complete(tmp_path, frames, pd.DataFrame({"frame": [1], "AU12": [1]}))
    page = report.read_text(encoding="utf-8")
    assert "Cannot tell" in page and "Read as features: feature." in page
    assert "Mean F1" not in page

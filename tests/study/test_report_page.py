"""report.html in a real browser: on a desk, on a phone and on paper."""

import re

import pandas as pd
import pytest

from aurepro import complete
from aurepro.data.frames import KEY
from aurepro.data.simulator import simulate_study

pytestmark = pytest.mark.slow

HOSTILE = '<b id="injected">=1+1</b><script>document.title="x"</script>'
AUS = ["AU1", "AU6", "AU12", "AU15"]
A4_TEXT_WIDTH = round((210 / 25.4 - 2) * 96)
# Text that is hidden, tiny, off the page, or wider than its box.
LOST_TEXT = """() => [...document.querySelectorAll("body *:not(thead, thead *, svg, svg *)")]
  .filter(each => {
    const box = each.getBoundingClientRect()
    return each.textContent.trim() && (!each.checkVisibility() || !box.width || box.left < 0
      || box.right > innerWidth + 1 || each.scrollWidth > each.clientWidth + 1 && each.clientWidth
      || parseFloat(getComputedStyle(each).fontSize) < 9)
  }).map(each => each.outerHTML.slice(0, 100))"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    frames, trials, second = simulate_study(6, 2, 2, 15, fps=5, effect=0.9)
    for table in (frames, trials, second):
        table["sequence"] = HOSTILE + table["sequence"] + "w" * 200
    trials["condition"] = trials["condition"].replace({"control": HOSTILE + "w" * 100})
    watched = frames["sequence"].str.contains("_01") | (frames["frame"] % 5 == 0)
    codes = pd.concat([frames[watched].assign(coder="A"), second[:450].assign(coder="B")])
    codes = codes[[*KEY, "coder", *AUS, "AU12_intensity"]]
    codes = pd.concat([codes, codes[:1].assign(frame=999)]).assign(AU43=0)
    measurements = frames[[*KEY, "time", *(f"{au}_score" for au in AUS)]]
    folder = tmp_path_factory.mktemp("report")
    complete(measurements, codes, trials=trials, jobs=1).save(folder)
    return folder


def place_of(row, mark):
    axis, dot = row.locator("svg").bounding_box(), row.locator(mark).bounding_box()
    return (dot["x"] + dot["width"] / 2 - axis["x"]) / axis["width"]


def numbers_in(cell):
    return [float(number) for number in re.findall(r"[-+]?\d+\.\d+", cell.inner_text())]


def test_the_page_shows_the_files_numbers_and_needs_nothing_else(out, page):
    address, events = (out / "report.html").as_uri(), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(address)
    assert events == [address]
    sections = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert sections[:4] == ["trust", "conditions", "next", "scores"]

    verdict = pd.read_csv(out / "verdict.csv").set_index(["method", "au", "metric"])
    for table, metric in [
        ("#scores-unseen .occurrence", "kappa"),
        ("#scores-unseen .intensity", "icc"),
        ("#scores-between .occurrence", "kappa-between"),
        ("#scores-events .events", "event-f1"),
    ]:
        row = page.locator(f"{table} tr", has_text="AU12 lip corner puller")
        score = verdict.loc["aurepro", "AU12", metric].tolist()
        assert numbers_in(row.locator(".main")) == pytest.approx(score, abs=0.0051)
        assert place_of(row, ".ours circle") == pytest.approx(score[0], abs=0.01)

    effects = pd.read_csv(out / "effects.csv").dropna(subset=["versus", "value"]).set_index("au")
    row = page.locator(".chart", has_text="AU12 lip").locator(".difference")
    value, low, high = effects.loc["AU12", ["value", "low", "high"]]
    assert numbers_in(row.locator(".num")) == pytest.approx(
        [100 * value, 100 * low, 100 * high], abs=0.051
    )
    assert (place_of(row, "circle") > place_of(row, ".rule")) == (value > 0)
    n_clear = ((effects["low"] > 0) | (effects["high"] < 0)).sum()
    assert page.locator(".difference").count() == len(effects) == 6
    assert page.locator(".clear").count() == n_clear > 0
    assert f"excludes 0 for {n_clear} of them, and would for about 0.3 by" in page.inner_text(
        "#conditions"
    )

    text = page.inner_text("body")
    assert "frame 999" in page.inner_text("#cautions")
    assert not re.search(r"\b(nan|None|NA)\b", text)
    assert HOSTILE[:25] in text
    assert page.locator("#injected, script, details, [title]").count() == 0


def test_nothing_vanishes_on_a_phone_or_on_paper(out, page):
    page.goto((out / "report.html").as_uri())
    for media, width in [
        ("screen", 1280),
        ("screen", 780),
        ("screen", 360),
        ("print", A4_TEXT_WIDTH),
    ]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(LOST_TEXT) == []
        plots = page.locator("svg").evaluate_all("all => all.map(each => each.clientWidth)")
        assert min(plots) > 50

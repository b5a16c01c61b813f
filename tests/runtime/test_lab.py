import json
import os
import sys
import urllib.error
import urllib.request

import pytest

from aurepro.runtime import lab
from tests.servers import serving


def test_an_edited_copy_is_never_overwritten_and_an_unedited_one_is_updated(tmp_path, monkeypatch):
    home, work = tmp_path / "home", tmp_path / "work"
    monkeypatch.setattr(lab, "HOME", home)
    monkeypatch.setattr(lab, "NOTEBOOKS", home / "notebooks")
    monkeypatch.setattr(lab, "GALLERY", home / "figures")
    (home / "notebooks").mkdir(parents=True)
    for release in ("first", "second", "third"):
        for name in "ab":
            (home / "notebooks" / f"{name}.ipynb").write_text(release)
        lab.copy_notebooks(work)
        if release == "first":
            (work / "notebooks" / "a.ipynb").write_text("mine")
    assert [path.read_text() for path in sorted(work.glob("notebooks/*"))] == ["mine", "third"]


@pytest.mark.slow
def test_a_reader_opens_the_start_page_runs_a_walkthrough_and_moves_a_slider(tmp_path, page):
    from playwright.sync_api import expect

    # A reader whose own settings switch the token off, and whose python3 kernel is another Python.
    own = tmp_path / "jupyter"
    (own / "kernels" / "python3").mkdir(parents=True)
    (own / "jupyter_server_config.py").write_text("c.IdentityProvider.token = ''")
    spec = {"argv": ["false"], "display_name": "Other", "language": "python"}
    (own / "kernels" / "python3" / "kernel.json").write_text(json.dumps(spec))
    environment = os.environ | {"JUPYTER_CONFIG_DIR": str(own), "JUPYTER_DATA_DIR": str(own)}
    command = [sys.executable, "-m", "aurepro", "lab", tmp_path / "mon étude"]
    page.set_default_timeout(120_000)
    expect.set_options(timeout=120_000)

    with serving(command, env=environment) as (address, token):
        page.goto(f"{address}/?token={token}")
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(f"{address}/api/contents")
        link = page.get_by_role("link", name="Faces as action units")
        link.wait_for()
        page.screenshot(path=tmp_path / "start.png")
        link.click()
        expect(page.locator(".lm-TabBar-tab.jp-mod-current")).to_contain_text("1_faces")
        page.get_by_text("Python 3 (aurepro) | Idle").wait_for()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()

        widget = page.locator(".jp-OutputArea-output:has(.noUi-handle)").first
        for _ in range(600):  # JupyterLab draws only the cells that are in view
            if widget.is_visible():
                break
            page.locator(".jp-WindowedPanel-outer").evaluate(
                "panel => panel.scrollTop = (panel.scrollTop + 500) % (panel.scrollHeight - 700)"
            )
            page.wait_for_timeout(200)
        picture = widget.locator("img")
        before = picture.screenshot()
        source = picture.get_attribute("src")
        widget.locator(".noUi-handle").first.press("End")
        expect(picture).not_to_have_attribute("src", source)
        assert picture.screenshot() != before
        page.screenshot(path=tmp_path / "widget.png")

"""`aurepro lab` and the walkthroughs, as a student meets them in a real browser."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import nbformat
import pytest
from playwright.sync_api import expect

from tests.servers import serving
from tests.walkthroughs import WALKTHROUGHS

pytestmark = pytest.mark.slow
PATIENCE = 180_000  # milliseconds, of which only a failure uses all
NARROW = {"width": 900, "height": 700}


@pytest.fixture(autouse=True)
def patient(page):
    page.set_default_timeout(PATIENCE)
    expect.set_options(timeout=PATIENCE)
    yield
    expect.set_options(timeout=None)


@contextmanager
def lab(home):
    """The lab of a student whose PATH lacks aurepro, and whose own kernel is another Python."""
    (home / "kernels/python3").mkdir(parents=True, exist_ok=True)
    spec = {"argv": ["false"], "display_name": "Other", "language": "python"}
    (home / "kernels/python3/kernel.json").write_text(json.dumps(spec))
    own = {"HOME": str(home), "JUPYTER_DATA_DIR": str(home), "PATH": os.defpath}
    command = [sys.executable, "-m", "aurepro", "lab", home / "mon étude"]
    with serving(command, env=os.environ | own) as (address, token):
        yield lambda path="": f"{address}{path}?token={token}"


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    settings = home / "mon étude/.jupyterlab/settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    # JupyterLab would draw only the cells that are in view.
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    with lab(home) as address:
        yield address, home / "mon étude/notebooks/walkthroughs"


def choose(page, menu, *items):
    page.locator(".lm-MenuBar").get_by_text(menu, exact=True).click()
    for item in items:
        page.locator(".lm-Menu").get_by_text(item, exact=True).click()


def wait_for_kernel(page):
    page.get_by_text("Python 3 (aurepro) | Idle").wait_for()


def reopen(page, name):
    page.locator(".jp-DirListing-item", has_text=name).dblclick()
    wait_for_kernel(page)


def close_without_a_question(page, name):
    tab = page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text=name)
    expect(tab).not_to_have_class(re.compile("jp-mod-dirty"))
    tab.locator(".lm-TabBar-tabCloseIcon").click()
    expect(tab).to_have_count(0)


def run_all(page, n_cells):
    choose(page, "Edit", "Clear Outputs of All Cells")
    choose(page, "Run", "Run All Cells")
    failure = page.locator(".jp-OutputArea [data-mime-type='application/vnd.jupyter.stderr']")
    page.locator(".jp-InputPrompt", has_text=f"[{n_cells}]:").or_(failure).first.wait_for()
    assert failure.all_inner_texts() == []


def stop_kernels(page, address):
    for session in page.request.get(address("/api/sessions")).json():
        assert page.request.delete(address(f"/api/sessions/{session['id']}")).ok


def there_and_back(control):
    """Two actions: one gives a control another value, and the other puts its own back."""
    if control.locator(".noUi-handle").count():
        handle, readout = control.locator(".noUi-handle"), control.locator(".widget-readout")
        at_end = handle.get_attribute("aria-valuenow") == handle.get_attribute("aria-valuemax")
        value = readout.inner_text()

        def type_the_value():
            readout.fill(value)
            readout.press("Enter")

        return lambda: handle.press("Home" if at_end else "End"), type_the_value
    boxes = control.locator("input").all()
    if len(boxes) == 1:
        return boxes[0].click, boxes[0].click
    other, *_, chosen = sorted(boxes, key=lambda box: box.is_checked())
    return other.click, chosen.click


def try_every_control(page, cell):
    picture = cell.locator("img.widget-image")
    expect(picture).to_be_visible()
    assert picture.bounding_box()["width"] > 380
    assert picture.bounding_box()["x"] + picture.bounding_box()["width"] <= NARROW["width"]
    controls = cell.locator(".widget-vbox > *").all()
    assert controls
    for control in controls:
        for act in there_and_back(control):
            # A picture gets a new address when, and only when, its bytes change.
            before = picture.get_attribute("src")
            act()
            expect(picture, control.inner_text()).not_to_have_attribute("src", before)


@pytest.mark.parametrize("path", WALKTHROUGHS, ids=lambda path: path.stem)
def test_a_student_reads_plays_saves_and_comes_back(path, classroom, page):
    address, folder = classroom
    page.set_viewport_size(NARROW)
    page.goto(address(f"/lab/workspaces/{path.name[0]}/tree/notebooks/walkthroughs/{path.name}"))
    wait_for_kernel(page)
    close_without_a_question(page, path.name)
    assert (folder / path.name).read_bytes() == path.read_bytes()

    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    shown = [(n, each.get("data", {})) for n, cell in enumerate(cells) for each in cell.outputs]
    with_widget = [n for n, data in shown if data.get("text/plain") == "widget"]
    if with_widget:  # test_walkthroughs.py runs the others, without the cost of a browser
        reopen(page, path.name)
        run_all(page, sum(bool(cell.source) for cell in cells))
        for n in with_widget:
            try_every_control(page, page.locator(".jp-CodeCell").nth(n))
        choose(page, "File", "Save Notebook")
        close_without_a_question(page, path.name)
        stop_kernels(page, address)

        reopen(page, path.name)
        n_pictures = sum("image/png" in data for _, data in shown)
        expect(page.locator(".jp-RenderedImage img")).to_have_count(n_pictures)
        assert not page.get_by_text("Error displaying widget").count()
        close_without_a_question(page, path.name)
    stop_kernels(page, address)


def test_the_terminal_finds_aurepro_and_the_theme_and_tabs_outlast_a_restart(tmp_path, page):
    git = ["git", "-C", tmp_path / "mon étude"]
    tabs = page.locator(".lm-DockPanel-tabBar")
    with lab(tmp_path) as address:
        subprocess.run([*git, "init", "-q"], check=True)
        subprocess.run([*git, "add", "notebooks", "figures", ".copied.json"], check=True)
        page.goto(address())
        with page.expect_response(
            lambda reply: "/workspaces/" in reply.url and "1_faces" in str(reply.request.post_data)
        ):
            page.get_by_role("link", name="Faces as action units").first.click()
        choose(page, "Settings", "Theme", "JupyterLab Dark")
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", "JupyterLab Dark")

        with page.expect_websocket(lambda socket: "/terminals/" in socket.url) as terminal:
            choose(page, "File", "New", "Terminal")
        page.locator(".xterm-helper-textarea").focus()
        with terminal.value.expect_event("framereceived", lambda text: "status 0" in text):
            page.keyboard.type("aurepro --version; echo status $?\n")
        page.goto("about:blank")

    with lab(tmp_path) as address:
        page.goto(address())
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", "JupyterLab Dark")
        expect(tabs).to_contain_text("1_faces")
    untracked = ["ls-files", "--others", "--modified", "--exclude-standard"]
    ours = ["--exclude=.ipynb_checkpoints", "--exclude=.lock"]  # the checkout has neither to show
    assert subprocess.check_output([*git, *untracked, *ours], text=True) == ""

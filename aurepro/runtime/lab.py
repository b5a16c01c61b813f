"""`aurepro lab`: JupyterLab on the start page, in the checkout or in a working copy."""

import hashlib
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from aurepro.runtime.locations import GALLERY, HOME, IN_CHECKOUT, NOTEBOOKS
from aurepro.runtime.outputs import publishing

CONFIGURATION = {
    "kernels/python3/kernel.json": {
        "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": "Python 3 (aurepro)",
        "language": "python",
    },
    "lab/user-settings/@jupyterlab/docmanager-extension/plugin.jupyterlab-settings": {
        "defaultViewers": {"markdown": "Markdown Preview"}
    },
    "lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings": {
        "fetchNews": "false",
        "checkForUpdates": False,
    },
}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def copy_notebooks(folder: Path) -> None:
    """Copy the notebooks and the gallery, replacing only our own unedited copies."""
    patterns = ("[!.]*.*", "[!.]*/[!.]*.*")
    sources = [
        path for root in (NOTEBOOKS, GALLERY) for each in patterns for path in root.glob(each)
    ]
    record = folder / ".copied.json"
    with publishing(folder) as staging:
        copied = json.loads(record.read_bytes()) if record.exists() else {}
        for source in sources:
            name = source.relative_to(HOME).as_posix()
            if not (folder / name).exists() or _digest(folder / name) == copied.get(name):
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).write_bytes(source.read_bytes())  # without a read-only mode
                copied[name] = _digest(source)
        (staging / record.name).write_text(json.dumps(copied), encoding="utf-8")


def lab(folder: Path | None = None, port: int | None = None, browser: bool = True) -> None:
    """Serve JupyterLab on localhost, with its token on, until it is stopped."""
    if folder is None:
        folder = HOME if IN_CHECKOUT and os.access(NOTEBOOKS, os.W_OK) else Path("aurepro-lab")
    folder = folder.resolve()
    if folder != HOME.resolve():
        copy_notebooks(folder)
    # The user's own Jupyter settings could name another Python, or switch the token off.
    with TemporaryDirectory(prefix="aurepro-") as settings:
        for name, content in CONFIGURATION.items():
            Path(settings, name).parent.mkdir(parents=True)
            Path(settings, name).write_text(json.dumps(content), encoding="utf-8")
        os.environ.update(JUPYTER_CONFIG_DIR=settings, JUPYTER_PATH=settings)
        if not os.access(Path.home(), os.W_OK):
            os.environ["JUPYTER_DATA_DIR"] = settings
        if not os.environ.get("JUPYTER_TOKEN"):
            os.environ.pop("JUPYTER_TOKEN", None)
        from jupyterlab.labapp import LabApp

        LabApp.launch_instance(
            [
                f"--ServerApp.root_dir={folder}",
                "--ServerApp.ip=127.0.0.1",
                "--ServerApp.allow_root=True",  # as everyone is, in a container
                "--LabApp.default_url=/lab/tree/notebooks/README.md",
                *([f"--port={port}"] if port else []),
                *([] if browser else ["--no-browser"]),
            ]
        )

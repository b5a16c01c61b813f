"""A JupyterLab that always asks for its token, and runs this Python."""

import json
import os
import secrets
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

from ipykernel.ipkernel import IPythonKernel
from jupyter_core.paths import jupyter_config_dir
from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager

KERNEL = {"display_name": "Python 3 (aurepro)", "language": "python"}
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
KEPT_VARIABLES = ("JUPYTER_TOKEN", "JUPYTER_PORT", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
FIRST_SETTINGS = {
    "docmanager-extension/plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


class NotebookFiles(AsyncLargeFileManager):
    """Notebooks that are not changed by opening them, and whose widgets reopen as pictures."""

    async def get(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        """Describe the kernel as it will describe itself, or JupyterLab sees an unsaved edit."""
        file = await super().get(*arguments, **options)
        if file["type"] == "notebook" and file["content"]:
            metadata = file["content"]["metadata"]
            if metadata.get("kernelspec", {}).get("name") == "python3":
                metadata["kernelspec"] = {"name": "python3", **KERNEL}
                metadata["language_info"] = IPythonKernel.language_info
        return file

    async def save(self, model: dict[str, Any], path: str = "") -> dict[str, Any]:
        """Leave out live widgets, unless the reader has chosen to save their state."""
        notebook = model.get("content") if model.get("type") == "notebook" else None
        if notebook and "widgets" not in notebook.get("metadata", {}):
            drop_live_widgets(notebook)
        return await super().save(model, path)


def drop_live_widgets(notebook: dict[str, Any]) -> None:
    """Without its kernel a widget shows an error. Keep its still picture, or else nothing of it."""
    for cell in notebook.get("cells", []):
        for output in list(cell.get("outputs", [])):
            shown = output.get("data", {})
            if shown.pop(WIDGET_VIEW, None) and "image/png" not in shown:
                cell["outputs"].remove(output)


def _write_if_absent(path: Path, text: str) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def _ignore_other_settings() -> None:
    """Make Jupyter read no settings file, and only harmless environment variables.

    Too many settings can open a server, under too many names, to override them one by one.
    """
    for name, value in list(os.environ.items()):
        if name.startswith("JUPYTER") and not (name in KEPT_VARIABLES and value.strip()):
            del os.environ[name]
    os.environ["JUPYTER_NO_CONFIG"] = "1"


def serve(folder: Path, port: int | None, browser: bool) -> None:
    """Serve a folder on localhost until stopped. Its `.jupyterlab` keeps the theme and the tabs."""
    kept = folder / ".jupyterlab"
    _write_if_absent(kept / ".gitignore", "*\n")
    for plugin, settings in FIRST_SETTINGS.items():
        path = kept / f"settings/@jupyterlab/{plugin}.jupyterlab-settings"
        _write_if_absent(path, json.dumps(settings))

    _ignore_other_settings()
    scratch = Path(jupyter_config_dir())  # now a new, empty folder
    try:
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        kernel = json.dumps({"argv": command, **KERNEL})
        _write_if_absent(scratch / "kernels/python3/kernel.json", kernel)
        os.environ["JUPYTER_PATH"] = str(scratch)
        if not os.access(Path.home(), os.W_OK):
            os.environ["JUPYTER_DATA_DIR"] = str(scratch)
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        _launch(folder, kept, port, browser)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _launch(folder: Path, kept: Path, port: int | None, browser: bool) -> None:
    from jupyterlab.labapp import LabApp  # which reads the environment as it is imported

    options = {
        "ServerApp.root_dir": folder,
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.allow_root": True,  # as everyone is, in a container
        "ServerApp.cookie_secret": secrets.token_hex(),  # so no other server's login counts here
        "ServerApp.contents_manager_class": f"{__name__}.{NotebookFiles.__name__}",
        "ServerApp.jpserver_extensions": {"jupyterlab": True, "jupyter_server_terminals": True},
        "LabApp.default_url": "/lab/tree/notebooks/README.md",
        "LabApp.user_settings_dir": kept / "settings",
        "LabApp.workspaces_dir": kept / "workspaces",
    }
    if port:
        options["ServerApp.port"] = port
    if not browser:
        options["ServerApp.open_browser"] = False
    if os.name != "nt":  # Jupyter may otherwise start a login shell, which resets PATH
        options["ServerApp.terminado_settings"] = {"shell_command": [os.getenv("SHELL") or "sh"]}
    LabApp.launch_instance([f"--{name}={value}" for name, value in options.items()])

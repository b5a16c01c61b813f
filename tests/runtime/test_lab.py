import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from aurepro.cli import main
from aurepro.runtime import lab
from tests.servers import serving

OPEN_PROVIDER = """
from jupyter_server.auth import IdentityProvider, User

class Anyone(IdentityProvider):
    def get_user(self, handler):
        return User("anyone")

def _load_jupyter_server_extension(server):
    server.web_app.settings["identity_provider"] = Anyone()
"""
OPEN_SETTINGS = {
    "IdentityProvider": {"token": ""},
    "PasswordIdentityProvider": {"token": "", "hashed_password": "sha1:0:0"},
    "NotebookApp": {"token": "", "password": ""},
    "LabApp": {"token": ""},
    "ServerApp": {
        "token": "",
        "password": "",
        "allow_unauthenticated_access": True,
        "identity_provider_class": "anyone.Anyone",
        "jpserver_extensions": {"anyone": True},
    },
}
# `aurepro`, on a machine whose system and environment keep their Jupyter settings elsewhere.
ON_ANOTHER_MACHINE = """
import sys
from jupyter_core import paths
paths.SYSTEM_CONFIG_PATH[:] = ["system"]
paths.ENV_CONFIG_PATH.insert(0, "environment")
from aurepro.cli import main
sys.exit(main())
"""


def status(address):
    try:
        with urllib.request.urlopen(address) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        return error.code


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


@pytest.mark.parametrize("folder", [None, "mon étude"])
def test_copy_only_says_where_to_start_and_serves_nothing(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "aurepro.runtime.server", None)  # so importing it fails
    assert main(["lab", "--copy-only", *([folder] if folder else [])]) == 0
    named = [Path(line.split(": ")[1]) for line in capsys.readouterr().out.splitlines()[1:]]
    assert [path.suffix for path in named] == [".md", ".ipynb"]
    for path in named:
        assert path.is_file() and path.is_relative_to(tmp_path / (folder or "aurepro-lab"))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["files", "variables"])
def test_the_token_is_asked_for_whatever_other_settings_say(source, tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "JUPYTER_DATA_DIR": str(tmp_path / "data")}
    if source == "files":
        (tmp_path / "anyone.py").write_text(OPEN_PROVIDER)
        environment["JUPYTER_CONFIG_PATH"] = "named"
        for place in ("system", "environment", ".jupyter", "named", "work", "work/.jupyterlab"):
            (tmp_path / place / "jupyter_server_config.d").mkdir(parents=True)
            for app in ("", "_server", "_lab", "_notebook", "_server_terminals"):
                (tmp_path / place / f"jupyter{app}_config.json").write_text(
                    json.dumps(OPEN_SETTINGS)
                )
            (tmp_path / place / "jupyter_server_config.py").write_text("c.ServerApp.token = ''")
            (tmp_path / place / "jupyter_server_config.d/a.json").write_text(
                json.dumps(OPEN_SETTINGS)
            )
    else:
        (tmp_path / "empty").touch()
        environment |= {"JUPYTER_TOKEN": "", "JUPYTER_TOKEN_FILE": "empty"}
        environment["JUPYTER_SERVER_ALLOW_UNAUTHENTICATED_ACCESS"] = "true"

    command = [sys.executable, "-c", ON_ANOTHER_MACHINE, "lab", "work"]
    with serving(command, cwd=tmp_path, env=environment) as (address, token):
        for part in ("contents", "kernels", "terminals"):
            assert status(f"{address}/api/{part}") == 403
            assert status(f"{address}/api/{part}?token=") == 403
            assert status(f"{address}/api/{part}?token={token}") == 200

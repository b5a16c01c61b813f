"""`--scheduler`, on a real Dask scheduler and two worker processes on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from aurepro.cli import main
from aurepro.study import application
from tests.studies import contents, write_study

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
# Kills its worker, with no goodbye, in the middle of the first task after the fuse has appeared.
SABOTEUR = """
import os, pathlib, distributed

class Saboteur(distributed.WorkerPlugin):
    def transition(self, key, start, finish, **_):
        if finish == "executing":
            try:
                pathlib.Path("fuse").unlink()
            except FileNotFoundError:
                return
            os._exit(9)

async def dask_setup(worker):
    await worker.plugin_add(Saboteur())
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"))


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers."""
    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen([*DASK, *arguments, *LOOPBACK], cwd=tmp_path)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        (tmp_path / "saboteur.py").write_text(SABOTEUR, encoding="utf-8")
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        options = ["--scheduler-file", "scheduler.json", "--local-directory", "scratch"]
        options += ["--nthreads", "1", "--no-nanny", "--preload", "saboteur.py"]
        workers = [start("worker", *options) for _ in range(2)]
        file = tmp_path / "scheduler.json"
        with distributed.Client(scheduler_file=file, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(file.read_bytes())["address"], workers


@pytest.mark.parametrize("victim", ["complete", "apply"])
def test_outputs_equal_the_local_ones_with_or_without_a_killed_worker(
    study, cluster, tmp_path, monkeypatch, victim
):
    address, workers = cluster
    monkeypatch.setattr(application, "BATCH_BYTES", 1)
    monkeypatch.chdir(study.codes.parent)
    study = type(study)("video", "codes.csv", "subjects.csv")  # not the workers' own folder
    model = tmp_path / "local" / "complete" / "model.npz"
    commands = {"complete": study.complete, "apply": lambda out: study.apply(model, out)}
    for name, command in commands.items():
        assert main(command(tmp_path / "local" / name)) == 0
    for name in sorted(commands, key=victim.__eq__):
        if name == victim:
            (tmp_path / "fuse").touch()
        assert main([*commands[name](tmp_path / "dask" / name), "--scheduler", address]) == 0
    assert {worker.poll() for worker in workers} == {9, None}
    assert contents(tmp_path / "dask") == contents(tmp_path / "local")


def test_an_unreachable_scheduler_is_named(study, tmp_path, capsys):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert main([*study.complete(tmp_path), "--scheduler", address]) == 2
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err
    assert not contents(tmp_path)

"""The `aurepro` command. Each subcommand imports what it needs when it runs, so help is instant."""

import argparse
import errno
import io
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from aurepro import __version__
from aurepro.runtime.errors import InputError


def _whole_number(lowest: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or not lowest <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {lowest} up")
        return int(text)

    return convert


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="aurepro",
        description="Rebuild two papers on facial action units, or finish a partly coded video.",
    )
    parser.add_argument("--version", action="version", version=f"aurepro {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands", metavar="")

    def command(name: str, purpose: str) -> Callable[..., argparse.Action]:
        sentence = f"{purpose[0].upper()}{purpose[1:]}."
        return commands.add_parser(name, help=purpose, description=sentence).add_argument

    reproduce = command("reproduce", "rebuild the papers' tables and figures")
    reproduce(
        "--data", default="simulated", metavar="DIR", help="the databases (default: simulated)"
    )
    reproduce("--out", type=Path, metavar="DIR", help="default: figures/real or figures/simulated")
    reproduce(
        "--only",
        action="append",
        default=[],
        metavar="ITEM",
        help="such as lrbn/table_2, mlml or studies; repeatable",
    )
    reproduce(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="NAME=VALUE",
        help="change a notebook parameter; repeatable",
    )
    reproduce(
        "--sweep",
        action="append",
        default=[],
        dest="sweeps",
        metavar="NAME=A,B,C",
        help="run once for each value, and count how often each claim held; repeatable",
    )

    plan = command("plan", "choose a random, even sample of frames to code, as a blank sheet")
    complete = command("complete", "code the frames that a lab left uncoded, with a verdict")
    apply = command("apply", "code more video with a model that `complete` saved")
    apply("model", type=Path, metavar="MODEL", help="a model.npz")
    for add in (plan, complete, apply):
        add(
            "measurements",
            type=Path,
            nargs="+",
            metavar="MEASUREMENTS",
            help="a face detector's files, frame tables, or folders of them",
        )
        add("--subjects", type=Path, metavar="FILE", help="a table of sequence and subject")
        add("--trials", type=Path, metavar="FILE", help="a table of sequence and condition")
        add("--fps", type=float, metavar="N", help="frames per second, if the files give no times")
        add("--face", metavar="ID", help="whom to read where a detector followed several people")
    for add in (plan, complete):
        add("--seed", type=_whole_number(0), default=0, metavar="N", help="default: 0")
    for add in (complete, apply):
        add("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
        add("--elan", action="store_true", help="also write an ELAN file for each video")
    plan("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    plan(
        "--frames",
        type=_whole_number(1),
        required=True,
        dest="n_frames",
        metavar="N",
        help="how many frames to code in all",
    )
    plan("--stretch", type=float, metavar="SECONDS", help="plan stretches, as a --watched table")
    complete(
        "--codes",
        type=Path,
        action="append",
        required=True,
        metavar="FILE_OR_FOLDER",
        help="coding sheets, or events in a table or from ELAN, BORIS or the Observer; repeatable",
    )
    complete(
        "--watched",
        type=Path,
        action="append",
        metavar="all|FILE",
        help="where coders looked for events: everywhere, or in a table's stretches; repeatable",
    )
    complete("--trust-codes", action="store_true", help="the codes are as you mean them")
    for add in (reproduce, complete, apply):
        add("--jobs", type=_whole_number(1), metavar="N", help="default: one per core")
        add("--scheduler", metavar="ADDRESS", help="send the work to this Dask scheduler")

    demo = command("demo", "try `complete` on simulated files")
    demo(
        "folder",
        type=Path,
        nargs="?",
        default=Path("aurepro-demo"),
        metavar="DIR",
        help="default: aurepro-demo",
    )

    lab = command("lab", "open the walkthroughs and notebooks in JupyterLab")
    lab(
        "folder",
        type=Path,
        nargs="?",
        metavar="DIR",
        help="a working folder (default: the checkout, or else aurepro-lab)",
    )
    lab("--port", type=_whole_number(1), metavar="N", help="default: the first free one from 8888")
    lab("--no-browser", dest="browser", action="store_false", help="only print the address")
    lab(
        "--copy-only",
        action="store_true",
        help="copy the notebooks to DIR (default: aurepro-lab) and start nothing, "
        "for JupyterHub and Colab",
    )
    return parser


def _run(command: str, **options: Any) -> int:
    if command == "reproduce":
        from aurepro.paper.runner.reproduce import reproduce

        return reproduce(**options)
    if command == "lab":
        from aurepro.runtime.lab import lab

        lab(**options)
    elif command == "plan":
        from aurepro.study.plan import plan

        print(plan(**options), f"Plan: {options['out']}", sep="\n")
    elif command == "apply":
        from aurepro.study.application import apply

        print(apply(**options), f"Labels: {options['out'] / 'labels.csv'}", sep="\n")
    elif command == "demo":
        from aurepro.study.demo import prepare_demo

        arguments = prepare_demo(**options)
        print(f"Wrote simulated files to {options['folder']}. Running:\n")
        print(f"  aurepro {shlex.join(arguments)}\n", flush=True)
        return _run(**vars(_parser().parse_args(arguments)))
    else:
        from aurepro.study.completion import complete

        out, elan = options.pop("out"), options.pop("elan")
        study = complete(**options)
        print(study, *study.save(out, elan=elan), f"Report: {out / 'report.html'}", sep="\n")
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit with 0 on success, 1 on a failure, 2 on bad input and 130 when interrupted."""
    options = vars(_parser().parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):  # an id need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # `kill` then unwinds as Ctrl-C does, stopping kernels and removing half-written files.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(**options)
    except InputError as error:
        print(f"aurepro: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"aurepro: {error}", file=sys.stderr)
        return 1 if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else 2
    except MemoryError:
        print("aurepro: out of memory. Give fewer videos at a time.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("aurepro: interrupted. Earlier outputs are whole.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, before)

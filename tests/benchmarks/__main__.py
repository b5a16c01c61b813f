"""Run the benchmarks, and print each area as a Markdown table."""

import argparse
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import Row

AREAS = ["lrbn", "mlml", "svm", "commands", "startup", "accuracy", "in_time", "codes", "effects"]


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def cells(result):
    if isinstance(result, Row):
        ratio = result.peer / result.ours
        times = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"
        target = (
            f"{result.target:,g}×" + " (short)" * (ratio < result.target) if result.target else ""
        )
        return duration(result.ours), duration(result.peer), times, target
    return f"{result.value:.3g} {result.unit}".strip(), "", "", str(result.target or "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; all by default")
    parser.add_argument("--data", type=Path, help="a folder of real databases, for accuracy")
    parser.add_argument("--large", action="store_true", help="add the cases that take minutes")
    arguments = parser.parse_args()
    for area in arguments.areas or AREAS:
        print(
            f"\n## {area}\n\n| work | size | ours | peer | ratio | target | note |\n{'|---' * 7}|"
        )
        for row in import_module(f"tests.benchmarks.{area}").run(arguments.data, arguments.large):
            print("|", " | ".join([row.work, row.size, *cells(row), row.note]), "|", flush=True)


if __name__ == "__main__":
    main()

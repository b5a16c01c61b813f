"""Reading event codings, and turning them into frames."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd

from aurepro import read_codes
from aurepro.data.join import join_codes
from tests.benchmarks.harness import Figure
from tests.codings import elan_files, footage, in_seconds, write_coding

FPS, N_FRAMES, N_EVENTS = 25, 1000, 100  # per video
AUS = [f"AU{number}" for number in (1, 2, 4, 5, 6, 7, 9, 12, 14, 15, 17, 25)]


def study(n_videos):
    rng, names = np.random.default_rng(0), [f"v{number}" for number in range(n_videos)]
    first = rng.integers(1, N_FRAMES - 50, n_videos * N_EVENTS)
    coding = {
        "sequence": np.repeat(names, N_EVENTS),
        "name": rng.choice(AUS, len(first)),
        "text": rng.choice(list("ABCDE"), len(first)),
        "first": first,
        "last": first + rng.integers(0, 50, len(first)),
    }
    return footage(names, N_FRAMES, FPS), pd.DataFrame(coding)


def processor_time(function):
    start = process_time()
    result = function()
    return result, process_time() - start


def run(data, large):
    for n_videos in (100, 1000):
        frames, coding = study(n_videos)
        size, full = f"{len(coding):,} events on {len(frames):,} frames", n_videos == 1000
        with TemporaryDirectory() as folder:
            table, elan = (
                write_coding(form, coding, FPS, Path(folder, form.__name__))
                for form in (in_seconds, elan_files)
            )
            codes, seconds = processor_time(partial(read_codes, table, watched="all"))
            yield Figure("read a table of events", size, seconds, "s")
            _, seconds = processor_time(partial(join_codes, frames, codes))
            yield Figure("join 12 AUs with intensities", size, seconds, "s", 2 if full else None)
            _, seconds = processor_time(partial(read_codes, elan, watched="all"))
            yield Figure(
                "read ELAN files", f"{n_videos:,} files", seconds, "s", 10 if full else None
            )

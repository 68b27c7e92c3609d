"""Time and peak memory of each stage as the data grows.

Usage: python benchmarks/scale.py MULTIMODAL_DATA FOLDER [CAPTURES ...]
The rows of DATA are repeated, each time under new subjects and with a slightly moved box, so nothing is cached.
"""

import itertools
import os
import sys
import time
from pathlib import Path

import numpy as np
from common import measured

from keras_fas.datasets.readers import open_dataset
from keras_fas.io.streams import MULTIMODAL
from keras_fas.io.tables import write_table

PREPARE = """
import sys
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.inference.loading import load_model
prepare(open_dataset(sys.argv[1]).captures, load_model("multimodal").cropper())
"""


def manifest(source: Path, path: Path, count: int) -> None:
    captures = open_dataset(source).captures
    repeated = ((turn, capture) for turn in itertools.count() for capture in captures)
    rows = (
        [*(c.sources[name].path for name in MULTIMODAL), str(c.boxes["rgb"].shifted(turn / 100, 0)),
         "live" if c.live else "attack", c.attack, f"{c.subject}-{turn}"]
        for turn, c in itertools.islice(repeated, count)
    )  # fmt: skip
    write_table(path, [*MULTIMODAL, "box", "label", "attack", "subject"], rows)


def main(source: Path, folder: Path, counts: list[int]) -> None:
    for count in counts:
        os.environ["KFAS_CACHE"] = str(folder / f"cache-{count}")
        manifest(source, data := folder / f"{count}.csv", count)
        start = time.perf_counter()
        open_dataset(data)
        print(f"{count} open: {time.perf_counter() - start:.2f} s")
        once = ["--epochs", "1", "--set", "jitter_copies=0"]
        commands = {
            "train": ["train", data, "--arch", "msfa-mobile", "--out", folder / f"run-{count}", *once],
            "evaluate": ["evaluate", "multimodal", data, "--out", folder / f"evaluation-{count}"],
            "predict": ["predict", "multimodal", "--manifest", data, "--json"],
        }
        print(count, "prepare: {:.0f} s, {:.0f} MB".format(*measured(data, program=[sys.executable, "-c", PREPARE])))
        for name, command in commands.items():
            print(count, name + ": {:.0f} s, {:.0f} MB".format(*measured(*command)), flush=True)
    rng = np.random.default_rng(0)
    rows = (
        ("live" if n % 5 == 0 else "attack", rng.normal(3 * (n % 5 == 0)), f"a{n % 5}", n // 500, n // 50)
        for n in range(10**6)
    )
    write_table(scores := folder / "scores.csv", ["label", "score", "attack", "subject", "clip"], rows)
    print("a million scores: {:.1f} s, {:.0f} MB".format(*measured("metrics", scores, "--threshold", 1, "--json")))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), [int(count) for count in sys.argv[3:]] or [10_000, 100_000])

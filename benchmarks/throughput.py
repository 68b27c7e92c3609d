"""The rate of `kfas train`, in turn with that of another checkout if one is named.

Usage: python benchmarks/throughput.py STEREO_DATA MULTIMODAL_DATA [OTHER_CHECKOUT]
A rate is the median of the epochs after the first, which also traces the step. The time is the whole command's.
"""

import csv
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import measured

CHECKOUTS = {"this": Path(__file__).parents[1]} | ({"other": Path(sys.argv[3])} if sys.argv[3:] else {})
# For each architecture: which data, epochs in each stage, and rounds.
RUNS = {"slnet-mobile": (1, 8, 3), "msfa-mobile": (2, 6, 8), "slnet": (1, 2, 1), "msfa": (2, 2, 1)}

for arch, (data, epochs, rounds) in RUNS.items():
    rates, seconds = {name: [] for name in CHECKOUTS}, {}
    for name, checkout in list(CHECKOUTS.items()) * rounds:
        folders = ("", "cli", "mobile_export", "recipes")
        os.environ["PYTHONPATH"] = os.pathsep.join(str(checkout.resolve() / folder) for folder in folders)
        os.environ["PYTHONSAFEPATH"] = "1"
        with tempfile.TemporaryDirectory() as run:
            plain = ["--epochs", epochs, *(["--set", "stages=[plain]"] if arch == "msfa" else [])]
            seconds[name] = measured("train", sys.argv[data], "--arch", arch, "--out", run, *plain)[0]
            with Path(run, "history.csv").open() as file:
                rates[name] += [float(row["rate"]) for row in csv.DictReader(file)][1:]
    print(arch, *(f"{name}: {median(rates[name]):.0f} captures/s, {seconds[name]:.0f} s;" for name in CHECKOUTS))

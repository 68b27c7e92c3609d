"""The whole path, from nothing to two int8 files, in a few minutes."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from keras_fas.datasets.readers import open_dataset
from keras_fas.evaluation.evaluate import evaluate
from keras_fas.evaluation.metrics import Metrics
from keras_fas.inference.checker import LivenessChecker
from keras_fas.inference.verdict import Result
from keras_fas.io.files import is_ours, refuse_overwrite
from keras_fas.simulation.dataset import MARKER, Simulation
from keras_fas.simulation.instruments import PAPER_SPECIES
from keras_fas.training import train
from keras_fas.training.folder import SETTINGS
from keras_fas.utils.backend import start_keras
from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import label_messages, say
from kfas_export.benchmark import benchmark
from kfas_export.exporting import export

# How to simulate, and how to train. With fewer than 100 dev subjects, the threshold is a matter of luck.
_PLANS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "stereo": (
        {
            "subjects": 460,
            "held_out": (100, 50),
            "species": (*PAPER_SPECIES["stereo"], "mismatch"),
            "live_clips": 4,
            "size": (192, 192),
        },
        {"arch": "slnet-mobile", "warp": 0.6, "epochs": 22, "clutter": 0},
    ),
    "multimodal": (
        {
            "subjects": 380,
            "held_out": (100, 50),
            "species": (*PAPER_SPECIES["multimodal"], "print"),
            "live_clips": 5,
            "size": (160, 160),
        },
        {"arch": "msfa-mobile", "epochs": 20, "flatten": 0.12, "max_apcer": 0.001},  # the pretrained model's rule
    ),
}


@dataclass(frozen=True)
class Outcome:
    file: Path
    metrics: Metrics
    latency_ms: float
    examples: dict[str, Result]


def run_demo(out: Path, seed: int = 0, force: bool = False) -> Iterator[Outcome]:
    """The two kinds of camera run side by side, each in its own process."""
    for kind in _PLANS:
        if (out / f"{kind}.tflite").exists() and not is_ours(out / f"{kind}-data", MARKER):
            raise InputError(f"{out / kind}.tflite is not from an earlier demo, and stays. Choose another --out.")
        refuse_overwrite(out / f"{kind}.tflite", force)
        refuse_overwrite(out / f"{kind}-data", force, MARKER)
        refuse_overwrite(out / f"{kind}-run", force, SETTINGS)
    with ProcessPoolExecutor(len(_PLANS), multiprocessing.get_context("spawn")) as pool:
        files = list(pool.map(partial(_make, out, seed), _PLANS))
    for kind, file in zip(_PLANS, files, strict=True):
        checker, dataset = LivenessChecker.load(file), open_dataset(out / f"{kind}-data")
        tested = evaluate(checker.model, dataset)
        shown = {"a live face" if capture.live else "an attack": capture for capture in tested.crops.captures[::-1]}
        examples = {name: checker.judge(capture.frames(), capture.boxes) for name, capture in shown.items()}
        yield Outcome(file, tested.metrics, benchmark(file, rounds=50)["median_ms"], examples)


def _make(out: Path, seed: int, kind: str) -> Path:
    share = str(max((os.cpu_count() or 1) // len(_PLANS), 1))
    os.environ.update(dict.fromkeys(("LOKY_MAX_CPU_COUNT", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), share))
    start_keras("tensorflow")
    label_messages(kind)
    simulation, settings = _PLANS[kind]
    data, run = out / f"{kind}-data", out / f"{kind}-run"
    say(f"Simulating {simulation['subjects']} subjects")
    Simulation(kind, frames=1, seed=seed, **simulation).write(data, force=True)
    train(data, out=run, force=True, seed=seed, **settings)
    say("Exporting to int8")
    return export(run, out / f"{kind}.tflite", force=True).path

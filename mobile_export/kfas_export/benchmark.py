"""A model's size, cost and latency."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_fas.faces.cropping import stacked
from keras_fas.inference.litert import LiteRTNetwork
from keras_fas.inference.loading import load_model
from keras_fas.inference.looks import score_batch
from keras_fas.inference.spec import ModelSpec
from keras_fas.io.images import decode_image, encode_image
from keras_fas.utils.errors import InputError, Unusable
from kfas_export.graph import graph_facts
from kfas_export.quantize import quantize

FRAME = (640, 480)


def interleaved(tasks: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, dict[str, float]]:
    """Time the tasks in turn, a few calls at a time, so that a change in load falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(-(-rounds // 5)):
        for name, task in tasks.items():
            task()
            for _ in range(5):
                start = time.perf_counter()
                task()
                times[name].append(1e3 * (time.perf_counter() - start))
    return {
        name: {"median_ms": float(np.median(ms)), "p99_ms": float(np.percentile(ms, 99))} for name, ms in times.items()
    }


def sample_frames(spec: ModelSpec) -> dict[str, np.ndarray]:
    """A simulated live capture, at 640×480, in which the detector finds the face."""
    from keras_fas.simulation.studio import Studio

    cropper = _without_landmarks(spec).cropper()
    for subject in range(50):
        frames = next(Studio(spec.kind, ["live"], size=FRAME).film(subject)).shot.images
        if spec.depth_kind == "relative":
            frames["depth"] = cv2.convertScaleAbs(frames["depth"], alpha=0.15)
        try:
            cropper.crop(frames, cropper.find(frames, {}))
        except Unusable:
            continue
        return frames
    raise InputError("The model's limits refuse every simulated capture, so it cannot be timed.")


def _without_landmarks(spec: ModelSpec) -> ModelSpec:
    return spec.replace(registration="translation") if spec.registration == "landmarks" else spec


def benchmark(model: str | Path, imports: Sequence[str] = (), rounds: int = 200) -> dict[str, Any]:
    """Time a model on one thread. A Keras model is timed as its float32 export."""
    loaded = load_model(model, imports)
    spec, network = loaded.spec, loaded.network
    if not isinstance(network, LiteRTNetwork):
        from kfas_export.convert import convert

        network = LiteRTNetwork(quantize(convert(loaded.keras_model), "none"))
    facts, frames, cropper = (
        graph_facts(network.graph),
        sample_frames(spec),
        _without_landmarks(spec).cropper(),
    )
    boxes = cropper.find(frames, {})
    batch = stacked([cropper.crop(frames, boxes)])
    files = {name: encode_image(image, ".jpg" if image.ndim == 3 else ".png") for name, image in frames.items()}
    stages = {
        "decode": lambda: [decode_image(content) for content in files.values()],
        "detect": lambda: cropper.find(frames, {}),
        "register_and_crop" if spec.kind == "stereo" else "crop": lambda: cropper.crop(frames, boxes),
        "network": lambda: network(batch),
    }
    if spec.second_look:  # whatever this capture scores, it is timed as a close call
        always = spec.replace(second_look=spec.second_look.model_dump() | {"lowest": -1e30, "highest": 1e30})

        def close_call() -> np.ndarray:
            cuts = cropper.cuts(frames, boxes)
            return score_batch(network, always, stacked([next(cuts)]), lambda _: stacked(cuts))

        stages["crop_and_network_on_a_close_call"] = close_call
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        times = interleaved(stages, rounds)
    finally:
        cv2.setNumThreads(threads)
    return {
        "model": str(model),
        "quantization": spec.quantization or "none",
        "size_bytes": loaded.path.stat().st_size,
        "parameters": spec.parameters,
        "multiply_adds": facts.multiply_adds,
        "partitions": facts.partitions,
        "fully_delegated": facts.fully_delegated,
        **times["network"],
        "stages_ms": {name: timing["median_ms"] for name, timing in times.items()},
    }

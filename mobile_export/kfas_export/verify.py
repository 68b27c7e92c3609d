"""The checks that a graph must pass before it is written."""

import cv2
import numpy as np

from keras_fas.evaluation.metrics import Metrics, headline
from keras_fas.faces.framing import Framing
from keras_fas.inference.looks import Network
from keras_fas.io.streams import CHANNELS
from keras_fas.utils.errors import InputError

MAX_ACER_RISE = 0.005
MAX_APCER_RISE = 0.002
_TOLERANCES = {"none": 0.005, "float16": 0.05, "dynamic": 0.3}  # of the scores' size, when there is no data
_ADVICE = "Nothing was written. Try --qat, --quantize float16, or training for longer."


class AccuracyLoss(InputError):
    """The exported graph is worse than the Keras model."""


def check_error_rates(before: Metrics, after: Metrics) -> None:
    """Each allowance is at least what one more mistake in the smallest class or species costs."""
    counts = before["counts"]
    smallest = min(counts["by_attack"].values())
    allowed = {
        "acer": max(MAX_ACER_RISE, 0.5 / min(smallest, counts["live"])),
        "apcer": max(MAX_APCER_RISE, 1 / smallest),
    }
    for name, allowance in allowed.items():
        if after[name] - before[name] > allowance + 1e-9:
            raise AccuracyLoss(
                f"On the dev data {name.upper()} rose by more than {100 * allowance:.2f} points "
                f"(Keras: {headline(before)}; exported: {headline(after)}). {_ADVICE}"
            )


def check_accepts(rates: Metrics | None) -> None:
    if rates and rates["bpcer"] == 1:
        raise InputError(
            f"At its threshold of {rates['threshold']:.3g} the model rejects every live dev capture, so it would admit "
            "no one. Nothing was written. Train for longer or on more data; kfas inspect lists unusable captures."
        )


def probes(framing: Framing, count: int = 8) -> dict[str, np.ndarray]:
    """A black frame, then smooth random crops."""
    rng, size, batch = np.random.default_rng(0), framing.crop_size, {}
    for name in framing.streams:
        shape = (size, size, CHANNELS[name])
        offset = 600 * (name == "depth" and framing.depth_kind == "metric")
        crops = [
            cv2.resize(rng.uniform(0, 255, (8, 8, shape[2])), shape[:2]).reshape(shape) + offset for _ in range(count)
        ]
        batch[name] = np.array([np.zeros(shape), *crops], np.float32)
    return batch


def check_runs(exported: Network, framing: Framing) -> None:
    try:
        if not np.isfinite(exported(probes(framing))).all():
            raise RuntimeError("its score is not finite")
    except RuntimeError as error:
        raise AccuracyLoss(f"The exported graph fails on a black or random frame: {error}. {_ADVICE}") from None


def check_scores(original: Network, exported: Network, framing: Framing, mode: str) -> None:
    expected, found = original(probes(framing)), exported(probes(framing))
    if (gap := np.abs(found - expected).max()) > _TOLERANCES[mode] * (1 + np.abs(expected).max()):
        raise AccuracyLoss(f"The exported graph's scores differ from the Keras model's by {gap:.3g}. {_ADVICE}")

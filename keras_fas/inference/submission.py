"""The CASIA challenges' submission file."""

import math
from collections.abc import Sequence
from pathlib import Path

from keras_fas.datasets.capture import Capture
from keras_fas.inference.verdict import Result
from keras_fas.io.files import write_bytes


def _probability(result: Result) -> float:
    """Above 0.5 is live, since that is where the challenges cut. Undecided is 0."""
    return 0.0 if result.score is None else 1 / (1 + math.exp(min((result.threshold - result.score) / 4, 700)))


def write_submission(path: Path, captures: Sequence[Capture], results: Sequence[Result]) -> None:
    """Each line of the list, without its label, and then the mean probability of its frames."""
    lines: dict[str, tuple[str, list[float]]] = {}
    for capture, result in zip(captures, results, strict=True):
        listed = capture.listed or " ".join(source.path for source in capture.sources.values())
        lines.setdefault(capture.where, (listed, []))[1].append(_probability(result))
    write_bytes(
        path,
        "".join(f"{listed} {sum(values) / len(values):.12f}\n" for listed, values in lines.values()).encode(),
    )

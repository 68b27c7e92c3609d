"""`report.html`: one file that needs no network."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from keras_fas.datasets.capture import Capture
from keras_fas.evaluation.metrics import measure, percent
from keras_fas.evaluation.mistakes import Mistake
from keras_fas.evaluation.scores import Scores
from keras_fas.io.files import write_bytes
from keras_fas.io.images import encode_image


def origin_of(captures: Sequence[Capture]) -> str:
    """`simulated`, `real`, or `simulated and real`."""
    return " and ".join(sorted({"simulated" if capture.simulated else "real" for capture in captures}, reverse=True))


def _embedded(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def write_report(
    path: Path, scores: Scores, threshold: float, *, facts: Mapping[str, str], origin: str,
    history: Sequence[Mapping[str, Any]] = (), notes: Sequence[str] = (), mistakes: Sequence[Mistake] = (),
) -> None:  # fmt: skip
    import jinja2

    from keras_fas.evaluation import plots

    figures = {"Score histograms": plots.histograms(scores, threshold)}
    if scores.live.any() and not scores.live.all():
        figures |= {"ROC curve": plots.roc_curves({"": scores}), "DET curve": plots.det_curve(scores)}
    if history:
        losses = {"train": [row["loss"] for row in history], "dev": [row["dev_loss"] for row in history]}
        errors = {"dev": [100 * row["dev_acer"] for row in history]}
        figures |= {
            "Training loss": plots.lines(losses, "Loss", "Cross-entropy"),
            "Dev ACER": plots.lines(errors, "ACER", "%"),
        }
    environment = jinja2.Environment(loader=jinja2.PackageLoader("keras_fas", "evaluation"), autoescape=True)
    environment.filters |= {"percent": percent, "embedded": _embedded}
    page = environment.get_template("report.html.jinja").render(
        metrics=measure(scores, threshold), facts=facts, origin=origin, notes=notes, figures=figures,
        mistakes=[(mistake.caption, encode_image(mistake.picture, ".png")) for mistake in mistakes],
    )  # fmt: skip
    write_bytes(path, page.encode())

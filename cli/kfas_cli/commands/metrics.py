"""`kfas metrics`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kfas_cli import options as o
from kfas_cli.output import print_json, print_metrics


def metrics(
    scores: Annotated[Path, Argument(help="A CSV file with label and score, and optionally attack, subject and clip.")],
    threshold: Annotated[float | None, Option(help="Accept scores of at least this.")] = None,
    dev: Annotated[Path | None, Option(help="Choose the threshold from these scores.")] = None,
    max_apcer: Annotated[float, Option(min=0, max=1, help="With --dev; 1 gives the plain equal-error point.")] = 0.01,
    live_label: o.LiveLabel = None,
    as_json: o.Json = False,
) -> None:
    """Compute error rates from a file of scores."""
    from keras_fas.evaluation.metrics import measure_file

    (print_json if as_json else print_metrics)(measure_file(scores, threshold, dev, max_apcer, live_label))

"""`kfas evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from keras_fas.utils.progress import say
from kfas_cli import options as o
from kfas_cli.output import print_json, print_metrics


def evaluate(
    model: o.Model,
    data: o.Data,
    protocol: o.Protocol = None,
    test: Annotated[str, Option(help="species, overall, scale-up, scale-down or blur.")] = "species",
    out: Annotated[
        Path | None, Option(help="A folder for the scores and report. Default: a new one in evaluations/.")
    ] = None,
    show_mistakes: o.Mistakes = False,
    landmarks: o.Landmarks = None,
    detector: o.Detector = None,
    live_label: o.LiveLabel = None,
    depth_unit: o.DepthUnit = None,
    imports: o.Imports = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Measure a model on a data set's test split, at the model's own threshold."""
    from keras_fas.datasets.readers import ReadOptions, open_dataset
    from keras_fas.evaluation import evaluate as evaluation
    from keras_fas.inference.loading import load_model
    from keras_fas.io.files import numbered_folder, refuse_overwrite

    if out:
        refuse_overwrite(out, force, "scores.csv")
    dataset = open_dataset(data, ReadOptions(live_label, depth_unit or "mm"))
    loaded = load_model(model, imports or ())
    result = evaluation.evaluate(loaded, dataset, protocol, test, loaded.cropper(detector, landmarks))
    out = out or numbered_folder(Path("evaluations"))
    result.write(out, show_mistakes)
    (print_json if as_json else print_metrics)(result.metrics)
    say(f"Report: {out / 'report.html'}")

"""`kfas calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kfas_cli import options as o
from kfas_cli.output import print_rates


def calibrate(
    model: o.Model,
    data: o.Data,
    out: Annotated[Path, Option(help="A .keras or .tflite file, of the same type as the model.")],
    max_apcer: o.MaxApcer = None,
    landmarks: o.Landmarks = None,
    detector: o.Detector = None,
    live_label: o.LiveLabel = None,
    depth_unit: o.DepthUnit = None,
    imports: o.Imports = None,
    force: o.Force = False,
) -> None:
    """Refit a model's threshold on your data, without training."""
    from keras_fas.datasets.readers import ReadOptions, open_dataset
    from keras_fas.evaluation import calibration
    from keras_fas.evaluation.metrics import error_rates
    from keras_fas.inference.loading import load_model

    dataset = open_dataset(data, ReadOptions(live_label, depth_unit or "mm"))
    loaded = load_model(model, imports or (), trainable=out.suffix.lower() == ".keras")
    fit = calibration.calibrate(loaded, dataset, out, loaded.cropper(detector, landmarks), max_apcer, force)
    before = loaded.spec.threshold
    print_rates(
        {
            "Your captures, before": None if before is None else error_rates(fit.own, before),
            "Your captures, which chose the threshold, after": error_rates(fit.own, fit.threshold),
            "Our simulated captures, after": fit.simulated_rates,
        }
    )
    print(f"Wrote {out}. Threshold {'none' if before is None else f'{before:.3f}'} → {fit.threshold:.3f}.", fit.note)

"""`kfas calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kfas_cli import options as o


def calibrate(
    model: o.Model,
    data: o.Data,
    out: Annotated[Path, Option(help="A .keras or .tflite file, of the same type as the model.")],
    landmarks: o.Landmarks = None,
    detector: o.Detector = None,
    live_label: o.LiveLabel = None,
    depth_unit: o.DepthUnit = None,
    imports: o.Imports = None,
    force: o.Force = False,
) -> None:
    """Refit a model's threshold on your data, without training."""
    from keras_fas.datasets.readers import ReadOptions, open_dataset
    from keras_fas.evaluation.metrics import headline
    from keras_fas.inference.loading import load_model
    from keras_fas.training import calibration

    dataset = open_dataset(data, ReadOptions(live_label, depth_unit or "mm"))
    loaded = load_model(model, imports or (), trainable=out.suffix.lower() == ".keras")
    rates = calibration.calibrate(loaded, dataset, out, loaded.cropper(detector, landmarks), force)
    before = "none" if loaded.spec.threshold is None else f"{loaded.spec.threshold:.3f}"
    print(f"Wrote {out}. Threshold {before} → {rates['threshold']:.3f}. On the data that chose it: {headline(rates)}")

"""`kfas export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kfas_cli import options as o
from kfas_cli.output import print_next, print_rates


def export(
    model: o.Model,
    out: Annotated[Path | None, Option(help="The .tflite file.")] = None,
    quantize: Annotated[str | None, Option(help="int8 (default), dynamic, float16 or none.")] = None,
    data: Annotated[Path | None, Option(help="Calibration and dev data, in place of the run's own.")] = None,
    qat: Annotated[bool, Option("--qat", help="Fine-tune with int8 rounding first.")] = False,
    prune: Annotated[float, Option(metavar="SHARE", help="Zero this share of the weights first, such as 0.5.")] = 0.0,
    steps: Annotated[int, Option(help="Batches of fine-tuning for --qat and --prune.")] = 600,
    max_apcer: o.MaxApcer = None,
    android: Annotated[
        Path | None, Option(metavar="DIR", help="Write the model, the Kotlin library and test captures.")
    ] = None,
    landmarks: o.Landmarks = None,
    detector: o.Detector = None,
    live_label: o.LiveLabel = None,
    depth_unit: o.DepthUnit = None,
    imports: o.Imports = None,
    force: o.Force = False,
) -> None:
    """Write a TFLite file, after checking it against the Keras model."""
    from kfas_export.android_kit import export_for

    result = export_for(
        model, out, android, quantize=quantize, data=data, qat=qat, prune=prune, steps=steps, imports=imports or (),
        max_apcer=max_apcer, force=force,
        **o.given(landmarks=landmarks, detector=detector, live_label=live_label, depth_unit=depth_unit),
    )  # fmt: skip
    print_rates(
        {
            "Before: Keras on dev data of yours": result.keras_rates,
            "After: TFLite on dev data of yours": result.file_rates,
            "After: TFLite on our simulated captures": result.simulated_rates,
        }
    )
    print(f"Wrote {result.path} ({result.path.stat().st_size / 1000:.0f} KB)" + (f" and {android}" if android else ""))
    print_next("benchmark", result.path)

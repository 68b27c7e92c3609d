"""`kfas train`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from keras_fas.utils.progress import say
from kfas_cli import options as o
from kfas_cli.output import print_metrics, print_next, print_rates


def train(
    data: o.Data,
    out: Annotated[Path, Option(help="The run folder.")],
    arch: o.Arch = None,
    protocol: o.Protocol = None,
    epochs: o.Epochs = None,
    init: Annotated[str | None, Option(metavar="MODEL", help="Fine-tune this model.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    seed: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    max_apcer: o.MaxApcer = None,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Log for TensorBoard, in the run folder.")] = False,
    settings: o.SettingsFile = None,
    assignments: o.Assignments = None,
    landmarks: o.Landmarks = None,
    detector: o.Detector = None,
    live_label: o.LiveLabel = None,
    depth_unit: o.DepthUnit = None,
    show_mistakes: o.Mistakes = False,
    imports: o.Imports = None,
    force: o.Force = False,
) -> None:
    """Train or fine-tune a model, choose its threshold on dev data and test it."""
    from keras_fas import training
    from keras_fas.training.recipe import merge_settings

    chosen = merge_settings(
        settings, assignments or [], protocol=protocol, epochs=epochs, seed=seed, batch_size=batch_size,
        learning_rate=learning_rate, landmarks=landmarks, detector=detector, live_label=live_label,
        depth_unit=depth_unit, show_mistakes=show_mistakes or None, max_apcer=max_apcer,
    )  # fmt: skip
    try:
        metrics = training.train(
            data, out=out, arch=arch, init=init, imports=imports or (), resume=resume, force=force,
            tensorboard=tensorboard, **chosen,
        )  # fmt: skip
    except KeyboardInterrupt:
        say("Stopped. The same command with --resume continues from the last finished epoch.")
        raise Exit(130) from None
    tested = metrics["counts"]["live"] + metrics["counts"]["attack"]
    print("On the test split:" if tested else "There is no test split. On the dev split, which chose the threshold:")
    print_metrics(metrics if tested else metrics["dev"])
    if "before" in metrics:
        print_rates(
            {
                "Your captures, before fine-tuning": metrics["before"],
                "Your captures, after": metrics if tested else metrics["dev"],
                "Our simulated dev captures, after": metrics.get("simulated"),
            }
        )
    print(f"Report: {out / 'report.html'}")
    modules = [*(imports or ()), *([arch.partition(":")[0]] if arch and ":" in arch else ())]
    print_next("export", out, "--out", "model.tflite", *(word for module in modules for word in ("--import", module)))

"""`kfas demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kfas_cli import options as o
from kfas_cli.output import print_next


def demo(
    out: Annotated[Path, Option(help="The folder for the data, runs and models.")] = Path("demo"),
    seed: Annotated[int, Option(min=0)] = 0,
    force: o.Force = False,
) -> None:
    """Simulate, train, evaluate, export and predict, for both kinds of camera, in a few minutes."""
    from keras_fas.evaluation.metrics import headline
    from kfas_recipes.demo import run_demo

    for outcome in run_demo(out, seed, force):
        print(f"{outcome.file}: {outcome.file.stat().st_size / 1000:.0f} KB, {outcome.latency_ms:.2f} ms")
        print(f"  Simulated test subjects: {headline(outcome.metrics)}")
        for shown, result in outcome.examples.items():
            print(f"  Shown {shown}, it says {result.verdict.value}")
    print_next("predict", out / "stereo.tflite", "--manifest", out / "stereo-data")

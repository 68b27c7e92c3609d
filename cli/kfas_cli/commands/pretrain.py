"""`kfas pretrain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from keras_fas.utils.errors import InputError
from kfas_cli import options as o


def pretrain(
    kind: Annotated[str, Argument(help="detector, stereo or multimodal.")],
    out: Annotated[Path, Option(help="A folder for the data, the runs and the files. Repeat the command to resume.")],
    portraits: o.Portraits = None,
    heads: o.Heads = None,
    scenes: Annotated[Path | None, Option(help="For the detector: a folder of portraits, with faces.csv.")] = None,
    backgrounds: Annotated[Path | None, Option(help="For the detector: a folder of photographs without faces.")] = None,
    protocol: o.Protocol = None,
    epochs: o.Epochs = None,
) -> None:
    """Make a shipped file again."""
    from keras_fas.utils.backend import start_keras
    from keras_fas.utils.quiet import quiet
    from kfas_recipes import pretraining

    if kind == "detector":
        if not scenes or not backgrounds or protocol:
            raise InputError(
                "The detector needs --scenes and --backgrounds, and takes no --protocol. See the model card."
            )
        start_keras("tensorflow")
        with quiet():
            from kfas_recipes.detector.training import PLAN, pretrain_detector

        return print(f"Wrote {pretrain_detector(out, scenes, backgrounds, portraits, heads, PLAN.lasting(epochs))}")
    settings = {name: value for name, value in {"protocol": protocol, "epochs": epochs}.items() if value is not None}
    for path in pretraining.pretrain(kind, out, portraits, heads, **settings):
        print(f"Wrote {path}")

"""`kfas pretrain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kfas_cli import options as o


def pretrain(
    kind: o.Kind,
    out: Annotated[
        Path, Option(help="A folder for the data, the run and the two files. Repeat the command to resume.")
    ],
    portraits: o.Portraits = None,
    heads: o.Heads = None,
    protocol: o.Protocol = None,
    epochs: o.Epochs = None,
) -> None:
    """Make a shipped model again, from simulation alone."""
    from kfas_recipes import pretraining

    settings = {name: value for name, value in {"protocol": protocol, "epochs": epochs}.items() if value is not None}
    for path in pretraining.pretrain(kind, out, portraits, heads, **settings):
        print(f"Wrote {path}")

"""`kfas reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from keras_fas.utils.errors import choose
from kfas_cli import options as o


def reproduce(
    paper: Annotated[str, Argument(help="slnet or msfa.")],
    data: o.Data,
    out: Annotated[Path, Option(help="A folder for the runs and tables. Repeat the command to resume.")],
    small: Annotated[
        bool, Option("--small", help="Quarter-width models at 48 px and fewer epochs, for a laptop.")
    ] = False,
    epochs: o.Epochs = None,
    settings: o.SettingsFile = None,
    assignments: o.Assignments = None,
    landmarks: o.Landmarks = None,
) -> None:
    """Run a paper's whole grid, and write its tables and figures."""
    from keras_fas.reproduce import PAPERS, Grid
    from keras_fas.training.recipe import merge_settings

    chosen = merge_settings(settings, assignments or [], epochs=epochs, landmarks=landmarks)
    choose("paper", paper, PAPERS)(Grid(data, out, small, chosen))
    print(f"Tables: {out / 'tables.md'}")

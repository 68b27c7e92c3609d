"""`kfas simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kfas_cli import options as o
from kfas_cli.output import print_next


def simulate(
    kind: o.Kind,
    out: Annotated[Path, Argument(help="The folder for the data set.")],
    subjects: Annotated[int, Option(min=1, max=1_000_000)] = 60,
    frames: Annotated[int, Option(min=1, max=10_000, help="Frames in each clip.")] = 2,
    seed: Annotated[int, Option(min=0)] = 0,
    species: Annotated[
        str, Option(help="all, paper (those of SLNet or CASIA-SURF), or names with commas between.")
    ] = "all",
    size: Annotated[tuple[int, int], Option(metavar="WIDTH HEIGHT")] = (224, 224),
    artefacts: Annotated[bool, Option(help="Give prints and screens borders, glare, moiré and colour faults.")] = True,
    portraits: o.Portraits = None,
    heads: o.Heads = None,
    force: o.Force = False,
) -> None:
    """Render live faces and attacks into a manifest data set."""
    from keras_fas.simulation.dataset import Simulation, species_named

    simulation = Simulation(
        kind, subjects, frames, seed, species_named(kind, species),
        size=size, artefacts=artefacts, portraits=portraits, heads=heads,
    )  # fmt: skip
    print(f"Wrote {simulation.write(out, force)}")
    print_next("train", out, "--arch", "slnet-mobile" if kind == "stereo" else "msfa-mobile", "--out", "runs/first")

"""`kfas inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kfas_cli import options as o
from kfas_cli.output import print_json, print_table

_SHOWN = 20


def inspect(
    data: o.Data,
    sheet: Annotated[Path, Option(help="Where the contact sheet goes. It shows faces.")] = Path(
        "kfas-contact-sheet.png"
    ),
    live_label: o.LiveLabel = None,
    depth_unit: o.DepthUnit = None,
    detector: o.Detector = None,
    as_json: o.Json = False,
) -> None:
    """Count a data set, list its faults and draw what a model will see."""
    from keras_fas.datasets import inspection
    from keras_fas.datasets.readers import ReadOptions, open_dataset
    from keras_fas.faces.cropping import Cropper
    from keras_fas.faces.detection import as_detector
    from keras_fas.faces.framing import Framing

    dataset = open_dataset(data, ReadOptions(live_label, depth_unit or "mm"))
    found = inspection.inspect(dataset, Cropper(Framing.for_looking(dataset.streams), as_detector(detector)), sheet)
    if as_json:
        return print_json(found)
    streams = ", ".join(found["streams"])
    print(f"{found['layout']}: {found['captures']} captures of {found['subjects']} subjects ({streams})")
    for name in ("split", "species", "subject"):
        if found[f"by_{name}"]:
            print_table([name.capitalize(), "Captures"], list(found[f"by_{name}"].items())[:_SHOWN])
    print(f"Problems: {len(found['problems'])}", *found["problems"][:_SHOWN], sep="\n")
    if max(len(found["problems"]), found["subjects"]) > _SHOWN:
        print(f"Lists stop at {_SHOWN}; --json gives them whole.")
    if found["contact_sheet"]:
        print(f"Contact sheet: {found['contact_sheet']}")

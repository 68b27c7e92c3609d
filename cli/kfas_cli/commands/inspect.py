"""`kfas inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from keras_fas.utils.progress import printable
from kfas_cli import options as o
from kfas_cli.output import print_json, print_table

_SHOWN = 20


def inspect(
    data: o.Data,
    sheet: Annotated[
        Path | None, Option(help="Where the contact sheet goes. It shows faces. Default: kfas-contact-sheet.png.")
    ] = None,
    live_label: o.LiveLabel = None,
    depth_unit: o.DepthUnit = None,
    detector: o.Detector = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Count a data set, list its faults and draw what a model will see."""
    from keras_fas.datasets import inspection
    from keras_fas.datasets.readers import ReadOptions, open_dataset
    from keras_fas.faces.cropping import Cropper
    from keras_fas.faces.detection import as_detector
    from keras_fas.faces.framing import Framing
    from keras_fas.io.files import refuse_overwrite

    if sheet:
        refuse_overwrite(sheet, force)
    sheet = sheet or inspection.default_sheet()
    dataset = open_dataset(data, ReadOptions(live_label, depth_unit or "mm"))
    found = inspection.inspect(dataset, Cropper(Framing.for_looking(dataset.streams), as_detector(detector)), sheet)
    if as_json:
        return print_json(found)
    streams = ", ".join(found["streams"])
    print(f"{found['layout']}: {found['captures']} captures of {found['subjects']} subjects ({streams})")
    for name in ("split", "species", "subject"):
        if found[f"by_{name}"]:
            counts = [(printable(key), count) for key, count in found[f"by_{name}"].items()]
            print_table([name.capitalize(), "Captures"], counts[:_SHOWN])
    print(f"Problems: {len(found['problems'])}", *map(printable, found["problems"][:_SHOWN]), sep="\n")
    if max(len(found["problems"]), found["subjects"]) > _SHOWN:
        print(f"Lists stop at {_SHOWN}; --json gives them whole.")
    if found["contact_sheet"]:
        print(f"Contact sheet: {found['contact_sheet']}")

"""Arguments and options that several commands share."""

import sys
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Option

T = TypeVar("T", list[str], str)


def _look_here(modules: T) -> T:
    """A module that the user names may be a file in the working folder."""
    if modules and (isinstance(modules, list) or ":" in modules):
        sys.path.append(str(Path.cwd()))
    return modules


def given(**values: object) -> dict[str, str]:
    return {name: str(value) for name, value in values.items() if value is not None}


Model = Annotated[str, Argument(help="stereo, multimodal, a run folder, or a .keras or .tflite file.")]
Data = Annotated[Path, Argument(help="A manifest, its folder, or the root of a known data set.")]
Kind = Annotated[str, Argument(help="stereo or multimodal.")]
Arch = Annotated[
    str | None, Option(help="slnet, msfa, slnet-mobile, msfa-mobile or MODULE:FUNCTION.", callback=_look_here)
]
Imports = Annotated[
    list[str] | None,
    Option("--import", metavar="MODULE", help="A module with your own layers.", callback=_look_here),
]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Force = Annotated[bool, Option("--force", help="Replace what is at the output path.")]
Protocol = Annotated[
    str | None, Option(help="default, official, slnet-1 to 3, msfa, msfa-test1 to 5, or leave-out:SPECIES.")
]
Epochs = Annotated[int | None, Option(help="Epochs in each stage.")]
SettingsFile = Annotated[Path | None, Option("--settings", "--config", help="A YAML or JSON file of settings.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting, such as model.width=0.5.")
]
LiveLabel = Annotated[str | None, Option(metavar="0|1", help="Which value is live, if the labels are 0 and 1.")]
DepthUnit = Annotated[str | None, Option(help="mm (default), cm, m, or the millimetres in one step of depth.")]
Landmarks = Annotated[Path | None, Option(help="dlib's 68-landmark file, for SLNet's published alignment.")]
Detector = Annotated[
    Path | None, Option(metavar="dlib|FILE.onnx", help="dlib's detector, or a YuNet file, in place of ours.")
]
MaxApcer = Annotated[
    float | None,
    Option(
        metavar="SHARE", help="Fit the threshold to this APCER. A pretrained one falls only if your attacks bound it."
    ),
]
Mistakes = Annotated[
    bool, Option("--show-mistakes", help="Put pictures of the worst mistakes, with faces, in the report.")
]
Portraits = Annotated[Path | None, Option(help="A folder of aligned portraits, for skin textures.")]
Heads = Annotated[Path | None, Option(help="A morphable head model (.npz), for shapes.")]
Stream = Annotated[str | None, Option(metavar="SOURCE")]
SideBySide = Annotated[str | None, Option(metavar="SOURCE", help="A video or camera whose frames hold both views.")]
FolderRate = Annotated[float, Option(min=0.01, help="Frames a second in folders of frames.")]
FaceBox = Annotated[str | None, Option(metavar="X,Y,W,H", help="The face, in pixels.")]

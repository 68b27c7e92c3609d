"""`kfas predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import printable
from kfas_cli import options as o
from kfas_cli.output import print_json

if TYPE_CHECKING:
    from keras_fas import Result

_EXIT_CODES = {"attack": 1, "undecided": 3, "live": 0}
_ABOUT = {"row": "row {}", "source": "{}", "frame": "frame {}", "time": "{:.3f} s", "box": "box {}"}


def predict(
    model: o.Model,
    left: o.Stream = None,
    right: o.Stream = None,
    side_by_side: o.SideBySide = None,
    rgb: o.Stream = None,
    depth: o.Stream = None,
    ir: o.Stream = None,
    manifest: Annotated[Path | None, Option(help="A manifest, or a data set's folder or list.")] = None,
    box: o.FaceBox = None,
    left_box: o.FaceBox = None,
    depth_box: o.FaceBox = None,
    ir_box: o.FaceBox = None,
    rotate: Annotated[int, Option(metavar="DEG", help="The clockwise turn that makes the frames upright.")] = 0,
    all_faces: Annotated[bool, Option("--all-faces", help="One result for each face, the largest first.")] = False,
    submission: Annotated[Path | None, Option(help="With --manifest, also write the CASIA challenge's file.")] = None,
    fps: o.FolderRate = 30,
    depth_unit: o.DepthUnit = None,
    detector: o.Detector = None,
    landmarks: o.Landmarks = None,
    imports: o.Imports = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Judge captures. A SOURCE is an image, a video file, a folder of frames, or a camera's number, path or URL.

    One capture exits 0 for live, 1 for attack and 3 for undecided; a video exits as its last frame does. With
    --all-faces it is live only if every face is, and attack if any is.
    """
    from keras_fas import LivenessChecker
    from keras_fas.faces.sampling import quarter_turns
    from keras_fas.inference import prediction

    sources = o.given(left=left, right=right, side_by_side=side_by_side, rgb=rgb, depth=depth, ir=ir)
    boxes = o.given(box=box, left_box=left_box, depth_box=depth_box, ir_box=ir_box)
    if bool(sources) == bool(manifest) or (manifest and boxes) or (submission and not manifest):
        raise InputError(
            "Give either streams (--left and --right, or --rgb, --depth, --ir) with any boxes, or --manifest."
        )
    if all_faces and (boxes or submission):
        raise InputError(
            "--all-faces finds the faces itself, and gives several results. Leave out boxes and --submission."
        )
    looking = quarter_turns(rotate), all_faces
    checker = LivenessChecker.load(model, detector=detector, landmarks=landmarks, imports=imports or ())
    if manifest:
        answers = prediction.from_list(checker, manifest, depth_unit or "mm", submission, force, *looking)
    else:
        answers = prediction.from_sources(checker, sources, boxes, depth_unit or "mm", fps, *looking)
    verdicts = {"undecided"}
    for about, results in answers:
        verdicts = {result.verdict.value for result in results}
        for result in results:
            if as_json:
                print_json(result.to_dict() | about)
            else:
                print(_line(result, about | ({"box": result.box} if all_faces else {})), flush=True)
    raise Exit(0 if manifest else next(code for verdict, code in _EXIT_CODES.items() if verdict in verdicts))


def _line(result: "Result", about: dict[str, object]) -> str:
    score = "" if result.score is None else f"  score {result.score:.2f}, threshold {result.threshold:.2f}"
    place = ", ".join(_ABOUT[key].format(value) for key, value in about.items() if value is not None)
    return printable(result.verdict.value + (score or f"  {result.reason}") + (place and f"  ({place})"))

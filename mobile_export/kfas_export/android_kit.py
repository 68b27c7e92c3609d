"""`kfas export --android`: the model, the Kotlin library, and captures that prove an integration."""

import json
import re
import shutil
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from keras_fas.inference.checker import LivenessChecker
from keras_fas.inference.loading import load_model
from keras_fas.io.files import is_ours, refuse_overwrite, whole, write_bytes
from keras_fas.io.streams import Frames, reference_of
from keras_fas.io.tables import read_text
from keras_fas.utils.errors import InputError
from kfas_export.exporting import ExportResult, export

MARKER = "assets/liveness.tflite"
_INVENTORY = ".kfas-files"  # the files that we wrote, which alone --force replaces
_WITHOUT_INVENTORY = re.compile(  # what release 0.1 wrote
    r"settings\.gradle\.kts|gradle\.properties|((core|litert|sample|stereo)/)?build\.gradle\.kts"
    r"|assets/(liveness\.tflite|checks/(expected\.json|00[0-3]-(left|right|rgb|depth|ir)\.(rgba|y8|u16)))"
    r"|core/src/main/kotlin/kfas/(Cropper|FaceBox|Frame|FramePairer|Grid|Guards|SelfCheck|Spec)\.kt"
    r"|core/src/main/kotlin/kfas/(Liveness|Video)Checker\.kt"
    r"|litert/src/main/kotlin/kfas/litert/(Android|LiteRtNetwork)\.kt"
    r"|sample/src/main/kotlin/kfas/sample/PairedCamera\.kt"
    r"|stereo/src/main/kotlin/kfas/stereo/(Ecc|Fitter|Matcher|RegionReader|StereoCropper|View)\.kt"
)
# Kotlin's score may differ from Python's by a number, or by a share of its distance from the threshold.
# Stereo goes through two builds of OpenCV, whose registrations differ slightly.
TOLERANCES = {
    "stereo": {"tolerance": 1.0, "share_of_margin": 0.5},
    "multimodal": {"tolerance": 0.05, "share_of_margin": 0.05},
}
_SHOWN = ("live", "print", "live", "tablet")


def export_for(model: str, out: Path | None, android: Path | None, force: bool = False, **options: Any) -> ExportResult:
    """Export to a file, to an Android folder, or to both."""
    if android is None:
        if out is None:
            raise InputError("Say where to write: --out FILE.tflite, or --android DIR.")
        return export(model, out, force=force, **options)
    refuse_overwrite(android, force, MARKER)
    with TemporaryDirectory() as scratch:
        result = export(model, out or Path(scratch, "model.tflite"), force=force, **options)
        write_kit(result.path, android)
    return ExportResult(out or android / MARKER, result.keras_rates, result.file_rates)


def _written(folder: Path) -> Callable[[str], object]:
    """Tells which files in `folder` are those of an earlier kit."""
    if not is_ours(folder, MARKER):
        return lambda name: False
    if not (folder / _INVENTORY).is_file():
        return _WITHOUT_INVENTORY.fullmatch
    return {_INVENTORY, *read_text(folder / _INVENTORY).splitlines()}.__contains__


def write_kit(model: Path, folder: Path) -> None:
    from keras_fas.simulation.studio import Studio

    loaded = load_model(model)
    if loaded.spec.registration == "landmarks":
        raise InputError("The Kotlin library has no landmark alignment. Train without --landmarks for Android.")
    checker = LivenessChecker(loaded)
    library = resources.files("kfas_export.android")
    with whole(folder, _written(folder)) as scratch, resources.as_file(library) as sources:
        shutil.copytree(
            sources, scratch, ignore=shutil.ignore_patterns("*.py", "__pycache__", "build", ".gradle", "test")
        )
        write_bytes(scratch / MARKER, model.read_bytes())
        takes = Studio(checker.spec.kind, _SHOWN).film(0)
        captures = [(take.shot.images, {reference_of(take.shot.images): take.shot.box}) for take in takes]
        write_checks(scratch / "assets" / "checks", checker, captures)
        names = sorted(file.relative_to(scratch).as_posix() for file in scratch.rglob("*") if file.is_file())
        write_bytes(scratch / _INVENTORY, "\n".join(names).encode())


def write_checks(folder: Path, checker: LivenessChecker, captures: Sequence[tuple[Frames, dict[str, Any]]]) -> None:
    """Raw frames, which need no decoder, and `expected.json` with Python's answer for each capture."""
    entries = []
    for number, (frames, boxes) in enumerate(captures):
        frames = {name: image for name, image in frames.items() if name in checker.spec.streams or name in boxes}
        if "depth" in frames and checker.spec.depth_kind == "relative" and frames["depth"].dtype != np.uint8:
            frames["depth"] = cv2.convertScaleAbs(frames["depth"], alpha=0.15)
        streams = {}
        for name, image in frames.items():
            layout = "rgba" if image.ndim == 3 else "y8" if image.dtype == np.uint8 else "u16"
            pixels = (
                cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
                if image.ndim == 3
                else image.astype(image.dtype.newbyteorder("<"))
            )
            write_bytes(folder / (file := f"{number:03d}-{name}.{layout}"), pixels.tobytes())
            streams[name] = {
                "file": file,
                "width": image.shape[1],
                "height": image.shape[0],
                "box": boxes.get(name),
            }
        result = checker.judge(frames, boxes)
        entries.append({"streams": streams, "verdict": result.verdict.value, "score": result.score})
    expected = {**TOLERANCES[checker.spec.kind], "captures": entries}
    write_bytes(folder / "expected.json", json.dumps(expected, indent=1).encode())

"""Writes the Kotlin tests' fixtures into the given folder: kits, captures with Python's scores, the manual's code.

With KFAS_TEST_DATA set, real captures are among them.
"""

import json
import os
import re
import sys
from pathlib import Path

import cv2
import numpy as np

from keras_fas import LivenessChecker
from keras_fas.datasets.readers import open_dataset
from keras_fas.faces.boxes import Box
from keras_fas.inference.loading import find_model
from keras_fas.inference.spec import read_model_file, with_spec
from keras_fas.io.streams import reference_of
from keras_fas.simulation.instruments import ALL_SPECIES
from keras_fas.simulation.studio import Studio
from kfas_export.android_kit import write_checks, write_kit

Captures = list[tuple[dict[str, np.ndarray], dict[str, Box]]]
REAL = {"stereo": {"stereo-boards": 1}, "multimodal": {"depth-live": 6, "depth-flat": 5}}
MANUAL = Path(__file__).parents[3] / "docs" / "android.md"
STORED = (
    Path(__file__).parents[3] / "tests/stored/v2/stereo.tflite"
)  # unlike the shipped model, it has a colour penalty


def simulated(kind: str, clips: list[str], subjects: int, size: tuple[int, int]) -> Captures:
    shots = (take.shot for subject in range(subjects) for take in Studio(kind, clips, seed=5, size=size).film(subject))
    return [(shot.images, {reference_of(shot.images): shot.box}) for shot in shots]


def real(kind: str) -> Captures:
    if not (root := os.environ.get("KFAS_TEST_DATA")):
        print("KFAS_TEST_DATA is not set, so no real captures are compared.")
        return []
    sets = (open_dataset(Path(root, name)).captures[::step] for name, step in REAL[kind].items())
    return [(capture.frames(), capture.boxes) for captures in sets for capture in captures]


def through_yuv(rgb: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Planar YUV 4:2:0, and the colour that the JFIF equations give for it."""
    y, v, u = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    u, v = u[::2, ::2], v[::2, ::2]
    blue, red = (plane.repeat(2, 0).repeat(2, 1) - 128.0 for plane in (u, v))
    decoded = np.dstack([y + 1.402 * red, y - 0.344136 * blue - 0.714136 * red, y + 1.772 * blue])
    return y.tobytes() + u.tobytes() + v.tobytes(), np.floor(decoded + 0.5).clip(0, 255).astype(np.uint8)


def write_layout(folder: Path, checker: LivenessChecker, captures: Captures, layout: str) -> None:
    """Python scores the very pixels that the layout can carry; the files then take that layout."""
    files, converted = {}, []
    for number, (frames, boxes) in enumerate(captures):
        frames = dict(frames)
        for name in [name for name, image in frames.items() if image.ndim == 3 and layout != "rgba"]:
            grey = cv2.cvtColor(frames[name], cv2.COLOR_RGB2GRAY)
            pair = through_yuv(frames[name]) if layout == "i420" else (grey.tobytes(), np.dstack([grey] * 3))
            files[number, name], frames[name] = pair
        converted.append((frames, boxes))
    write_checks(folder, checker, converted)
    expected = json.loads((folder / "expected.json").read_bytes())
    for (number, name), content in files.items():
        stream = expected["captures"][number]["streams"][name]
        (folder / stream["file"]).unlink()
        stream["file"] = stream["file"].replace("rgba", layout)
        (folder / stream["file"]).write_bytes(content)
    (folder / "expected.json").write_text(json.dumps(expected))


def large(kind: str) -> Captures:
    return simulated(kind, ["live", "print"], 10, (640, 480))


def main(out: Path) -> None:
    for kind in REAL:
        checker = LivenessChecker.load(kind)
        write_kit(find_model(kind), out / kind)
        captures = simulated(kind, ["live"] * 7 + list(ALL_SPECIES[kind]), 10, (192, 160)) + real(kind)
        captures += [
            (frames | {"rgb": frames["rgb"] // 9}, boxes) for frames, boxes in captures[:20] if "rgb" in frames
        ]
        for layout in ("rgba", "i420", "y8"):
            write_layout(out / f"{kind}-{layout}", checker, captures, layout)
        for layout in ("rgba", "i420"):
            write_layout(out / f"{kind}-{layout}-large", checker, large(kind), layout)
    write_kit(STORED, out / "stored")
    tinted = [
        (frames | {"left": frames["left"] // np.uint8([1, 1, 2])}, boxes)
        for frames, boxes in simulated("stereo", ["live"] * 20, 10, (192, 160))
    ]
    write_layout(out / "stored-rgba", LivenessChecker.load(STORED), tinted, "rgba")
    graph, spec = read_model_file(find_model("multimodal"))
    (out / "newer.tflite").write_bytes(with_spec(graph, spec.replace(format_version=99), ".tflite"))
    for number, code in enumerate(re.findall(r"```kotlin\n(import .*?)```", MANUAL.read_text(), re.DOTALL)):
        (out / "manual").mkdir(exist_ok=True)
        (out / "manual" / f"Example{number}.kt").write_text(f"package manual\n\n{code}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Our face detector beside dlib's and YuNet: on real sets, on simulated frames, and in time against Silent-Face's.

Usage: python benchmarks/detector.py DATA [MANIFEST ...]
DATA holds the folders that the model card names. Each further manifest has real stereo pairs with boxes.
"""

import math
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from keras_fas import FaceDetector
from keras_fas.datasets.readers import open_dataset
from keras_fas.faces.boxes import Box
from keras_fas.faces.detection import Detector, as_detector, detect
from keras_fas.simulation.assets import load_assets
from keras_fas.simulation.studio import Studio
from kfas_export.benchmark import FRAME, interleaved

SUBJECTS = 1800


def is_on(found: Box, face: Box) -> bool:
    """Detectors frame a face differently, so this asks for about the same centre and size."""
    return math.dist(found.centre, face.centre) < 0.35 * face.side and 0.6 < found.side / face.side < 1.67


def tally(detector: Detector, data: Path, stream: str) -> tuple[int, int, int]:
    """Frames whose face is found, frames with any other box, and all frames. The listed attacks show no face."""
    found, others, captures = 0, 0, open_dataset(data).captures
    for capture in captures:
        boxes, face = (
            detect(detector, capture.read(stream), stream),
            capture.boxes.get(stream, *list(capture.boxes.values())[:1]),
        )
        right = [box for box in boxes if capture.live and is_on(box, face)]
        found, others = found + bool(right), others + (len(boxes) > len(right))
    return found, others, len(captures)


def simulated(detectors: dict[str, Detector], data: Path) -> None:
    """Unseen subjects. Each is shown alone, and at a similar size beside the one before, in a 640×480 frame."""
    studio = Studio(
        "multimodal", ["live"], seed=41, assets=load_assets(data / "portraits", data / "heads/ict_facekit.npz", "test")
    )
    takes, rng = [next(studio.film(subject)) for subject in range(SUBJECTS)], np.random.default_rng(0)
    by_tone, missed = defaultdict(list), defaultdict(list)
    for take, other in zip(takes, takes[-1:] + takes, strict=False):
        frame, faces, side = np.full((*FRAME[::-1], 3), rng.integers(256), np.uint8), [], rng.uniform(45, 115)
        for half, (shot, size) in enumerate([(take.shot, side), (other.shot, side * rng.uniform(0.75, 1))]):
            scale = min(size / shot.box.side, 320 / len(shot.images["rgb"]))
            image = cv2.resize(shot.images["rgb"], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            x, y = 320 * half + rng.integers(321 - len(image)), rng.integers(481 - len(image))
            frame[y : y + len(image), x : x + len(image)] = image
            faces.append(shot.box.scaled(scale, scale).shifted(x, y))
        for name, detector in detectors.items():
            alone = any(is_on(box, take.shot.box) for box in detect(detector, take.shot.images["rgb"], "rgb"))
            by_tone[name, take.skin_tone].append(alone)
            boxes = detect(detector, frame, "rgb")
            missed[name].append(not all(any(is_on(box, face) for box in boxes) for face in faces))
    for name in detectors:
        tones = ", ".join(f"{np.mean(by_tone[name, tone]):.1%}" for tone in range(1, 7))
        print(f"{name}, simulated: found by skin tone {tones}; one of two faces missed {np.mean(missed[name]):.1%}")


def timed(detectors: dict[str, Detector], data: Path) -> None:
    from peer import Peer, cycling

    peer, assets = Peer(data / "peer-silent-face"), load_assets(data / "portraits", None, "test")
    shots = [next(Studio("multimodal", ["live"], seed=42, size=FRAME, assets=assets).film(n)).shot for n in range(40)]
    for size in (FRAME, (320, 240), (1920, 1080), (3840, 2160)):
        rgb = [cv2.resize(shot.images["rgb"], size) for shot in shots]
        depth = [cv2.resize(shot.images["depth"], size, interpolation=cv2.INTER_NEAREST) for shot in shots]
        tasks = {name: cycling(rgb, one) for name, one in detectors.items()} | {"peer": cycling(rgb, peer.detect)}
        tasks["ours, depth"] = cycling(depth, lambda image: detectors["ours"](image, "depth"))
        times = {name: timing["median_ms"] for name, timing in interleaved(tasks, 200).items()}
        print(size, *(f"{name} {ms:.2f} ms;" for name, ms in times.items()), f"{times['peer'] / times['ours']:.1f}×")


def main(data: Path, *pairs: Path) -> None:
    cv2.setNumThreads(1)
    yunet = next((data / "detector").glob("*.onnx"))
    detectors = {"ours": FaceDetector(), "dlib": as_detector("dlib"), "YuNet": as_detector(yunet)}
    sets = [(path, "right") for path in pairs] + [(data / "depth-live", "ir"), (data / "depth-live", "depth")]
    sets += [(data / "stereo-boards", "left"), (data / "stereo-boards", "right"), (data / "depth-flat", "depth")]
    for path, stream in sets:
        counts = {name: tally(detector, path, stream) for name, detector in detectors.items()}
        print(path, stream, *(f"{name} {found} ({others}) of {n};" for name, (found, others, n) in counts.items()))
    simulated(detectors, data)
    timed(detectors, data)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

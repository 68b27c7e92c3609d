"""Our shipped models beside Silent-Face's on ncnn, interleaved in one run on one thread.

Usage: python benchmarks/peer.py PEER_FOLDER [--portraits DIR --heads FILE] [--yunet FILE]
The folder holds model_1, model_2 and detection (.param and .bin) from Silent-Face-Anti-Spoofing-APK.
"""

import argparse
import itertools
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cv2
import ncnn
import numpy as np
from common import measured

from keras_fas import LivenessChecker
from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import stacked
from keras_fas.io.images import encode_image
from keras_fas.simulation.assets import load_assets
from keras_fas.simulation.studio import Studio
from kfas_export.benchmark import FRAME, interleaved

FRAMES_PER_CLIP = 30


class Peer:
    """Its Android app's path: the detector at 221×166, then two networks on 80 px crops."""

    def __init__(self, folder: Path) -> None:
        self.nets = {name: ncnn.Net() for name in ("model_1", "model_2", "detection")}
        for name, net in self.nets.items():
            net.opt.num_threads = 1
            if net.load_param(str(folder / f"{name}.param")) or net.load_model(str(folder / f"{name}.bin")):
                raise SystemExit(f"Cannot load {name} from {folder}")

    def run(self, name: str, pixels: Any) -> Any:
        extractor = self.nets[name].create_extractor()
        extractor.input("data", pixels)
        return extractor.extract("detection_out" if name == "detection" else "softmax")[1]

    def detect(self, image: np.ndarray) -> None:
        pixels = ncnn.Mat.from_pixels_resize(image, ncnn.Mat.PixelType.PIXEL_RGB2BGR, *image.shape[1::-1], 221, 166)
        pixels.substract_mean_normalize([104.0, 117.0, 123.0], [])
        self.run("detection", pixels)

    def frame(self, image: np.ndarray, box: Box) -> None:
        """The crops use the known box, so that a miss by its detector does not shorten its path."""
        self.detect(image)
        for name, margin in (("model_1", 2.7), ("model_2", 4.0)):
            x, y, width, height = map(int, box.square(margin))
            crop = cv2.resize(image[max(y, 0) : y + height, max(x, 0) : x + width], (80, 80))
            self.run(name, ncnn.Mat.from_pixels(crop, ncnn.Mat.PixelType.PIXEL_RGB2BGR, 80, 80))


def cycling(items: Iterable[Any], action: Callable[[Any], object]) -> Callable[[], object]:
    forever = itertools.cycle(list(items))
    return lambda: action(next(forever))


def our_tasks(kind: str, studio: Studio, yunet: Path | None) -> tuple[dict[str, Callable[[], object]], list[Any]]:
    checker = LivenessChecker.load(kind)
    stills = [next(studio.film(subject)).shot for subject in range(130)]
    stills = [shot for shot in stills if 130 <= shot.box.width <= 250]
    results = [checker.check(**shot.images) for shot in stills]
    found = [shot for shot, result in zip(stills, results, strict=True) if result.score is not None]
    print(f"{kind}: our detector finds {sum(r.box is not None for r in results)} of {len(stills)} simulated faces")
    batch = stacked([checker.cropper.crop(found[0].images, checker.cropper.find(found[0].images, {}))])
    filmed = Studio(kind, ["live"], FRAMES_PER_CLIP, studio.seed, FRAME, assets=studio.assets)
    clips = ([take.shot for take in filmed.film(subject)] for subject in range(130))
    clips = (clip for clip in clips if 130 <= clip[0].box.width <= 250 and checker.check(**clip[0].images).box)
    frames = [shot.images for clip in itertools.islice(clips, 6) for shot in clip]
    video, clock = checker.video(), itertools.count(step=1 / 30)
    tasks = {
        f"{kind} network": lambda: checker.model.network(batch),
        f"{kind} video frame": cycling(frames, lambda images: video.check(**images, timestamp=next(clock))),
        f"{kind} still": cycling(stills, lambda shot: checker.check(**shot.images)),
    }
    if yunet:
        other = LivenessChecker.load(kind, detector=yunet)
        print(f"{kind}: YuNet finds {sum(other.check(**shot.images).box is not None for shot in stills)}")
        tasks[f"{kind} still, YuNet"] = cycling(stills, lambda shot: other.check(**shot.images))
    return tasks, found


def whole_process(kind: str, shot: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        arguments = []
        for name, image in shot.images.items():
            path = Path(folder, f"{name}.{'jpg' if image.ndim == 3 else 'png'}")
            path.write_bytes(encode_image(image, path.suffix))
            arguments += [f"--{name}", path]
        seconds, megabytes = np.median([measured("predict", kind, *arguments, codes=(0, 1)) for _ in range(5)], 0)
    print(f"kfas predict {kind}, whole process: {seconds:.2f} s, {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path)
    for option in ("--portraits", "--heads", "--yunet"):
        parser.add_argument(option, type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    peer, assets, tasks = Peer(args.peer), load_assets(args.portraits, args.heads, "test"), {}
    for kind in ("stereo", "multimodal"):
        ours, shots = our_tasks(kind, Studio(kind, ["live"], seed=21, size=FRAME, assets=assets), args.yunet)
        tasks |= ours
        whole_process(kind, shots[0])
    pixels = np.random.default_rng(0).uniform(0, 255, (3, 80, 80)).astype(np.float32)
    crop = ncnn.Mat(pixels)
    tasks |= {f"peer {name}": lambda name=name: peer.run(name, crop) for name in ("model_1", "model_2")}
    tasks["peer frame"] = cycling(shots, lambda shot: peer.frame(shot.images["rgb"], shot.box))
    times = interleaved(tasks, 500)
    network = min(times[f"peer {name}"]["median_ms"] for name in ("model_1", "model_2"))
    for name, timing in times.items():
        ratio = (network if "network" in name else times["peer frame"]["median_ms"]) / timing["median_ms"]
        against = "" if name.startswith("peer") else f", {ratio:.2f} times the peer's speed"
        print(f"{name}: median {timing['median_ms']:.3f} ms, 99th percentile {timing['p99_ms']:.2f} ms{against}")


if __name__ == "__main__":
    main()

"""Whole-process time and peak memory of each command, on a small and a large stereo input.

Usage: python benchmarks/commands.py FOLDER
"""

import os
import sys
from pathlib import Path

import cv2
from common import measured

from keras_fas import LivenessChecker
from keras_fas.io.images import encode_image
from keras_fas.simulation.studio import Studio

SIZES = {  # subjects, the size of a still, the size of a video and its frames
    "small": (12, (640, 480), (640, 480), 30),
    "large": (240, (4000, 3000), (1920, 1080), 300),
}


def write_scene(folder: Path, still: tuple[int, int], video: tuple[int, int], frames: int) -> None:
    """A swaying head that the detector finds, as a pair of stills and a pair of videos."""
    checker, studio = LivenessChecker.load("stereo"), Studio("stereo", ["live"], 10, seed=33, size=(640, 480))
    clips = ([take.shot.images for take in studio.film(subject)] for subject in range(50))
    clip = next(clip for clip in clips if all(checker.check(**images).score is not None for images in clip))
    for name in ("left", "right"):
        (folder / f"{name}.jpg").write_bytes(encode_image(cv2.resize(clip[0][name], still), ".jpg"))
        writer = cv2.VideoWriter(str(folder / f"{name}.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, video)
        scale = video[1] / 480
        for frame in range(frames):
            image = cv2.resize(clip[abs(frame % 18 - 9)][name][..., ::-1], None, fx=scale, fy=scale)
            writer.write(cv2.copyMakeBorder(image, 0, 0, 0, video[0] - image.shape[1], cv2.BORDER_REPLICATE))
        writer.release()


def main(root: Path) -> None:
    os.environ["KFAS_CACHE"] = str(root / "cache")
    for size, (subjects, *scene) in SIZES.items():
        (folder := root / size).mkdir(parents=True)
        os.chdir(folder)
        write_scene(folder, *scene)
        for command in (
            f"simulate stereo data --subjects {subjects} --frames 1 --seed 33",
            "inspect data",
            "train data --arch slnet-mobile --epochs 10 --out run",
            "export run --out run.tflite --quantize float16",
            "export stereo --android kit",
            "evaluate stereo data",
            "metrics run/test_scores.csv --dev run/dev_scores.csv",
            "calibrate run.tflite data --out calibrated.tflite",
            "predict stereo --manifest data",
            "predict stereo --left left.jpg --right right.jpg",
            "predict stereo --left left.mp4 --right right.mp4",
            "capture mine --left left.mp4 --right right.mp4 --label live --subject ann",
            "benchmark stereo",
        ):
            print("{}: {}: {:.1f} s, {:.0f} MB".format(size, command, *measured(*command.split(), codes=(0, 1, 3))))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

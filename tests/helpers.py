"""Scenes, videos and small models for the tests."""

import csv
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2
import dlib

from keras_fas.simulation.studio import Studio

ROOT = Path(__file__).parents[1]
KFAS = [sys.executable, "-m", "kfas_cli"]
ENVIRONMENT = {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])}


@cache
def clip(kind, species="live", frames=1, size=(320, 240)):
    """The shots of the first simulated subject whose face dlib is sure of in every frame."""
    detector = dlib.get_frontal_face_detector()
    for subject in range(80):
        shots = [take.shot for take in Studio(kind, [species], frames, seed=3, size=size).film(subject)]
        pictures = (image for shot in shots for image in shot.images.values() if image.ndim == 3)
        if all(len(scores := detector.run(image)[1]) == 1 and scores[0] > 0.9 for image in pictures):
            return shots
    raise AssertionError("dlib finds no simulated face")


def write_video(path, images, rate=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), rate, images[0].shape[1::-1])
    for image in images:
        writer.write(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def rewritten(data, path, change):
    """A manifest at `path` of `change(row)` for each row of a simulated set; None drops the row."""
    rows = rows_of(data / "manifest.csv")
    for row in rows:
        row |= {name: str(data / row[name]) for name in ("left", "right", "rgb", "depth", "ir") if name in row}
    rows = [row for row in map(change, rows) if row]
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def start(*arguments, **environment):
    return subprocess.Popen(
        [*KFAS, *map(str, arguments)], env=os.environ | ENVIRONMENT | environment,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
    )  # fmt: skip

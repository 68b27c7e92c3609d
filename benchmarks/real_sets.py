"""How often models accept the real checking sets. These sets never train a model or choose a threshold.

Usage: python benchmarks/real_sets.py DATA [--multimodal MODEL] [--stereo MODEL] [--sets FOLDER] [--detector dlib]
DATA holds depth-live, depth-flat and stereo-boards. FOLDER holds further sets, named stereo-* and rgbd-*, each with
manifest.csv and, with boxes, boxed.csv. The model card says where they come from.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, permutations
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_fas import LivenessChecker
from keras_fas.datasets.readers import open_dataset
from keras_fas.io.streams import reference_of

Arguments = dict[str, Any]


def captures(path: Path) -> list[Arguments]:
    return [
        c.frames() | {("box" if s == reference_of(c.sources) else f"{s}_box"): box for s, box in c.boxes.items()}
        for c in open_dataset(path).captures
    ]


def levelled(flat: Arguments, live: Arguments) -> Arguments:
    """A sheet moved to 0.9 m, shrunk to a 56 px box, and given a live face's infrared."""
    depth, box = flat["depth"], flat["box"]
    inside = depth[int(box.y) : int(box.y + box.height), int(box.x) : int(box.x + box.width)]
    moved = np.where(depth > 0, depth + 900.0 - np.median(inside[inside > 0]), 0).astype(np.uint16)
    scale = 56 / box.width
    small = cv2.resize(moved, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    return {"depth": small, "depth_box": box.scaled(scale, scale), "ir": live["ir"], "box": live["box"]}


def inverted(depth: np.ndarray, box: Any) -> np.ndarray:
    x, y = map(int, box.centre)
    middle = depth[y - 10 : y + 10, x - 10 : x + 10]
    return np.where(depth > 0, np.clip(2 * np.median(middle[middle > 0]) - depth, 0, None), 0).astype(np.uint16)


def depth_sets(data: Path) -> Iterator[tuple[str, list[Arguments]]]:
    live, flat = captures(data / "depth-live"), captures(data / "depth-flat")
    yield "live", live
    yield "live, depth alone", [one | {"ir": None} for one in live]
    yield "live, no boxes", [one | {"box": None} for one in live]
    yield "live, depth alone, no boxes", [{"depth": one["depth"]} for one in live]
    yield "flat", flat
    yield "flat, no boxes", [{"depth": one["depth"]} for one in flat]
    yield "flat, levelled", [levelled(one, live[5 * number % len(live)]) for number, one in enumerate(flat)]
    yield "live, depth inverted", [one | {"depth": inverted(one["depth"], one["box"])} for one in live]


def stereo_sets(data: Path, sets: Path | None) -> Iterator[tuple[str, list[Arguments]]]:
    yield "boards", (boards := captures(data / "stereo-boards"))
    yield "boards, no boxes", [one | {"box": None, "left_box": None} for one in boards]
    if sets:
        pairs, listed = captures(sets / "stereo-clear"), open_dataset(sets / "stereo-clear").captures
        mixed = [(a, b) for a, b in permutations(range(len(pairs)), 2) if listed[a].subject != listed[b].subject]
        yield "two different people", [{"left": pairs[a]["left"], "right": pairs[b]["right"]} for a, b in mixed]


def further_sets(sets: Path | None, pattern: str) -> Iterator[tuple[str, list[Arguments]]]:
    for folder in sorted(sets.glob(pattern)) if sets else ():
        yield f"{folder.name}, no boxes", captures(folder / "manifest.csv")
        yield folder.name, captures(folder / "boxed.csv")


def count(
    model: str, sets: Iterable[tuple[str, list[Arguments]]], detector: str | None = None
) -> dict[str, Counter[str]]:
    checker = LivenessChecker.load(model, detector=detector)
    return {name: Counter(checker.check(**one).verdict.value for one in members) for name, members in sets}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--multimodal", default="multimodal")
    parser.add_argument("--stereo", default="stereo")
    parser.add_argument("--sets", type=Path)
    parser.add_argument("--detector")
    args = parser.parse_args()
    for model, sets in (
        (args.multimodal, chain(depth_sets(args.data), further_sets(args.sets, "rgbd-*"))),
        (args.stereo, chain(stereo_sets(args.data, args.sets), further_sets(args.sets, "stereo-*"))),
    ):
        for name, verdicts in count(model, sets, args.detector).items() if model else ():
            print(f"{name}: {verdicts['live']} live, {verdicts['attack']} attack, {verdicts['undecided']} undecided")

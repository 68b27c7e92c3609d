"""How often models accept the real checking sets. These sets never train a model or choose a threshold.

Usage: python benchmarks/real_sets.py DATA [--multimodal MODEL] [--stereo MODEL] [--live-pairs MANIFEST]
DATA holds depth-live, depth-flat and stereo-boards; the model card says where they come from.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_fas import LivenessChecker
from keras_fas.datasets.readers import open_dataset

Arguments = dict[str, Any]


def captures(path: Path) -> list[Arguments]:
    return [
        c.frames()
        | {("box" if s in ("right", "ir") or len(c.sources) == 1 else f"{s}_box"): box for s, box in c.boxes.items()}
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
    yield "live, our detector", [one | {"box": None} for one in live]
    yield "flat", flat
    yield "flat, levelled", [levelled(one, live[5 * number % len(live)]) for number, one in enumerate(flat)]
    yield "live, depth inverted", [one | {"depth": inverted(one["depth"], one["box"])} for one in live]


def stereo_sets(data: Path, live_pairs: Path | None) -> Iterator[tuple[str, list[Arguments]]]:
    yield "boards", captures(data / "stereo-boards")
    if live_pairs:
        pairs, people = (
            captures(live_pairs),
            [capture.subject for capture in open_dataset(live_pairs).captures],
        )
        yield "live pairs", pairs
        yield "live pairs, views swapped", [{"left": one["right"], "right": one["left"]} for one in pairs]
        others = [(a, b) for a in range(len(pairs)) for b in range(a % 3, len(pairs), 3) if people[a] != people[b]]
        yield (
            "two different people",
            [{"left": pairs[a]["left"], "right": pairs[b]["right"]} for a, b in others],
        )


def count(model: str, sets: Iterator[tuple[str, list[Arguments]]]) -> dict[str, Counter[str]]:
    checker = LivenessChecker.load(model)
    return {name: Counter(checker.check(**one).verdict.value for one in members) for name, members in sets}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--multimodal", default="multimodal")
    parser.add_argument("--stereo", default="stereo")
    parser.add_argument("--live-pairs", type=Path, help="a manifest of real live stereo pairs, with subjects")
    args = parser.parse_args()
    for model, sets in (
        (args.multimodal, depth_sets(args.data)),
        (args.stereo, stereo_sets(args.data, args.live_pairs)),
    ):
        for name, verdicts in count(model, sets).items() if model else ():
            print(f"{name}: {verdicts['live']} of {verdicts.total()} accepted, {verdicts['undecided']} undecided")

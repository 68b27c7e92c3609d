"""Each reason for doubt on its own, with a network that would call anything live."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import clip

from keras_fas import LivenessChecker
from keras_fas.inference.loading import load_model

RNG = np.random.default_rng(0)


def scoring(kind, *scores, **spec):
    """A checker whose network gives these scores in turn, and then the last one, against a threshold of 10."""
    model, pending = load_model(kind), list(scores)
    spec = model.spec.replace(threshold=10, second_look=None, **spec)
    return LivenessChecker(
        replace(model, spec=spec, network=lambda _: np.array([pending.pop(0) if pending[1:] else pending[0]]))
    )


def holed(depth):
    return depth * (np.arange(len(depth)) % 3 == 0)[:, None].astype("uint16")


def burnt(image):
    return np.where(np.arange(len(image))[:, None, None] % 40 < 2, image, 255).astype("uint8")


@pytest.mark.parametrize(
    ("kind", "stream", "spoil", "reason"),
    [
        ("multimodal", "rgb", burnt, "rgb is saturated"),
        ("multimodal", "rgb", lambda image: 0 * image + 90, "rgb is blank"),
        ("multimodal", "ir", lambda image: RNG.integers(0, 255, image.shape, "uint8"), "ir is noise"),
        ("multimodal", "depth", holed, "mostly missing"),
        ("multimodal", "depth", lambda depth: 0 * depth + 99, "99 mm away"),
        ("multimodal", "depth", lambda depth: 0 * depth + 4001, "4001 mm away"),
        ("multimodal", "depth", lambda depth: RNG.integers(500, 900, depth.shape, "uint16"), "depth is noise"),
        ("multimodal", "depth", lambda depth: depth[::8, ::8], "too small in depth"),
        ("multimodal", "depth", lambda depth: None, "without depth"),
        ("stereo", "right", lambda image: 0 * image + 90, "right is blank"),
        ("stereo", "left", lambda image: cv2.flip(image, 0), "same face"),
        ("stereo", "left", lambda image: image // 100, "left is blank"),
        (
            "stereo",
            "left",
            lambda image: cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA),
            "too small in left",
        ),
    ],
)
def test_each_guard(kind, stream, spoil, reason):
    checker, shot = scoring(kind, 99), clip(kind)[0]
    assert checker.check(**shot.images, box=shot.box).verdict == "live"
    assert reason in checker.check(**shot.images | {stream: spoil(shot.images[stream])}, box=shot.box).reason


def test_relative_depth_of_one_level_is_blank():
    checker = scoring("multimodal", 99, depth_kind="relative")
    assert checker.check(depth=np.full((99, 99), 80, "uint8"), box=(9, 9, 70, 70)).reason == "depth is blank"


def test_the_threshold_itself_passes_and_nothing_under_it():
    checker, shot = scoring("multimodal", 10, np.nextafter(10, 0)), clip("multimodal")[0]
    assert [checker.check(**shot.images, box=shot.box).verdict for _ in range(2)] == ["live", "attack"]


def test_video_gives_its_lowest_score_and_needs_time_to_go_forwards():
    video, shot = scoring("multimodal", 30, 12, 20, 40, 50).video(), clip("multimodal")[0]
    times = [0, 0.1, 0.2, 0.3, 0.4, 0.4, 0.5, 0.1]
    scores = [video.check(**shot.images, box=shot.box, timestamp=time).score for time in times]
    assert scores == [None, None, 12, 12, 20, None, None, None]

"""Cameras that are slow, silent or stuck. OpenCV's class is replaced, so nothing real is opened."""

import threading
import time
from itertools import islice

import cv2
import numpy as np
import pytest
from helpers import rows_of

from keras_fas.io import cameras
from keras_fas.io.sources import moments


@pytest.fixture
def rig(monkeypatch):
    """Sets up cameras that each answer `grab` as their function of the frame's number does."""
    for name, seconds in {"OPENING": 1.0, "STALL": 0.5, "RETRY": 0.1}.items():
        monkeypatch.setattr(cameras, name, seconds)
    answers = {}

    class Camera:
        def __init__(self, source):
            self.source, self.number = source, -1

        def isOpened(self):
            return self.source in answers

        def grab(self):
            time.sleep(0.002)
            self.number += 1
            return answers[self.source](self.number)

        def retrieve(self):
            return True, np.full((40, 40, 3), self.number % 256, "uint8")

        def release(self):
            answers.pop(self.source, None)

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    return answers


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda number: False, "gives no frames"),
        (lambda number: number < 5, "stopped giving frames"),
        (lambda number: number < 5 or threading.Event().wait(3), "stopped giving frames"),
    ],
)
def test_a_camera_that_fails_or_hangs_is_named(kfas, rig, answer, cause):
    rig.update({0: lambda number: True, "/dev/video7": answer})
    done = kfas("predict", "stereo", "--left", 0, "--right", "/dev/video7")
    assert done.refused(f"camera /dev/video7 (--right) {cause}")


def test_a_hanging_camera_is_not_waited_for(rig):
    released, start = threading.Event(), time.monotonic()
    rig[0] = lambda number: released.wait(20)
    with pytest.raises(ValueError, match="camera 0"):
        next(moments({"rgb": "0"}))
    released.set()
    assert time.monotonic() - start < 10


@pytest.mark.parametrize(
    "url", ["rtsp://ann:se@cret@door.invalid/a", "http://door.invalid/a?pwd=secret", "rtsp://door.invalid/a_pwd=secret"]
)
def test_a_urls_password_is_never_printed(kfas, rig, url):
    assert (done := kfas("predict", "multimodal", "--rgb", url)).refused("door.invalid/a", "cannot be opened")
    rig[url] = lambda number: True
    assert (wrong := kfas("predict", "stereo", "--rgb", url)).refused("door.invalid/a", "stereo model")
    assert "cret" not in done.err + wrong.err


@pytest.mark.parametrize(("recording", "room", "first"), [(False, 50, 20), (True, 50, 1), (True, 5, 16)])
def test_a_slow_judge_gets_the_newest_frame_and_a_recorder_all_that_fit(
    rig, monkeypatch, capsys, recording, room, first
):
    monkeypatch.setattr(cameras, "BACKLOG", room * 40 * 40 * 3)
    taken, there = threading.Event(), threading.Event()

    def answer(number):
        if number == 21:
            there.set()
        return taken.wait(5) if number == 1 else number <= 20

    rig[0] = answer
    frames = moments({"rgb": "0"}, recording=recording)
    assert next(frames)[1]["rgb"].max() == 0
    taken.set()
    assert there.wait(5)
    expected = list(range(first, 21))
    assert [found["rgb"].max() for _, found in islice(frames, len(expected))] == expected
    frames.close()
    assert not rig and ("15 frames were dropped" in capsys.readouterr().err) == (room == 5)


def test_capture_outlasts_a_warm_up_and_keeps_the_clip_of_a_camera_that_stops(kfas, rig):
    rig[0] = lambda number: 1 <= number < 7
    assert kfas("capture", "mine", "--ir", 0, "--label", "live", "--subject", "me").refused("camera 0", "stopped")
    assert [cv2.imread(f"mine/{row['ir']}").max() for row in rows_of("mine/manifest.csv")] == [1, 2, 3, 4, 5, 6]

"""The shipped models and the safety rules, through Python."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import ROOT, clip

from keras_fas import FaceDetector, InputError, LivenessChecker
from keras_fas.datasets.readers import open_dataset
from keras_fas.faces.registration import find_in_left
from keras_fas.inference.loading import load_model
from keras_fas.simulation.instruments import ALL_SPECIES
from keras_fas.simulation.studio import Studio

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def stereo():
    return LivenessChecker.load("stereo")


@pytest.fixture(scope="module")
def multimodal():
    return LivenessChecker.load("multimodal")


@pytest.mark.parametrize("kind", ["stereo", "multimodal"])
def test_shipped_models_judge_new_subjects_and_match_their_keras_twins(kind):
    checker, twin = LivenessChecker.load(kind), LivenessChecker(load_model(kind, trainable=True))
    takes = [
        take
        for subject in range(8)
        for take in Studio(kind, ["live"] * 7 + list(ALL_SPECIES[kind]), seed=11).film(subject)
    ]
    live = np.array([take.species == "live" for take in takes])
    accepted, by_twin = (
        np.array([one.check(**t.shot.images, box=t.shot.box).verdict == "live" for t in takes])
        for one in (checker, twin)
    )
    assert accepted[live].mean() > 0.8 and accepted[~live].mean() < 0.03 and (accepted == by_twin).mean() > 0.97
    assert checker.model.path.stat().st_size - len(FaceDetector().graph.content) < 150_000


def test_real_captures(real_data):
    sys.path.insert(0, str(ROOT / "benchmarks"))
    import real_sets

    found = real_sets.count("multimodal", real_sets.depth_sets(real_data)) | real_sets.count(
        "stereo", real_sets.stereo_sets(real_data, None)
    )
    assert min(found[name]["live"] for name in ("live", "live, depth alone")) >= 0.99 * 324
    assert [found[name]["live"] for name in ("flat", "flat, levelled", "live, depth inverted", "boards")] == [0] * 4


def test_a_result_is_not_a_bool(stereo):
    result = stereo.check(**clip("stereo")[0].images)
    assert result.verdict == "live" and result.score >= result.threshold
    for value in (result, result.verdict):
        with pytest.raises(TypeError, match="verdict"):
            bool(value)


def spoiled(image):
    top = np.iinfo(image.dtype).max
    return [image * 0, image * 0 + top, image * 0 + 100, RNG.integers(0, top, image.shape, image.dtype)]


@pytest.mark.parametrize("kind", ["stereo", "multimodal"])
def test_a_blank_saturated_or_noisy_stream_is_never_live(kind):
    checker, shot = LivenessChecker.load(kind), clip(kind)[0]
    for name, box in itertools.product(shot.images, (shot.box, None)):
        for image in spoiled(shot.images[name])[name not in checker.spec.required :]:  # black, it counts as absent
            result = checker.check(**shot.images | {name: image}, box=box)
            assert result.verdict != "live" and result.reason


def test_stereo_doubts(stereo):
    shot = clip("stereo")[0]
    right = shot.images["right"]
    assert "same image" in stereo.check(left=right, right=right).reason
    assert "too small" in stereo.check(**shot.images, box=(100, 100, 20, 20)).reason
    assert "outside" in stereo.check(**shot.images, box=(280, 200, 100, 100)).reason
    assert stereo.check(left=np.roll(right, 17, 1), right=right).verdict != "live"
    for subject in range(12):
        other = next(Studio("stereo", ["live"], seed=4, size=(320, 240)).film(subject)).shot.images["left"]
        assert stereo.check(left=other, right=right, box=shot.box).verdict != "live"


@pytest.mark.parametrize(("subject", "clips"), [(61, 5), (861, 4)])
def test_look_alikes_who_pass_a_model_without_a_matcher_are_refused(stereo, subject, clips):
    *_, take = Studio("stereo", ["live"] + ["mismatch"] * clips, seed=8, size=(192, 192)).film(subject)
    without = LivenessChecker.load(ROOT / "tests/stored/v2/stereo.tflite")
    assert [one.check(**take.shot.images, box=take.shot.box).verdict for one in (without, stereo)] == ["live", "attack"]


def test_twins_who_pass_a_model_without_a_matcher_are_refused(stereo):
    studio = Studio("stereo", ["live"] * 4, seed=13, size=(192, 192), lineup=2, families=True)
    shots = [[take.shot for subject in range(first, 40, 2) for take in studio.film(subject)] for first in (0, 1)]
    without, shipped = (
        sum(
            checker.check(left=twin.images["left"], right=own.images["right"], box=own.box).verdict == "live"
            for own, twin in zip(*shots, strict=True)
        )
        for checker in (LivenessChecker.load(ROOT / "tests/stored/v2/stereo.tflite"), stereo)
    )
    assert without >= 3 and shipped == 0


def test_a_grey_camera_beside_a_colour_one_is_no_stranger(stereo):
    shots = [take.shot for subject in range(10) for take in Studio("stereo", ["live"] * 4, seed=11).film(subject)]
    greys = [cv2.cvtColor(shot.images["left"], cv2.COLOR_RGB2GRAY) for shot in shots]
    found = [stereo.check(left=g, right=s.images["right"], box=s.box) for g, s in zip(greys, shots, strict=True)]
    assert sum(result.verdict == "live" for result in found) >= 37


def test_depth_decides(multimodal):
    shot = clip("multimodal")[0]
    images, box, depth = shot.images, shot.box, shot.images["depth"]
    near = multimodal.check(**images, box=box)
    further = multimodal.check(**images | {"depth": np.where(depth > 0, depth + 500, 0)}, box=box)
    assert near.verdict == "live" and further.score == pytest.approx(near.score, abs=0.3)
    assert "without depth" in multimodal.check(rgb=images["rgb"], ir=images["ir"]).reason
    assert "millimetres" in multimodal.check(**images | {"depth": depth * 25}, box=box).reason
    for slope, grain in itertools.product((0, 1, 4), (0, 3, 20)):
        sheet = 700 + slope * np.indices(depth.shape)[0] + RNG.normal(0, grain, depth.shape)
        assert multimodal.check(**images | {"depth": sheet}, box=box).verdict != "live"


def test_each_stream_may_have_its_own_box_and_unit(multimodal):
    shot = clip("multimodal")[0]
    depth = cv2.resize(shot.images["depth"], (320, 240), interpolation=cv2.INTER_NEAREST)
    plain = multimodal.check(rgb=shot.images["rgb"], depth=depth, box=shot.box)
    in_metres = LivenessChecker.load("multimodal", depth_unit="m")
    moved = in_metres.check(
        rgb=shot.images["rgb"],
        depth=np.pad(depth, 50) / 1000,
        box=shot.box,
        depth_box=shot.box.shifted(50, 50),
    )
    assert moved.score == plain.score


def test_wrong_input_raises(stereo, multimodal):
    images = clip("multimodal")[0].images
    for checker, given, message in [
        (stereo, images, "stereo model"),
        (stereo, {"left": images["rgb"]}, "both left and right"),
        (multimodal, {"depth": images["rgb"][..., 0]}, "8-bit"),
        (multimodal, {"depth": "depth.png"}, "not an image"),
    ]:
        with pytest.raises(InputError, match=message):
            checker.check(**given)


def test_a_score_that_is_not_finite_is_undecided(stereo):
    broken = LivenessChecker(replace(stereo.model, network=lambda _: np.array([np.inf])))
    result = broken.check(**clip("stereo")[0].images)
    assert (result.verdict, result.score) == ("undecided", None)


def test_threads_and_processes_give_the_same_results(stereo, stereo_data):
    captures = open_dataset(stereo_data).captures * 2
    expected = [stereo.judge(capture.frames(), capture.boxes) for capture in captures]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda capture: stereo.judge(capture.frames(), capture.boxes), captures)) == expected
    assert [result for (result,) in stereo.check_all(captures)] == expected


def letters(video, frames, start=0.0, **more):
    return "".join(
        video.check(**images, timestamp=start + n / 30, **more).verdict.value[0] for n, images in enumerate(frames)
    )


def test_video_detects_in_every_frame_and_restarts_its_window():
    calls, frames = [], [shot.images for shot in clip("multimodal", frames=6)]
    video = LivenessChecker.load("multimodal", detector=lambda image: calls.append(1) or FaceDetector()(image)).video()
    assert (letters(video, frames), len(calls)) == ("uullll", 6)
    assert letters(video, frames[:3], start=5) == "uul"
    assert letters(video, frames[3:], start=5.1, track_id=2) == "uul"
    assert letters(video, [frames[5] | {"depth": frames[5]["depth"] * 0}, *frames[3:]], start=5.2, track_id=2) == "uuul"


@pytest.mark.parametrize("offsets", [[0], range(200, -1, -20)], ids=["at once", "sliding in"])
def test_a_second_face_ends_the_verdict_as_soon_as_a_still_would_see_it(multimodal, offsets):
    images = clip("multimodal")[0].images
    depth = cv2.resize(images["depth"], (320, 240), interpolation=cv2.INTER_NEAREST)

    def scene(offset):
        rgb = np.full((240, 1000, 3), 90, np.uint8)
        rgb[:, :320] = rgb[:, 320 + offset : 640 + offset] = images["rgb"]
        return {"rgb": rgb[:, :640], "depth": np.hstack([depth, depth])}

    frames = [scene(320)] * 4 + [scene(offset) for offset in offsets]
    crowded = [number for number, one in enumerate(frames) if "several" in (multimodal.check(**one).reason or "")]
    verdicts = letters(multimodal.video(), frames)
    assert verdicts[:4] == "uull" and {verdicts[number] for number in crowded} == {"u"}


@pytest.mark.parametrize("kind", ["stereo", "multimodal"])
def test_a_photo_slid_over_a_tracked_face_gets_no_verdict_from_it(kind):
    """The photo shows the very face, in the very place, so tracking alone could not tell."""
    images, face, frames = clip(kind)[0].images, clip(kind)[0].box.square(), []
    width = next(iter(images.values())).shape[1]
    if kind == "multimodal":
        photo = images | {"depth": images["depth"] * 0 + 400}
    else:
        right, face = face, find_in_left(images["left"], images["right"], face, None)
        photo = images | {
            "left": np.roll(images["right"], (round(face.y - right.y), round(face.x - right.x)), (0, 1)) // 8 * 7
        }
    for edge in [0] * 4 + list(face.x + np.linspace(0.1, 1, 10) * face.width) + [width] * 4:
        frames.append(
            {
                name: np.where(np.indices(image.shape)[1] < edge / width * image.shape[1], photo[name], image)
                for name, image in images.items()
            }
        )
    verdicts = letters(LivenessChecker.load(kind).video(), frames)
    assert verdicts[:4] == "uull" and "l" not in verdicts[10:]  # from where it covers 70% of the face

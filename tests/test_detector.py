"""Our face detector, and finding faces across streams, views and frames."""

import itertools
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from helpers import ROOT, clip, write_video
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter

from keras_fas import FaceDetector, InputError, LivenessChecker
from keras_fas.faces.boxes import Box
from keras_fas.faces.pyramid import Pyramid
from keras_fas.inference.loading import find_model, load_model
from keras_fas.io.images import encode_image
from keras_fas.models.face_detector import ContrastFilters, candidates
from keras_fas.simulation.studio import Studio
from kfas_export import export

DETECTOR = FaceDetector()


def near(found, expected):
    return np.hypot(*np.subtract(found.centre, expected.centre)) < 0.25 * expected.side and (
        0.7 < found.side / expected.side < 1.4
    )


def placed(image, box, side, size, at=0.5):
    """A grey frame of this size, in which the face has this side, and its box there."""
    scale = side / box.side
    shift = np.multiply(size, at) - scale * np.array(box.centre)
    smooth = cv2.GaussianBlur(image, (0, 0), 0.4 / scale)
    frame = cv2.warpAffine(smooth, np.c_[scale * np.eye(2), shift], size, borderValue=(120,) * 3)
    return frame, box.scaled(scale, scale).shifted(*shift)


@given(st.integers(20, 900), st.integers(20, 900))
def test_the_canvas_holds_the_frame_three_times_and_no_copy_covers_another(width, height):
    canvas, places = Pyramid(np.ones((height, width), "uint8"), False).canvas()
    assert canvas.shape == (256, 256) and canvas.sum() == sum(across * down for *_, across, down in places)
    assert max(places[0][2:]) == 256 or min(places[0][2:]) == 192
    assert places[0][2] == pytest.approx(3 * places[1][2], abs=2) == pytest.approx(9 * places[2][2], abs=7)


@given(st.floats(200, 300), st.floats(20, 200))
def test_a_crop_is_centred_on_the_face_and_covers_1_6_times_its_side(x, side):
    ramp = np.tile(np.arange(512, dtype="float32") + 0.5, (512, 1))
    np.testing.assert_allclose(
        Pyramid(ramp, False).crop(x, 256, side)[24], x + (np.arange(48) - 23.5) * side / 30, atol=0.2
    )


def test_a_peak_becomes_a_place_and_a_side():
    maps = np.full((1, 32, 32, 4), -9, "float32")
    maps[0, 5, 7], maps[0, 5, 8], maps[0, 30, 1] = [3, 0.1, -0.2, np.log(2)], [2, 0, 0, 0], [1, 0, 0, 0]
    np.testing.assert_allclose(np.asarray(candidates(maps))[:2], [[3, 62, 40, 40], [1, 12, 244, 20]], atol=1e-4)


@pytest.mark.parametrize(
    ("size", "side"),
    [
        ((640, 480), 32),
        ((640, 480), 75),
        ((640, 480), 440),
        ((480, 640), 60),
        ((3840, 2160), 300),
        ((2600, 300), 60),
        ((90, 90), 60),
    ],
)
def test_faces_of_any_size_in_frames_of_any_shape(size, side):
    shot = clip("multimodal")[0]
    frame, box = placed(shot.images["rgb"], shot.box, side, size, 0.5 if side > 0.5 * min(size) else 0.7)
    assert [near(found, box) for found in DETECTOR(frame)] == [True]


OVERSHOOTS = pytest.mark.xfail(reason="The shipped weights overshoot this roll by 14°.", strict=True)


@pytest.mark.parametrize("roll", [pytest.param(-45, marks=OVERSHOOTS), -20, 20, 45])
def test_the_eyes_give_the_roll(roll):
    shot = clip("multimodal")[0]
    turned = cv2.warpAffine(shot.images["rgb"], cv2.getRotationMatrix2D(shot.box.centre, -roll, 1), (320, 240))
    (before,), (after,) = DETECTOR.faces(shot.images["rgb"]), DETECTOR.faces(turned)
    angles = [np.degrees(np.arctan2(*(face.points[1] - face.points[0])[::-1])) for face in (before, after)]
    assert angles[1] - angles[0] == pytest.approx(roll, abs=10) and before.points[0, 1] < before.points[3, 1]


def test_every_kind_of_frame_shows_the_same_face():
    shot = clip("multimodal")[0]
    rgb, depth, ir = (
        cv2.resize(shot.images[name], (320, 240), interpolation=cv2.INTER_NEAREST) for name in ("rgb", "depth", "ir")
    )
    for image, stream in [
        (rgb[..., 1], "rgb"), (rgb / 255, "rgb"), (rgb // 8, "rgb"), (ir, "ir"), (ir.astype("uint16") * 3, "ir"),
        (depth, "depth"), (depth / 1000, "depth"), (depth * 4, "depth"),
    ]:  # fmt: skip
        assert [near(found, shot.box) for found in DETECTOR(image, stream)] == [True], stream
    (squeezed,) = DETECTOR(cv2.resize(rgb, (160, 240), interpolation=cv2.INTER_AREA))
    assert near(squeezed, shot.box.scaled(0.5, 1))


def test_nothing_is_found_in_nothing_and_bad_input_is_named():
    noise = np.random.default_rng(0).integers(0, 255, (480, 640), "uint8")
    for image, stream in itertools.product((noise, 0 * noise, noise[:1, :1], noise[:2]), ("ir", "depth")):
        assert DETECTOR(image.astype("uint16"), stream) == []
    with pytest.raises(InputError, match="rgb, depth, ir"):
        DETECTOR(noise, "thermal")
    with pytest.raises(InputError, match="not an image"):
        DETECTOR("face.png")


def test_real_faces_and_real_frames_without_one(real_data):
    sys.path.insert(0, str(ROOT / "benchmarks"))
    from detector import tally

    found = {stream: tally(DETECTOR, real_data / "depth-live", stream)[0] for stream in ("ir", "depth")}
    assert found["ir"] >= 0.99 * 324 and found["depth"] >= 0.95 * 324
    empty = [("stereo-boards", "left"), ("stereo-boards", "right"), ("depth-flat", "depth")]
    assert sum(tally(DETECTOR, real_data / name, stream)[1] for name, stream in empty) <= 0.03 * 97


@pytest.mark.parametrize("kind", ["stereo", "multimodal"])
def test_each_shipped_file_carries_the_packages_detector_and_an_old_file_borrows_it(kind):
    assert FaceDetector(find_model(kind)).fingerprint == DETECTOR.fingerprint and len(DETECTOR.graph.content) <= 150_000
    assert (loaded := load_model(kind)).cropper().detector.graph is loaded.network.signatures
    old = ROOT / "tests/stored" / ("v2/stereo.tflite" if kind == "stereo" else "v1/multimodal.tflite")
    export(old, "new.tflite")
    before, after = (LivenessChecker.load(file).check(**clip(kind)[0].images) for file in (old, "new.tflite"))
    assert (
        before == after and before.score is not None and FaceDetector("new.tflite").fingerprint == DETECTOR.fingerprint
    )


def test_bare_litert_finds_the_face_as_the_manual_says():
    shot, interpreter = clip("multimodal")[0], Interpreter(str(find_model("multimodal")))
    grey, canvas = cv2.cvtColor(shot.images["rgb"], cv2.COLOR_RGB2GRAY), np.zeros((256, 256), "float32")
    canvas[192:, :85] = cv2.resize(grey, (85, 64), interpolation=cv2.INTER_AREA)
    _, x, y, side = interpreter.get_signature_runner("propose_picture")(image=canvas[None, ..., None])["proposals"][0]
    x, y, side = np.array([x, y - 192, side]) * 240 / 64
    crop = cv2.resize(cv2.getRectSubPix(grey, (round(1.6 * side),) * 2, (x, y)), (48, 48), interpolation=cv2.INTER_AREA)
    logit, *box = interpreter.get_signature_runner("verify_picture")(crop=np.float32(crop)[None, ..., None])["face"][
        0, :5
    ]
    assert logit >= 0 and near(Box(*(side * np.array(box))).shifted(x, y), shot.box)


def test_dark_colour_gives_way_to_infrared_and_then_to_depth():
    checker, shot = LivenessChecker.load("multimodal"), clip("multimodal")[0]
    night = np.random.default_rng(0).poisson(4, (240, 320, 3)).astype("uint8")
    depth, ir = (cv2.resize(shot.images[name], (320, 240), interpolation=cv2.INTER_NEAREST) for name in ("depth", "ir"))
    for lit, dark in (({"ir": ir}, {"rgb": night}), ({}, {"rgb": night, "ir": 0 * ir})):
        without, result = checker.check(depth=depth, **lit), checker.check(depth=depth, **lit, **dark)
        assert (without.verdict, result.verdict) == ("live", "live") and near(result.box, shot.box)
        assert checker.check(depth=depth, **lit, **dark, box=shot.box).score == (
            checker.check(depth=depth, **lit, box=shot.box).score
        )
    for name, image in (("rgb", night + 100), ("ir", 0 * ir + 100)):  # a lit stream must show the face
        assert checker.check(depth=depth, **{name: image}).reason == "no face was found"


def test_a_dark_stream_that_is_required_is_not_absent():
    model, shot = load_model("multimodal"), clip("multimodal")[0]
    checker = LivenessChecker(replace(model, spec=model.spec.replace(required=model.spec.streams)))
    assert checker.check(**shot.images | {"rgb": 0 * shot.images["rgb"]}, box=shot.box).reason == "rgb is blank"


def test_a_left_lens_of_another_field_of_view_and_resolution():
    checker, images = LivenessChecker.load("stereo"), clip("stereo")[0].images
    wide = cv2.copyMakeBorder(images["left"], 200, 200, 260, 260, cv2.BORDER_REPLICATE)
    assert checker.check(left=cv2.resize(wide, None, fx=1.2, fy=1.2), right=images["right"]).verdict == "live"


@pytest.fixture(scope="module")
def two():
    """A live person and a print, who change places between the views."""
    live, attack = clip("stereo")[0], clip("stereo", "print")[0]
    frames = {
        "left": np.hstack([attack.images["left"], live.images["left"]]),
        "right": np.hstack([live.images["right"], attack.images["right"]]),
    }
    return frames, {"live": live.box, "attack": attack.box.shifted(320, 0)}


def test_each_of_several_faces_is_paired_and_judged(two):
    checker, (frames, boxes) = LivenessChecker.load("stereo"), two
    results = checker.check_faces(**frames)
    assert sorted(result.verdict for result in results) == ["attack", "live"]
    assert (
        all(near(result.box, boxes[result.verdict]) for result in results)
        and results[0].box.side >= results[1].box.side
    )
    assert "several" in checker.check(**frames).reason
    assert checker.check_faces(left=0 * frames["left"], right=0 * frames["right"]) == []
    video = checker.video()
    seen = [sorted(one.verdict for one in video.check_faces(**frames, timestamp=n / 30)) for n in range(3)]
    assert seen == [["attack", "undecided"]] * 2 + [["attack", "live"]]


def test_a_photo_of_someone_does_not_borrow_their_other_view():
    """The photo is the person's own right view, and only the right camera sees it."""
    images = clip("stereo")[0].images
    frames = {"left": np.hstack([images["left"], 0 * images["left"]]), "right": np.hstack([images["right"]] * 2)}
    for detector in (None, "dlib"):
        results = LivenessChecker.load("stereo", detector=detector).check_faces(**frames)
        assert {result.reason for result in results} == {None, "the face box lies outside the left frame"}


def test_a_jump_starts_the_count_again():
    video, images = LivenessChecker.load("stereo").video(), clip("stereo")[0].images
    frames = [
        {name: np.pad(image, ((0, 0), pad, (0, 0))) for name, image in images.items()} for pad in ((0, 200), (200, 0))
    ]
    assert "".join(video.check(**frames[n // 3], timestamp=n / 30).verdict.value[0] for n in range(6)) == "uuluul"


@pytest.mark.parametrize("rotation", [90, 180, 270, -90])
def test_rotation_is_the_clockwise_turn_that_makes_frames_upright(rotation):
    for kind in ("stereo", "multimodal"):
        checker, images = LivenessChecker.load(kind), clip(kind)[0].images
        turned = {name: np.rot90(image, rotation // 90) for name, image in images.items()}
        assert checker.check(**turned, rotation=rotation) == checker.check(**images)
        assert checker.check_faces(**turned, rotation=rotation) == [checker.check(**images)]
    with pytest.raises(InputError, match="quarter turn"):
        checker.check(**images, rotation=45)


def test_the_command_rotates_and_judges_all_faces_of_stills_lists_and_video(kfas, two):
    for name, image in two[0].items():
        Path(f"{name}.png").write_bytes(encode_image(np.rot90(image).copy(), ".png"))
        write_video(Path(f"{name}.mkv"), [np.rot90(image).copy()] * 3)
    Path("list.csv").write_text("left,right\nleft.png,right.png\n")
    for sources, code in (
        ("--left left.png --right right.png", 1),
        ("--left left.mkv --right right.mkv", 1),
        ("--manifest list.csv", 0),
    ):
        done = kfas("predict", "stereo", *sources.split(), "--rotate", 90, "--all-faces", "--json")
        assert (done.code, sorted(line["verdict"] for line in done.lines[-2:])) == (code, ["attack", "live"])
    nobody = kfas("predict", "multimodal", "--rgb", "left.png", "--all-faces", "--json")
    assert (nobody.code, [line["verdict"] for line in nobody.lines]) == (3, ["undecided"])


def test_another_detector_takes_the_place_of_ours(kfas):
    images = clip("stereo")[0].images
    for name, image in images.items():
        Path(f"{name}.png").write_bytes(encode_image(image, ".png"))
    (line,) = kfas(
        "predict", "stereo", "--left", "left.png", "--right", "right.png", "--detector", "dlib", "--json"
    ).lines
    assert line["verdict"] == "live" and line["box"][2] == pytest.approx(line["box"][3], abs=1)  # its boxes are square
    assert LivenessChecker.load("stereo", detector=lambda image: None).check(**images).reason == "no face was found"


def test_an_unknown_keyword_is_refused():
    with pytest.raises(InputError, match=r"'bbox'.*box"):
        LivenessChecker.load("stereo").video().check(**clip("stereo")[0].images, bbox=(0, 0, 99, 99))


def test_the_recipe_resumes_to_the_same_file(kfas, monkeypatch):
    from kfas_recipes.detector import training

    Path("scenes").mkdir()
    lines = ["file,x,y,w,h," + ",".join(f"{point}_{axis}" for point in training.pictures.POINTS for axis in "xy")]
    for number in range(6):
        shot = next(Studio("multimodal", ["live"]).film(number)).shot
        Path(f"scenes/{number}.png").write_bytes(encode_image(shot.images["rgb"], ".png"))
        points = shot.box[:2] + np.array([[3, 4], [7, 4], [5, 6], [4, 8], [6, 8]]) * shot.box[2:] / 10
        lines.append(",".join(map(str, [f"{number}.png", *shot.box, *points.ravel()])))
    Path("scenes/faces.csv").write_text("\n".join(lines))
    monkeypatch.setattr(training, "PLAN", training.Plan({}, 1, 8, 4))
    command = ["pretrain", "detector", "--scenes", "scenes", "--backgrounds", "scenes", "--epochs", 2, "--out"]
    with monkeypatch.context() as patch:
        patch.setattr(training, "say", lambda message: message.startswith("verify") and sys.exit(130))
        assert kfas(*command, "stopped").code == 130
    assert kfas(*command, "stopped").err.count("epoch") == 5 and kfas(*command, "whole").err.count("epoch") == 8
    assert FaceDetector("stopped/detector.tflite").fingerprint == FaceDetector("whole/detector.tflite").fingerprint
    assert kfas("pretrain", "detector", "--out", "x").refused("--scenes")


def test_the_contrast_filters_divide_by_their_mean_energy_over_3_by_3():
    image = np.random.default_rng(0).normal(size=(5, 7)).astype("float32")
    (layer := ContrastFilters(2, 2, use_bias=False)).build((1, 5, 7, 1))
    layer.set_weights([np.array([[[[6, 0]], [[4, 0]]], [[[5, 2]], [[5, -2]]]])])  # less their means, two differences
    maps = np.dstack([image[:-1, :-1] - image[:-1, 1:], 2 * (image[1:, :-1] - image[1:, 1:])])
    energy = uniform_filter((maps**2).mean(-1), 3, mode="constant") / uniform_filter(
        np.ones((4, 6)), 3, mode="constant"
    )
    np.testing.assert_allclose(layer(image[None, ..., None])[0], maps / np.sqrt(energy + 0.002)[..., None], atol=1e-4)

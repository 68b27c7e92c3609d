from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import clip
from hypothesis import given
from hypothesis import strategies as st

from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.detection import YuNet, hog
from keras_fas.faces.framing import Framing
from keras_fas.faces.matching import locate, pattern
from keras_fas.faces.sampling import sample, sample_smoothly, whole_frame
from keras_fas.io.images import read_image
from keras_fas.utils.errors import Unusable

STEREO = Framing.for_looking(["left", "right"])
LANDMARKS = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")


def find_face(image, detector):
    return Cropper(Framing.for_looking(["rgb"]), detector).find({"rgb": image}, {})["rgb"]


def residual(left, right, box, registration="homography", **options):
    cropper = Cropper(STEREO.model_copy(update={"registration": registration}), hog, **options)
    crops = cropper.crop({"left": left, "right": right}, {"right": box})
    return np.abs(crops["left"].astype(float) - crops["right"] - 2)[8:-8, 8:-8].mean()


@given(st.integers(-30, 30), st.integers(-30, 30), st.integers(1, 4))
def test_sampling_is_slicing_of_a_padded_frame(x, y, step):
    image = np.arange(1, 601, dtype="uint16").reshape(20, 30)
    expected = np.pad(image, 80)[80 + y + step // 2 :: step, 80 + x + step // 2 :: step][:5, :6]
    np.testing.assert_array_equal(sample(image, Box(x, y, 6 * step, 5 * step), 6, 5), expected)


def test_smooth_sampling_rounds_the_mean_without_overflow():
    assert sample_smoothly(np.array([[65535, 65535], [65535, 65532]], "uint16"), Box(0, 0, 2, 2), 1) == 65534


def test_a_tilted_plane_cancels_under_a_homography_but_not_a_translation():
    shot = clip("stereo")[0]
    right = shot.images["right"] // 5 * 4
    tilt = np.array([[0.93, 0.06, 25], [-0.03, 1.02, -6], [-3e-4, 1e-4, 1]])
    left = cv2.warpPerspective(right, tilt, (320, 240), flags=cv2.INTER_CUBIC) + 2
    assert residual(left, right, shot.box) < 1.2 < 3 < residual(left, right, shot.box, "translation")


def test_a_blank_wall_never_matches_a_face():
    shot, rng = clip("stereo")[0], np.random.default_rng(0)
    face = pattern(shot.images["right"], shot.box.square(), shot.box.side)
    for level in range(256):
        frame = np.full((160, 192), level, "uint8")
        frame[:, :100] = rng.integers(256, size=(160, 100))
        assert locate(face, frame, whole_frame(frame), 43)[0].x < 120, level


def test_a_left_view_at_another_resolution_is_found():
    shot = clip("stereo")[0]
    right = shot.images["right"] // 5 * 4
    assert residual(cv2.resize(right, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) + 2, right, shot.box) < 1.5


@pytest.mark.skipif(not LANDMARKS.exists(), reason="libdlib-data is not installed")
@pytest.mark.parametrize("name", ["live", "print", "screen"])
def test_the_papers_alignment_undoes_a_shift_of_a_real_photo(name, real_data):
    right = read_image(real_data / f"photos/{name}.jpg", "right") // 5 * 4
    left, box = np.roll(right, (9, 31), (0, 1)) + 2, find_face(right, hog)
    unaligned = np.abs(left.astype(float) - right - 2)[int(box.y) :, int(box.x) :][: int(box.height), : int(box.width)]
    assert residual(left, right, box, "landmarks", landmarks=LANDMARKS) < 0.2 * unaligned.mean()


def test_yunet_and_dlib_find_the_same_real_face(real_data):
    photo = read_image(real_data / "photos/live.jpg", "rgb")
    yunet = YuNet(next((real_data / "detector").glob("*.onnx")))
    assert find_face(photo, hog).share_inside(find_face(photo, yunet)) > 0.7


def test_a_face_too_small_for_the_reduced_search_is_found_at_full_size():
    shot, frame = clip("stereo")[0], np.full((960, 1280, 3), 128, "uint8")
    frame[500:740, 700:1020] = shot.images["right"]
    assert find_face(frame, hog).share_inside(shot.box.shifted(700, 500)) > 0.6


def test_several_faces_are_ambiguous_only_at_similar_sizes():
    image = clip("stereo")[0].images["right"]
    with pytest.raises(Unusable, match="several"):
        find_face(np.hstack([image, image]), hog)
    assert find_face(image, lambda _: [(0, 0, 40, 40), (100, 100, 90, 90)]) == (100, 100, 90, 90)

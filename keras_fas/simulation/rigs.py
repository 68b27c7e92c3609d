"""Camera rigs, and the boxes that face detectors draw in their frames."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from keras_fas.faces.boxes import CONVENTIONS, Box, restyle
from keras_fas.simulation import props
from keras_fas.simulation.geometry import Camera, Figure, rotation
from keras_fas.simulation.patterns import log_uniform
from keras_fas.simulation.raster import Lighting, render
from keras_fas.simulation.sensors import ColourSensor, DepthSensor

BASELINES = (20.0, 200.0)
DISTANCES = (150.0, 1200.0)
# Baseline over distance. Below this range a nose shifts by under a pixel in a 150 px face;
# above it the views are more than 24° apart.
BASELINE_RATIOS = (0.04, 0.45)


@dataclass(frozen=True)
class Shot:
    """One simulated capture, with the JPEG quality at which its camera would store colour."""

    images: dict[str, np.ndarray]
    box: Box
    quality: int


def face_square(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and side of dlib's box, from key points in two or three dimensions."""
    width = np.linalg.norm(points[4] - points[5]) * 1.03
    height = np.linalg.norm(points[:2].mean(0) - points[7]) * 1.33
    centre = points[:4].mean(0)
    centre[0] = 0.7 * centre[0] + 0.3 * points[4:6, 0].mean()
    return centre, float(width + height) / 2


def _detector_box(rng: np.random.Generator, figure: Figure, camera: Camera) -> Box:
    centre, side = face_square(camera.project(figure.keypoints)[:, :2])
    x, y = centre - side / 2 + rng.normal(0, 0.025 * side, 2)
    return restyle(Box(x, y, side, side), list(CONVENTIONS)[rng.integers(len(CONVENTIONS))]).rounded()


def aim(rng: np.random.Generator, figure: Figure, position: np.ndarray, size: tuple[int, int]) -> Camera:
    """A window on a wider camera, in which every class of face has the same range of sizes."""
    centre, _ = face_square(figure.keypoints.copy())
    turn, distortion = rotation(*rng.normal(0, [7, 5, 1])), rng.uniform(-0.15, 0.08)
    _, side = face_square(Camera(position, 1.0, size, turn).project(figure.keypoints)[:, :2])
    camera = Camera(position, rng.uniform(0.36, 0.54) * min(size) / side, size, turn, distortion=distortion)
    return camera.framing(centre, np.array(size) * rng.uniform(0.45, 0.55, 2))


def _swaying(rng: np.random.Generator, figure: Figure, frames: int) -> Iterator[Figure]:
    yield figure
    turn = np.zeros(3)
    for _ in range(frames - 1):
        turn = 0.9 * turn + rng.normal(0, 1.5, 3)
        yield figure.moved(rotation(*turn), turn * 0.5)


def film_stereo(
    rng: np.random.Generator, figure: Figure, room: np.ndarray, size: tuple[int, int], frames: int
) -> Iterator[Shot]:
    """Two cameras side by side or one above the other, parallel or converging, never rectified."""
    while True:
        baseline, distance = log_uniform(rng, *BASELINES), rng.uniform(*DISTANCES)
        if BASELINE_RATIOS[0] <= baseline / distance <= BASELINE_RATIOS[1]:
            break
    angle = rng.choice([0, 90, -90], p=[0.76, 0.12, 0.12]) + rng.normal(0, 3)
    half = rotation(roll=angle)[:, 0] * baseline / 2
    middle = np.array([0, 0, -distance])
    right = aim(rng, figure, middle + half, size)
    toe_in = np.degrees(2 * half / distance) * rng.choice([0.0, rng.uniform(0.5, 1.1)])
    left = Camera(
        middle - half + rng.normal(0, 0.03 * baseline, 3), right.focal * np.exp(rng.normal(0, 0.025)), size,
        right.turn @ rotation(toe_in[0], -toe_in[1], rng.normal(0, 1.5)), distortion=right.distortion,
    )  # fmt: skip
    centre = figure.keypoints[:4].mean(0)
    left = left.framing(centre, right.project(centre[None])[0, :2] + min(size) * rng.uniform(-0.08, 0.08, 2))
    scenery = [props.board(rng, *face_square(figure.keypoints), middle)] if rng.random() < 0.2 else []
    scenery.append(props.wall(rng, room, log_uniform(rng, 350, 2500), distance))
    lighting = Lighting.random(rng)
    right_sensor = ColourSensor.random(rng)
    left_sensor = right_sensor.sibling(rng)
    for now in _swaying(rng, figure, frames):
        later = now.moved(rotation(*rng.normal(0, 0.15, 3))) if rng.random() < 0.3 else now
        images = {
            "left": left_sensor.read(rng, render([*(later.for_left or later.meshes), *scenery], left, lighting)),
            "right": right_sensor.read(rng, render([*now.meshes, *scenery], right, lighting)),
        }
        yield Shot(images, _detector_box(rng, now, right), right_sensor.quality)


def film_multimodal(
    rng: np.random.Generator, figure: Figure, room: np.ndarray, size: tuple[int, int], frames: int
) -> Iterator[Shot]:
    """A colour camera and a depth camera that share a field of view."""
    distance = rng.uniform(*DISTANCES)
    camera = aim(rng, figure, np.array([0, 0, -distance]), size)
    wall, lighting = props.wall(rng, room, log_uniform(rng, 250, 2500), distance), Lighting.random(rng)
    colour_sensor, depth_sensor = ColourSensor.random(rng), DepthSensor.random(rng)
    for now in _swaying(rng, figure, frames):
        seen = render([*now.meshes, wall], camera, lighting)
        depth, infrared = depth_sensor.read(rng, seen)
        images = {"rgb": colour_sensor.read(rng, seen), "depth": depth, "ir": infrared}
        yield Shot(images, _detector_box(rng, now, camera), colour_sensor.quality)


RIGS = {"stereo": film_stereo, "multimodal": film_multimodal}

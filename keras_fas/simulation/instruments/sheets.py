"""A picture on a sheet that can be bent, trimmed and held."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from keras_fas.simulation.geometry import Figure, Mesh, rotation
from keras_fas.simulation.instruments.stage import PHOTO_PIXEL, PHOTO_SIZE, Photo, Stage
from keras_fas.simulation.patterns import log_uniform
from keras_fas.simulation.people import random_pose

Form = Callable[[np.ndarray], np.ndarray]  # from points (..., 2) on the flat sheet to points (..., 3) in space


def form(profile: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], axis: float = 0.0) -> Form:
    """Bend a sheet without stretching it. `profile` maps distance across the axis to (across, depth)."""
    across = np.array([np.cos(axis), np.sin(axis)])

    def place(points: np.ndarray) -> np.ndarray:
        distance = points @ across
        moved, depth = profile(distance)
        return np.concatenate([points + (moved - distance)[..., None] * across, depth[..., None]], -1)

    return place


FLAT = form(lambda s: (s, 0 * s))


def cylinder(radius: float, axis: float = 0.0) -> Form:
    """A negative radius curls towards the camera. Past 80° the sheet runs straight on."""

    def profile(s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angle = np.clip(s / radius, -1.4, 1.4)
        rest = s - angle * radius
        return radius * np.sin(angle) + rest * np.cos(angle), radius * (1 - np.cos(angle)) + rest * np.sin(angle)

    return form(profile, axis)


def creased(rng: np.random.Generator, base: Form, height: float) -> Form:
    """Add the gentle waves of handled paper, about `height` millimetres high."""
    waves, phases = rng.normal(0, 1 / 35, (2, 4)), rng.uniform(0, 2 * np.pi, 4)
    return lambda points: base(points) + np.sin(points @ waves + phases).sum(-1)[..., None] * [0, 0, height / 2]


def sheet(photo: Photo, shape: Form, scale: float, half: tuple[float, float]) -> Figure:
    """The photograph at `scale` times life size, on a sheet reaching `half` pixels from its middle."""
    offsets = np.stack(np.meshgrid(np.linspace(-half[0], half[0], 33), np.linspace(-half[1], half[1], 25)), -1)
    middle, pixel = PHOTO_SIZE / 2, PHOTO_PIXEL * scale
    mesh = Mesh.from_grid(shape(offsets * pixel), offsets + middle, photo.texture)
    return Figure([mesh], shape((photo.keypoints - middle) * pixel))


def paper(stage: Stage, photo: Photo, shape: Form, scale: float, alpha: np.ndarray | None = None) -> Figure:
    """Print a photograph: less contrast, other colours, faint in infrared, matt or glossy."""
    rng = stage.rng
    if not stage.artefacts:
        mesh = (figure := sheet(photo, shape, scale, (400, 400))).meshes[0]
        return replace(figure, meshes=[replace(mesh, alpha=alpha, glow=1.0)])
    ink = np.zeros((4, 5), np.float32)
    saturation, black = rng.uniform(0.6, 1.1) * (rng.random() > 0.08), rng.uniform(0, 35)
    ink[:3, :3] = (saturation * np.eye(3) + (1 - saturation) / 3) * rng.uniform(0.85, 1.05, (3, 1))
    ink[:3, 4], ink[3, 0] = black, rng.uniform(0.1, 1)
    ink[3, 4] = 210 * (1 - ink[3, 0])
    printed = replace(photo, texture=cv2.transform(photo.texture, ink))
    half = (rng.uniform(80, 135), rng.uniform(110, 145)) if rng.random() < 0.75 else (260, 260)
    mesh = (figure := sheet(printed, shape, scale, half)).meshes[0]
    finish = replace(mesh, alpha=alpha, gloss=log_uniform(rng, 0.02, 0.8), shininess=log_uniform(rng, 8, 200))
    return replace(figure, meshes=[finish])


def held(stage: Stage, figure: Figure, steepest: float = 60) -> Figure:
    """Tilt a figure, and often stand the attacker behind it."""
    rng = stage.rng
    tilt = rng.uniform(0, steepest) if rng.random() < 0.4 else abs(rng.normal(0, steepest / 5))
    direction = rng.uniform(0, 2 * np.pi)
    figure = figure.moved(rotation(tilt * np.cos(direction), tilt * np.sin(direction), rng.normal(0, 7)))
    if not stage.artefacts or rng.random() < 0.5:
        return figure
    behind = float(figure.meshes[0].vertices[:, 2].max()) + rng.uniform(35, 300)
    attacker = stage.attacker.posed(rng, random_pose(rng), dressed=False)
    return figure.plus(attacker.moved(rotation(), np.array([*rng.normal(0, 50, 2), behind])).meshes)


def head_outline(stage: Stage, photo: Photo) -> np.ndarray:
    """A mask that follows the head, or an oval round the face, as scissors would."""
    rng = stage.rng
    if rng.random() < 0.5:
        mask = cv2.dilate(photo.person, np.ones((int(rng.integers(1, 8)),) * 2, np.uint8))
        mask[int(photo.keypoints[7, 1] + rng.uniform(2, 60)) :] = 0
        return mask
    mask = np.zeros_like(photo.person)
    x, y = photo.keypoints[:6].mean(0).tolist()
    cv2.ellipse(mask, ((x, y - 5), (rng.uniform(125, 160), rng.uniform(175, 215)), 0), 1, -1)
    return mask

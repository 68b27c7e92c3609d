"""Simple solids round a face: shoulders, long hair, glasses, hands, boards and the room."""

from dataclasses import replace

import cv2
import numpy as np

from keras_fas.simulation.geometry import Mesh, rotation
from keras_fas.simulation.patterns import clutter, log_uniform, plain, to_bytes


def ellipsoid(centre: list[float], radii: list[float], texture: np.ndarray, steps: int = 14) -> Mesh:
    u, v = np.meshgrid(np.linspace(0, 1, steps), np.linspace(0, 1, steps))
    around, down = 2 * np.pi * u, np.pi * v
    unit = np.stack([np.sin(around) * np.sin(down), -np.cos(down), np.cos(around) * np.sin(down)], -1)
    return Mesh.from_grid(unit * radii + centre, np.stack([u, v], -1) * len(texture), texture)


def long_hair(rng: np.random.Generator, texture: np.ndarray) -> Mesh:
    """A curtain round the back and sides of a head whose face is at the origin."""
    gap = rng.uniform(0.75, 1.5)
    around, y = np.meshgrid(np.linspace(gap, 2 * np.pi - gap, 22), np.linspace(-105, rng.uniform(50, 210), 12))
    radius = np.interp(y, [-105, -60, 0, 210], [66, 86, 90, 84]) * rng.uniform(0.97, 1.2)
    radius = radius + rng.normal(0, 2.5, y.shape)
    points = np.stack([radius * np.sin(around), y, 88 - 1.1 * radius * np.cos(around)], -1)
    return Mesh.from_grid(points, np.stack([around * 50, y + 105], -1), texture)


def glasses(rng: np.random.Generator, eyes: np.ndarray) -> Mesh:
    """A frame with clear or dark lenses, in front of the given eye positions."""
    alpha = np.zeros((80, 160), np.uint8)
    rim = -1 if rng.random() < 0.12 else int(rng.integers(2, 6))
    lens = (int(rng.integers(23, 28)), int(rng.integers(14, 23)))
    for side in (-1, 1):
        cv2.ellipse(alpha, (80 + 33 * side, 42), lens, 0, 0, 360, 1, rim)
        cv2.line(alpha, (80 + 58 * side, 34), (80 + 80 * side, 34), 1, 4)
    cv2.line(alpha, (72, 36), (88, 36), 1, 3)
    x, y = np.meshgrid(np.linspace(-80, 80, 17), np.linspace(-40, 40, 3))
    z = x * x / 450 + 8 * np.maximum(np.abs(x) - 70, 0) - rng.uniform(15, 22)
    texture = np.full((80, 160, 4), log_uniform(rng, 12, 170), np.uint8)
    mesh = Mesh.from_grid(np.stack([x, y, z], -1) + eyes.mean(0), np.stack([x + 80, y + 40], -1), texture)
    return replace(mesh, alpha=alpha, gloss=0.4)


def partial_cover(rng: np.random.Generator, skin: np.ndarray) -> Mesh:
    """A hand, a scarf or a held object over the edge of the face."""
    angle, reach = rng.uniform(-0.3, np.pi + 0.3), rng.uniform(88, 115)
    texture = plain(skin * rng.uniform(0.8, 1)) if rng.random() < 0.5 else clutter(rng, 96)
    centre = [reach * np.cos(angle), reach * np.sin(angle), rng.uniform(-60, 10)]
    return ellipsoid(centre, [rng.uniform(25, 50), rng.uniform(25, 50), 18], texture)


def board(rng: np.random.Generator, centre: np.ndarray, side: float, eye: np.ndarray) -> Mesh:
    """A card, a lit screen or a door's edge, which from `eye` reaches the rim of a face `side` wide at `centre`."""
    texture, rim = clutter(rng, 96), int(rng.integers(2, 20))
    if rng.random() < 0.6:
        cv2.rectangle(texture, (0, 0), (95, 95), [rng.choice([rng.uniform(5, 50), rng.uniform(190, 255)])] * 4, rim)
    u, v = np.meshgrid(*[np.linspace(0, 1, 3)] * 2)
    flat = np.stack([u * rng.uniform(0.5, 1.8), (v - rng.random()) * rng.uniform(0.7, 2.2), 0 * u], -1)
    points = flat @ rotation(*rng.normal(0, 12, 2)).T + [rng.uniform(0.3, 0.54), 0, 0]
    points = side * points @ rotation(roll=90 * rng.integers(4) + rng.normal(0, 12)).T + centre
    nearer = np.clip(side * rng.uniform(-0.2, 0.8) / np.linalg.norm(centre - eye), -1, 0.3)
    mesh = Mesh.from_grid(points + nearer * (eye - points), np.stack([u, v], -1) * len(texture), texture)
    return replace(mesh, glow=log_uniform(rng, 0.7, 2.5) * (rng.random() < 0.4))


def wall(rng: np.random.Generator, texture: np.ndarray, behind: float, distance: float) -> Mesh:
    """A wall `behind` the face, wide enough to fill the view of a camera `distance` in front of it."""
    steps = np.linspace(-1, 1, 13)
    x, y = np.meshgrid(steps * np.abs(steps), steps * np.abs(steps))
    reach = 3 * (behind + distance)
    points = np.stack([x * reach, y * reach, behind * (1 + rng.uniform(-0.5, 0.5) * x)], -1)
    pixel = (behind + distance) / distance * rng.uniform(1.5, 3.5)
    return Mesh.from_grid(points, points[..., :2] / pixel + len(texture) * rng.uniform(0.4, 0.6, 2), texture)


def cap(rng: np.random.Generator) -> list[Mesh]:
    """A cap or a woollen hat, on a head whose face is at the origin."""
    texture, low = clutter(rng, 64), rng.uniform(-8, 15)
    crown = ellipsoid([0, low - 100, 88], [88, 52, 108], texture)
    return [crown, ellipsoid([0, low - 76, -15], [76, 6, rng.uniform(45, 75)], texture)][: 1 + (rng.random() < 0.7)]


def surgical_mask(rng: np.random.Generator) -> Mesh:
    """Pleated cloth over the nose, mouth and chin of a face at the origin."""
    around, y = np.meshgrid(np.linspace(-1.35, 1.35, 15), np.linspace(0, 1, 12))
    top = rng.uniform(-24, -10) + 14 * np.abs(np.sin(around))
    forward = np.interp(y, [0, 0.25, 0.7, 1], [92, 112, 102, 76]) + rng.normal(0, 1, y.shape)
    points = np.stack([np.sin(around) * (80 - 22 * y), top + y * (88 - top), 72 - forward * np.cos(around)], -1)
    pleats = 1 + rng.uniform(0, 0.1) * np.sin(np.arange(64) * rng.uniform(0.4, 0.9))[:, None, None]
    colour = rng.choice([rng.uniform(15, 60), rng.uniform(140, 230)]) * rng.uniform(0.8, 1.1, 4)
    texture = to_bytes(np.tile(pleats * colour, (1, 64, 1)))
    return Mesh.from_grid(points, np.stack([32 + 20 * around, 63 * y], -1), texture)


def hand(rng: np.random.Generator, skin: np.ndarray) -> list[Mesh]:
    """A palm at the origin, with its fingers up and its forearm down."""
    texture, spread = plain(skin * rng.uniform(0.85, 1.05)), rng.uniform(0, 14)
    meshes = [ellipsoid([0, 0, 0], [44, 55, 17], texture, 9), ellipsoid([0, 170, 15], [36, 150, 30], texture, 9)]
    for place in (-1.5, -0.5, 0.5, 1.5, rng.choice([-2.4, 2.4])):
        thumb = abs(place) > 2
        finger = ellipsoid([0, -38, 0], [10, 46, 10], texture, 7)
        turn = rotation(pitch=abs(rng.normal(0, 35)), roll=place * (20 if thumb else spread))
        meshes.append(finger.at(finger.vertices @ turn.T + [(15 if thumb else 20) * place, 20 if thumb else -38, 0]))
    return meshes

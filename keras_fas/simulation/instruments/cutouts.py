"""A print with holes, worn over a real face."""

import cv2
import numpy as np

from keras_fas.simulation.geometry import Figure, Mesh, rotation
from keras_fas.simulation.instruments.sheets import creased, cylinder, head_outline, paper
from keras_fas.simulation.instruments.stage import Photo, Stage
from keras_fas.simulation.patterns import log_uniform
from keras_fas.simulation.people import random_pose


def worn(stage: Stage, holes: str | None, bent: bool | None) -> Figure:
    """`holes` has a letter for each of eyes, nose and mouth. None draws the holes, or the bend, at random."""
    rng, photo = stage.rng, stage.photo(0.15, dressed=False)
    holes = holes or str(rng.choice(["n", "en", "enm", "nm", "em"]))
    bent = rng.random() < 0.5 if bent is None else bent
    alpha = head_outline(stage, photo) if rng.random() < 0.5 else np.ones_like(photo.person)
    _cut(rng, alpha, photo, holes)
    radius = log_uniform(rng, 80, 200) if bent else log_uniform(rng, 600, 5000)
    shape = creased(rng, cylinder(radius, rng.normal(0, 0.06)), rng.uniform(0, 1.5))
    mask = paper(stage, photo, shape, rng.uniform(0.97, 1.12), alpha).moved(rotation(pitch=rng.normal(0, 3)))
    wearer = stage.attacker.head(rng, dressed=False)
    shift = (mask.keypoints[6] - wearer.keypoints[6]) * [1, 1, 0]
    shift[2] = _clearance(mask.meshes[0], wearer.meshes[0].vertices + shift) + rng.exponential(3)
    figure = mask.plus(wearer.moved(rotation(), shift).meshes).moved(rotation(*random_pose(rng, 0.8)))
    return figure.plus([stage.attacker.shoulders(rng)])


def _cut(rng: np.random.Generator, alpha: np.ndarray, photo: Photo, holes: str) -> None:
    points, size = photo.keypoints, rng.uniform(0.85, 1.25)
    if "e" in holes:
        for eye in points[:2].tolist():
            cv2.ellipse(alpha, (eye, (34 * size, 19 * size), 0), 0, -1)
    if "n" in holes:
        corners = points[6] + size * np.array([[-7, -30], [7, -30], [21, 8], [14, 16], [-14, 16], [-21, 8]])
        cv2.fillConvexPoly(alpha, corners.astype(np.int32), 0)
    if "m" in holes:
        cv2.ellipse(alpha, (points[2:4].mean(0).tolist(), (52 * size, 26 * size), 0), 0, -1)


def _clearance(mask: Mesh, face: np.ndarray) -> float:
    """How far back the face must sit to touch the paper without passing through it."""
    assert mask.alpha is not None
    row = len(mask.vertices) // 2
    middle = np.flatnonzero(np.abs(mask.uv[:, 1] - mask.uv[row, 1]) < 1e-3)
    column = np.flatnonzero(np.abs(mask.uv[:, 0] - mask.uv[row, 0]) < 1e-3)
    x, y, z = face[(face[:, 2] < 25) & (np.abs(face[:, 0]) < 60) & (np.abs(face[:, 1]) < 80)].T
    across, down = mask.vertices[middle], mask.vertices[column]
    u, v = np.interp(x, across[:, 0], mask.uv[middle, 0]), np.interp(y, down[:, 1], mask.uv[column, 1])
    sheet = np.interp(x, across[:, 0], across[:, 2]) + np.interp(y, down[:, 1], down[:, 2]) - mask.vertices[row, 2]
    return float((sheet - z)[mask.alpha[v.astype(int), u.astype(int)] > 0].max()) + 1

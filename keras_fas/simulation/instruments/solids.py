"""Things with real relief: a live person, and solids that are not one."""

from dataclasses import replace

import numpy as np

from keras_fas.simulation import props
from keras_fas.simulation.geometry import Figure, Mesh, rotation
from keras_fas.simulation.instruments.sheets import held
from keras_fas.simulation.instruments.stage import Stage
from keras_fas.simulation.patterns import blotches, clutter, log_uniform
from keras_fas.simulation.people import random_pose


def live(stage: Stage) -> Figure:
    return stage.person.posed(stage.rng, random_pose(stage.rng))


def two_people(stage: Stage) -> Figure:
    """Each camera sees a different live person, in much the same pose."""
    pose = random_pose(stage.rng)
    return replace(stage.person.posed(stage.rng, pose), for_left=stage.attacker.posed(stage.rng, pose).meshes)


def hollow(stage: Stage) -> Figure:
    """A face turned inside out: a painted mould, pressed into a slab or standing free."""
    rng = stage.rng
    head, rim = stage.person.head(rng, dressed=False), rng.uniform(45, 90)
    face = head.meshes[0]
    kept = face.triangles[face.vertices[face.triangles, 2].min(1) < rim]
    meshes = [replace(face.at(face.vertices * [1, 1, -1]), triangles=kept)]
    if rng.random() < 0.5:
        meshes.append(_frame(stage.person.clothes, rim))
    return held(stage, Figure(meshes, head.keypoints * [1, 1, -1]), 25)


def _frame(texture: np.ndarray, rim: float) -> Mesh:
    """A flat slab with an oval opening for the mould."""
    angle, reach = np.meshgrid(np.linspace(0, 2 * np.pi, 25), [1, 1.5, 4])
    points = np.stack([66 * reach * np.cos(angle), 92 * reach * np.sin(angle) - 12, np.full_like(angle, -rim)], -1)
    return Mesh.from_grid(points, points[..., :2] + len(texture) / 2, texture)


def no_face(stage: Stage) -> Figure:
    """A ball, a heap of lumps or a rumpled surface, where a detector might wrongly put a box."""
    rng = stage.rng
    texture = stage.person.texture if rng.random() < 0.3 else clutter(rng, 256)
    keypoints = stage.person.head(rng, dressed=False).keypoints * [1, 1, 0]
    if rng.random() < 0.35:
        x, y = np.meshgrid(np.linspace(-160, 160, 40), np.linspace(-160, 160, 40))
        z = blotches(rng, x.shape, rng.uniform(3, 14)) * log_uniform(rng, 0.3, 25)
        uv = (np.stack([x, y], -1) / 320 + 0.5) * len(texture)
        return held(stage, Figure([Mesh.from_grid(np.stack([x, y, z], -1), uv, texture)], keypoints))
    radii = rng.uniform([60, 75, 45], [105, 135, 110]).tolist()
    meshes = [props.ellipsoid([0, -15, radii[2]], radii, texture, 36)]
    for _ in range(rng.choice([0, 0, 2, 5])):
        centre = [*rng.uniform(-75, 75, 2), rng.uniform(0, 40)]
        meshes.append(props.ellipsoid(centre, rng.uniform(15, 50, 3).tolist(), texture))
    figure = Figure(meshes, keypoints).moved(rotation(*random_pose(rng)))
    return figure.plus([stage.attacker.shoulders(rng)] if rng.random() < 0.5 else [])

"""Meshes, rigid motion and the pinhole camera. World axes: x right, y down, z away from the camera."""

from dataclasses import dataclass, field, replace
from functools import cache

import cv2
import numpy as np


def rotation(yaw: float = 0, pitch: float = 0, roll: float = 0) -> np.ndarray:
    """A rotation matrix from angles in degrees."""
    about_x, about_y, about_z = (cv2.Rodrigues(axis)[0] for axis in np.diag(np.radians([pitch, yaw, roll])))
    return (about_z @ about_y @ about_x).astype(np.float32)


def smoothstep(low: float | np.ndarray, high: float | np.ndarray, value: np.ndarray) -> np.ndarray:
    t = np.clip((value - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


@cache
def grid_triangles(rows: int, columns: int) -> np.ndarray:
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
    return np.concatenate([np.stack([a, c, b], -1), np.stack([b, c, d], -1)]).reshape(-1, 3)


@dataclass(frozen=True)
class Mesh:
    """A textured surface.

    `texture` is uint8 with four channels: red, green, blue and near-infrared reflectance.
    `uv` is in texture pixels. Where `alpha` (same size as the texture) is 0, the surface is cut away.
    """

    vertices: np.ndarray
    triangles: np.ndarray
    uv: np.ndarray
    texture: np.ndarray
    alpha: np.ndarray | None = None
    shade: np.ndarray | None = None  # per vertex, 0 to 1: how much light reaches it
    gloss: float = 0.0
    shininess: float = 20.0
    glow: float = 0.0  # above 0, the surface gives off its texture and ignores the room's light

    @classmethod
    def from_grid(cls, points: np.ndarray, uv: np.ndarray, texture: np.ndarray) -> "Mesh":
        triangles = grid_triangles(*points.shape[:2])
        return cls(points.reshape(-1, 3).astype(np.float32), triangles, uv.reshape(-1, 2), texture)

    def at(self, vertices: np.ndarray) -> "Mesh":
        return replace(self, vertices=vertices.astype(np.float32))


@dataclass(frozen=True)
class Figure:
    """Something held up to the camera, with the eight key points from which face boxes are drawn.

    The points are: two eyes, two mouth corners, two cheek edges, the nose tip and the chin.
    `for_left` replaces `meshes` in the left view, for scenes that the two cameras see differently.
    """

    meshes: list[Mesh]
    keypoints: np.ndarray
    for_left: list[Mesh] | None = None

    def moved(self, turn: np.ndarray, shift: np.ndarray | float = 0.0) -> "Figure":
        def move(meshes: list[Mesh]) -> list[Mesh]:
            return [mesh.at(mesh.vertices @ turn.T + shift) for mesh in meshes]

        return Figure(move(self.meshes), self.keypoints @ turn.T + shift, self.for_left and move(self.for_left))

    def plus(self, meshes: list[Mesh]) -> "Figure":
        return Figure(self.meshes + meshes, self.keypoints, self.for_left and self.for_left + meshes)


@dataclass(frozen=True)
class Camera:
    """A pinhole camera with radial distortion. `size` is (width, height)."""

    position: np.ndarray
    focal: float
    size: tuple[int, int]
    turn: np.ndarray = field(default_factory=rotation)
    centre: np.ndarray = field(default_factory=lambda: np.zeros(2))
    distortion: float = 0.0

    def project(self, points: np.ndarray) -> np.ndarray:
        """Rows of (column, row, depth) for rows of world points."""
        x, y, z = self.turn.T @ points.T - (self.position @ self.turn).astype(np.float32)[:, None]
        x, y = x / np.maximum(z, 1), y / np.maximum(z, 1)
        scale = np.float32(self.focal) * (1 + np.float32(self.distortion) * np.minimum(x * x + y * y, 1))
        return np.stack([x * scale + self.centre[0], y * scale + self.centre[1], z], 1, dtype=np.float32)

    def framing(self, point: np.ndarray, pixel: np.ndarray) -> "Camera":
        """The same camera, with its window placed so that `point` falls on `pixel`."""
        return replace(self, centre=self.centre + pixel - self.project(point[None])[0, :2])

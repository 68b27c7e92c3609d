"""Head shapes: procedural, or drawn from a morphable model.

Shapes use the morphable model's axes (y up, z out of the face), with the eyes near (±32, 34, 92),
the nose tip near (0, 4, 130) and the mouth at y = -35.
"""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_fas.simulation.geometry import grid_triangles, smoothstep
from keras_fas.utils.errors import InputError

MOUTH_Y = -35.0
_KEYPOINTS = [(-32, 34), (32, 34), (-25, -35), (25, -35), (-72, 25), (72, 25), (0, 4), (0, -76)]


@dataclass(frozen=True)
class Shape:
    """One person's head. `reference` places the texture; `express` draws the vertices of an expression."""

    reference: np.ndarray
    triangles: np.ndarray
    keypoints: np.ndarray
    shade: np.ndarray
    express: Callable[[np.random.Generator], np.ndarray]


def _nearest_keypoints(vertices: np.ndarray) -> np.ndarray:
    x, y, z = vertices.T
    return np.array([np.argmin(np.hypot(x - a, y - b) - 0.15 * z) for a, b in _KEYPOINTS])


def _jaw_opening(rng: np.random.Generator) -> float:
    return rng.uniform(0.1, 1) if rng.random() < 0.3 else 0.0


def procedural(rng: np.random.Generator) -> Shape:
    """A stack of rounded cross-sections from neck to crown, with the features added as bumps."""
    rows = np.concatenate([np.linspace(-170, -95, 5), np.arange(-87.5, 70, 3), np.linspace(74, 142, 12)])
    turn = np.linspace(-1, 1, 61)
    angle, y = np.meshgrid(np.pi * (0.38 * turn + 0.62 * turn**5), rows)
    levels = [-170, -120, -92, -80, -66, -40, 0, 35, 70, 100, 122, 136, 142]
    wobble = rng.normal(0, 1.8, (2, len(levels)))
    half = np.interp(y, levels, wobble[0] + [70, 54, 50, 51, 55, 63, 72, 76, 77, 69, 52, 28, 0])
    front = np.interp(y, levels, wobble[1] + [45, 42, 50, 96, 104, 104, 102, 100, 103, 91, 69, 40, 8])
    back = np.interp(y, levels, [80, 68, 62, 60, 60, 64, 78, 90, 90, 78, 56, 26, -8])
    squareness = np.interp(y, [-80, 0, 60], [1.15, rng.uniform(0.7, 0.95), rng.uniform(0.7, 0.9)])
    x = half * np.sin(angle)
    z = 10 + np.where(np.cos(angle) > 0, front - 10, -back - 10) * np.abs(np.cos(angle)) ** squareness
    x, y, z = x.ravel(), y.ravel(), z.ravel()
    facial = smoothstep(20, 60, z)

    def bump(at_x: float, at_y: float, wide: float, tall: float) -> np.ndarray:
        return facial * np.exp(-(((np.abs(x) - at_x) / wide) ** 2) - ((y - at_y) / tall) ** 2)

    reference = np.stack([x, y, z], 1)
    tip = rng.normal(2, 2.5)
    ridge = np.interp(y, [tip - 16, tip - 6, tip + 2, 36, 52], [0, 0.8, 1, rng.uniform(0.05, 0.35), 0])
    nose_width = np.interp(y, [-8, 8, 35], [16, 13, 9]) * rng.uniform(0.85, 1.3)
    z = z + rng.uniform(16, 31) * ridge * facial * np.exp(-((x / nose_width) ** 2))
    z += rng.uniform(3, 8) * bump(15, -4, 7, 8) + rng.uniform(0, 6) * bump(28, 55, 26, 9)
    z += rng.uniform(1, 5) * bump(32, 34, 12, 7) - rng.uniform(4, 13) * bump(27, 35, 20, 14)
    z += rng.uniform(0, 8) * bump(45, 5, 20, 20) + rng.uniform(3, 12) * bump(0, -32, 26, 17)
    z += rng.uniform(1, 4) * (bump(0, -28, 18, 4) + bump(0, -42, 16, 5)) + rng.normal(2, 3) * bump(0, -68, 20, 11)
    ears = np.exp(-(((y - 18) / 22) ** 4) - ((z - 10) / 12) ** 2)
    neutral = np.stack([x + np.sign(x) * rng.uniform(5, 16) * ears, y, z], 1)
    neutral *= rng.normal(1, 0.04, 3)
    cavity = np.clip(1.3 * bump(0, MOUTH_Y, 22, 2.5), 0, 1)
    jaw = smoothstep(0, 1, (MOUTH_Y - y) / (2 + np.abs(x) ** 2 / 70) / 2 + 0.5) * smoothstep(20, 80, z)
    cheeks, corners = bump(40, -5, 20, 18), bump(27, MOUTH_Y, 12, 12)

    def express(rng: np.random.Generator) -> np.ndarray:
        opening, smile = _jaw_opening(rng), max(rng.normal(0.1, 0.5), 0)
        lift = 7 * smile * corners - 26 * opening * jaw
        push = smile * (5 * cheeks - 5 * corners) - opening * (10 * jaw + 35 * cavity)
        return neutral + np.stack([0.25 * smile * corners * x, lift, push], 1)

    triangles = grid_triangles(*angle.shape)
    return Shape(reference, triangles, _nearest_keypoints(reference), 1 - 0.6 * cavity, express)


class MorphableModel:
    """Heads from an `.npz` file of `vertices`, `triangles`, `identity`, `expression` and `expression_names`."""

    def __init__(self, path: Path) -> None:
        try:
            with np.load(path) as file:
                self.vertices = file["vertices"].astype(np.float32)
                self.triangles = file["triangles"].astype(np.int32)
                self.identity = file["identity"].astype(np.float32).reshape(-1, *self.vertices.shape)
                self.expression = file["expression"].astype(np.float32).reshape(-1, *self.vertices.shape)
                self.names = file["expression_names"].tolist()
            if self.triangles.min() < 0 or self.triangles.max() >= len(self.vertices):
                raise ValueError("a triangle names a vertex that does not exist")
        except (OSError, KeyError, ValueError, TypeError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a morphable head ({error}). See docs/simulator.md.") from None
        self._simplify()
        x, y, z = self.vertices.T
        inside_mouth = (np.abs(x) < 38) & (np.abs(y - MOUTH_Y) < 28) & (z > 20)
        self.shade = np.where(inside_mouth, 0.15 + 0.85 * smoothstep(-22, -8, z - 112 + x * x / 60), 1)
        self.keypoints = _nearest_keypoints(self.vertices)

    def _simplify(self) -> None:
        """Merge vertices closer than a pixel or two. The lips stay apart, being far apart when open."""
        opened = self.vertices + (self.expression[self.names.index("jawOpen")] if "jawOpen" in self.names else 0)
        _, kept, merged = np.unique(np.round(opened / 4), axis=0, return_index=True, return_inverse=True)
        triangles = merged.ravel()[self.triangles].astype(np.int32)
        self.triangles = triangles[(triangles != np.roll(triangles, 1, 1)).all(1)]
        self.vertices = self.vertices[kept]
        self.identity, self.expression = self.identity.take(kept, 1), self.expression.take(kept, 1)

    def __call__(self, rng: np.random.Generator) -> Shape:
        weights = rng.standard_normal(len(self.identity), np.float32)
        neutral = self.vertices + np.einsum("m,mvk->vk", weights, self.identity)

        def express(rng: np.random.Generator) -> np.ndarray:
            smile = max(rng.normal(0.1, 0.5), 0)
            mix = {self.names[i]: rng.uniform(0, 0.7) for i in rng.integers(len(self.names), size=2)}
            mix |= {"jawOpen": _jaw_opening(rng), "mouthSmile_L": smile, "mouthSmile_R": smile}
            used = [(name, weight) for name, weight in mix.items() if weight and name in self.names]
            return neutral + sum(float(weight) * self.expression[self.names.index(name)] for name, weight in used)

        return Shape(self.vertices, self.triangles, self.keypoints, self.shade, express)

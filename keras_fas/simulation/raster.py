"""A z-buffer rasteriser that gives colour, infrared, depth and surface slant in one pass."""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from keras_fas.simulation.geometry import Camera, Mesh

FAR = 1e5
_OPAQUE = np.ones((1, 1), np.uint8)
_compiled: Any = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# Single precision and unsigned indices, which need no wrap-around check, speed up the pixel loop.
f32: Any = numba.float32
index: Any = numba.uint32


@dataclass(frozen=True)
class Lighting:
    """Ambient light and two lamps. The infrared lamp always sits at the camera."""

    ambient: np.ndarray
    directions: np.ndarray
    colours: np.ndarray

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Lighting":
        directions = rng.normal([0, -0.35, -0.8], [0.7, 0.45, 0.25], (2, 3))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        power = rng.dirichlet([3, 3, 1.5])[:, None] * rng.uniform(0.88, 1.12, (3, 3)) * 1.25
        return cls(power[0], directions, power[1:])


@dataclass(frozen=True)
class Rendering:
    """What an ideal sensor would see. `facing` is the cosine between the surface and the line of sight."""

    colour: np.ndarray
    infrared: np.ndarray
    depth: np.ndarray
    facing: np.ndarray


def render(meshes: list[Mesh], camera: Camera, lighting: Lighting) -> Rendering:
    """Draw the meshes. Listing near ones first saves shading hidden pixels."""
    width, height = camera.size
    colour = np.zeros((height, width, 3), np.float32)
    infrared, facing = np.zeros((2, height, width), np.float32)
    depth = np.full((height, width), FAR, np.float32)
    for mesh in meshes:
        shade = np.ones(len(mesh.vertices)) if mesh.shade is None else mesh.shade
        values = _light(
            mesh.vertices, mesh.triangles, mesh.uv.astype(np.float32), shade.astype(np.float32),
            camera.position.astype(np.float64), lighting.ambient, lighting.directions, lighting.colours,
            float(mesh.gloss), float(mesh.shininess), float(mesh.glow),
        )  # fmt: skip
        alpha = _OPAQUE if mesh.alpha is None else mesh.alpha
        points = camera.project(mesh.vertices)
        packed = np.ascontiguousarray(mesh.texture).view(np.uint32)[..., 0]
        _fill(points, mesh.triangles, values, packed, alpha, colour, infrared, depth, facing)
    return Rendering(colour, infrared, depth, facing)


@_compiled
def _normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    normals = np.zeros_like(vertices)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            cross = (vertices[b, j] - vertices[a, j]) * (vertices[c, k] - vertices[a, k])
            cross -= (vertices[b, k] - vertices[a, k]) * (vertices[c, j] - vertices[a, j])
            normals[a, i] += cross
            normals[b, i] += cross
            normals[c, i] += cross
    return normals


@_compiled
def _light(
    vertices: np.ndarray, triangles: np.ndarray, uv: np.ndarray, shade: np.ndarray, eye: np.ndarray,
    ambient: np.ndarray, directions: np.ndarray, colours: np.ndarray,
    gloss: float, shininess: float, glow: float,
) -> np.ndarray:  # fmt: skip
    """Per vertex: u, v, the gains of red, green, blue and infrared, the highlight, and the facing."""
    normals = _normals(vertices, triangles)
    values = np.zeros((len(vertices), 8), np.float32)
    for i in range(len(vertices)):
        ex, ey, ez = eye[0] - vertices[i, 0], eye[1] - vertices[i, 1], eye[2] - vertices[i, 2]
        distance = np.sqrt(ex * ex + ey * ey + ez * ez)
        ex, ey, ez = ex / distance, ey / distance, ez / distance
        nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
        facing = nx * ex + ny * ey + nz * ez
        unit = (1.0 if facing > 0 else -1.0) / (np.sqrt(nx * nx + ny * ny + nz * nz) + 1e-9)
        nx, ny, nz, facing = nx * unit, ny * unit, nz * unit, facing * unit
        for c in range(3):
            values[i, 2 + c] = glow if glow > 0 else ambient[c] * shade[i] * (1 - 0.3 * ny)
        for lamp in range(len(directions)):
            lx, ly, lz = directions[lamp, 0], directions[lamp, 1], directions[lamp, 2]
            diffuse = max(nx * lx + ny * ly + nz * lz, 0.0)
            if glow == 0:
                for c in range(3):
                    values[i, 2 + c] += colours[lamp, c] * diffuse * shade[i]
            hx, hy, hz = lx + ex, ly + ey, lz + ez
            mirror = (nx * hx + ny * hy + nz * hz) / (np.sqrt(hx * hx + hy * hy + hz * hz) + 1e-9)
            if gloss > 0 and (1 - mirror) * shininess < 5:
                values[i, 6] += 255 * gloss * colours[lamp, 1] * shade[i] * mirror**shininess
        values[i, 0], values[i, 1], values[i, 7] = uv[i, 0], uv[i, 1], facing
        values[i, 5] = shade[i] * (0.15 + 0.85 * facing + 2 * gloss * ((facing * facing) ** 2) ** 4)
    return values


@_compiled
def _fill(
    points: np.ndarray, triangles: np.ndarray, values: np.ndarray, texture: np.ndarray, alpha: np.ndarray,
    colour: np.ndarray, infrared: np.ndarray, depth: np.ndarray, facing: np.ndarray,
) -> None:  # fmt: skip
    height, width = depth.shape
    last_v, last_u = f32(texture.shape[0] - 1.01), f32(texture.shape[1] - 1.01)
    mixed = np.empty(8, np.float32)
    for t in range(len(triangles)):
        a, b, c = index(triangles[t, 0]), index(triangles[t, 1]), index(triangles[t, 2])
        xa, xb, xc = points[a, 0], points[b, 0], points[c, 0]
        ya, yb, yc = points[a, 1], points[b, 1], points[c, 1]
        left, right = max(np.ceil(min(xa, xb, xc)), f32(0)), min(np.floor(max(xa, xb, xc)), f32(width - 1))
        top, bottom = max(np.ceil(min(ya, yb, yc)), f32(0)), min(np.floor(max(ya, yb, yc)), f32(height - 1))
        area = (xb - xa) * (yc - ya) - (xc - xa) * (yb - ya)
        if left > right or top > bottom or area == 0 or min(points[a, 2], points[b, 2], points[c, 2]) < 20:
            continue
        per_area = f32(1) / area
        near_a, near_b, near_c = f32(1) / points[a, 2], f32(1) / points[b, 2], f32(1) / points[c, 2]
        for y in range(index(top), index(bottom) + index(1)):
            for x in range(index(left), index(right) + index(1)):
                wa = ((xb - f32(x)) * (yc - f32(y)) - (xc - f32(x)) * (yb - f32(y))) * per_area
                wb = ((xc - f32(x)) * (ya - f32(y)) - (xa - f32(x)) * (yc - f32(y))) * per_area
                wc = f32(1) - wa - wb
                if min(wa, wb, wc) < f32(-1e-4):
                    continue
                z = f32(1) / (wa * near_a + wb * near_b + wc * near_c)
                if z >= depth[y, x]:
                    continue
                wa, wb, wc = wa * near_a * z, wb * near_b * z, wc * near_c * z
                for k in range(8):
                    mixed[k] = wa * values[a, k] + wb * values[b, k] + wc * values[c, k]
                u, v = min(max(mixed[0], f32(0)), last_u), min(max(mixed[1], f32(0)), last_v)
                row, column, one = index(v), index(u), index(1)
                if alpha.size > 1 and alpha[row, column] == 0:
                    continue
                upper = texture[row, column], texture[row, column + one]
                lower = texture[row + one, column], texture[row + one, column + one]
                texel = _bilinear(upper, lower, u - f32(column), v - f32(row))
                for k in range(3):
                    colour[y, x, k] = texel[k] * mixed[2 + k] + mixed[6]
                infrared[y, x], depth[y, x], facing[y, x] = texel[3] * mixed[5], z, mixed[7]


@_compiled
def _bilinear(upper: tuple[int, int], lower: tuple[int, int], u: float, v: float) -> tuple[float, ...]:
    """Blend four packed pixels, two channels to a multiplication."""
    across, down = int(u * f32(256)), int(v * f32(256))
    even, odd = 0, 0
    for pixel, weight in (
        (upper[0], (256 - across) * (256 - down)),
        (upper[1], across * (256 - down)),
        (lower[0], (256 - across) * down),
        (lower[1], across * down),
    ):
        even += ((pixel & 0xFF) | (pixel & 0xFF0000) << 16) * weight
        odd += ((pixel >> 8 & 0xFF) | (pixel >> 24) << 32) * weight
    unit = f32(1 / 65536)
    return (
        f32(even & 0xFFFFFFFF) * unit,
        f32(odd & 0xFFFFFFFF) * unit,
        f32(even >> 32) * unit,
        f32(odd >> 32) * unit,
    )

"""A simulated person: shape, skin, hair and clothes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from keras_fas.simulation import props, skin
from keras_fas.simulation.geometry import Figure, Mesh, rotation
from keras_fas.simulation.patterns import clutter, log_uniform
from keras_fas.simulation.shapes import MorphableModel, procedural

ROOM = 320  # side of the texture on the wall
_INHERITED = 0.88  # the chance that a member of a family has each of its traits
_TO_WORLD = np.array([1, -1, -1], np.float32)
_FACE = np.array([0, 0, 100], np.float32)


@dataclass(frozen=True)
class Assets:
    """Optional material that adds realism."""

    portraits: list[np.ndarray]
    heads: MorphableModel | None = None


def random_pose(rng: np.random.Generator, spread: float = 1.0) -> np.ndarray:
    """Yaw, pitch and roll in degrees: mostly towards the camera, out to 40°."""
    return np.clip(rng.normal(0, [17, 11, 7]) * spread, -40, 40)


class Person:
    """One subject. The face is at the origin and looks towards negative z.

    Those with one seed for `family` mostly share their skin tone, portrait, hairline, beard and hair colour.
    """

    def __init__(self, rng: np.random.Generator, assets: Assets, family: Sequence[int] = ()) -> None:
        def trait(number: int) -> np.random.Generator:
            return np.random.default_rng([*family, number]) if family and rng.random() < _INHERITED else rng

        self.tone = int(trait(1).integers(len(skin.SKIN_TONES)))
        self.shape = assets.heads(rng) if assets.heads and rng.random() < 0.75 else procedural(rng)
        self.portrait, face, scalp, chin = None, trait(2), trait(3), trait(4)
        if assets.portraits and face.random() < 0.8:
            self.portrait = assets.portraits[face.integers(len(assets.portraits))]
        hairline = scalp.choice([scalp.uniform(80, 108), scalp.uniform(54, 80), 190], p=[0.72, 0.2, 0.08])
        beard = chin.uniform(0.3, 1) if chin.random() < 0.2 else 0.0
        colours = skin.skin_colour(rng, self.tone), skin.hair_colour(trait(5))
        mirrored = self.portrait is not None and not face.integers(2)
        self.texture, self.hair = skin.face_texture(rng, *colours, hairline, beard, self.portrait, mirrored)
        self.uv = skin.unwrap(self.shape.reference).astype(np.float32)
        x, y = self.uv[:, 0] - skin.MIDDLE, self.shape.reference[:, 1]
        volume = skin.hair_mask(x, y - 6, hairline) * rng.uniform(2, 20) + skin.beard_mask(x, y) * 7 * beard**2
        outward = self.shape.reference - [0, 20, 10]
        self.volume = outward / np.linalg.norm(outward, axis=1, keepdims=True) * volume[:, None]
        self.scale = rng.uniform(0.88, 1.07)
        self.long_haired = rng.random() < 0.35
        self.clothes, self.room = clutter(rng, 192), clutter(rng, ROOM)

    def head(self, rng: np.random.Generator, dressed: bool = True) -> Figure:
        """The head with a random expression. The skin is the first mesh."""
        vertices = ((self.shape.express(rng) + self.volume - _FACE) * _TO_WORLD * self.scale).astype(np.float32)
        face = Mesh(vertices, self.shape.triangles, self.uv, self.texture, shade=self.shape.shade)
        meshes = [replace(face, gloss=rng.uniform(0, 0.3), shininess=log_uniform(rng, 10, 50))]
        keypoints = vertices[self.shape.keypoints]
        if self.long_haired:
            meshes.append(props.long_hair(rng, self.hair))
        if dressed and rng.random() < 0.22:
            meshes.append(props.glasses(rng, keypoints[:2]))
        if dressed and rng.random() < 0.12:
            meshes.append(props.partial_cover(rng, self.texture[skin.EYE_ROW + 30, skin.MIDDLE + 35]))
        return Figure(meshes, keypoints)

    def shoulders(self, rng: np.random.Generator) -> Mesh:
        centre = [rng.normal(0, 12), rng.uniform(270, 320), rng.uniform(90, 140)]
        return props.ellipsoid(centre, [rng.uniform(200, 260), 175, 125], self.clothes)

    def posed(self, rng: np.random.Generator, pose: np.ndarray, dressed: bool = True) -> Figure:
        return self.head(rng, dressed).moved(rotation(*pose)).plus([self.shoulders(rng)])

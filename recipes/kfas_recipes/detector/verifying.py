"""What the verification network learns from, and its loss. It sees what the proposal network really proposes."""

from collections.abc import Callable

import numpy as np
from keras import ops

from keras_fas.faces.detector import proposals
from keras_fas.faces.pyramid import Pyramid
from keras_fas.layers.common import Tensor
from keras_fas.simulation.patterns import log_uniform
from keras_fas.utils.litert import Graph
from kfas_recipes.detector.collage import Collage, sides, sizes
from kfas_recipes.detector.pictures import Album

Samples = tuple[np.ndarray, np.ndarray]
_MIRRORED = [0, 1, 2, 3, 4, 7, 8, 5, 6, 9, 10, 13, 14, 11, 12]
_ACROSS = [1, 5, 7, 9, 11, 13]
_MINED = 4  # false proposals that are scored for each one that is learned from


def frame(rng: np.random.Generator, album: Album, faces: int) -> Collage:
    """As a 640×480 frame would show faces from 28 px up, at a size that is quicker to draw."""
    size = int(log_uniform(rng, 280, 460))
    return Collage(rng, album, size, (size / 17, size / (1.2 if rng.random() < 0.25 else 3.5)), faces)


def gaps(collage: Collage, x: float, y: float, side: float) -> np.ndarray:
    """How far a box is from each face, in place or in size. Under 1 it is on that face, and over 2 it is not."""
    own = sides(collage.faces)
    return np.maximum(np.hypot(*(collage.faces[:, 0] - [x, y]).T) / own / 0.3, np.abs(np.log(side / own)) / 0.42)


def _target(face: np.ndarray, x: float, y: float, side: float) -> np.ndarray:
    return np.r_[
        1, (face[0] - [x, y]) / side, np.log(sizes(face[None])[0] / side), ((face[3:] - [x, y]) / side).ravel()
    ]


def _drawn(rng: np.random.Generator, album: Album, proposer: Graph, faces: int, others: int) -> tuple[Samples, list]:
    crops: list[np.ndarray] = []
    false: list[np.ndarray] = []
    targets = []
    while len(crops) < faces or len(false) < others:
        collage = frame(rng, album, 9 if len(crops) * others <= len(false) * faces else 0)
        pyramid, shown = Pyramid(collage.image, collage.depth), collage.faces[collage.shown]
        for face, side in zip(shown, sides(shown), strict=True):
            for _ in range(2):
                place = *(face[0] + side * rng.normal(0, 0.085, 2)), side * np.exp(rng.normal(0, 0.14))
                crops.append(pyramid.crop(*place))
                targets.append(_target(face, *place))
        for _, x, y, side in proposals(proposer, pyramid):
            if gaps(collage, x, y, side).min(initial=np.inf) > 2:
                false.append(pyramid.crop(x, y, side))
    return (np.array(crops[:faces]), np.array(targets[:faces], np.float32)), false[:others]


def crops(
    rng: np.random.Generator, album: Album, proposer: Graph, score: Callable[[np.ndarray], np.ndarray], count: int
) -> Samples:
    """Half faces and half false proposals, each also mirrored. Most of the false ones are those that `score` likes."""
    share = count // 4
    (faces, targets), false = _drawn(rng, album, proposer, share, _MINED * share)
    others = np.array(false)
    ranked = np.argsort(-score(others[..., None]), kind="stable")
    others = others[np.r_[ranked[: share // 2], rng.choice(ranked[share // 2 :], share - share // 2, replace=False)]]
    images, targets = np.concatenate([faces, others]), np.concatenate([targets, 0 * targets])
    mirrored = targets[:, _MIRRORED]
    mirrored[:, _ACROSS] *= -1
    return np.concatenate([images, images[:, :, ::-1]])[..., None], np.concatenate([targets, mirrored])


def loss(targets: Tensor, outputs: Tensor) -> Tensor:
    errors = ops.abs(outputs[:, 1:] - targets[:, 1:])
    places = ops.sum(errors[:, :4], 1) + 0.3 * ops.sum(errors[:, 4:], 1)
    return ops.binary_crossentropy(targets[:, 0], outputs[:, 0], from_logits=True) + 0.6 * targets[:, 0] * places

"""What the proposal network learns from, and its loss."""

import cv2
import keras
import numpy as np
from keras import ops

from keras_fas.faces.pyramid import Pyramid
from keras_fas.layers.common import Tensor
from keras_fas.models.face_detector import CELL, USUAL_SIDE
from kfas_recipes.detector.collage import Collage, sides
from kfas_recipes.detector.pictures import Album

_PATCH = 96
_SIDES = (9, 40)  # of the faces that it must find; the pyramid brings every larger one into this range
_CENTRES = (np.mgrid[: _PATCH // CELL, : _PATCH // CELL].T + 0.5) * CELL


def targets(centres: np.ndarray, sizes: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """For each cell: 1 at a face, 0 away from any and -1 in between; then the face's offset and log size."""
    cells = np.zeros((*_CENTRES.shape[:2], 4), np.float32)
    distances = np.abs(_CENTRES[None] - centres[:, None, None]).max(-1)
    cells[(distances < 0.25 * sizes[:, None, None] + 0.7 * CELL).any(0), 0] = -1
    for centre, side, distance in zip(centres[shown], sizes[shown], distances[shown], strict=True):
        near = distance <= max(0.55 * CELL, 0.17 * side)
        cells[near, 0], cells[near, 3] = 1, np.log(side / USUAL_SIDE)
        cells[near, 1:3] = (centre - _CENTRES[near]) / USUAL_SIDE
    return cells


def patches(rng: np.random.Generator, album: Album, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Small collages, shrunk as frames are, and their mirror images. Some show enlarged parts of faces."""
    images, cells = [], []
    for number in range(count // 2):
        size = int(_PATCH * rng.uniform(1.2, 2.2))
        scale, close = size / _PATCH, number % 8 == 0
        collage = Collage(rng, album, size, (scale * _SIDES[0], scale * (200 if close else _SIDES[1])), 4)
        image = Pyramid(collage.image, collage.depth).resized(_PATCH, _PATCH)
        centres, sizes = collage.faces[:, 0] / scale, sides(collage.faces) / scale
        kept, shown = sizes < 2 * _SIDES[1], collage.shown & (sizes < 1.15 * _SIDES[1])
        images += [image, cv2.flip(image, 1)]
        for places in (centres, centres * [-1, 1] + [_PATCH, 0]):
            cells.append(targets(places[kept], sizes[kept], shown[kept]))
    return np.array(images)[..., None], np.array(cells)


def loss(cells: Tensor, maps: Tensor) -> Tensor:
    """Focal loss on the cells that count, and the absolute error of the boxes at faces."""
    face, counts = ops.cast(cells[..., 0] > 0, "float32"), ops.cast(cells[..., 0] >= 0, "float32")
    focal = keras.losses.binary_focal_crossentropy(face[..., None], maps[..., :1], gamma=1.5, from_logits=True)
    errors = ops.abs(maps[..., 1:] - cells[..., 1:])
    boxes = ops.sum(errors[..., :2], -1) * ops.exp(-cells[..., 3]) + errors[..., 2]
    return ops.sum(counts * focal * (1 + face) + face * boxes, (1, 2)) / 4

"""Phones and tablets."""

from dataclasses import replace

import cv2
import numpy as np

from keras_fas.simulation.geometry import Figure, rotation
from keras_fas.simulation.instruments.sheets import FLAT, held, sheet
from keras_fas.simulation.instruments.stage import PHOTO_SIZE, Photo, Stage
from keras_fas.simulation.patterns import blotches, log_uniform
from keras_fas.simulation.people import random_pose

_ROWS, _COLUMNS = np.mgrid[:PHOTO_SIZE, :PHOTO_SIZE].astype(np.float32)


def mobile(stage: Stage) -> Figure:
    return _screen(stage, [stage.photo()] * 2, stage.rng.uniform(0.3, 0.48))


def tablet(stage: Stage) -> Figure:
    return _screen(stage, [stage.photo()] * 2, stage.rng.uniform(0.55, 1.05))


def replay(stage: Stage) -> Figure:
    """A video of a moving head, of which two unsynchronised cameras catch different frames."""
    rng = stage.rng
    first = stage.person.head(rng).moved(rotation(*random_pose(rng)))
    second = first.moved(rotation(*rng.normal(0, 0.8, 3)), rng.normal(0, 1.5, 3))
    shoulders = [stage.person.shoulders(rng)]
    return _screen(stage, stage.film([first.plus(shoulders), second.plus(shoulders)]), rng.uniform(0.35, 1.05))


def _screen(stage: Stage, frames: list[Photo], scale: float) -> Figure:
    """Moiré and the room's reflection fall differently in each view. A screen is dark in infrared."""
    rng = stage.rng
    half = (rng.uniform(80, 135), rng.uniform(115, 135))
    moire, pitch, infrared = max(rng.uniform(-0.06, 0.12), 0), log_uniform(rng, 0.15, 1.2), rng.uniform(5, 40)
    mirrored, patch = max(rng.uniform(-25, 45), 0), log_uniform(rng, 25, 120)
    glow, gloss, shininess = rng.uniform(0.7, 1.5), log_uniform(rng, 0.05, 1.5), log_uniform(rng, 30, 400)
    reflection = np.maximum(blotches(rng, _ROWS.shape, patch), 0) * mirrored
    views = []
    for photo in frames:
        if not stage.artefacts:
            view = sheet(photo, FLAT, scale, (400, 400))
            views.append(replace(view, meshes=[replace(view.meshes[0], glow=1.0)]))
            continue
        a, b = (rng.normal(0, pitch, 2) / 2).tolist()
        fringes = 1 + moire * np.sin(a * _COLUMNS + b * _ROWS + 2 * blotches(rng, _ROWS.shape, 120))
        image = cv2.multiply(photo.texture, cv2.merge([fringes] * 4), dtype=cv2.CV_8U)
        image = cv2.add(image, cv2.merge([np.roll(reflection, rng.integers(40), 1).astype(np.uint8)] * 4))
        image[(np.abs(_COLUMNS - PHOTO_SIZE / 2) > half[0]) | (np.abs(_ROWS - PHOTO_SIZE / 2) > half[1])] = 14
        image[..., 3] = infrared
        view = sheet(replace(photo, texture=image), FLAT, scale, (half[0] + 12, half[1] + 18))
        views.append(replace(view, meshes=[replace(view.meshes[0], glow=glow, gloss=gloss, shininess=shininess)]))
    return held(stage, replace(views[0], for_left=views[1].meshes), 50 if stage.artefacts else 10)

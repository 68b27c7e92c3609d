"""Printed photographs."""

import numpy as np

from keras_fas.simulation.geometry import Figure
from keras_fas.simulation.instruments.sheets import FLAT, creased, cylinder, form, head_outline, held, paper
from keras_fas.simulation.instruments.stage import Stage
from keras_fas.simulation.patterns import log_uniform


def flat(stage: Stage) -> Figure:
    rng = stage.rng
    shape = creased(rng, FLAT, max(rng.uniform(-1, 1.5), 0))
    return held(stage, paper(stage, stage.photo(), shape, rng.uniform(0.6, 1.2)), 60 if stage.artefacts else 10)


def bent(stage: Stage) -> Figure:
    rng = stage.rng
    axis = rng.normal(0, 0.15) if rng.random() < 0.6 else rng.uniform(0, np.pi)
    shape = cylinder(log_uniform(rng, 80, 400) * rng.choice([1, -1], p=[0.75, 0.25]), axis)
    return held(stage, paper(stage, stage.photo(), creased(rng, shape, rng.uniform(0, 2)), rng.uniform(0.7, 1.2)), 40)


def folded(stage: Stage) -> Figure:
    """One crease, usually down the nose."""
    rng = stage.rng
    angle, at = np.radians(rng.uniform(8, 42)) * rng.choice([1, -1], p=[0.8, 0.2]), rng.normal(0, 10)
    axis = rng.normal(0, 0.08) if rng.random() < 0.75 else rng.uniform(0, np.pi)
    shape = form(lambda s: (at + (s - at) * np.cos(angle), np.abs(s - at) * np.sin(angle)), axis)
    return held(stage, paper(stage, stage.photo(0.5), creased(rng, shape, 1), rng.uniform(0.8, 1.2)), 35)


def wrapped(stage: Stage) -> Figure:
    """Paper pressed round something of a head's size, crumpled where it will not lie flat."""
    rng = stage.rng
    tube, dome = cylinder(rng.uniform(60, 100), rng.normal(0, 0.08)), rng.uniform(0, 1 / 500)
    shape = creased(rng, lambda points: tube(points) + points[..., 1:] ** 2 * [0, 0, dome], rng.uniform(0.5, 3))
    photo = stage.photo(0.5)
    alpha = head_outline(stage, photo) if rng.random() < 0.4 else None
    return held(stage, paper(stage, photo, shape, rng.uniform(0.95, 1.2), alpha), 30)


def outline(stage: Stage) -> Figure:
    """A print cut along the head, so that the room behind it shows as it would round a real one."""
    rng, photo = stage.rng, stage.photo()
    shape = creased(rng, cylinder(log_uniform(rng, 90, 3000), rng.normal(0, 0.2)), rng.uniform(0, 1.5))
    return held(stage, paper(stage, photo, shape, rng.uniform(0.85, 1.15), head_outline(stage, photo)), 45)

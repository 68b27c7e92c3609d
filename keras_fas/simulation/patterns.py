"""Random fields and textures."""

from functools import cache

import cv2
import numpy as np

_POOL = 1 << 22


@cache
def _noise_pool() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(2 * _POOL, np.float32)


def white_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Unit Gaussian noise: a random window on a fixed pool, as drawing it afresh costs more than rendering."""
    start, size = rng.integers(_POOL), int(np.prod(shape))
    if size > _POOL:
        return rng.standard_normal(shape, np.float32)
    return _noise_pool()[start : start + size].reshape(shape)


def blotches(rng: np.random.Generator, shape: tuple[int, ...], across: float, down: float = 0) -> np.ndarray:
    """Smooth noise of about unit spread, whose features are `across` by `down` pixels."""
    coarse = white_noise(rng, (int(shape[0] / (down or across)) + 2, int(shape[1] / across) + 2))
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def to_bytes(image: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(np.maximum(image, 0))


def plain(colour: np.ndarray | list[float]) -> np.ndarray:
    return np.full((2, 2, 4), np.clip(colour, 0, 255), np.uint8)


def clutter(rng: np.random.Generator, size: int) -> np.ndarray:
    """A texture for walls, clothes and objects: plain, checked, or strewn with shapes."""

    def colour() -> list[float]:
        return (rng.uniform(20, 235) + rng.normal(0, 25, 4)).clip(5, 255).tolist()

    image = np.empty((size, size, 4), np.uint8)
    cv2.rectangle(image, (0, 0), (size, size), colour(), -1)
    style = rng.random()
    if style < 0.12:
        cells = int(rng.integers(8, 40))
        checks = np.array([colour(), colour()], np.uint8)[np.indices((cells, cells)).sum(0) % 2]
        image = cv2.resize(checks, (size, size), interpolation=cv2.INTER_NEAREST)
    elif style < 0.7:
        for _ in range(int(log_uniform(rng, 4, 90))):
            x, y = rng.integers(0, size, 2).tolist()
            w, h = (int(log_uniform(rng, 2, size / 3)) for _ in range(2))
            if rng.random() < 0.7:
                cv2.rectangle(image, (x - w, y - h), (x + w, y + h), colour(), -1)
            else:
                cv2.ellipse(image, (x, y), (w, h), rng.uniform(0, 180), 0, 360, colour(), -1)
    grain = blotches(rng, (size, size), log_uniform(rng, 2, 40)) * log_uniform(rng, 0.01, 0.2) + 1
    return cv2.GaussianBlur(cv2.multiply(image, cv2.merge([grain] * 4), dtype=cv2.CV_8U), (3, 3), 0.8)

"""What real sensors do to an ideal rendering. None of it depends on the class of the scene."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from keras_fas.simulation.patterns import blotches, log_uniform, to_bytes, white_noise
from keras_fas.simulation.raster import Rendering


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _middle(image: np.ndarray) -> np.ndarray:
    rows, columns = image.shape[:2]
    return image[2 * rows // 5 : 3 * rows // 5 : 2, 2 * columns // 5 : 3 * columns // 5 : 2]


@dataclass(frozen=True)
class ColourSensor:
    level: float
    balance: np.ndarray
    gamma: float
    blur: float
    noise: float
    quality: int
    grey: bool

    @classmethod
    def random(cls, rng: np.random.Generator) -> "ColourSensor":
        return cls(
            rng.uniform(60, 175), np.exp(rng.normal(0, 0.12, 3)), rng.uniform(0.75, 1.25),
            log_uniform(rng, 0.55, 1.5), log_uniform(rng, 0.5, 5), int(rng.integers(60, 98)), rng.random() < 0.1,
        )  # fmt: skip

    def sibling(self, rng: np.random.Generator) -> "ColourSensor":
        """The rig's other camera, with its own exposure, colour and focus."""
        unequal = rng.uniform(0.1, 1)
        return replace(
            self,
            level=self.level * np.exp(rng.normal(0, 0.2 * unequal)),
            balance=self.balance * np.exp(rng.normal(0, 0.08 * unequal, 3)),
            gamma=self.gamma * np.exp(rng.normal(0, 0.1 * unequal)),
            blur=max(self.blur * np.exp(rng.normal(0, 0.3 * unequal)), 0.5),
        )

    def read(self, rng: np.random.Generator, seen: Rendering) -> np.ndarray:
        """Automatic exposure goes only part of the way, so dark skin stays darker and noisier."""
        brightness = float(_middle(seen.colour).mean()) + 1
        gains = np.diag(self.balance * self.level / 130 * (130 / brightness) ** 0.6)
        if self.grey:
            gains = np.full((3, 3), 1 / 3) @ gains
        image = cv2.transform(_blur(seen.colour, self.blur), gains)
        image = to_bytes(cv2.scaleAdd(white_noise(rng, image.shape), self.noise, image))
        return cv2.LUT(image, (255 * np.linspace(0, 1, 256) ** self.gamma).round().astype(np.uint8))


@dataclass(frozen=True)
class DepthSensor:
    """A depth camera and its infrared image. `shrink` is its resolution against the colour camera's."""

    principle: str
    shrink: float
    noise: float
    smoothing: float
    infrared_bits: int

    @classmethod
    def random(cls, rng: np.random.Generator) -> "DepthSensor":
        principle = str(rng.choice(["time-of-flight", "structured-light", "active-stereo"]))
        bits = int(rng.choice([8, 16]))
        return cls(principle, rng.uniform(0.55, 1), log_uniform(rng, 0.4, 3), log_uniform(rng, 0.5, 2), bits)

    def read(self, rng: np.random.Generator, seen: Rendering) -> tuple[np.ndarray, np.ndarray]:
        """Depth in millimetres, 0 for a hole, and the infrared image."""
        distance = float(np.median(_middle(seen.depth)))
        depth, facing, infrared = (
            cv2.resize(image, None, fx=self.shrink, fy=self.shrink, interpolation=cv2.INTER_NEAREST_EXACT)
            for image in (np.minimum(seen.depth, 8000), seen.facing, seen.infrared)
        )
        echo = infrared * (distance / depth) ** 2 / 150 + 1e-3
        if self.principle == "time-of-flight":
            depth, valid = self._time_of_flight(rng, depth, echo)
        else:
            depth, valid = self._triangulate(rng, depth, distance)
            valid &= _blur(facing, 0.8) + 0.08 * blotches(rng, depth.shape, 3) > rng.uniform(0, 0.4)
        valid &= echo * np.exp(0.4 * blotches(rng, depth.shape, 2)) > log_uniform(rng, 0.003, 0.12)
        if rng.random() < 0.35:
            gaps = blotches(rng, depth.shape, log_uniform(rng, 2, 35)) + 0.25 * blotches(rng, depth.shape, 2)
            valid &= gaps < rng.uniform(0.8, 2.2)
        if rng.random() < 0.2:
            valid &= depth < distance + rng.uniform(120, 500)
        return (np.clip(depth, 1, 8000).round() * valid).astype(np.uint16), self._infrared(rng, echo)

    def _time_of_flight(
        self, rng: np.random.Generator, depth: np.ndarray, echo: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pixels on an edge mix two echoes and fly between them. Dark spots read noisy and offset."""
        spread = rng.uniform(0.4, 0.9)
        mixed = _blur(depth * echo, spread) / _blur(echo, spread)
        stray = rng.uniform(0, 0.3)  # light that bounced more than once fills in hollows
        mixed += stray * np.clip(_blur(mixed * echo, 4) / _blur(echo, 4) - mixed, -15, 15)
        mixed += rng.normal(0, 5) * (np.minimum(_blur(echo, 0.7), 1.5) - 1)
        mixed += white_noise(rng, depth.shape) * self.noise / np.sqrt(_blur(echo, spread))
        return mixed, np.abs(mixed - depth) < log_uniform(rng, 15, 600)

    def _triangulate(
        self, rng: np.random.Generator, depth: np.ndarray, distance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Matching windows round off detail and fray edges; the projector casts a shadow; depth has steps."""
        rows, columns = np.indices(depth.shape, np.float32)
        fray = rng.uniform(0.1, 0.9)
        across, down = [grid + fray * blotches(rng, depth.shape, 2.5) for grid in (columns, rows)]
        depth = cv2.remap(depth, across, down, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        near = (depth < distance + 150).astype(np.float32)
        smooth = _blur(depth * near, self.smoothing) / (_blur(near, self.smoothing) + 1e-6)
        depth = np.where(near > 0, smooth, depth)
        grain = rng.uniform(3, 9) if self.principle == "active-stereo" else rng.uniform(1, 3)
        depth = depth + blotches(rng, depth.shape, grain) * self.noise * (0.4 + 0.5 * depth / 800)
        step = log_uniform(rng, 0.5, 4) / 800**2  # in inverse depth; the number is the step at 0.8 m
        depth = 1 / np.maximum(np.round(1 / depth / step) * step, 1e-4)
        shadow = depth - np.roll(depth, int(rng.integers(-5, 6)), int(rng.random() < 0.8)) > 50
        return depth, ~shadow

    def _infrared(self, rng: np.random.Generator, echo: np.ndarray) -> np.ndarray:
        image = _blur(echo, rng.uniform(0.5, 1.1)) + rng.uniform(0, 0.08)
        if self.principle != "time-of-flight" and rng.random() < 0.4:
            image *= 1 + rng.uniform(0.2, 1) * _blur((white_noise(rng, image.shape) > 1.2).astype(np.float32), 0.6)
        image = image / (float(_middle(image).mean()) + 0.15)
        image = np.maximum(image + white_noise(rng, image.shape) * log_uniform(rng, 0.004, 0.04), 0)
        if self.infrared_bits == 8:
            return to_bytes(image ** rng.uniform(0.5, 1) * rng.uniform(60, 180))
        return np.minimum(image * log_uniform(rng, 200, 15000), 65535).astype(np.uint16)

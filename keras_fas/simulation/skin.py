"""Face textures, painted or taken from a portrait, at one pixel to the millimetre."""

import cv2
import numpy as np

from keras_fas.simulation.geometry import smoothstep
from keras_fas.simulation.patterns import blotches, to_bytes

SIZE = 320
MIDDLE, EYE_ROW = 160, 130
SKIN_TONES = np.array(
    [[240, 208, 190], [226, 184, 152], [200, 152, 116], [164, 116, 82], [116, 78, 54], [68, 48, 38]], float
)
_HAIR = np.array([[22, 19, 18], [34, 27, 24], [72, 48, 32], [130, 72, 38], [188, 156, 102], [170, 168, 165]])
_ROWS, _COLUMNS = np.mgrid[:SIZE, :SIZE].astype(np.float32)
_X, _Y = _COLUMNS - MIDDLE, EYE_ROW + 34 - _ROWS


def unwrap(reference: np.ndarray) -> np.ndarray:
    """Texture coordinates: a frontal view, spread out where the head turns away from it."""
    x, y, z = reference.T
    sideways = 0.6 * np.maximum(72 - z, 0) * np.clip(x / 45, -1, 1)
    return np.stack([MIDDLE + x + sideways, EYE_ROW + 34 - y], 1)


def hair_mask(x: np.ndarray, y: np.ndarray, hairline: float) -> np.ndarray:
    """1 on the scalp and 0 on the face, for unwrapped `x`."""
    edge = np.interp(np.abs(x), [0, 45, 72, 100, 125, 160], [hairline, hairline - 6, 62, 42, 0, -40])
    return smoothstep(-4, 6, y - edge).astype(np.float32)


def _blend(image: np.ndarray, colour: np.ndarray, mask: np.ndarray) -> np.ndarray:
    layer = np.ascontiguousarray(np.broadcast_to(colour, image.shape), np.float32)
    return cv2.blendLinear(image, layer, 1 - mask, mask)


def _painted(rng: np.random.Generator, skin: np.ndarray, hair: np.ndarray) -> np.ndarray:
    image: np.ndarray = np.full((SIZE, SIZE, 4), skin, np.uint8)

    def oval(x: float, y: float, wide: float, tall: float, colour: np.ndarray, tilt: float = 0) -> None:
        for side in (-1, 1):
            box = ((MIDDLE + side * x, EYE_ROW + 34 - y), (2 * wide, 2 * tall), side * tilt)
            cv2.ellipse(image, box, colour.tolist(), -1, cv2.LINE_AA)

    oval(31, 36, 21, 13, skin * rng.uniform(0.65, 0.9))
    oval(0, -7, 19, 6, skin * rng.uniform(0.65, 0.85))
    oval(0, -53, 16, 4, skin * rng.uniform(0.7, 0.95))
    oval(30, -19, 2.5, 17, skin * rng.uniform(0.6, 1), -25)
    image = cv2.GaussianBlur(image, (13, 13), 3.5)
    opening, lips = rng.uniform(3, 6), skin * [0.85, 0.6, 0.62, 1] * rng.uniform(0.7, 1.1)
    oval(
        33,
        rng.normal(53, 2),
        rng.uniform(17, 23),
        rng.uniform(2, 5),
        0.75 * hair + 0.15 * skin,
        rng.normal(2, 5),
    )
    oval(32, 35, 15, opening + 1.5, skin * 0.22)
    oval(32, 33.5, 13, opening - 0.5, np.array([200, 192, 186, 130]) * rng.uniform(0.7, 1))
    oval(32, 34.5, 6, opening, np.array([*rng.uniform(25, 85, 3), 80]))
    oval(32, 34.5, 2.5, 2.5, np.full(4, 12))
    oval(10, -7, 4.5, 2.5, skin * 0.3, -15)
    oval(0, -36, rng.uniform(22, 28), rng.uniform(6, 11), lips)
    oval(0, -35, 25, 1.2, skin * 0.25)
    if rng.random() < 0.25:
        oval(0, -35, 19, rng.uniform(1.5, 4), np.array([220, 214, 200, 150]))
    return cv2.GaussianBlur(image, (5, 5), 0.9).astype(np.float32)


def _from_portrait(portrait: np.ndarray, mirrored: bool, skin: np.ndarray) -> np.ndarray:
    """Wrap a 256 px portrait, eyes at (96, 121) and (159, 121), round the head in the given skin tone."""
    across = np.interp(np.abs(_X[0]), [0, 48, 70, 160], [0, 48, 61, 84]) * np.sign(-_X[0] if mirrored else _X[0])
    columns = np.tile((127.5 + across).astype(np.float32), (SIZE, 1))
    image = cv2.remap(portrait, columns, 121.5 + 0.97 * (34 - _Y), cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    image = np.dstack([image, image[..., 0]]).astype(np.float32)
    cheeks = np.median(image[EYE_ROW + 15 : EYE_ROW + 45, MIDDLE - 45 : MIDDLE + 45], (0, 1))
    return image * (0.92 * skin / np.maximum(cheeks, 20)).astype(np.float32)


def skin_colour(rng: np.random.Generator, tone: int) -> np.ndarray:
    """Red, green, blue and infrared, in which skin tones differ little."""
    return np.append(SKIN_TONES[tone] * rng.uniform(0.95, 1.05, 3), rng.uniform(170, 215) - 10 * tone)


def hair_colour(rng: np.random.Generator) -> np.ndarray:
    return np.append(_HAIR[rng.integers(len(_HAIR))] * rng.uniform(0.8, 1.2), rng.uniform(12, 110))


def face_texture(
    rng: np.random.Generator, skin: np.ndarray, hair: np.ndarray, hairline: float, beard: float,
    portrait: np.ndarray | None, mirrored: bool,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The head's texture and a texture of its hair alone."""
    image = _painted(rng, skin, hair) if portrait is None else _from_portrait(portrait, mirrored, skin)
    shape = (SIZE, SIZE)
    strands = (1 + 0.22 * blotches(rng, shape, 2.5, 25) + 0.12 * blotches(rng, shape, 9))[..., None]
    strands = strands * hair.astype(np.float32)
    cover = hair_mask(_X + 3 * blotches(rng, shape, 12), _Y + 4 * blotches(rng, shape, 6, 30), hairline)
    if beard:
        cover = np.maximum(cover, beard * beard_mask(_X, _Y))
    image = _blend(image, strands, cover)
    pores = rng.uniform(0.005, 0.035) * blotches(rng, shape, 3) + rng.uniform(0.01, 0.04) * blotches(rng, shape, 14)
    return to_bytes(image * (1 + pores[..., None])), to_bytes(strands)


def beard_mask(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    jaw = smoothstep(0, 14, -12 + np.abs(x) ** 2 / 400 - y) * smoothstep(-105, -88, y)
    return (jaw * smoothstep(0.9, 1.3, np.hypot(x / 27, (y + 37) / 9))).astype(np.float32)

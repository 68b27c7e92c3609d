"""Frames with faces of known place, pasted together from an album and then spoiled as cameras spoil them."""

import cv2
import numpy as np

from keras_fas.io.images import decode_image, encode_image
from keras_fas.simulation.patterns import blotches, log_uniform, white_noise
from kfas_recipes.detector.pictures import Album, Picture

_MASK = 64  # side at which a cut-out's mask is drawn
_MIRRORED = [0, 1, 2, 4, 3, 5, 7, 6]
_LEVELS = np.arange(256) / 255


def sizes(faces: np.ndarray) -> np.ndarray:
    """Width and height of the upright box round the ellipse that each face's box held."""
    return 2 * np.hypot(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])


def sides(faces: np.ndarray) -> np.ndarray:
    return np.sqrt(sizes(faces).prod(1))


class Collage:
    """`image` has `size` pixels a side, and `faces` of eight points each, as in `Picture`, and `shown`."""

    def __init__(
        self, rng: np.random.Generator, album: Album, size: int, face_sides: tuple[float, float], count: int
    ) -> None:
        self.rng, self.album, self.size, self.faces = rng, album, size, np.zeros((0, 8, 2))
        self.depth = "depth" in album.faces
        self.squeeze = np.exp(rng.normal(0, 0.04)) if rng.random() < 0.8 else 2 ** rng.choice([-1.1, -1, -0.5, 1])
        self.image = self._background()
        for _ in range(rng.integers(2 + size // 96)):
            self._paste(self._pick(album.others), log_uniform(rng, *face_sides))
        if not self.depth:
            self._scribble()
        for side in sorted((log_uniform(rng, *face_sides) for _ in range(count)), reverse=True):
            self._paste(self._pick(album.faces), side)
        if not self.depth:
            self._spoil()
        inside = np.ones((size, size), bool)
        if rng.random() < 0.25:  # the frame's edge
            np.rot90(inside, int(rng.integers(4)))[: int(size * rng.uniform(0.03, 0.3))] = False
            self.image *= inside
        self.shown = np.array([self._shows(face, inside) for face in self.faces], bool)

    def _shows(self, face: np.ndarray, inside: np.ndarray) -> bool:
        """Whether enough of a face is left that it must be found. The others count neither way."""
        points = face[3:][((face[3:] >= 0) & (face[3:] < self.size)).all(1)].astype(int)
        if inside[points[:, 1], points[:, 0]].sum() < 4:
            return False
        (left, top), (right, bottom) = points.min(0), points.max(0) + 1
        features = self.image[top:bottom, left:right]
        if self.depth:
            return bool(np.count_nonzero(features) > 0.5 * features.size)
        return cv2.resize(features, (6, 6), interpolation=cv2.INTER_AREA).std() > 3

    def _pick(self, groups: dict[str, list[Picture]]) -> Picture:
        group = list(groups.values())[self.rng.integers(len(groups))]
        return group[self.rng.integers(len(group))]

    def _turn(self, degrees: float, scale: float) -> np.ndarray:
        """A linear map that may mirror, then rolls, scales and squeezes."""
        turn = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2] * [self.rng.choice([-1, 1]), 1]
        return turn * np.array([[self.squeeze], [1 / self.squeeze]]) ** 0.5

    def _warped(self, image: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """`matrix` maps positions, in which a pixel's centre lies at a half."""
        while not self.depth and abs(np.linalg.det(matrix[:, :2])) < 0.36 and min(image.shape) > 8:
            image, matrix = cv2.resize(image, None, fx=0.5, fy=0.5), matrix * [2, 2, 1]
        matrix = np.c_[matrix[:, :2], matrix @ [0.5, 0.5, 1] - 0.5]
        flags = cv2.INTER_NEAREST if self.depth else cv2.INTER_LINEAR
        return cv2.warpAffine(image, matrix, size, None, flags, cv2.BORDER_REFLECT)

    def _background(self) -> np.ndarray:
        rng, image = self.rng, self._pick(self.album.others).image
        scale = log_uniform(rng, 0.5, 3) * max(self.size / max(image.shape), 0.7)
        turn = self._turn(90 * rng.integers(4) + rng.normal(0, 15), scale)
        matrix = np.c_[turn, self.size / 2 - turn @ (rng.uniform(0.2, 0.8, 2) * image.shape[::-1])]
        image = self._warped(image, matrix, (self.size, self.size))
        if self.depth:
            return cv2.multiply(image, log_uniform(rng, 1, 4) * (rng.random() > 0.1))
        return self._toned(image, rng.uniform(0, 0.2) if rng.random() < 0.2 else 1)

    def _toned(self, image: np.ndarray, contrast: float = 1) -> np.ndarray:
        rng = self.rng
        gain = np.exp(rng.normal(0, 0.25)) if rng.random() < 0.7 else log_uniform(rng, 0.15, 3)
        tones = contrast * gain * _LEVELS ** np.exp(rng.normal(0, 0.3)) + (1 - contrast) * rng.random() ** 2
        return cv2.LUT(image, (255 * tones.clip(0, 1)).astype(np.uint8))

    def _cut_out(self, shape: tuple[int, ...], centre: np.ndarray, side: float) -> np.ndarray:
        """A mask for the whole picture, as of a photograph held up, or for a head and its shoulders."""
        rng, mask = self.rng, np.zeros((_MASK, _MASK), np.uint8)
        if rng.random() < 0.35:
            mask[:] = 255
        else:
            unit = _MASK / np.array(shape[::-1])
            head = (centre + side * np.array([0, -0.08])) * unit, side * unit * [1.05, 1.4] * rng.uniform(1, 1.5)
            body = (centre + side * np.array([0, 1.7])) * unit, side * unit * [rng.uniform(1, 3.5), 2.6]
            for middle, axes in (head, body):
                cv2.ellipse(mask, (middle.tolist(), axes.tolist(), 0), 255, -1)
        mask[[0, -1]] = mask[:, [0, -1]] = 0
        return cv2.blur(mask, (int(rng.choice([1, 3, 3, 7])),) * 2, borderType=cv2.BORDER_CONSTANT)

    def _paste(self, picture: Picture, side: float) -> None:
        """Pictures without a face are cut out and pasted alike, so that a seam is no sign of one."""
        rng, image, face = self.rng, picture.image, picture.face
        if face is None:
            centre, own = rng.uniform(0.3, 0.7, 2) * image.shape[::-1], min(image.shape) * rng.uniform(0.15, 0.5)
            roll = rng.uniform(0, 360)
        else:
            centre, own = face[0], sides(face[None])[0]
            roll = rng.normal(0, 8) if rng.random() < 0.6 else rng.uniform(-52, 52)
        turn = self._turn(roll, side / own)
        shift = rng.uniform(0.02, 0.98, 2) * self.size - turn @ centre
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * image.shape[::-1] @ turn.T + shift
        (left, top), (right, bottom) = np.clip([corners.min(0), corners.max(0)], 0, self.size).astype(int)
        size, matrix = (right - left, bottom - top), np.c_[turn, shift - [left, top]]
        if min(size) < 4:
            return
        stretch = [image.shape[1] / _MASK, image.shape[0] / _MASK, 1]
        mask = cv2.warpAffine(self._cut_out(image.shape, centre, own), matrix * stretch, size)
        earlier = (self.faces[:, 3:].reshape(-1, 2) - [left, top]).astype(int)
        earlier = earlier[((earlier >= 0) & (earlier < size)).all(1)]
        if (mask[earlier[:, 1], earlier[:, 0]] > 50).any():
            return
        under = self.image[top:bottom, left:right]
        if self.depth:
            cv2.copyTo(self._warped(image, matrix, size), (mask > 127).view(np.uint8), under)
        else:
            pasted, weight = self._warped(self._lit(image, face), matrix, size), mask.astype(np.float32)
            under[:] = cv2.blendLinear(pasted, under, weight, 255 - weight)
        if face is not None:
            placed = face @ turn.T + shift
            self.faces = np.concatenate([self.faces, placed[None, _MIRRORED if np.linalg.det(turn) < 0 else ...]])

    def _lit(self, image: np.ndarray, face: np.ndarray | None) -> np.ndarray:
        """Other tones and uneven light; on a face, at times a mask, a board, a spot, blur or a lamp's falloff."""
        rng, image = self.rng, image.copy()
        if face is not None:
            side, (_, _, _, *eyes, nose, right, left) = sides(face[None])[0], face
            across, mouth = eyes[1] - eyes[0], (right + left) / 2
            down = mouth - np.mean(eyes, 0)
            if rng.random() < 0.07:
                middle = 0.6 * face[0] + 0.4 * mouth + 0.45 * down
                hem = [
                    middle + x * across + y * down
                    for x, y in ((1, -0.7), (0.8, 0.3), (0, 0.75), (-0.8, 0.3), (-1, -0.7))
                ]
                cloth = np.array([nose - rng.uniform(0.15, 0.4) * down, *hem], np.int32)
                cv2.fillPoly(image, [cloth], rng.choice([rng.uniform(10, 60), rng.uniform(140, 245)]), cv2.LINE_AA)
            if rng.random() < 0.2:
                angle, board = (
                    rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.normal(np.pi / 2, 0.3),
                    self._board(),
                )
                out = side * np.array([np.cos(angle), np.sin(angle)])
                along, corner = out[::-1] * [1, -1] * rng.uniform(0.6, 2), face[0] + out * rng.uniform(0.22, 0.55)
                matrix = np.c_[out / board.shape[1], along / board.shape[0], corner - along * rng.uniform(0.2, 0.8)]
                cv2.warpAffine(board, matrix, image.shape[::-1], image, borderMode=cv2.BORDER_TRANSPARENT)
            if rng.random() < 0.1:  # glare, a fingertip, or a button on a screen
                spot = (
                    (face[0] + side * rng.normal(0, 0.22, 2)).tolist(),
                    (side * rng.uniform(0.1, 0.45, 2)).tolist(),
                    0,
                )
                marked = cv2.ellipse(image.copy(), spot, rng.uniform(0, 255), -1, cv2.LINE_AA)
                image = cv2.addWeighted(marked, opacity := rng.uniform(0.4, 1), image, 1 - opacity, 0)
            if rng.random() < 0.15:
                image = cv2.GaussianBlur(image, (0, 0), side * rng.uniform(0.01, 0.045))
        if rng.random() < 0.5:
            light = np.exp(blotches(rng, (16, 16), rng.uniform(3, 10)) * rng.uniform(0.1, 0.5))
            if face is not None and rng.random() < 0.3:
                reach = np.hypot(*((np.mgrid[:16, :16] + 0.5).T / 16 * image.shape[::-1] - face[0]).T) / side
                light = (0.1 + 1.2 / (1 + (reach / rng.uniform(0.55, 0.9)) ** 4)).astype(np.float32)
            image = cv2.multiply(image, cv2.resize(light, image.shape[::-1]), dtype=cv2.CV_8U)
        return self._toned(image, rng.uniform(0.3, 1) if rng.random() < 0.25 else 1)

    def _board(self) -> np.ndarray:
        """Chequered, coded or plain."""
        rng, style = self.rng, self.rng.random()
        squares = np.indices(rng.integers(3, 11, 2).tolist()).sum(0) % 2 if style < 0.4 else rng.random((6, 9)) < 0.5
        dark, light = (rng.uniform(0, 70), rng.uniform(130, 255)) if style < 0.65 else [rng.uniform(0, 255)] * 2
        return np.where(np.pad(squares, 1), dark, light).astype(np.uint8).repeat(8, 0).repeat(8, 1)

    def _scribble(self) -> None:
        """What rooms hold and portraits lack: chequered boards, keys, lamps, cables and lettering."""
        rng = self.rng
        for _ in range(rng.integers(1 + self.size // 64)):
            (x, y), reach = rng.integers(self.size, size=2).tolist(), int(log_uniform(rng, 6, 160))
            tone, style = rng.uniform(0, 255), rng.random()
            if style < 0.25:
                board = self._board()
                turn = self._turn(rng.uniform(0, 360), reach / 50) * rng.uniform(0.5, 1, 2)
                cv2.warpAffine(
                    board, np.c_[turn, [x, y]], (self.size,) * 2, self.image, borderMode=cv2.BORDER_TRANSPARENT
                )
            elif style < 0.5:
                bends = np.cumsum(np.cumsum(rng.normal(0, reach / 8, (8, 2)), 0), 0) + np.array([x, y])
                cv2.polylines(
                    self.image, [bends.astype(np.int32)], False, tone, int(log_uniform(rng, 1, 14)), cv2.LINE_AA
                )
            elif style < 0.7:
                text = "".join(map(chr, rng.integers(48, 123, rng.integers(1, 9))))
                cv2.putText(self.image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, reach / 50, tone, 1 + reach // 40)
            else:
                for across, down, *axes in rng.normal(0, reach / 4, (rng.integers(1, 6), 4)).tolist():
                    oval = (x + across, y + down), np.abs(axes).tolist(), rng.uniform(0, 180)
                    cv2.ellipse(self.image, oval, tone + rng.normal(0, 20), -1, cv2.LINE_AA)

    def _spoil(self) -> None:
        rng, image = self.rng, self.image
        if rng.random() < 0.1:  # a projector's dots
            grain = log_uniform(rng, 1, 3.5)
            lit = white_noise(rng, (int(self.size / grain),) * 2) > rng.uniform(0.7, 1.8)
            dots = cv2.resize(lit.astype(np.float32), image.shape) * log_uniform(rng, 0.3, 3) + rng.uniform(0.4, 1)
            image = cv2.multiply(image, dots, dtype=cv2.CV_8U)
        if rng.random() < 0.5:
            across, down = (log_uniform(rng, 0.4, 1.8) for _ in range(2))
            image = cv2.GaussianBlur(image, (0, 0), across, sigmaY=down)
        gain = log_uniform(rng, 0.12, 1) if rng.random() < 0.15 else log_uniform(rng, 0.8, 1.3)
        noise = log_uniform(rng, 0.5, 9) * gain**0.7
        haze = max(rng.normal(0, 25), 0) * gain
        image = cv2.addWeighted(image, gain, white_noise(rng, image.shape), noise, haze, dtype=cv2.CV_8U)
        if rng.random() < 0.15:
            image = decode_image(encode_image(image, ".jpg", int(rng.integers(20, 80)))).copy()
        self.image = image

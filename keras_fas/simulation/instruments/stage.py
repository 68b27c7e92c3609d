"""What an instrument is built from: a victim, an attacker and photographs."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from keras_fas.simulation import props
from keras_fas.simulation.geometry import Camera, Figure
from keras_fas.simulation.patterns import log_uniform, to_bytes
from keras_fas.simulation.people import Person, random_pose
from keras_fas.simulation.raster import Lighting, render

PHOTO_SIZE = 288
PHOTO_PIXEL = 1.15  # millimetres of the face that one pixel of a photograph covers


@dataclass(frozen=True)
class Photo:
    """A picture with its key points, in pixels, and a mask of the person."""

    texture: np.ndarray
    keypoints: np.ndarray
    person: np.ndarray


@dataclass(frozen=True)
class Stage:
    """With `artefacts` off, prints and screens have no borders, glare, moiré or colour faults."""

    rng: np.random.Generator
    person: Person
    attacker: Person
    artefacts: bool = True
    album: dict[tuple[float, bool], Photo] = field(default_factory=dict)

    def film(self, figures: list[Figure]) -> list[Photo]:
        """Photograph each figure with one camera in one room."""
        rng, distance = self.rng, log_uniform(self.rng, 300, 1200)
        size = (PHOTO_SIZE, PHOTO_SIZE)
        camera = Camera(np.array([0, 0, -distance]), distance / PHOTO_PIXEL, size, centre=np.array(size) / 2)
        room, lighting = props.wall(rng, self.person.room, 600, distance), Lighting.random(rng)
        photos = []
        for figure in figures:
            seen = render([*figure.meshes, room], camera, lighting)
            texture = to_bytes(cv2.merge([*cv2.split(seen.colour), seen.infrared]))
            person = (seen.depth < distance + 260).astype(np.uint8)
            photos.append(Photo(texture, camera.project(figure.keypoints)[:, :2], person))
        return photos

    def photo(self, spread: float = 1.0, dressed: bool = True) -> Photo:
        """A photograph of the victim; `spread` scales how far the head is turned. Often the last one again."""
        if (spread, dressed) not in self.album or self.rng.random() < 0.3:
            figure = self.person.posed(self.rng, random_pose(self.rng, spread), dressed)
            self.album[spread, dressed] = self.film([figure])[0]
        return self.album[spread, dressed]

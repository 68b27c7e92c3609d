"""Films every clip of one subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from keras_fas.simulation.instruments import INSTRUMENTS
from keras_fas.simulation.instruments.stage import Stage
from keras_fas.simulation.patterns import clutter
from keras_fas.simulation.people import ROOM, Assets, Person, random_pose
from keras_fas.simulation.rigs import RIGS, Shot

DEFAULT_SIZE = (224, 224)


@dataclass(frozen=True)
class Take:
    species: str
    clip: str
    frame: int
    skin_tone: int
    shot: Shot


@dataclass(frozen=True)
class Studio:
    """`clips` names the species of each clip, `live` included. A seed and a subject fix every pixel.

    With a `lineup` above 1, that many subjects in a row share the pose, rig, light and room of each live clip,
    so that one's left view and another's right differ only in who is shown. With `families`, they also look alike.
    """

    kind: str
    clips: Sequence[str]
    frames: int = 1
    seed: int = 0
    size: tuple[int, int] = DEFAULT_SIZE
    artefacts: bool = True
    assets: Assets = field(default_factory=lambda: Assets([]))
    lineup: int = 1
    families: bool = False

    def film(self, subject: int) -> Iterator[Take]:
        rng = np.random.default_rng([self.seed, subject])
        family = (self.seed, subject // self.lineup, self.lineup, 0) if self.families else ()
        person, attacker = Person(rng, self.assets, family), Person(rng, self.assets)
        stage = Stage(rng, person, attacker, self.artefacts)
        for number, species in enumerate(self.clips):
            if self.lineup > 1 and species == "live":
                scene = np.random.default_rng([self.seed, subject // self.lineup, number, self.lineup])
                figure, room = person.posed(rng, random_pose(scene)), clutter(scene, ROOM)
            else:
                scene, figure = rng, INSTRUMENTS[species](stage)
                room = (person, attacker)[rng.integers(2)].room
            for frame, shot in enumerate(RIGS[self.kind](scene, figure, room, self.size, self.frames)):
                yield Take(species, f"{number:02d}-{species}", frame, person.tone + 1, shot)

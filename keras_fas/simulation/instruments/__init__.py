"""What is shown to the camera, by species. A new instrument is one function and one entry here."""

from collections.abc import Callable
from functools import partial

from keras_fas.simulation.geometry import Figure
from keras_fas.simulation.instruments import cutouts, prints, screens, solids
from keras_fas.simulation.instruments.stage import Stage

INSTRUMENTS: dict[str, Callable[[Stage], Figure]] = {
    "live": solids.live,
    "print": prints.flat,
    "bent": prints.bent,
    "folded": prints.folded,
    "wrapped": prints.wrapped,
    "outline": prints.outline,
    "cut": partial(cutouts.worn, holes="e", bent=False),
    "cut-nose": partial(cutouts.worn, holes=None, bent=None),
    "01_e_s": partial(cutouts.worn, holes="e", bent=False),
    "02_e_b": partial(cutouts.worn, holes="e", bent=True),
    "03_en_s": partial(cutouts.worn, holes="en", bent=False),
    "04_en_b": partial(cutouts.worn, holes="en", bent=True),
    "05_enm_s": partial(cutouts.worn, holes="enm", bent=False),
    "06_enm_b": partial(cutouts.worn, holes="enm", bent=True),
    "mobile": screens.mobile,
    "tablet": screens.tablet,
    "replay": screens.replay,
    "hollow": solids.hollow,
    "object": solids.no_face,
    "mismatch": solids.two_people,
}

PAPER_SPECIES = {
    "stereo": ("print", "cut", "mobile", "tablet"),
    "multimodal": ("01_e_s", "02_e_b", "03_en_s", "04_en_b", "05_enm_s", "06_enm_b"),
}
_BOTH = ("bent", "folded", "wrapped", "outline", "hollow", "object")
ALL_SPECIES = {
    "stereo": (*PAPER_SPECIES["stereo"], *_BOTH, "cut-nose", "replay", "mismatch"),
    "multimodal": (*PAPER_SPECIES["multimodal"], *_BOTH, "print", "mobile", "tablet"),
}

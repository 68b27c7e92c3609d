"""Protocols: which attack species each split may hold. Live captures are always kept."""

from dataclasses import dataclass

from keras_fas.datasets.capture import Capture, Dataset
from keras_fas.datasets.splits import Splits, divide
from keras_fas.utils.errors import InputError, unknown

LEAVE_OUT = "leave-out:"
_E_S, _E_B, _EN_S, _EN_B, _ENM_S, _ENM_B = "01_e_s", "02_e_b", "03_en_s", "04_en_b", "05_enm_s", "06_enm_b"


@dataclass(frozen=True)
class Protocol:
    """An empty tuple admits every species. `unseen` ones are kept out of train and dev."""

    train: tuple[str, ...] = ()
    dev: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    official: bool = False  # the data set must bring its own splits

    def split(self, dataset: Dataset, by: str = "subject") -> Splits:
        if self.official and not dataset.has_splits:
            raise InputError(f"{dataset.path} has no splits of its own. Add a split column, or use protocol default.")
        splits = divide(dataset.labelled(), by)
        return Splits(
            _only(splits.train, self.train, self.unseen, dataset, "train"),
            _only(splits.dev, self.dev, self.unseen, dataset, "dev"),
            self.tested(splits.test, dataset),
        )

    def tested(self, captures: list[Capture], dataset: Dataset) -> list[Capture]:
        return _only(captures, self.test, (), dataset, "test")


def _only(
    captures: list[Capture], kept: tuple[str, ...], dropped: tuple[str, ...], dataset: Dataset, split: str
) -> list[Capture]:
    for names, among, place in ((kept, captures, f"The {split} split of "), (dropped, dataset.captures, "")):
        present = {capture.attack for capture in among} - {""} if names and captures else set(names)
        if lacking := [name for name in names if name not in present]:
            raise InputError(
                f"{place}{dataset.path} lacks the species {', '.join(lacking)}, which the protocol names. "
                f"It has: {', '.join(sorted(present)) or 'none'}. Choose another protocol or layout."
            )
    return [c for c in captures if c.live or (c.attack not in dropped and (not kept or c.attack in kept))]


MSFA_TESTS = {
    "test1": (_EN_S, _ENM_S),
    "test2": (_ENM_S, _ENM_B),
    "test3": (_E_S, _EN_B, _ENM_S),
    "test4": (_E_B, _EN_S, _ENM_S),
    "test5": (_E_S, _E_B, _EN_S, _EN_B, _ENM_S, _ENM_B),
}
_MSFA = ((_E_B, _EN_S, _ENM_B), (_EN_B, _ENM_S))

PROTOCOLS = {
    "default": Protocol(),
    "official": Protocol(official=True),
    "slnet-1": Protocol(unseen=("tablet",)),
    "slnet-2": Protocol(unseen=("mobile",)),
    "slnet-3": Protocol(unseen=("cut",)),
    "msfa": Protocol(*_MSFA),
    **{f"msfa-{name}": Protocol(*_MSFA, species) for name, species in MSFA_TESTS.items()},
}


def get_protocol(name: str) -> Protocol:
    """`1` to `3` are short for SLNet's, and `test1` to `test5` for MSFA's."""
    name = name.strip().lower()
    if name.startswith(LEAVE_OUT):
        return Protocol(unseen=tuple(name.removeprefix(LEAVE_OUT).split(",")))
    for full in (name, f"slnet-{name}", f"msfa-{name}"):
        if full in PROTOCOLS:
            return PROTOCOLS[full]
    raise unknown("protocol", name, [*PROTOCOLS, f"{LEAVE_OUT}SPECIES"])

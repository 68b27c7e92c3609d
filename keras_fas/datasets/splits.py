"""Dividing captures into train, dev and test, never within a subject or a clip."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from keras_fas.datasets.capture import SPLITS, Capture
from keras_fas.utils.errors import InputError

HELD_OUT = 0.2


@dataclass(frozen=True)
class Splits:
    train: list[Capture]
    dev: list[Capture]
    test: list[Capture]


def leaks(captures: Sequence[Capture]) -> list[str]:
    """A message for each subject or clip that the list puts in two splits."""
    seen: dict[tuple[str, str], str] = {}
    found = {}
    for capture in captures:
        for key in (("subject", capture.subject), ("clip", capture.clip)):
            if key[1] and capture.split and seen.setdefault(key, capture.split) != capture.split and key not in found:
                found[key] = f"{capture.where}: {key[0]} {key[1]!r} is in both {seen[key]} and {capture.split}."
    return list(found.values())


def divide(captures: Sequence[Capture], by: str = "subject") -> Splits:
    """Keep the splits that the list gives. Draw any missing dev set, or all three, by subject or by clip."""
    if not any(capture.split for capture in captures):
        return Splits(*_draw(captures, by, parts=3))
    if stray := next((capture for capture in captures if not capture.split), None):
        raise InputError(f"{stray.where}: no split, though other rows have one. Write train, dev or test.")
    if found := leaks(captures):
        raise InputError(f"{found[0]} Keep each subject and clip in one split.")
    train, dev, test = ([capture for capture in captures if capture.split == split] for split in SPLITS)
    if train and not dev:
        train, dev = _draw(train, by, parts=2)
    return Splits(train, dev, test)


def _draw(captures: Sequence[Capture], by: str, parts: int) -> list[list[Capture]]:
    """Deal groups out in an order fixed by their names, spreading each mix of species over the parts."""
    if not any(getattr(capture, by) for capture in captures):
        by = "clip"
    contents = defaultdict(set)
    for capture in captures:
        if not getattr(capture, by):
            raise InputError(
                f"{capture.where}: no subject. Frames are never split at random: fill a subject or a split column."
            )
        contents[getattr(capture, by)].add((bool(capture.live), capture.attack))
    strata = defaultdict(list)
    for name, content in contents.items():
        strata[frozenset(live for live, _ in content)].append(name)
    part_of: dict[str, int] = {}
    for names in strata.values():
        names.sort(key=lambda name: (sorted(contents[name]), hashlib.sha256(name.encode()).digest()))
        held = list(range(1, min(parts, len(names)))) * max(round(HELD_OUT * len(names)), 1)
        dealt = {len(names) * (2 * turn + 1) // (2 * len(held)): part for turn, part in enumerate(held)}
        part_of |= {name: dealt.get(place, 0) for place, name in enumerate(names)}
    return [[capture for capture in captures if part_of[getattr(capture, by)] == part] for part in range(parts)]


def require_both_classes(captures: Sequence[Capture], what: str) -> None:
    for live, name in ((True, "live captures"), (False, "attacks")):
        if not any(capture.live is live for capture in captures):
            raise InputError(f"{what} has no usable {name}. Both classes are needed: add some, from more subjects.")

"""Built-in continuous signing: generated keypoints, with glosses and English, in a table like a user's own.

Signs come as [TIME] OBJECT [QUALITY] SUBJECT VERB [NOT]. The English has another order, inflects the verb
and adds words that have no sign, so it cannot be had by replacing each gloss with a word.
"""

import csv
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slr_bench.adapters.listing import Listing
from slr_bench.adapters.own_data import list_csv
from slr_bench.adapters.spec import OUR_LICENCE, DatasetSpec
from slr_bench.generated import ensure_generated
from slr_bench.pose import keypoints as layout
from slr_bench.pose.readers import write_npz
from slr_bench.storage import cache_path, replacing

FPS = 25
SIGN_SECONDS, TRANSITION_SECONDS = 0.48, 0.16
_VERSION = 1  # raise it when the keypoints or the sentences change
_SPLITS = {"train": (800, 16), "val": (100, 4), "test": (150, 6)}  # sentences, signers

_TIMES = ("yesterday", "today", "tomorrow")
_OBJECTS = ("book", "car", "house", "apple", "ball")
_QUALITIES = ("red", "big")
_SUBJECTS = ("teacher", "doctor", "mother", "friend", "child")
_PAST = {"buy": "bought", "see": "saw", "want": "wanted", "find": "found"}
SIGNS = tuple(word.upper() for word in (*_TIMES, *_OBJECTS, *_QUALITIES, *_SUBJECTS, *_PAST, "not"))

# Places are x + iy in shoulder widths from between the shoulders, with y down and the right hand at x < 0.
_PLACES = (-0.45 - 0.45j, -0.15 + 0.05j, -0.7 + 0.1j, -0.3 + 0.55j, -0.65 + 0.55j)
_REST = -0.5 + 1.2j
_PATHS = (  # progress from 0 to 1 -> offset from the sign's place
    lambda t: 0.5j * (0.5 - t),
    lambda t: 0.5 * (0.5 - t) + 0j,
    lambda t: 0.22 * np.exp(2j * np.pi * t),
    lambda t: 0.3 * np.exp(1j * np.pi * (1 + t)),
    lambda t: 0.5j * (t - 0.5) + 0.15 * np.sin(3 * np.pi * t),
)
# How straight each finger is, from the thumb: open, fist, pointing, V.
_HANDSHAPES = np.array([[1, 1, 1, 1, 1], [0, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 1, 1, 0, 0]], float)
_RELAXED = np.full(5, 0.5)
_FINGERS = -1j * np.exp(1j * np.array([0.95, 0.3, 0.0, -0.27, -0.55]))  # directions, on the right hand


class Sentence(NamedTuple):
    time: str
    object: str
    quality: str
    subject: str
    verb: str
    negation: str

    @property
    def glosses(self) -> list[str]:
        return [word.upper() for word in self if word]

    @property
    def english(self) -> str:
        if self.time == "tomorrow":
            verb = f"will {self.negation} {self.verb}"
        elif self.time == "yesterday":
            verb = f"did not {self.verb}" if self.negation else _PAST[self.verb]
        else:
            verb = f"does not {self.verb}" if self.negation else f"{self.verb}s"
        return " ".join(f"the {self.subject} {verb} the {self.quality} {self.object} {self.time}".split())


class Signer(NamedTuple):
    centre: complex  # between the shoulders, in shares of a square picture
    size: float  # the shoulders' width, likewise
    reach: float
    speed: float
    noise: float  # in shoulder widths

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Signer":
        x, y, *traits = rng.uniform(
            (0.45, 0.38, 0.24, 0.85, 0.8, 0.004), (0.55, 0.45, 0.33, 1.15, 1.25, 0.012)
        )
        return cls(complex(x, y), *traits)


def _poses(gloss: str, signer: Signer, rng: np.random.Generator) -> np.ndarray:
    """Complex [T, 2, 6]: for each hand, the right first, its wrist's place and its five fingers."""
    shape, path = divmod(SIGNS.index(gloss), len(_PATHS))
    frames = round(FPS * SIGN_SECONDS / signer.speed * rng.uniform(0.9, 1.1))
    poses = _resting(frames)
    place = _PLACES[(path + 2 * shape) % len(_PLACES)] + complex(*rng.normal(0, 0.04, 2))
    hands = slice(2 if (path + shape) % 3 == 0 else 1)  # a third of the signs take both
    poses[:, hands, 0] = place + signer.reach * _PATHS[path](np.linspace(0, 1, frames))[:, None]
    poses[:, hands, 1:] = _HANDSHAPES[shape]
    return poses


def _resting(frames: int) -> np.ndarray:
    return np.tile(np.array([_REST, *_RELAXED]), (frames, 2, 1))


def perform(glosses: Sequence[str], signer: Signer, rng: np.random.Generator) -> layout.Keypoints:
    """The signs one after another, from rest to rest."""
    steps = np.linspace(0, 1, round(FPS * TRANSITION_SECONDS / signer.speed) + 2)[1:-1, None, None]
    eased = steps * steps * (3 - 2 * steps)
    parts = [_resting(2)]
    for poses in (*(_poses(gloss, signer, rng) for gloss in glosses), _resting(2)):
        parts += [(1 - eased) * parts[-1][-1] + eased * poses[0], poses]
    poses = np.concatenate(parts)

    places = np.full((len(poses), layout.POINTS), complex(np.nan, np.nan))
    places[:, [layout.NOSE, *layout.MOUTH]] = -0.6j, 0.09 - 0.45j, -0.09 - 0.45j
    for (side, hand), pose in zip(
        ((1, layout.RIGHT_HAND), (0, layout.LEFT_HAND)), poses.swapaxes(0, 1), strict=True
    ):
        wrist, straight = pose[:, :1], pose[:, 1:, None].real
        joints = 0.16 + (1 - straight) * np.array([0, 0.04, 0, -0.04]) + straight * np.arange(4) * 0.055
        fingers = wrist + (_FINGERS[:, None] * joints).reshape(len(pose), -1)
        elbow = 0.25 * wrist + (-0.6 + 0.65j)
        arm = np.hstack([np.full_like(wrist, -0.5), elbow, wrist, wrist, fingers])
        arm = arm if side else -arm.conj()  # the left arm mirrors a right one
        places[:, [layout.SHOULDERS[side], layout.ELBOWS[side], layout.WRISTS[side]]] = arm[:, :3]
        places[:, hand] = arm[:, 3:]
    points = np.stack([places.real, places.imag, 0 * places.real], axis=-1)
    points[..., :2] += rng.normal(0, signer.noise, (*places.shape, 2))
    points = signer.size * points + (signer.centre.real, signer.centre.imag, 0)
    return layout.Keypoints(points.astype(np.float32), np.arange(len(points) + 1) / FPS, 1.0)


def ensure_rendered() -> Path:
    """The dataset's table, in the cache. The keypoints are generated on first use."""
    folder = cache_path(f"synthetic_sentences/v{_VERSION}")
    table = folder / "clips.csv"
    ensure_generated(folder, lambda: _generate(table))
    return table


def _generate(table: Path) -> None:
    rng = np.random.default_rng(0)
    grammar = list(product(("", *_TIMES), _OBJECTS, ("", *_QUALITIES), _SUBJECTS, _PAST, ("", "not")))
    unused = (Sentence(*grammar[index]) for index in rng.permutation(len(grammar)))
    with replacing(table) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["path", "glosses", "sentence", "signer", "split"])
        for split, (count, people) in _SPLITS.items():
            signers = [Signer.random(rng) for _ in range(people)]
            for number in range(count):
                sentence, name, who = next(unused), f"{split}{number:03}.npz", number % people
                write_npz(table.with_name(name), perform(sentence.glosses, signers[who], rng))
                rows.writerow([name, " ".join(sentence.glosses), sentence.english, f"{split}{who:02}", split])


def _list() -> Listing:
    return list_csv(ensure_rendered())


SPECS = {
    "synthetic_sentences": DatasetSpec(
        _list, family="synthetic_sentences", licence=OUR_LICENCE, synthetic=True
    )
}

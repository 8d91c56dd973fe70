"""Random changes to a training clip: in time, in the cut, and through albumentations."""

import os
import random
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from slr_bench.config.recipe import AugmentationSettings, TimeSettings
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.sampling import Indices, Sampler, warp_time
from slr_bench.storage import value_digest
from slr_bench.video.pictures import Pixels

if TYPE_CHECKING:
    from slr_bench.data.pixel_preprocessing import PixelPreprocessing


def draws_for(sample: Sample, epoch: int, seed: int) -> np.random.Generator:
    return np.random.default_rng(int(value_digest([seed, epoch, sample.id]), 16))


class Timing:
    """A training clip's frames: the sampler's random view of a video played irregularly."""

    def __init__(self, sampler: Sampler, time: TimeSettings) -> None:
        self._sampler, self._time = sampler, time
        self._drawn_from = {interval: sampler.with_interval(interval) for interval in time.steps}

    def __call__(self, length: int, rng: np.random.Generator) -> Indices:
        time = self._time
        sampler = self._drawn_from[int(rng.choice(time.steps))] if time.steps else self._sampler
        # Moving a sentence's ends would cut off signs that its target still has.
        shift = 0 if sampler.whole else time.shift
        frames = warp_time(length, rng, speed=time.speed, shift=shift, drop=time.drop, repeat=time.repeat)
        return frames[sampler(len(frames), rng)]


class Augmentation:
    """One draw for all of a clip's frames, fixed by the seed, the epoch and the clip's id."""

    def __init__(
        self, preprocessing: "PixelPreprocessing", settings: AugmentationSettings, seed: int
    ) -> None:
        if settings.points:
            raise InputError(
                "This recipe moves keypoints. For an RGB model use recipe=strong or slovo_paper."
            )
        self._preprocessing, self._seed = preprocessing, seed
        self._timing = Timing(preprocessing.sampler.build(), settings.time)
        flip = [{"name": "HorizontalFlip", "p": 0.5}] if settings.flip else []
        self._transforms = _build([*flip, *settings.augment])

    def __call__(self, sample: Sample, epoch: int) -> Pixels:
        """uint8 [T, size, size, 3]."""
        rng = draws_for(sample, epoch, self._seed)
        choose, corner = partial(self._timing, rng=rng), (rng.random(), rng.random())
        frames, retouch = self._preprocessing.store.open(sample), _Draw(self._transforms, rng)
        return self._preprocessing.clips(frames, choose, corner=corner, retouch=retouch)[0]


class _Draw:
    """Draws the transforms' parameters on the first frame, and gives every later frame the same ones.

    albumentations' own `images=` does this too, but copies the whole clip twice for each transform.
    """

    def __init__(self, transforms: list[Any], rng: np.random.Generator) -> None:
        self._transforms, self._rng = transforms, rng
        self._drawn: list[Callable[[Pixels], Pixels]] | None = None

    def __call__(self, picture: Pixels) -> Pixels:
        if self._drawn is not None:
            for step in self._drawn:
                picture = step(picture)
            return picture
        self._drawn, shape, coin = [], picture.shape, random.Random(self._rng.random())
        for transform in self._transforms:
            transform.set_random_state(self._rng, coin)
            picture = transform(image=picture)["image"]
            if parameters := transform.get_applied_params():
                self._drawn.append(_repeated(transform, parameters))
        if picture.shape != shape or picture.dtype != np.uint8:
            raise InputError(
                "recipe.augment changed the frames' size or type. Remove the transform that resizes, "
                "crops or normalises: transform.size and the model do that."
            )
        return picture


def _repeated(transform: Any, parameters: dict[str, Any]) -> Callable[[Pixels], Pixels]:
    if type(transform).__name__ != "SaltAndPepper":
        return partial(transform.apply, **parameters)
    # Its own way goes through every pixel twice, which takes three times as long as decoding the frame.
    salt, pepper = np.nonzero(parameters["salt_mask"]), np.nonzero(parameters["pepper_mask"])

    def sprinkle(picture: Pixels) -> Pixels:
        picture = picture.copy()
        picture[pepper], picture[salt] = 0, 255
        return picture

    return sprinkle


def _build(steps: list[dict[str, Any]]) -> list[Any]:
    if not steps:
        return []
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or it goes online on import
    import albumentations

    transforms = []
    for step in steps:
        options = dict(step)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", "Argument")  # albumentations only warns of a mistyped option
                transforms.append(getattr(albumentations, options.pop("name"))(**options))
        except (AttributeError, KeyError, TypeError, ValueError, UserWarning) as error:
            raise InputError(
                f"recipe.augment has {step}, which albumentations refuses ({error}). "
                "Give the name of one of its transforms, and that transform's options."
            ) from None
    return transforms

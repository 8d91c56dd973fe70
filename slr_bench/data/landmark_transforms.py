"""The steps that `recipe.augment` can name for landmarks [T, 75, 3]. Each draws once for the whole clip."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import Field, TypeAdapter, ValidationError

from slr_bench.config.validation import Section
from slr_bench.errors import InputError
from slr_bench.pose.keypoints import BODY, ELBOWS, SHOULDERS, WRISTS, Points

_CORNERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]], np.float32)  # the left ones first


class Transform(Section):
    p: float = Field(1, ge=0, le=1)

    def __call__(self, points: Points, rng: Generator) -> None:
        """In place. Depths stay as they are."""
        if rng.random() < self.p:
            self.move(points[..., :2], rng)

    def move(self, xy: Points, rng: Generator) -> None:
        raise NotImplementedError


class Rotate(Transform):
    """About the picture's centre: by up to `degrees`, and by a normal draw of `std` radians."""

    name: Literal["rotate"]
    degrees: float = Field(0, ge=0, le=180)
    std: float = Field(0, ge=0)

    def move(self, xy: Points, rng: Generator) -> None:
        xy[:] = xy @ _turn(np.radians(rng.uniform(-self.degrees, self.degrees)) + rng.normal(0, self.std))


class Shear(Transform):
    name: Literal["shear"]
    std: float = Field(ge=0)

    def move(self, xy: Points, rng: Generator) -> None:
        xy[..., 1] += rng.normal(0, self.std) * xy[..., 0]


class Squeeze(Transform):
    """The body alone: each side of the picture moves inwards by up to `share` of its width."""

    name: Literal["squeeze"]
    share: float = Field(ge=0, lt=0.5)

    def move(self, xy: Points, rng: Generator) -> None:
        corners = _CORNERS.copy()
        corners[:, 0] *= 1 - 2 * rng.uniform(0, self.share, 2).repeat(2)
        _project(xy[:, BODY], corners)


class Perspective(Transform):
    """The body alone: the two corners of one side move towards the centre by up to `share` of the width."""

    name: Literal["perspective"]
    share: float = Field(ge=0, lt=0.5)

    def move(self, xy: Points, rng: Generator) -> None:
        corners = _CORNERS.copy()
        corners.reshape(2, 2, 2)[rng.integers(2)] *= 1 - 2 * rng.uniform(0, self.share)
        _project(xy[:, BODY], corners)


class BendArms(Transform):
    """At the neck, each shoulder and each elbow, by `chance`, the rest of the arm turns. The hands stay."""

    name: Literal["bend_arms"]
    degrees: float = Field(ge=0, le=180)
    chance: float = Field(ge=0, le=1)

    def move(self, xy: Points, rng: Generator) -> None:
        neck = xy[:, SHOULDERS].mean(1, keepdims=True)
        for arm in zip(SHOULDERS, ELBOWS, WRISTS, strict=True):
            for place in range(len(arm)):
                if rng.random() < self.chance:
                    pivot, rest = xy[:, [arm[place - 1]]] if place else neck, list(arm[place:])
                    turn = _turn(np.radians(rng.uniform(-self.degrees, self.degrees)))
                    xy[:, rest] = np.where(np.isnan(pivot), xy[:, rest], pivot + (xy[:, rest] - pivot) @ turn)


class OneOf(Transform):
    name: Literal["one_of"]
    steps: list["_Step"] = Field(min_length=1)

    def move(self, xy: Points, rng: Generator) -> None:
        self.steps[rng.integers(len(self.steps))](xy, rng)


_Step = Annotated[Rotate | Shear | Squeeze | Perspective | BendArms | OneOf, Field(discriminator="name")]


def build_transforms(steps: list[dict[str, Any]]) -> Sequence[Transform]:
    try:
        return TypeAdapter(list[_Step]).validate_python(steps)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"recipe.augment.{'.'.join(map(str, fault['loc']))} does not suit landmarks: {fault['msg']}. "
            "Correct that step, or leave out recipe to get the model's own."
        ) from None


def _turn(radians: float) -> np.ndarray:
    return np.array([[np.cos(radians), np.sin(radians)], [-np.sin(radians), np.cos(radians)]])


def _project(xy: Points, corners: Points) -> None:
    matrix = cv2.getPerspectiveTransform(_CORNERS, corners)
    moved = xy @ matrix[:, :2].T + matrix[:, 2]  # OpenCV's own would turn NaN into 0
    xy[:] = moved[..., :2] / moved[..., 2:]

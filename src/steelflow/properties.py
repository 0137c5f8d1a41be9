"""All that is particular to one predicted quantity. Other code reads these fields and never the name."""

import math
from dataclasses import dataclass
from typing import Literal

from steelflow.scale import Scale
from steelflow.steel import names

PropertyName = Literal["ms", "creep", "other"]
Recipe = Literal["martensite", "rupture", "general"]


@dataclass(frozen=True)
class Property:
    name: PropertyName
    title: str
    unit: str | None  # that the target is converted to; None keeps the user's
    scale: Scale | None  # None leaves it to the values
    needs: tuple[str, ...]  # columns that the table must have
    equations: tuple[str, ...]  # families that `auto` is tested against
    margin: float | None  # mean absolute errors this close, on the modelling scale, are equivalent
    is_duration: bool = False  # the result is also how long the test holds a furnace
    needs_dissolved_carbon: bool = False  # carbide-rich steels are out of domain
    least: float = -math.inf  # possible value on the modelling scale, at which every answer stops
    recipe: Recipe = "general"  # the physics that `auto` starts from


PROPERTIES: dict[PropertyName, Property] = {
    "ms": Property(
        name="ms",
        title="martensite start temperature",
        unit="K",
        scale="linear",
        needs=("C",),
        equations=(
            *("steven-haynes", "payson-savage", "andrews-linear", "andrews-product"),
            *("kung-rayment-1", "kung-rayment-2", "van-bohemen", "barbier"),
        ),
        margin=2.0,
        needs_dissolved_carbon=True,
        least=0.0,
        recipe="martensite",
    ),
    "creep": Property(
        name="creep",
        title="creep rupture life",
        unit="h",
        scale="log",
        needs=names.CONDITIONS,
        equations=("larson-miller", "larson-miller-heat-centred", "manson-haferd", "orr-sherby-dorn"),
        margin=0.03,
        is_duration=True,
        recipe="rupture",
    ),
    "other": Property(
        name="other", title="property", unit=None, scale=None, needs=(), equations=(), margin=None
    ),
}

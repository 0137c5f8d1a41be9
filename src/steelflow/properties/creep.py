"""Creep rupture life."""

import pandas as pd

from steelflow.arrays import Floats
from steelflow.properties.base import Doubt, Headers, Property, Recipe
from steelflow.steel.alloys import content
from steelflow.steel.features import creep_features
from steelflow.steel.names import CONDITIONS, TEMPERATURE

_RUPTURE = "(rupture|fracture|failure)"
_CREEP_BEGINS = 620.0  # K
_FERRITE_ENDS = 1070.0  # K
_LONGEST_TEST = 400_000.0  # h


def _doubts(X: pd.DataFrame, hours: Floats) -> list[Doubt]:
    kelvin = X[TEMPERATURE].to_numpy()
    ferritic = (content(X, "Cr") < 13) & (content(X, "Ni") + content(X, "Mn") < 5) & ("Cr" in X)
    too_hot = ferritic & (kelvin > _FERRITE_ENDS)
    return [
        Doubt(hours > _LONGEST_TEST, "is over 45 years; check the unit"),
        Doubt(kelvin < _CREEP_BEGINS, "is too cold for a steel to creep; check the unit", TEMPERATURE),
        Doubt(too_hot, "is too hot for a ferritic steel; check the unit", TEMPERATURE),
    ]


PROPERTY = Property(
    name="creep",
    title="creep rupture life",
    symbol="life",
    headers=Headers(
        plain=f"(measured|exp|experimental)?(creep|stress)?({_RUPTURE}?(life|lifetime)|{_RUPTURE}(time|hours)"
        f"|(time|hours|life)to(creep)?{_RUPTURE})(tr|tf|tu)?|t(rupture|rup)|bruchzeit"
        "|(蠕变)?(持久|断裂|蠕变)(寿命|时间)|寿命",
        abbreviated="RT|(?i:t_?[rfu]|(test[ _])?(time|hours|duration))",
        with_unit="t|rupture",
        derived=r"\b(lmp|larson|manson|sherby)",
    ),
    test="creep",
    needs=CONDITIONS,
    is_duration=True,
    unit="h",
    scale="log",
    doubts=_doubts,
    master_curves={
        "larson-miller": "Larson-Miller",
        "larson-miller-heat-centred": "Larson-Miller, heat-centred",
        "manson-haferd": "Manson-Haferd",
        "orr-sherby-dorn": "Orr-Sherby-Dorn",
    },
    margin=0.03,
    recipe=Recipe("rupture", creep_features, over_conditions=True),
)

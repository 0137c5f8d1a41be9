"""The martensite start temperature, its published equations, and the ranges that their authors gave.

The errors were measured on those of Wentzien's 1,843 steels that lie in each equation's range.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats
from steelflow.properties.base import (
    DomainRule,
    Doubt,
    Equation,
    Headers,
    InputLimits,
    MeasuredError,
    Property,
    Recipe,
)
from steelflow.steel.alloys import CARBIDE_REASON, carbide_rich, content, total
from steelflow.steel.names import ELEMENTS, ZERO_CELSIUS

_Formula = Callable[[pd.DataFrame], Floats]

_MEASURED = "(measured|exp|experimental)?"
_PURE_IRON = 850.0  # K, generously


def _linear(celsius: float, slopes: Mapping[str, float], curvature: _Formula | None = None) -> _Formula:
    def kelvin(X: pd.DataFrame) -> Floats:
        ms = np.full(len(X), celsius + ZERO_CELSIUS)
        for element, slope in slopes.items():
            ms += slope * content(X, element)
        return ms if curvature is None else ms + curvature(X)

    return kelvin


def _saturating_carbon(depth: float, rate: float) -> _Formula:
    return lambda X: depth * np.expm1(-rate * content(X, "C"))


def _carbon_products(X: pd.DataFrame) -> Floats:
    carbon = content(X, "C")
    return carbon * (217 * carbon - 71.5 * content(X, "Mn") - 67.6 * content(X, "Cr"))


def _up_to(**maxima: float) -> InputLimits:
    return {element: (0.0, high) for element, high in maxima.items()}


_ANDREWS_SLOPES = {"C": -423, "Mn": -30.4, "Ni": -17.7, "Cr": -12.1, "Mo": -7.5}
_ANDREWS_LIMITS = {"C": (0.11, 0.60), "Mn": (0.04, 4.87), "Si": (0.11, 1.89)} | _up_to(
    Cr=4.61, Ni=5.04, Mo=5.4
)
_KUNG_RAYMENT_LIMITS = _up_to(C=0.5, Mn=2.1, Si=3.2, Cr=12.2, Ni=12.5, Mo=4.2, Co=9)

# A name's formula is fixed for good, since stored models name it.
EQUATIONS = {
    "steven-haynes": Equation(
        "Steven-Haynes",
        _linear(561.1, {"C": -473.9, "Mn": -33, "Cr": -16.7, "Ni": -16.7, "Mo": -21.1}),
        {"C": (0.10, 0.55), "Mn": (0.20, 1.74), "Si": (0.10, 0.35)} | _up_to(Cr=3.5, Ni=5, Mo=1),
        MeasuredError(rows=602, mae=15.3, half_width=50, half_width_outside=193),
    ),
    "payson-savage": Equation(
        "Payson-Savage",
        _linear(
            498.9, {"C": -316.7, "Mn": -33.3, "Cr": -27.8, "Ni": -16.7, "Si": -11.1, "Mo": -11.1, "W": -11.1}
        ),
        {"C": (0.46, 0.55), "Mn": (0.30, 4.87), "Si": (0.26, 1.06), "Cr": (0.98, 4.61)}
        | {"Ni": (1.16, 4.83), "Mo": (1.05, 5.40), "W": (1.04, 4.78)},
        MeasuredError(rows=28, mae=15.2, half_width=32, half_width_outside=197),
    ),
    "andrews-linear": Equation(
        "Andrews, linear",
        _linear(539, _ANDREWS_SLOPES),
        _ANDREWS_LIMITS,
        MeasuredError(rows=798, mae=14.3, half_width=45, half_width_outside=162),
    ),
    "andrews-product": Equation(
        "Andrews, product",
        _linear(512, {"C": -453, "Ni": -16.9, "Cr": 15, "Mo": -9.5}, _carbon_products),
        _ANDREWS_LIMITS,
        MeasuredError(rows=798, mae=15.0, half_width=43, half_width_outside=207),
    ),
    "kung-rayment-1": Equation(
        "Kung-Rayment 1",
        _linear(539, _ANDREWS_SLOPES | {"Co": 10, "Si": -7.5}),
        _KUNG_RAYMENT_LIMITS,
        MeasuredError(rows=806, mae=14.2, half_width=46, half_width_outside=161),
    ),
    "kung-rayment-2": Equation(
        "Kung-Rayment 2",
        _linear(561, {"C": -474, "Mn": -33, "Cr": -17, "Ni": -17, "Mo": -21, "Co": 10, "Si": -7.5}),
        _KUNG_RAYMENT_LIMITS,
        MeasuredError(rows=806, mae=16.2, half_width=54, half_width_outside=210),
    ),
    "van-bohemen": Equation(
        "van Bohemen",
        _linear(565, {"Mn": -31, "Si": -13, "Cr": -10, "Ni": -18, "Mo": -12}, _saturating_carbon(600, 0.96)),
        {"C": (0.15, 1.80), "Mn": (0.04, 3.00)} | _up_to(Si=1.57, Cr=4, Ni=4.03, Mo=0.65),
        MeasuredError(rows=769, mae=14.9, half_width=47, half_width_outside=104),
    ),
    "barbier": Equation(
        "Barbier",
        _linear(
            545,
            {"Mn": -34.4, "Si": -13.7, "Cr": -9.2, "Ni": -17.3, "Mo": -15.4, "V": 10.8, "Co": 4.7}
            | {"Al": -1.4, "Cu": -16.3, "Nb": -361, "Ti": -2.44, "B": -3448},
            _saturating_carbon(601.2, 0.868),
        ),
        {"C": (0.002, 1.86)}
        | _up_to(Mn=10.24, Si=1.9, Cr=17.98, Ni=29.55, Mo=5.4, V=1.19, Co=16.08)
        | _up_to(Al=3.01, Cu=2.17, Nb=0.11, Ti=1.61, B=0.004),
        MeasuredError(rows=1563, mae=19.1, half_width=54, half_width_outside=258),
    ),
}


_STAINLESS_REASON = (
    "Cr-Ni or Cr-Mn stainless steel: the equations' errors were not measured on such steels, "
    "and they give an Ms to grades that stay austenitic"
)


def _stainless_with_austenite(X: pd.DataFrame) -> Bools:
    """Return the stainless steels that hold much nickel, or the manganese that stands in for it."""
    return (content(X, "Cr") >= 10.5) & (content(X, "Ni") + content(X, "Mn") / 2 >= 4)


def _lean_steel_ms(X: pd.DataFrame) -> Floats:
    """Return Barbier's Ms for the lean steels, which follow it to tens of kelvin."""
    lean = (content(X, "C") < 0.7) & (total(X, *ELEMENTS) < 8) & ("Mn" in X)
    return np.where(lean, EQUATIONS["barbier"].predict(X), np.nan)


PROPERTY = Property(
    name="ms",
    title="martensite start temperature",
    symbol="Ms",
    headers=Headers(
        f"{_MEASURED}(ms|tms|mstart|martensit(e|ic)(transformation)?start)(temp|temperature?|t|point)?(ms)?"
        f"{_MEASURED}|ms(点|温度)|马氏体(转变|相变)?(开始|起始)?(转变)?(温度|点)(ms)?"
    ),
    test="dilatometry",
    needs=("C",),
    unit="K",
    customary_unit="°C",
    scale="linear",
    possible=(0.0, 1100.0),
    usual=(450.0, 800.0),
    expected=_lean_steel_ms,
    doubts=lambda X, kelvin: [Doubt(kelvin > _PURE_IRON, "is above the Ms of pure iron")],
    equations=EQUATIONS,
    below_possible="the equation falls below absolute zero, so cooling alone should form no martensite",
    margin=2.0,
    domain_rules=(DomainRule(carbide_rich, CARBIDE_REASON),),
    equation_rules=(DomainRule(_stainless_with_austenite, _STAINLESS_REASON),),
    # Beyond their solubility Nb and B add nothing, and their slopes are too steep to extrapolate.
    recipe=Recipe("martensite", prior=("barbier", "van-bohemen"), ceilings={"Nb": 0.11, "B": 0.004}),
)

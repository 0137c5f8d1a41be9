"""Quantities that metallurgists derive from a composition and its heat treatment."""

from collections.abc import Mapping

import numpy as np

from steelflow.arrays import Floats
from steelflow.steel import names

Columns = Mapping[str, Floats]  # by the names of `steel.names`, without blanks

_HOLLOMON_JAFFE = 20.0
_NITROGEN_PER_ALUMINIUM, _NITROGEN_PER_TITANIUM = 14.01 / 26.98, 14.01 / 47.87  # by mass, in the nitrides


def weighted(steels: Columns, **weights: float) -> Floats:
    """Return a weighted sum of contents. An element that is not given counts as absent."""
    total = np.zeros(len(next(iter(steels.values()))))
    for element, weight in weights.items():
        if element in steels:
            total += weight * steels[element]
    return np.maximum(total, 0.0)


def tempering_parameter(steels: Columns) -> dict[str, Floats]:
    """Return the Hollomon-Jaffe parameter, taking one hour where no time is given."""
    if names.TEMPERING_TEMPERATURE not in steels:
        return {}
    hours = np.maximum(steels.get(names.TEMPERING_TIME, 1.0), 0.01)
    return {"tempering parameter": steels[names.TEMPERING_TEMPERATURE] * (_HOLLOMON_JAFFE + np.log10(hours))}


def hardening_features(steels: Columns) -> dict[str, Floats]:
    """Derive what governs transformation on cooling, and strength at room temperature."""
    return {
        "interstitials": np.sqrt(weighted(steels, C=1, N=1)),
        "carbon equivalent": np.sqrt(
            weighted(steels, C=1, Mn=1 / 6, Cr=1 / 5, Mo=1 / 5, V=1 / 5, Ni=1 / 15, Cu=1 / 15)
        ),
        **tempering_parameter(steels),
    }


def phase_indices(steels: Columns) -> dict[str, Floats]:
    """Derive which phases an alloy steel forms. They act by thresholds, and so suit trees."""
    carbon = weighted(steels, C=1)
    # Barbier's equation, less its constant.
    depression = -601.2 * np.expm1(-0.868 * weighted(steels, C=1, N=1))
    depression += weighted(steels, Mn=34.4, Si=13.7, Cr=9.2, Ni=17.3, Mo=15.4, Cu=16.3)
    ferrite = weighted(steels, Cr=1, Mo=1.5, Si=2, V=5, Al=5.5, Nb=1.75, Ti=1.5, W=0.75)
    ageing = weighted(steels, Ti=1 / 47.87, Al=1 / 26.98, Nb=1 / 92.91)  # mol in 100 g
    return {
        "retained austenite": depression - weighted(steels, V=10.8, Co=4.7),
        "delta ferrite": ferrite - weighted(steels, Ni=1, Co=1, Mn=0.5, Cu=0.3, N=25, C=30),
        "alloy carbides": np.sqrt(carbon * weighted(steels, Mo=1, W=0.5, V=2, Nb=1)),
        "nickel intermetallics": ageing * np.minimum(weighted(steels, Ni=1 / 8), 1),
        # Cobalt drives molybdenum out of solution.
        "molybdenum intermetallics": np.sqrt(weighted(steels, Co=1) * weighted(steels, Mo=1, W=0.5)),
    }


def strength_index(steels: Columns) -> Floats:
    """Return a rough sum, in MPa, of what strengthens a hardened steel. It is for ranking only.

    Solutes act in any phase. Carbon, less what tempering takes, and the elements that age a nickel steel
    act only in the share that becomes martensite, which follows Koistinen and Marburger's law.
    """
    undercooling = np.maximum(545 - phase_indices(steels)["retained austenite"] - 20, 0.0)
    kept: Floats | float = 0.6
    if tempering := tempering_parameter(steels):
        celsius = tempering["tempering parameter"] / _HOLLOMON_JAFFE - names.ZERO_CELSIUS  # for one hour
        kept = np.clip((750 - celsius) / 600, 0.05, 1.0)
    carbon = 1700 * kept * np.sqrt(weighted(steels, C=1, N=1))
    ageing = weighted(steels, Ti=550, Al=550, Nb=280, Mo=195, W=100, Co=63)
    ageing *= np.minimum(weighted(steels, Ni=1 / 18), 1)
    return weighted(steels, Mn=32, Si=83, Mo=11, Cu=39) - np.expm1(-0.011 * undercooling) * (carbon + ageing)


def creep_features(steels: Columns) -> dict[str, Floats]:
    """Derive what governs creep strength: solutes, fine carbonitrides, delta ferrite and recovery."""
    free_nitrogen = weighted(steels, N=1, Al=-_NITROGEN_PER_ALUMINIUM, Ti=-_NITROGEN_PER_TITANIUM)
    carbon = weighted(steels, C=1)
    formers = weighted(steels, V=1 / 50.94, Nb=1 / 92.91, Ta=1 / 180.9)  # mol in 100 g
    ferrite = weighted(steels, Cr=1, Si=6, Mo=4, W=1.5, V=11, Nb=5, Ti=8, Al=12)
    austenite = weighted(steels, C=40, N=30, Ni=4, Mn=2, Co=2, Cu=1)
    features = {
        "molybdenum equivalent": weighted(steels, Mo=1, W=0.5),
        "free nitrogen": np.sqrt(free_nitrogen),
        "carbonitrides": np.sqrt(np.minimum(formers, carbon / 12.01 + free_nitrogen / 14.01)),
        "nitrides": np.sqrt(np.minimum(formers, free_nitrogen / 14.01)),
        "net chromium equivalent": ferrite - austenite,
        "interstitials": np.sqrt(weighted(steels, C=1, N=1)),
        "austenite formers": weighted(steels, Ni=1, Mn=0.5),
        **tempering_parameter(steels),
    }
    if names.NORMALISING_TEMPERATURE in steels:
        # Only what dissolves in normalising can return as fine particles; these are solubility products.
        kelvin = np.maximum(steels[names.NORMALISING_TEMPERATURE], 1.0)
        soluble = 10 ** (2.26 - 6770 / kelvin) / np.maximum(weighted(steels, C=1, N=12 / 14), 1e-3)
        nitride = np.minimum(weighted(steels, V=1) * free_nitrogen, 10 ** (3.46 - 8330 / kelvin))
        features["dissolved niobium"] = np.sqrt(np.minimum(weighted(steels, Nb=1), soluble))
        features["dissolved vanadium nitride"] = np.sqrt(nitride)
    return features

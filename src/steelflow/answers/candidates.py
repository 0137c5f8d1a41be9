"""The fits among which a creep assessment chooses."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steelflow.answers.grade import ORDERS
from steelflow.arrays import Floats
from steelflow.auto.model import Auto
from steelflow.errors import InputError
from steelflow.families import AUTO
from steelflow.models.base import Model
from steelflow.models.creep_curves import MinimumCommitment, TwoRegions, Wilshire
from steelflow.models.master_curve import HEAT_CENTRED, MasterCurve
from steelflow.models.scatter_band import ScatterBand
from steelflow.properties.creep import PROPERTY
from steelflow.sample import Sample
from steelflow.steel.names import CONDITIONS, TEMPERATURE
from steelflow.tables.tensile import Tensile

SPLIT_SHARE = 0.5  # of the proof stress

# A candidate's fit to some tests, or the reason that it has none.
Fit = ScatterBand | str


@dataclass(frozen=True)
class Candidate:
    title: str
    model: Model


def candidates(tests: Sample, tensile: Tensile | None) -> dict[str, Candidate]:
    """Return the candidates by name, unfitted, with the plainest first."""
    found = {
        f"{name}-{order}": Candidate(f"{title}, order {order}", MasterCurve(name, order))
        for name, title in PROPERTY.master_curves.items()
        for order in ORDERS
        if name != HEAT_CENTRED or len(set(tests.heats)) > 1
    }
    found["minimum-commitment"] = Candidate("Minimum commitment", MinimumCommitment())
    found["two-regions"] = Candidate("Two regions, found from the tests", TwoRegions())
    has_proof, has_ultimate = tensile_covers(tests, tensile)
    if tensile and has_proof:
        for order in ORDERS[:2]:
            model = TwoRegions(order, *_given(tensile.kelvin, SPLIT_SHARE * tensile.proof))
            found[f"region-splitting-{order}"] = Candidate(f"Region splitting, order {order}", model)
    if tensile and has_ultimate:
        found["wilshire"] = Candidate("Wilshire", Wilshire(*_given(tensile.kelvin, tensile.ultimate)))
    return found | {AUTO: Candidate("Auto", Auto(PROPERTY.recipe.name))}


def tensile_covers(tests: Sample, tensile: Tensile | None) -> tuple[bool, bool]:
    """Tell whether the proof stress, and the tensile strength, are given over all the tested temperatures."""
    proof, ultimate = tensile.at(tests.X[TEMPERATURE].to_numpy()) if tensile else (np.nan, np.nan)
    return not np.isnan(proof).any(), not np.isnan(ultimate).any()


def fit_candidates(names: Sequence[str], tests: Sample, tensile: tuple[Floats, ...] | None) -> dict[str, Fit]:
    """Fit the named candidates. `tensile` holds the fields of a `Tensile`, as a task can be given those."""
    unfitted = candidates(tests, Tensile(*tensile) if tensile else None)
    fits: dict[str, Fit] = dict.fromkeys(names, "Only one heat is left.")
    for name in fits.keys() & unfitted.keys():
        try:
            band = ScatterBand(unfitted[name].model)
            fits[name] = band.fit(tests.X[list(CONDITIONS)], tests.y, heats=tests.heats, runout=tests.runout)
        except InputError as error:
            fits[name] = str(error)
    return fits


def timed_fits(
    names: Sequence[str], tests: Sample, tensile: tuple[Floats, ...] | None
) -> dict[str, tuple[Fit, float]]:
    """Return each named candidate's fit, and the seconds that it took."""
    timed = {}
    for name in names:
        started = time.perf_counter()
        fit = fit_candidates([name], tests, tensile)[name]
        timed[name] = fit, time.perf_counter() - started
    return timed


def _given(kelvin: Floats, mpa: Floats) -> tuple[Floats, Floats]:
    return kelvin[~np.isnan(mpa)], mpa[~np.isnan(mpa)]

"""Designing a steel from Python. Nothing here starts a server."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Unpack

import numpy as np
import pandas as pd

from steelflow.answers.design.joint_model import JointModel
from steelflow.answers.design.proposals import CANDIDATE, Design, propose
from steelflow.answers.design.quantities import (
    DerivedQuantity,
    Predicted,
    Quantity,
    RuptureStrength,
    by_equations,
)
from steelflow.answers.design.search import DesignProblem
from steelflow.answers.equations import DEFAULT_PROPERTY, EquationPredictor
from steelflow.answers.questions import all_inputs, read_hours, read_temperatures
from steelflow.answers.strength import DESIGN_HOURS
from steelflow.api.predicting import (
    EQUATIONS,
    Asking,
    FigureFile,
    FigureOut,
    Steels,
    for_reader,
    load_model,
    read_steels,
)
from steelflow.errors import InputError
from steelflow.messages import Option, Remedy, notes_in
from steelflow.space.cost import ROUGH_PRICES, Prices
from steelflow.space.design_space import DesignSpace, inputs_of, typed_axes
from steelflow.space.goals import Goals
from steelflow.steel.grades import grade_named
from steelflow.tracking.lookup import NoSuchModel, RegisteredModel
from steelflow.workspace import Workspace, in_workspace

COST = "cost"
Texts = str | Sequence[str]


@in_workspace
def design(
    *,
    maximise: Texts = (),
    minimise: Texts = (),
    window: Texts = (),
    require: Texts = (),
    constraints: Texts = (),
    candidates: Steels = None,
    count: int = 10,
    chance: float = 0.8,
    extrapolate: bool = False,
    temperature: str | None = None,
    hours: float | str | None = None,
    prices: Steels = None,
    models: Mapping[str, RegisteredModel] | None = None,
    figure: FigureOut = None,
    seed: int = 0,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> Design:
    """Search for steels that meet every requirement with at least `chance`, and do best on the objectives.

    A name is `cost`, a key of `models`, a registered model, or a property with equations such as Ms or CE.
    With a `temperature`, a creep model stands for its stress for rupture in `hours`. `values` may be ranges.
    """
    if count < 1:
        raise InputError(Option("count"), f" must be 1 or more, not {count}.")
    if seed < 0:
        raise InputError(Option("seed"), f" must be 0 or more, not {seed}.")
    if not 0 <= chance < 1:
        raise InputError(Option("chance"), f" must be from 0 to under 1, such as 0.8, not {chance:g}.")
    file, notes = FigureFile.checked(figure, candidates, "design"), list[str]()

    @cache
    def quantity(name: str) -> Quantity:
        if name.lower() == COST:
            notes.append(ROUGH_PRICES if prices is None else "")
            listed = Prices.read(prices)
            return DerivedQuantity(listed.cost, listed.unit)
        try:
            model = (models or {}).get(name) or load_model(name)
        except NoSuchModel:
            if found := by_equations(DEFAULT_PROPERTY if name == EQUATIONS else name):
                notes.append(f"{name} is from the published equations.")
                return found
            raise
        if temperature is None or not model.predictor.schema.property.is_duration:
            notes.append(
                f"{name} is {model.predictor.schema.target.header}, from {model}. {model.notice}".strip()
            )
            return Predicted(model.predictor)
        temperatures, times = (
            read_temperatures(temperature),
            read_hours(DESIGN_HOURS if hours is None else hours),
        )
        if len(temperatures) > 1 or len(times) > 1:
            raise InputError("Give one ", Option("temperature"), " and one ", Option("hours"), ".")
        strength = RuptureStrength(model.predictor, temperatures, times[0])
        notes.append(f"{name} is {strength}, from {model}. {model.notice}".strip())
        return strength

    goals = Goals.read(lambda name: quantity(name).unit, *map(_listed, (maximise, minimise, window, require)))
    quantities = {name: quantity(name) for name in goals.names}
    if not any(isinstance(each, RuptureStrength) for each in quantities.values()):
        for option, value in {"temperature": temperature, "hours": hours}.items():
            if value is not None:
                raise InputError(
                    "A creep strength needs a creep model and a temperature. Leave out ", Remedy(option), "."
                )
    if prices is not None and COST not in map(str.lower, quantities):
        raise InputError("Cost is no objective or requirement. Leave out ", Remedy("prices"), ".")

    trained = [(each.domain, each.supplied) for each in quantities.values() if each.domain]
    values, grade = for_reader(asking)["values"], asking.get("grade")
    steels = None
    if candidates is not None:
        typed = tuple(typed_axes(values, inputs_of(trained)))
        steels = _candidates(candidates, list(quantities.values()), typed, {**asking, "values": None}, notes)
    named = grade_named(grade) if grade and steels is None else None
    space = DesignSpace.read(trained, values, _listed(constraints), named, steels)
    problem = DesignProblem(space, goals, quantities, chance, extrapolate, JointModel.of(quantities, seed))
    found = propose(problem, count, seed, notes)
    if file:
        from steelflow.report.design import design_chart

        simulated = any(domain.schema.simulated for domain, _ in trained)
        file.save(design_chart(found), replace(space.schema, simulated=simulated))
    return found


def _listed(texts: Texts) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _candidates(
    table: Steels, quantities: list[Quantity], typed: tuple[str, ...], asking: Asking, notes: list[str]
) -> pd.DataFrame:
    """Read the table for each model, and number its rows from one."""
    schemas = [(each.domain.schema, each.supplied) for each in quantities if each.domain]
    columns: dict[str, pd.Series] = {}
    for schema, supplied in schemas or [(EquationPredictor.of().schema, ())]:
        query = read_steels(table, schema, asking, (*typed, *supplied))
        columns = dict(all_inputs(query).drop(columns=list(supplied)).items()) | columns
        assumed = (
            note for text in set(query.notes) for note in notes_in(text) if note.kind in ("assumed", "guess")
        )
        notes += [text for note in sorted(assumed)[:3] if (text := f"Candidates: {note}.") not in notes]
    return pd.DataFrame(columns).assign(**{CANDIDATE: np.arange(1, len(query.X) + 1)})

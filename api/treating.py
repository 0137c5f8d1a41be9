"""A tempering temperature and a whole heat treatment, from Python. Nothing here starts a server."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Unpack

import pandas as pd

from steelflow.answers.equations import EquationPredictor
from steelflow.answers.questions import read_positive
from steelflow.answers.temper import TEMPERING, USUAL_HOURS, TemperingCurve, read_hardness, tempering_range
from steelflow.answers.treat import TEMPERATURES, PropertySource, Treatment, plan_treatment
from steelflow.api.predicting import (
    EQUATIONS,
    Asking,
    FigureFile,
    FigureOut,
    Steels,
    check_property,
    read_one_steel,
    resolve,
)
from steelflow.errors import InputError
from steelflow.messages import Option
from steelflow.space.ranges import numeric_input
from steelflow.steel.grades import grade_named
from steelflow.tables.table import Schema
from steelflow.tracking.champions import champion_properties
from steelflow.tracking.lookup import RegisteredModel
from steelflow.workspace import Workspace, in_workspace

_HARDNESS = "hardness"
_PROPERTIES = (*TEMPERATURES, _HARDNESS)


@in_workspace
def temper(
    model: str | RegisteredModel,
    table: Steels = None,
    *,
    hardness: str | float,
    hours: str | float = USUAL_HOURS,
    figure: FigureOut = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> pd.DataFrame:
    """Return a row for each temperature (°C) that tempers one steel to a hardness such as "45HRC"."""
    if model == EQUATIONS:
        raise InputError("No equation gives tempered hardness. Train a model: `steelflow compare tempering`.")
    file, predictor = FigureFile.checked(figure, table, "temper"), resolve(model).predictor
    schema = predictor.schema
    check_property(schema, _HARDNESS, model)
    wanted, time = read_hardness(hardness, schema), read_positive(hours, "h", Option("hours"))
    curve = TemperingCurve.of(predictor, read_one_steel(table, schema, asking, TEMPERING), time)
    answer = curve.temperatures_for(wanted)
    if file:
        from steelflow.report.treatment import tempering_chart

        file.save(tempering_chart(curve, answer), schema)
    return answer


@in_workspace
def treat(
    table: Steels = None,
    *,
    models: str | Sequence[str | RegisteredModel] | None = None,
    hardness: str | float | None = None,
    hours: str | float = USUAL_HOURS,
    figure: FigureOut = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> Treatment:
    """Plan one steel's heat treatment. A `hardness` adds the tempering temperatures that give it.

    Without `models`, a property's only registered model answers if it suits the steel. "equations" uses none.
    """
    file, time = FigureFile.checked(figure, table, "treat"), read_positive(hours, "h", Option("hours"))
    named = [models] if isinstance(models, str) else models
    chosen = _registered() if named is None else _by_property(named)
    equations = EquationPredictor.of().schema
    schemas = [equations, *(model.predictor.schema for model in chosen.values())]
    steel, sources = read_one_steel(table, equations, _meant_for(equations, schemas, asking)), {}
    for name, model in chosen.items():
        predictor, supplied = model.predictor, TEMPERING if name == _HARDNESS else ()
        # A model that was not asked for must not stop the page, or displace an equation out of its domain.
        with suppress(*([InputError] if named is None else [])):
            own = read_one_steel(
                table, predictor.schema, _meant_for(predictor.schema, schemas, asking), supplied
            )
            if named or name == _HARDNESS or predictor.predict(own)["in_domain"].all():
                simulated = ", SIMULATED data" if predictor.schema.simulated else ""
                sources[name] = PropertySource(predictor, own, f"{model.name}@{model.version}{simulated}")
    wanted = None
    if hardness is not None:
        if _HARDNESS not in sources:
            raise InputError(
                Option("hardness"), " needs a hardness model. Name one with ", Option("model"), "."
            )
        wanted = read_hardness(hardness, sources[_HARDNESS].predictor.schema)
    grade = asking.get("grade")
    plan = plan_treatment(steel, sources, grade_named(grade) if grade else None, time, wanted)
    if file:
        from steelflow.report.treatment import treatment_chart

        used = [source.predictor.schema for source in sources.values()]
        file.save(treatment_chart(plan), next((schema for schema in used if schema.simulated), equations))
    return plan


def _by_property(models: Sequence[str | RegisteredModel]) -> dict[str, RegisteredModel]:
    chosen: dict[str, RegisteredModel] = {}
    for model in (resolve(model) for model in models if model != EQUATIONS):
        schema = model.predictor.schema
        if schema.property_name not in _PROPERTIES:
            raise InputError(
                f"{model} gives {schema.target.header!r}, which is none of {', '.join(_PROPERTIES)}."
            )
        if (other := chosen.setdefault(schema.property_name, model)) is not model:
            raise InputError(f"{other} and {model} both give the {schema.property.title}. Name one.")
    return chosen


def _registered() -> dict[str, RegisteredModel]:
    """Return each property's model where just one was trained on measurements and is of use here."""
    candidates: dict[str, list[RegisteredModel]] = {}
    for name, kind in champion_properties().items():
        if kind in _PROPERTIES:
            schema = (model := resolve(name)).predictor.schema
            if not schema.simulated and (kind != _HARDNESS or tempering_range(schema)):
                candidates.setdefault(kind, []).append(model)
    return {kind: models[0] for kind, models in candidates.items() if len(models) == 1}


def _meant_for(schema: Schema, schemas: list[Schema], asking: Asking) -> Asking:
    """Leave out the values that only other models take. One that none takes stays, and is refused."""

    def takes(schema: Schema, key: str) -> bool:
        return any(column.header == key for column in schema.inputs) or numeric_input(key, schema) is not None

    values = {
        key: value
        for key, value in (asking.get("values") or {}).items()
        if takes(schema, key) or not any(takes(other, key) for other in schemas)
    }
    return {**asking, "values": values}

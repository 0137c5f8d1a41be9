"""Creep strength, the classical fits and remaining life, from Python. Nothing here starts a server.

Matplotlib is imported only if a figure is asked for.
"""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from steelflow.answers import grade, remaining_life
from steelflow.answers.design_stress import SAFETY_FACTOR, DesignRules, check_weld_factor
from steelflow.answers.predictor import Predictor
from steelflow.answers.questions import Hours, read_hours, read_positive, read_temperatures, unnamed_heat
from steelflow.answers.strength import DESIGN_HOURS, strengths, with_classical_fits
from steelflow.answers.strength_table import StrengthTable, read_strength_table
from steelflow.api.predicting import (
    EQUATIONS,
    Asking,
    FigureFile,
    FigureOut,
    Steels,
    check_property,
    for_reader,
    read_steels,
    resolve,
)
from steelflow.api.tables import read_table
from steelflow.display import Displayed, Outline
from steelflow.errors import InputError
from steelflow.messages import Option
from steelflow.steel.names import CONDITIONS
from steelflow.tables.files import Source
from steelflow.tables.history import read_history
from steelflow.tables.keywords import Reading
from steelflow.tables.plant_log import PlantLog
from steelflow.tables.service import Gaps, Pipe, Service
from steelflow.tables.time_stamps import DateOrder
from steelflow.tracking.lookup import RegisteredModel
from steelflow.workspace import Workspace, in_workspace


class Strengths(Displayed, pd.DataFrame):
    """A DataFrame that shows only its main columns. Whatever is taken from it is a plain one."""

    def outline(self) -> Outline:
        from steelflow.report.strength_tables import strength_outline

        return strength_outline(pd.DataFrame(self))


@in_workspace
def strength(
    model: str | RegisteredModel,
    table: Steels = None,
    *,
    temperature: str | Sequence[str],
    hours: Hours = DESIGN_HOURS,
    safety_factor: float = SAFETY_FACTOR,
    weld_factor: float = 1.0,
    tensile: Source | None = None,
    level: float = 0.95,
    figure: FigureOut = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> pd.DataFrame:
    """Return the rupture strength and design stresses (MPa) of each steel at each temperature and time.

    `temperature` and `hours` may be lists or ranges, such as "550..625C step 25".
    """
    temperatures, life = read_temperatures(temperature), read_hours(hours)
    file, predictor = FigureFile.checked(figure, table, "strength"), _creep_predictor(model)
    schema, rules = predictor.schema, DesignRules.read(safety_factor, weld_factor, tensile)
    if table is None and not any(asking.values()) and len(schema.inputs) == len(CONDITIONS):
        steels = unnamed_heat()
    else:
        steels = read_steels(table, schema, asking, supplied=CONDITIONS)
    answer = strengths(predictor, steels, temperatures, life, level, rules)
    if file:
        from steelflow.report.creep_answers import strength_chart

        file.save(strength_chart(predictor, steels, temperatures, answer, level), schema)
    return Strengths(with_classical_fits(answer, predictor, steels, temperatures, life))


@in_workspace
def fit(
    table: Source,
    *,
    temperature: str | Sequence[str] | None = None,
    hours: Hours = DESIGN_HOURS,
    order: int = 2,
    constant: float | None = None,
    least_hours: float = 0.0,
    safety_factor: float = SAFETY_FACTOR,
    weld_factor: float = 1.0,
    tensile: Source | None = None,
    level: float = 0.95,
    figure: FigureOut = None,
    workspace: Workspace = None,
    **reading: Unpack[Reading],
) -> grade.GradeFits:
    """Fit the classical equations to one grade's tests. Strengths are by default at those temperatures.

    `constant` fixes Larson-Miller's C. Tests shorter than `least_hours` are left out.
    """
    life, file = read_hours(hours), FigureFile.checked(figure, table, "fit")
    tests, rules = read_table(table, **reading), DesignRules.read(safety_factor, weld_factor, tensile)
    grade.check_creep_tests(tests, reading.get("fold_column"))
    tests = grade.usable_tests(tests, least_hours)
    temperatures = grade.tested_temperatures(tests) if temperature is None else read_temperatures(temperature)
    fits = grade.fit_grade(tests, temperatures, life, level, rules, order, constant)
    if file:
        from steelflow.report.creep_answers import fit_chart

        file.save(fit_chart(fits, temperatures, level), tests.schema)
    return fits


@in_workspace
def life(
    model: Source | RegisteredModel | StrengthTable,
    periods: Source,
    *,
    diameter: float | str | None = None,
    wall: float | str | None = None,
    weld_factor: float = 1.0,
    temperature_margin: float = 0.0,
    duration: str | None = None,
    time_column: str | None = None,
    temperature_column: str | None = None,
    pressure_column: str | None = None,
    date_order: DateOrder | None = None,
    time_zone: str | None = None,
    gaps: Gaps | None = None,
    earlier_hours: float | str | None = None,
    future_temperature: str | None = None,
    future_stress: float | str | None = None,
    future_pressure: str | None = None,
    level: float = 0.95,
    figure: FigureOut = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> pd.DataFrame:
    """Return the life used and remaining through periods of service or a plant log. The last row is today's.

    `model` is a creep model, or a table of rupture strengths. A pressure needs the pipe's outside `diameter`
    and its `wall`.
    """
    check_weld_factor(weld_factor)
    service = Service(
        pipe=Pipe.read(diameter, wall),
        weld_factor=weld_factor,
        temperature_margin=temperature_margin,
        duration=duration,
        time_column=time_column,
        temperature_column=temperature_column,
        pressure_column=pressure_column,
        date_order=date_order,
        time_zone=time_zone,
        gaps=gaps,
        earlier_hours=read_positive(earlier_hours, "h", Option("earlier_hours")) if earlier_hours else 0.0,
    )
    future = _future(future_temperature, future_stress, future_pressure, service.pipe)
    file, predictor = FigureFile.checked(figure, periods, "life"), _rupture_lives(model)
    steel, history = read_history(periods, predictor.schema, service, for_reader(asking))
    component = remaining_life.Component(predictor, service, future, level)
    if isinstance(history, PlantLog):
        answer = remaining_life.over_log(component, steel, history)
    else:
        answer = remaining_life.over_periods(component, steel, history)
    if file:
        from steelflow.report.creep_answers import life_chart

        band = predictor.band if isinstance(predictor, StrengthTable) else f"{level * 100:g}% interval"
        file.save(life_chart(answer, band), predictor.schema)
    return answer


def is_table(model: str) -> bool:
    """Tell a file's name from a model's, which has no point."""
    return "." in model.partition("@")[0]


def _rupture_lives(model: Source | RegisteredModel | StrengthTable) -> Predictor | StrengthTable:
    if isinstance(model, RegisteredModel) or (isinstance(model, str) and not is_table(model)):
        return _creep_predictor(model)
    return model if isinstance(model, StrengthTable) else read_strength_table(model)


def _creep_predictor(model: str | RegisteredModel) -> Predictor:
    if model == EQUATIONS:
        raise InputError(
            "The equations give only Ms. Name a creep model, or use `steelflow fit` on your tests."
        )
    predictor = resolve(model).predictor
    check_property(predictor.schema, "creep", model)
    return predictor


def _future(
    temperature: str | None, stress: float | str | None, pressure: str | None, pipe: Pipe | None
) -> tuple[float, float] | None:
    if pressure is not None:
        if pipe is None or stress is not None:
            raise InputError(
                Option("future_pressure"),
                " needs the pipe's size, and takes the place of ",
                Option("future_stress"),
                ".",
            )
        stress = pipe.stress_at(pressure)
    if temperature is None and stress is None:
        return None
    kelvin = [] if temperature is None else [*read_temperatures(temperature, "future_temperature").values()]
    if stress is None or len(kelvin) != 1:
        raise InputError(
            "Give one ", Option("future_temperature"), " and one ", Option("future_stress"), ", or neither."
        )
    return kelvin[0], read_positive(stress, "MPa", Option("future_stress"))

"""A specification, a quench, a sweep and an explanation, from Python. Nothing here starts a server.

`model` is NAME, NAME@3, "equations" or what `load_model` gave. `property` says whose equations answer: by
default those of Ms. Matplotlib is imported only for a figure.
"""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from steelflow.answers.contributions import contributions
from steelflow.answers.predictor import BasePredictor, QuantilePredictor
from steelflow.answers.quench import Quench, read_fractions
from steelflow.answers.questions import read_temperatures
from steelflow.answers.specification import PropertySpread, RangedSteel, ranges_in, spread_over, swept
from steelflow.api.predicting import (
    Asking,
    FigureFile,
    FigureOut,
    Steels,
    as_text,
    predictor_of,
    read_one_steel,
    read_steels,
)
from steelflow.errors import InputError
from steelflow.messages import Option
from steelflow.space.ranges import read_window
from steelflow.steel.names import ZERO_CELSIUS
from steelflow.tables.files import read_sheet
from steelflow.tracking.lookup import RegisteredModel
from steelflow.workspace import Workspace, in_workspace


@in_workspace
def spec(
    model: str | RegisteredModel,
    table: Steels = None,
    *,
    window: str | None = None,
    output_unit: str | None = None,
    property: str | None = None,
    figure: FigureOut = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> PropertySpread:
    """Give the property across `values` such as {"C": "0.38..0.43"}. A `window` is like "300..340C"."""
    file = FigureFile.checked(figure, table, "spec")
    asked, steel = _ranged(
        predictor_of(model, property), table, asking, output_unit, bool(asking.get("grade"))
    )
    spread = spread_over(asked, steel, None if window is None else read_window(window, asked.unit))
    if file:
        from steelflow.report.input_answers import spread_chart

        file.save(spread_chart(asked, spread), asked.schema)
    return spread


@in_workspace
def sweep(
    model: str | RegisteredModel,
    table: Steels = None,
    *,
    points: int = 21,
    output_unit: str | None = None,
    property: str | None = None,
    figure: FigureOut = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> pd.DataFrame:
    """Predict along the one input that `values` gives as a range."""
    file = FigureFile.checked(figure, table, "sweep")
    asked, steel = _ranged(predictor_of(model, property), table, asking, output_unit)
    answer = swept(asked, steel, points)
    if file:
        from steelflow.report.input_answers import sweep_chart

        file.save(sweep_chart(asked, answer), asked.schema)
    return answer


@in_workspace
def explain(
    model: str | RegisteredModel,
    table: Steels = None,
    *,
    output_unit: str | None = None,
    property: str | None = None,
    figure: FigureOut = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> pd.DataFrame:
    """Return a reference steel's value, what each input adds to it, and last their sum: the prediction."""
    file, predictor = FigureFile.checked(figure, table, "explain"), predictor_of(model, property)
    steel = read_one_steel(table, predictor.schema, asking)
    asked = QuantilePredictor.over(predictor, steel, output_unit)
    answer = contributions(asked, steel)
    if file:
        from steelflow.report.input_answers import contribution_chart

        file.save(contribution_chart(asked, answer), asked.schema)
    return answer


@in_workspace
def quench(
    model: str | RegisteredModel,
    table: Steels = None,
    *,
    temperature: str | Sequence[str] | None = None,
    martensite: float | str | Sequence[float | str] | None = None,
    partition: bool = False,
    rate: float | str | None = None,
    figure: FigureOut = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> pd.DataFrame:
    """Return the fractions (0 to 1) of martensite and retained austenite, at temperatures like "20C".

    With `martensite`, return the temperatures (°C) for those fractions instead. With `partition`, return the
    best one for quenching and partitioning. `rate` is per kelvin, or "composition".
    """
    if (temperature is not None) + (martensite is not None) + partition > 1:
        raise InputError(
            "Give just one of ",
            Option("temperature"),
            ", ",
            Option("martensite"),
            " and ",
            Option("partition"),
            ".",
        )
    temperatures = None if temperature is None else read_temperatures(temperature)
    file, predictor = FigureFile.checked(figure, table, "quench"), predictor_of(model, "ms")
    schema = predictor.schema
    steels = read_steels(table, schema, asking)
    quenched = Quench.of(predictor, steels, rate)
    if martensite is not None:
        answer = quenched.for_martensite(read_fractions(martensite))
    else:
        answer = quenched.for_partitioning() if partition else quenched.to(temperatures)
    if file:
        from steelflow.report.input_answers import quench_chart

        coldest = min(temperatures.values()) if temperatures else ZERO_CELSIUS
        file.save(quench_chart(answer.iloc[0], coldest, of_several=len(steels.X) > 1), schema)
    return answer


def _ranged(
    predictor: BasePredictor,
    table: Steels,
    asking: Asking,
    output_unit: str | None,
    across_grade: bool = False,
) -> tuple[QuantilePredictor, RangedSteel]:
    schema, given = predictor.schema, as_text(asking.get("values"))
    if table is not None:
        given = (
            ranges_in(read_sheet(table, asking.get("sheet"), asking.get("decimal")), schema, given) | given
        )
    steel = RangedSteel.read(
        given,
        schema,
        lambda values: read_one_steel(table, schema, {**asking, "values": values}),
        across_grade,
    )
    return QuantilePredictor.over(predictor, steel.outline, output_unit), steel

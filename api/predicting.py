"""Predicting from Python, and what the engineering answers share. Nothing here starts a server."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

import pandas as pd

from steelflow.answers.equations import EquationPredictor
from steelflow.answers.predictor import ANSWER_COLUMNS, BasePredictor, beside
from steelflow.answers.several import joint_verdict, value_columns
from steelflow.display import Displayed, Outline
from steelflow.errors import InputError
from steelflow.messages import Option, Remedy
from steelflow.properties import property_named
from steelflow.space.ranges import is_input, is_range, typed_ranges
from steelflow.tables.overwrite import replacing_answer
from steelflow.tables.query import iter_inputs, read_inputs
from steelflow.tables.table import Query, Schema
from steelflow.tables.write import check_output
from steelflow.tracking.lookup import RegisteredModel, load
from steelflow.workspace import Workspace, in_workspace

if TYPE_CHECKING:
    from steelflow.report.style import Chart, ImageKind

type Steels = str | Path | pd.DataFrame | None
type FigureOut = str | Path | BytesIO | None  # a buffer receives SVG
_KINDS: "dict[str, ImageKind]" = {".svg": "svg", ".png": "png", ".pdf": "pdf"}
EQUATIONS = "equations"
Values = Mapping[str, str | float]
type Models = str | RegisteredModel | Sequence[str | RegisteredModel]


class Asking(TypedDict, total=False):
    """How the steels are given. `values` apply to every row of a table, or describe one steel.

    A `grade` gives whatever neither the table nor `values` give.
    """

    values: Values | None
    grade: str | None
    units: Mapping[str, str] | None
    sheet: str | None
    decimal: Literal["point", "comma"] | None


@in_workspace
def predict(
    model: Models,
    table: Steels = None,
    *,
    level: float = 0.95,
    output_unit: str | None = None,
    property: str | None = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> pd.DataFrame:
    """Return the input's columns, then predicted, lower, upper, unit, in_domain and note.

    `model` is NAME, NAME@3, "equations" or what `load_model` gave. `property` says whose equations
    answer: by default those of Ms. With a list of models, each gives the columns NAME, NAME_lower,
    NAME_upper, NAME_unit and NAME_in_domain.
    """
    chunks = predict_in_chunks(
        model, table, level=level, output_unit=output_unit, property=property, **asking
    )
    return pd.concat(chunks)


@in_workspace
def predict_in_chunks(
    model: Models,
    table: Steels = None,
    *,
    level: float = 0.95,
    output_unit: str | None = None,
    property: str | None = None,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> Iterator[pd.DataFrame]:
    """Predict as `predict` does, in bounded memory."""
    if not isinstance(model, str | RegisteredModel):
        if output_unit:
            raise InputError(
                "Several models each answer in their own unit. Leave out ", Remedy("output_unit"), "."
            )
        return _side_by_side(model, table, level, property, asking)
    if has_range(model, asking.get("values"), property):
        raise InputError("A range such as C=0.38..0.43 is a specification. Give it to steelflow.api.spec.")
    predictor = predictor_of(model, property)
    queries = iter_inputs(table, predictor.schema, **for_reader(asking))
    return (predictor.predict(query, level, output_unit) for query in queries)


def _side_by_side(
    models: Sequence[str | RegisteredModel], table: Steels, level: float, property: str | None, asking: Asking
) -> Iterator[pd.DataFrame]:
    predictors = {
        reference_of(each): predictor_of(each, property if each == EQUATIONS else None) for each in models
    }
    if not predictors or len(predictors) < len(models):
        raise InputError("Name each model once, and at least one.")
    reading = for_reader(asking)
    if any(typed_ranges(reading["values"], each.schema) for each in predictors.values()):
        raise InputError("A range such as C=0.38..0.43 is a specification, which takes one model.")
    takers = {
        key: [name for name, p in predictors.items() if is_input(key, p.schema)] for key in reading["values"]
    }

    def queries(name: str) -> Iterator[Query]:
        # A value that no model takes goes to them all, to be refused or, if it names the heat, used.
        own = {key: text for key, text in reading["values"].items() if name in (takers[key] or [name])}
        return iter_inputs(table, predictors[name].schema, **for_reader({**asking, "values": own}))

    def table_of(*chunks: Query) -> pd.DataFrame:
        answers = {
            name: predictor.predict(chunk, level)[list(ANSWER_COLUMNS)]
            for (name, predictor), chunk in zip(predictors.items(), chunks, strict=True)
        }
        given = pd.DataFrame({header: cells for chunk in chunks for header, cells in chunk.given.items()})
        columns: dict[str, Any] = {}
        for name, answer in answers.items():
            columns |= value_columns(name, answer, "unit", "in_domain")
        return beside(given, columns | joint_verdict(answers))

    return map(table_of, *map(queries, predictors), strict=True)


def reference_of(model: str | RegisteredModel) -> str:
    """Return the text that names a model."""
    if isinstance(model, str):
        return model
    return model.name if model.is_champion else f"{model.name}@{model.version}"


@in_workspace
def nearest_tested(
    model: str | RegisteredModel,
    table: Steels = None,
    *,
    count: int = 5,
    workspace: Workspace = None,
    **asking: Unpack[Asking],
) -> pd.DataFrame:
    """Return the tested steels that lie nearest to each row."""
    predictor = resolve(model).predictor
    return predictor.domain.nearest(read_steels(table, predictor.schema, asking), count)


class LoadedModel(RegisteredModel, Displayed):
    """A registered model in memory, which answers without its workspace."""

    def predict(
        self,
        table: Steels = None,
        *,
        level: float = 0.95,
        output_unit: str | None = None,
        **asking: Unpack[Asking],
    ) -> pd.DataFrame:
        """Do `steelflow.api.predict` with this model."""
        return predict(self, table, level=level, output_unit=output_unit, **asking)

    def outline(self) -> Outline:
        from steelflow.report.model_card import ModelCard

        predictor = self.predictor
        card = ModelCard(predictor.schema, predictor.family, len(predictor.domain.sample))
        return Outline(str(self), [*card.lines, self.notice], card.inputs)


@in_workspace
def load_model(reference: str, *, workspace: Workspace = None) -> LoadedModel:
    """Load NAME (its champion), NAME@3 or NAME@alias, to predict with many times."""
    return LoadedModel(**vars(load(reference)))


def resolve(model: str | RegisteredModel) -> RegisteredModel:
    return load_model(model) if isinstance(model, str) else model


def predictor_of(model: str | RegisteredModel, property: str | None = None) -> BasePredictor:
    if model == EQUATIONS:
        return EquationPredictor.of(property)
    predictor = resolve(model).predictor
    if property:
        check_property(predictor.schema, property, model)
    return predictor


def check_property(schema: Schema, wanted: str, subject: object) -> None:
    if schema.property_name != wanted:
        title = property_named(wanted).title or "another property"
        raise InputError(
            f"This answer needs {title}, but {subject} gives {schema.target.header!r}. "
            f"Name another or, if that is what it holds, read its table with ",
            Option("property", wanted),
            ".",
        )


def has_range(model: str | RegisteredModel, values: Values | None, property: str | None = None) -> bool:
    """Tell whether `values` give one of the model's numeric inputs as a range."""
    if not any(map(is_range, as_text(values).values())):
        return False
    return bool(typed_ranges(as_text(values), predictor_of(model, property).schema))


def for_reader(asking: Asking) -> dict[str, Any]:
    # Typed keywords are not checked when the program runs, and a misspelt one must not pass in silence.
    if unknown := asking.keys() - Asking.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {**asking, "units": dict(asking.get("units") or {}), "values": as_text(asking.get("values"))}


def as_text(values: Values | None) -> dict[str, str]:
    return {column: str(value) for column, value in (values or {}).items()}


def read_steels(table: Steels, schema: Schema, asking: Asking, supplied: tuple[str, ...] = ()) -> Query:
    return read_inputs(table, schema, supplied=supplied, **for_reader(asking))


def read_one_steel(table: Steels, schema: Schema, asking: Asking, supplied: tuple[str, ...] = ()) -> Query:
    steel = read_steels(table, schema, asking, supplied)
    if len(steel.X) > 1:
        raise InputError(
            f"This answer is about one steel, but the table has {len(steel.X):,} rows. Keep one."
        )
    return steel


@dataclass(frozen=True)
class FigureFile:
    path: Path | BytesIO
    command: str

    @classmethod
    def checked(cls, figure: FigureOut, table: Steels, command: str) -> "FigureFile | None":
        """Check the name before the work starts, so that a bad one costs nothing."""
        if figure is None:
            return None
        if isinstance(figure, BytesIO):
            return cls(figure, command)
        path = check_output(figure, [table] if isinstance(table, str | Path) else [])
        if path.suffix.lower() not in _KINDS:
            raise InputError(f"{path} cannot hold the figure. End its name with one of {', '.join(_KINDS)}.")
        return cls(path, command)

    def save(self, chart: "Chart", schema: Schema) -> None:
        if isinstance(self.path, BytesIO):
            self.path.write(chart.svg(simulated=schema.simulated))
            return
        with replacing_answer(self.path, self.command) as scratch:
            scratch.write_bytes(chart.image(_KINDS[self.path.suffix.lower()], simulated=schema.simulated))

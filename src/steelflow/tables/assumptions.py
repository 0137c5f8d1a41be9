"""What is assumed for the inputs that a query leaves out, from similar training steels, and its notes."""

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints
from steelflow.errors import InputError
from steelflow.messages import Note, NoteKind, Option, one_note
from steelflow.steel import names
from steelflow.tables.headers import listed
from steelflow.tables.heats import is_treatment
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Column, Schema
from steelflow.tables.units import convert
from steelflow.wording import figure

_NEARLY_ALL = 0.95  # an element added to this share of the training steels cannot be left out

_MOST_STEELS = 1000
_SIMILAR = 7
_BLOCK = 4096

# Scrap brings in up to this much (wt%) of the elements that are more often additions.
RESIDUAL = names.RESIDUAL_LIMITS | {"Ni": 0.4, "Cr": 0.3, "Mo": 0.1}
# A nominal composition also passes over the silicon that deoxidises the melt.
UNSTATED = RESIDUAL | {"Si": 0.6}


class RowNotes:
    """The notes of each row, kept as codes because many rows share the same few."""

    def __init__(self, rows: int) -> None:
        self._codes: Ints = np.zeros(rows, dtype=np.int64)
        self._notes: list[tuple[Note, ...]] = [()]

    def add(self, rows: Bools, text: str, kind: NoteKind = "assumed", heading: str = "") -> None:
        self.add_each(rows.astype(np.int64), ["", text], kind, heading)

    def add_each(
        self, choices: Ints, texts: list[str], kind: NoteKind = "assumed", heading: str = ""
    ) -> None:
        """Give each row one of the texts. Those under one heading are listed together."""
        if choices.any():
            notes = [(Note(kind, text, heading=heading),) if text else () for text in texts]
            self._codes, pairs = pd.factorize(self._codes * len(texts) + choices)
            self._notes = [
                self._notes[pair // len(texts)] + notes[pair % len(texts)] for pair in pairs.tolist()
            ]

    def texts(self) -> list[str]:
        cells = []
        for notes in self._notes:
            lists: dict[str, list[Note]] = {}
            for note in notes:
                lists.setdefault(note.heading, []).append(note)
            plain = lists.pop("", [])
            headed = (Note(items[0].kind, f"{head}: {', '.join(items)}") for head, items in lists.items())
            cells.append(one_note(*plain, *headed))
        return [cells[code] for code in self._codes.tolist()]


def fill_omitted(
    sheet: Sheet,
    schema: Schema,
    found: dict[str, Floats | pd.Series],
    supplied: tuple[str, ...],
    notes: RowNotes,
) -> pd.DataFrame:
    """Return the schema's inputs with every gap filled. In `found`, NaN marks a value that is left out."""
    nothing = np.full(len(sheet), np.nan)
    X = pd.DataFrame({column.name: found.get(column.name, nothing) for column in schema.inputs})
    gaps = [column for column in schema.inputs if column.name not in supplied and X[column.name].isna().any()]
    elements = [column.name for column in schema.inputs if column.role == "element"]
    required = [column for column in gaps if column.name not in found and _is_required(column, schema)]
    if required or (elements and not found.keys() & set(elements)):
        raise _missing(sheet, required or [column for column in gaps if column.role == "element"])
    near = used = None
    for column in gaps:
        name, omitted = column.name, X[column.name].isna().to_numpy()
        if column.role != "element" and name in found and (column.blanks or not _has_typical(column)):
            notes.add(omitted, column.header, heading="unknown")
        elif schema.steels is None or (
            column.role == "element"
            and name not in names.RESIDUAL_LIMITS
            and (schema.steels[name] == 0).any()
        ):
            X[name] = X[name].fillna(0.0)
            notes.add(
                omitted & (schema.steels is not None or name not in names.RESIDUAL_LIMITS),
                name,
                heading="taken as 0",
            )
        elif column.role == "condition":
            X[name] = X[name].fillna(float(convert(column.low or 0.0, column.unit, names.UNITS[name])))
            notes.add(
                omitted,
                f"{name} {figure(column.low or 0.0, column.unit, 6)}",
                heading="as in all training tests",
            )
        else:
            if near is None or used is None:
                near, used = pd.factorize(nearest_steel(schema.steels, X[elements]))
            X[name] = _fill_typical(X[name], column, schema.steels, near, used, notes)
    return X


def base_metal(schema: Schema) -> str | None:
    """Return the element that is the balance of every training alloy, if that is not iron."""
    if schema.steels is None:
        return None
    contents = schema.steels.filter(names.ELEMENTS).fillna(0.0)
    largest = contents.assign(Fe=100 - contents.sum(axis="columns")).idxmax(axis="columns").unique()
    return largest[0] if len(largest) == 1 and largest[0] != "Fe" else None


def holds_iron(schema: Schema) -> bool:
    """Tell whether the training alloys' contents leave room for more than a trace of iron."""
    return schema.steels is None or (schema.steels.filter(names.ELEMENTS).sum(axis="columns") < 98).any()


def guessed_cells(X: pd.DataFrame, schema: Schema, found: dict[str, Floats | pd.Series]) -> pd.DataFrame:
    """Return which treatments and categories `fill_omitted` filled. An omitted element is only a trace."""
    varied = [c.name for c in schema.inputs if c.role == "category" or (is_treatment(c) and c.low != c.high)]
    given = pd.DataFrame({name: found.get(name, np.nan) for name in varied}, index=X.index)
    guessed = given.isna() & X[varied].notna()
    return guessed.loc[:, guessed.any()]


def _has_typical(column: Column) -> bool:
    return column.role == "category" or is_treatment(column) or column.low == column.high


def is_major(symbol: str, schema: Schema) -> bool:
    """Return whether a query must state this element."""
    if symbol in schema.property.needs:
        return True
    steels = schema.steels
    return steels is not None and (steels[symbol].dropna() > UNSTATED.get(symbol, 0.0)).mean() >= _NEARLY_ALL


def _is_required(column: Column, schema: Schema) -> bool:
    if column.role == "element":
        return is_major(column.name, schema)
    return column.name in schema.property.needs or not _has_typical(column)


def _missing(sheet: Sheet, columns: list[Column]) -> InputError:
    first = columns[0]
    zero = " Write 0 for an element that is really absent." if first.role == "element" else ""
    return InputError(
        f"{sheet.source} lacks {listed([column.header for column in columns], 20)}, which the model needs. "
        "Add a column, or give each, as in ",
        Option("values", "VALUE", first.header),
        f".{zero}",
    )


def _fill_typical(
    values: pd.Series, column: Column, steels: pd.DataFrame, near: Ints, used: Ints, notes: RowNotes
) -> pd.Series:
    name, omitted, is_element = column.name, values.isna().to_numpy(), column.role == "element"
    typical = typical_values(steels, name, used, residual=is_element)
    choices = np.where(omitted, near + 1, 0)
    if is_element:
        notes.add_each(
            choices,
            ["", *(f"{name} {figure(v)}" if v else "" for v in typical)],
            heading="typical of similar steels",
        )
        notes.add(omitted & (typical.to_numpy() == 0)[near], name, heading="taken as 0")
        usual = typical_values(steels, name, used)
        added = [f"{name} {figure(value)}" if value > 2 * UNSTATED.get(name, 0.0) else "" for value in usual]
        notes.add_each(choices, ["", *added], heading="not assumed, though similar steels have")
    else:
        shown = typical.tolist()
        if column.role == "treatment":
            shown = convert(typical, names.UNITS[name], column.unit).tolist()
        label = name.replace("_", " ") if column.role == "treatment" else name
        texts = [
            f"{label} {v if isinstance(v, str) else format(v, '.4g')} {column.unit}".strip() for v in shown
        ]
        notes.add_each(choices, ["", *texts], heading="typical of similar steels")
    return pd.Series(np.where(omitted, typical.to_numpy()[near], values.to_numpy()), dtype=typical.dtype)


def reference_steels(X: pd.DataFrame) -> pd.DataFrame:
    """Return the distinct steels of a training table, thinned evenly if there are many."""
    steels = X.drop(columns=[name for name in names.CONDITIONS if name in X]).drop_duplicates()
    step = -(-len(steels) // _MOST_STEELS) or 1
    return steels.iloc[::step].reset_index(drop=True)


def _points(contents: pd.DataFrame) -> Floats:
    # Square roots weigh 0.1% of carbon about as much as 1% of chromium in a 9% steel.
    return np.asarray(np.sqrt(np.nan_to_num(contents.to_numpy(dtype=np.float64))))


def nearest_steel(steels: pd.DataFrame, contents: pd.DataFrame) -> Ints:
    """Find the closest reference steel to each composition. A content that is NaN counts as none."""
    known, asked = _points(steels[contents.columns]), _points(contents)
    lengths = (known**2).sum(axis=1) / 2
    blocks = (asked[start : start + _BLOCK] for start in range(0, len(asked), _BLOCK))
    return np.concatenate([(block @ known.T - lengths).argmax(axis=1) for block in blocks])


def typical_values(steels: pd.DataFrame, name: str, near: Ints, *, residual: bool = False) -> pd.Series:
    """Return the median or commonest value of an input among the neighbours of each steel in `near`.

    With `residual`, only steels that hold the element as an impurity count: an addition is never assumed.
    """
    column = steels[name]
    usable = np.flatnonzero(column <= UNSTATED.get(name, 0.0) if residual else column.notna())
    if not len(usable):
        return pd.Series(0.0 if residual else np.nan, index=range(len(near)))
    points = _points(steels[[symbol for symbol in steels if symbol in names.ELEMENTS and symbol != name]])
    distances = (points[usable] ** 2).sum(axis=1) - 2 * points[near] @ points[usable].T
    count = _SIMILAR if points.shape[1] else len(usable)
    similar = column.to_numpy()[usable[np.argsort(distances.round(9), axis=1, kind="stable")[:, :count]]]
    if pd.api.types.is_numeric_dtype(column.dtype):
        # A value that some steel really has, which matters for a code.
        return pd.Series(np.sort(similar, axis=1)[:, (similar.shape[1] - 1) // 2])
    return pd.Series([max(row, key=row.count) for row in similar.tolist()], dtype="str")

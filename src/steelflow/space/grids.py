"""A grid of steels: some steels crossed with the levels of some inputs, less what the constraints forbid."""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steelflow.arrays import Bools, Floats, Ints
from steelflow.errors import InputError
from steelflow.messages import Option
from steelflow.properties.derived import derived_values
from steelflow.space.ranges import find_input, levels
from steelflow.steel.names import ELEMENTS
from steelflow.tables.assumptions import UNSTATED
from steelflow.tables.headers import listed
from steelflow.tables.table import Column, Schema
from steelflow.tables.units import tidy
from steelflow.tables.user_units import user_values

MOST_CANDIDATES = 100_000  # a larger grid is sampled
_DRAWS = 20  # of that many points each, before tight constraints are left with fewer
# Above these contents (wt%) an element is an addition. A plain carbon steel may hold that much manganese.
_PLAIN = dict.fromkeys(ELEMENTS, 0.01) | UNSTATED | {"Mn": 1.65, "C": np.inf}

Axes = dict[str, NDArray[Any]]

_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.LtE: operator.le, ast.Lt: operator.lt, ast.GtE: operator.ge, ast.Gt: operator.gt},
    ast.Eq: operator.eq,
}


def read_axis(text: str, column: Column, schema: Schema, option: str = "space") -> NDArray[Any]:
    """Read the values that an input takes on a grid: categories, or numbers in its base unit."""
    if column.role == "category":
        known = {level.casefold(): level for level in column.levels}
        choices = [choice.strip() for choice in re.split(r"\bor\b", text)]
        if unknown := [choice for choice in choices if choice.casefold() not in known]:
            raise InputError(
                f"{column.header!r} has no {listed(unknown)}. Choose from {listed(column.levels, 50)}."
            )
        return np.unique([known[choice.casefold()] for choice in choices])
    values = levels(text, column, schema)
    if column.role != "number" and (values.min() < 0 or (column.role == "condition" and values.min() == 0)):
        raise InputError(
            Option(option, text, column.name), " goes down to an impossible value. Start it higher."
        )
    return values


def crossed(
    steels: pd.DataFrame, axes: Axes, constraints: Sequence[str], schema: Schema, seed: int
) -> tuple[pd.DataFrame, str]:
    """Return the allowed points of a grid, and a note if they were so many that they were sampled."""

    def allowed(places: Ints) -> pd.DataFrame:
        chosen = steels.iloc[places[0]].reset_index(drop=True)
        X = chosen.assign(**{name: axes[name][at] for name, at in zip(axes, places[1:], strict=True)})
        rules = [iron(X, schema) >= 0, *(satisfied(rule, X, schema) for rule in constraints)]
        return X[np.all(rules, axis=0)].reset_index(drop=True)

    shape = [len(steels), *map(len, axes.values())]
    size, random = math.prod(shape), np.random.default_rng(seed)
    if not axes:
        return allowed(np.arange(size)[None]), ""
    if size <= 5 * MOST_CANDIDATES:
        found = allowed(np.indices(shape).reshape(len(shape), -1))
        if len(found) <= MOST_CANDIDATES:
            return found, ""
    else:
        found = steels.iloc[:0]
        for _ in range(_DRAWS):
            more = allowed(random.integers(0, shape, (MOST_CANDIDATES, len(shape))).T)
            found = pd.concat([found, more]).drop_duplicates()
            if len(found) >= MOST_CANDIDATES:
                break
    found = found.iloc[random.permutation(len(found))[:MOST_CANDIDATES]].reset_index(drop=True)
    return found, f"The grid has {size:,} points, so the candidates are a random {len(found):,} of them."


def iron(X: pd.DataFrame, schema: Schema) -> Floats:
    """Return the balance of each composition, in wt%."""
    elements = [column.name for column in schema.inputs if column.role == "element"]
    return np.asarray(100 - X[elements].sum(axis="columns"), dtype=float)


def additions(X: pd.DataFrame) -> Floats:
    """Count the elements of which each steel has more than a plain carbon steel may."""
    elements = [name for name in X if name in ELEMENTS]
    added = X[elements].to_numpy(dtype=float) > [_PLAIN[name] for name in elements]
    return np.asarray(added.sum(axis=1), dtype=float)


def _derived(name: str, X: pd.DataFrame, schema: Schema) -> Floats | None:
    """Return a quantity such as CE, unless an input has that name: cerium is Ce."""
    taken = any(
        c.name == name or (c.role != "element" and c.name.lower() == name.lower()) for c in schema.inputs
    )
    values = None if taken or name in ELEMENTS or "C" not in X else derived_values(name, X)
    if values is not None and len(values) and np.isnan(values).all():
        raise InputError(
            f"No candidate lies in the range of the equation for {name}, so it cannot be required."
        )
    return values


def satisfied(constraint: str, X: pd.DataFrame, schema: Schema) -> Bools:
    """Mark the rows that meet a constraint."""
    return np.asarray(shortfall(constraint, X, schema) == 0)


def shortfall(constraint: str, X: pd.DataFrame, schema: Schema) -> Floats:
    """Return how far each row is from meeting a constraint such as `Mo + 0.5 W <= 1.5`, or zero if it does.

    The text is parsed, and never run as code. `additions` counts the alloying elements.
    Contents are in wt%, with `Fe` the balance. Other inputs are in the table's units.
    CE, Pcm, CET, DI (mm) and HVM are derived from the contents.
    """
    unreadable = InputError(
        f"The constraint {constraint!r} cannot be read. Write it like 'Mo + 0.5 W <= 1.5' or 'Fe >= 85'."
    )

    def value(node: ast.expr) -> Floats:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return np.full(len(X), float(number))
            case ast.Name(id="Fe"):
                return iron(X, schema)
            case ast.Name(id="additions"):
                return additions(X)
            case ast.Name(id=name) if (derived := _derived(name, X, schema)) is not None:
                return derived
            case ast.Name(id=name) | ast.Constant(value=str(name)):
                column = find_input(schema, name, Option("constraints"))
                if column.role != "category":
                    values = X[column.name].to_numpy(dtype=float)
                    return values if column.role == "element" else user_values(column, values)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -value(operand)
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return np.asarray(_OPERATORS[type(sign)](value(left), value(right)))
        raise unreadable

    text = re.sub(r"(?<![<>=!])=(?!=)", "==", constraint.replace("≤", "<=").replace("≥", ">=")).strip()
    text = re.sub(r"(?i)^at most (\d+) additions?$", r"additions <= \1", text)
    # A number before a name multiplies it.
    text = re.sub(r"(?<![\w.])([\d.]+(?:[eE][-+]?\d+)?+)\s*(?=[A-Za-z(])", r"\1*", text)
    try:
        tree = ast.parse(text, mode="eval").body
    except SyntaxError, ValueError:
        raise unreadable from None
    if not isinstance(tree, ast.Compare) or any(type(sign) not in _OPERATORS for sign in tree.ops):
        raise unreadable
    with np.errstate(all="ignore"):
        # Rounded, so that 0.1 + 0.2 <= 0.3 holds.
        sides = pairwise(tidy(value(side), least=1.0) for side in (tree.left, *tree.comparators))
        misses = [
            np.where(_OPERATORS[type(sign)](left, right), 0.0, np.abs(left - right) + 1e-9)
            for sign, (left, right) in zip(tree.ops, sides, strict=True)
        ]
    return np.asarray(np.nan_to_num(misses, nan=1e3, posinf=1e3).sum(axis=0))

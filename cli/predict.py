"""`steelflow predict`."""

import sys
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from steelflow.cli import answering
from steelflow.cli.answering import Level, Out, OutputUnit, PropertyName, SteelFlags
from steelflow.cli.flags import Force
from steelflow.cli.terminal import cell, say, say_wrapped, show_frame, show_table
from steelflow.cli.varying import spec
from steelflow.errors import InputError
from steelflow.messages import Remedy, notes_in
from steelflow.wording import ROWS_SHOWN, between, decimals, figure

if TYPE_CHECKING:
    import pandas as pd

    from steelflow.tables.table import Schema


def command(
    model: str,
    table: Path | None = None,
    /,
    *,
    property: PropertyName = None,
    flags: SteelFlags | None = None,
    level: Level = 0.95,
    output_unit: OutputUnit = None,
    nearest: int = 0,
    out: Out = None,
    force: Force = False,
) -> None:
    """Predict with a registered model or the published equations.

    Args:
        model: NAME (its champion), NAME@3, or equations. Several are parted by commas.
        table: The steels, one a row. Columns are matched by name.
        nearest: Also list this many of the nearest tested steels.
    """
    from steelflow.api import predicting
    from steelflow.report.steel_names import steel_names

    asked = answering.asking(flags)
    several = "," in model
    if several and nearest:
        raise InputError(Remedy("nearest"), " needs a single model.")
    if not several and predicting.has_range(model, asked.get("values"), property):
        if nearest or level != 0.95:
            raise InputError(
                "--level and --nearest are for single values, not for ranges such as C=0.38..0.43."
            )
        spec(model, table, flags=flags, output_unit=output_unit, property=property, out=out, force=force)
        return
    if nearest and model == predicting.EQUATIONS:
        raise InputError("--nearest needs a trained model, which knows the tested steels.")
    outputs = answering.Outputs("predict", table, out, force)
    models = [answering.loaded(name.strip()) for name in model.split(",")]
    loaded = models[0]
    chunks = predicting.predict_in_chunks(
        models if several else loaded, table, level=level, output_unit=output_unit, property=property, **asked
    )
    first, rows, outside, guesses = _consume(chunks, outputs)
    for each in models:
        answering.say_title("{}", each, property)
    if several and (rows == 1 or not out):
        _show_several(
            first.head(ROWS_SHOWN), steel_names(first), list(map(predicting.reference_of, models)), level
        )
    elif rows == 1:
        if isinstance(loaded, str):
            _show_equations(first.iloc[0], predicting.predictor_of(loaded, property).schema)
        _show_one(first.iloc[0], level, isinstance(loaded, str))
    elif not out:
        _show_table(first.head(ROWS_SHOWN), steel_names(first), level, isinstance(loaded, str))
    if rows > 1:
        more = (
            "" if out or rows <= ROWS_SHOWN else f" The first {ROWS_SHOWN} are shown; --out FILE writes all."
        )
        say_wrapped(
            f"{rows:,} rows with {level * 100:g}% intervals, {outside:,} of them out of domain.{more}"
        )
        for note, count in guesses.most_common(5):
            say_wrapped(f"In {count:,} of them {note}.")
    if nearest:
        say("\nNearest tested steels", "bold")
        _show_nearest(predicting.nearest_tested(loaded, table, count=nearest, **asked), steel_names(first))
    if out:
        unit = "" if several else first["unit"].iloc[0]
        say(f"Wrote {out}{f', in {unit}' if unit else ''}.")


def _consume(
    chunks: "Iterator[pd.DataFrame]", outputs: answering.Outputs
) -> "tuple[pd.DataFrame, int, int, Counter[str]]":
    """Write or pass over every chunk. Return the first, and counts: of rows, out of domain, and by guess."""
    first = next(chunks)
    rows = outside = 0
    guesses: Counter[str] = Counter()

    def counted() -> "Iterator[pd.DataFrame]":
        nonlocal rows, outside
        for chunk in chain([first], chunks):
            rows, outside = rows + len(chunk), outside + int((~chunk["in_domain"]).sum())
            for cell_notes, count in Counter(chunk["note"]).items():
                guesses.update({note: count for note in notes_in(cell_notes) if note.kind == "guess"})
            if chunk is not first:
                print(f"Predicted {rows:,} rows", file=sys.stderr)
            yield chunk

    if outputs.out:
        outputs.write(counted())
    else:
        deque(counted(), maxlen=0)
    return first, rows, outside, guesses


def _show_table(answer: "pd.DataFrame", steels: list[str], level: float, with_equations: bool) -> None:
    unit = answer["unit"].iloc[0]
    columns = {
        "steel": steels,
        f"predicted ({unit})" if unit else "predicted": list(map(cell, answer["predicted"])),
        f"{level * 100:g}% interval": list(map(between, answer["lower"], answer["upper"], strict=True)),
        "in domain": ["yes" if inside else "NO" for inside in answer["in_domain"]],
    }
    if with_equations:
        columns["equation"] = answer["equation"].tolist()
    show_table(list(columns), zip(*columns.values(), strict=True))
    say()
    answering.say_notes(answer, steels)


def _show_nearest(nearest: "pd.DataFrame", steels: list[str]) -> None:
    """Lead with a column that tells the rows apart, as it is repeated if the table must be parted."""
    shown = nearest[nearest.iloc[:, 0] < len(steels)]
    labels = [
        f"{steels[row]}: {line}" if len(steels) > 1 else str(line)
        for row, line in shown.iloc[:, [0, 2]].to_numpy()
    ]
    rest = shown.iloc[:, [1, *range(3, shown.shape[1])]]
    rest.insert(0, "steel: tested line" if len(steels) > 1 else "line", labels, allow_duplicates=True)
    show_frame(rest)


def _show_several(answer: "pd.DataFrame", steels: list[str], names: list[str], level: float) -> None:
    show_table(
        ("steel", "model", "predicted", f"{level * 100:g}% interval", "unit", "in domain"),
        [
            (
                *(steel, name, cell(row[name])),
                between(row[f"{name}_lower"], row[f"{name}_upper"]),
                *(row[f"{name}_unit"], cell(row[f"{name}_in_domain"])),
            )
            for steel, (_, row) in zip(steels, answer.iterrows(), strict=True)
            for name in names
        ],
    )
    answering.say_cautions(answer, steels)


def _show_equations(row: "pd.Series", schema: "Schema") -> None:
    from steelflow.evaluation.user_errors import ErrorScale

    equations, errors = schema.property.equations, ErrorScale.of(schema, row["unit"])
    # Whole degrees suit a temperature, but not a small quantity.
    whole = max(abs(row[name]) for name in equations) >= 10
    rows = [
        (
            name,
            f"{row[name]:.0f}" if whole else figure(row[name]),
            "yes" if row[f"{name}_in_range"] else "no",
            f"{(mae := equation.error.mae * errors.multiplier):.{decimals(mae)}f}"
            if equation.error
            else "none"
            if equation.is_definition
            else "unknown",
        )
        for name, equation in equations.items()
    ]
    value, error = f"{schema.target.name} ({row['unit']})", f"mean error in its range ({errors.unit})"
    show_table(("equation", value, "in range", error), rows)
    say()


def _show_one(row: "pd.Series", level: float, with_equations: bool) -> None:
    lead = f"Recommended: {row['equation']}, " if with_equations and row["in_domain"] else ""
    predicted, lower, upper = (cell(row[name]) for name in ("predicted", "lower", "upper"))
    interval = f"{level * 100:g}% interval {lower} to {upper} {row['unit']}" if lower else "no interval"
    say(f"{lead}{predicted} {row['unit']}" + ("" if row["lower"] == row["upper"] else f"   ({interval})"))
    if not row["in_domain"]:
        say("OUT OF DOMAIN: do not rely on this figure.", "bold red")
    if row["note"]:
        say_wrapped(f"Note: {row['note']}")

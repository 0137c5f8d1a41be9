"""Choosing the target and its property, reading its cells, and checking them against that property."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats
from steelflow.errors import InputError
from steelflow.messages import Note, Option, Remedy
from steelflow.properties import PROPERTIES, Doubt, Property, creep, other
from steelflow.scale import Scale
from steelflow.steel import names
from steelflow.tables import vocabulary
from steelflow.tables.assumptions import RESIDUAL
from steelflow.tables.headers import Header, is_result, listed, parse_header, squeezed, unlogged, words
from steelflow.tables.inputs import assumed_unit
from steelflow.tables.layout import distinct_headers
from steelflow.tables.numbers import Kind, Numbers, read_numbers
from steelflow.tables.options import ReadOptions
from steelflow.tables.quantities import IMPOSSIBLE, converted, implausible_unit, unknown_temperature
from steelflow.tables.roles import agree, known_by_unit
from steelflow.tables.sheet import Sheet, name_rows
from steelflow.tables.table import Table
from steelflow.tables.typos import describe_typo, far_from_rest
from steelflow.tables.units import convert, dimension_of, symbol_of, tidy
from steelflow.tables.user_units import user_unit, user_values
from steelflow.wording import figure

_DECADES = 2  # a positive target that spans this many is modelled in logarithms
_LONGEST_LIFE = 400_000.0  # h
TAKEN_FOR_LIFE = Note(
    "assumed", "taken for the time to rupture; if it is another time, add ", Remedy("property", "other")
)


@dataclass(frozen=True)
class Target:
    header: Header
    given: Numbers
    values: Floats  # in the property's unit; NaN where blank
    scale: Scale
    remarks: tuple[str, ...] = ()


def choose_target(sheet: Sheet, headers: dict[str, Header], options: ReadOptions) -> Header:
    if options.target is not None:
        return headers[sheet.find(options.target, Option("target"))]
    wanted = PROPERTIES[options.property] if options.property else other.PROPERTY
    named = wanted is not other.PROPERTY
    found = [h for h in headers.values() if (h.property is wanted if named else h.property)]
    found = [h for h in found if h.sure] or (found if named else [])
    if not found and (wanted.is_duration or not named):
        found = _likely_lives(sheet, [*headers.values()])
    if not named:
        results = [h for h in headers.values() if h.property or is_result(h)]
        found = [h for h in found if len(results) == 1 or not (h.property and h.property.headers.tentative)]
    if len(found) > 1 and all(
        h.unit and h.unit != found[0].unit and agree(sheet, found[0], h) for h in found[1:]
    ):
        return found[0]  # one result in several units
    if len(found) != 1:
        choices = [header.text for header in found] or sheet.headers
        raise InputError(
            f"{sheet.source}: name the column to predict with ",
            Option("target"),
            f". Choose from {listed(choices, 40)}.",
            offers=[Remedy("target", text) for text in choices],
        )
    return found[0]


def as_creep_life(header: Header, others: list[Header]) -> Header | None:
    """Return a time beside a test's temperature and stress as a life, unless its name says otherwise."""
    if not header.meaning:
        if re.search(f"{vocabulary.OTHER_TIMES}|{vocabulary.HEAT_TREATMENT}", words(header.stem)):
            return None
        header = replace(header, meaning=creep.PROPERTY.name, sure=False)
    return (
        header if dimension_of(header.unit) == "time" and infer_property(header, others).is_duration else None
    )


def _likely_lives(sheet: Sheet, headers: list[Header]) -> list[Header]:
    """Return the times that may be the result of a creep test. A symbol such as tr needs no more evidence."""
    times = [header for header in headers if as_creep_life(header, headers)]
    if symbols := [header for header in times if header.meaning and len(header.stem) <= 3]:
        return symbols
    # Beside a strain or a hardness, a time is as likely to be when that was read.
    stems = [words(h.stem) for h in headers if is_result(h) or re.search("strain|creep$", words(h.stem))]
    if not all(re.search(vocabulary.RESULTS["creep"], stem) for stem in stems):
        return []
    return [h for h in times if 2 * sheet.cells[h.text].nunique() > sheet.cells[h.text].count()]


def unlog_life(sheet: Sheet, header: Header, others: list[Header]) -> tuple[Sheet, Header, list[str]]:
    """Put a creep life in the place of its logarithm, and return it with a remark that says so."""
    stem, unit = unlogged(header.stem), unlogged(header.unit)
    inner = parse_header(stem or header.stem)
    life = replace(header, stem=inner.stem, unit=symbol_of(unit or header.unit or inner.unit), sure=True)
    if not (stem or unit) or not infer_property(life, others).is_duration:
        return sheet, header, []
    logs = read_numbers(sheet, header.text, allow=(Kind.ABOVE, Kind.TRACE), small=True)
    natural = (header.unit if unit else header.stem).lower().startswith("ln")
    lives = tidy(np.exp(logs.values.clip(max=99)) if natural else 10 ** logs.values.clip(max=99))
    fault = (
        "is too great for the logarithm of a life. Correct it or, if it is natural, write ln in the header."
    )
    sheet.refuse(header.text, convert(lives, life.unit or "h", "h") > 10 * _LONGEST_LIFE, fault)
    name = f"{life.stem} ({life.unit})" if header.unit and not unit else life.stem
    name = distinct_headers([*sheet.headers, name])[-1]
    cells = pd.Series(lives, dtype=object).mask(logs.are(Kind.ABOVE), pd.Series(lives).map(">{:.9e}".format))
    renamed = sheet.cells.rename(columns={header.text: name}).assign(**{name: cells.infer_objects()})
    remark = Note("assumed", f"from the {'natural' if natural else 'base-10'} logarithms in {header.text!r}")
    return replace(sheet, cells=renamed), replace(life, text=name, flagged=True), [remark]


def infer_property(target: Header, others: list[Header]) -> Property:
    """Return the property that the header names, if the table has the kinds of input that it needs."""
    kind, meanings = target.property, {header.meaning for header in others}
    if kind and kind.headers.tentative:
        return kind if meanings >= set(kind.needs) and _states_unit(target, kind) else other.PROPERTY
    if meanings & set(names.ELEMENTS):
        meanings |= set(names.ELEMENTS)  # a composition that lacks a needed element is an error later
    meanings |= {need for need in names.CONDITIONS if len(known_by_unit(others, need)) == 1}
    if kind is None or not meanings >= set(kind.needs):
        return other.PROPERTY
    # A life may also be counted in cycles.
    return (
        other.PROPERTY if kind.is_duration and target.unit and dimension_of(target.unit) != "time" else kind
    )


def _states_unit(header: Header, kind: Property) -> bool:
    if kind.separate_units:
        return len(_separate_units(header, kind)) == 1
    return not kind.unit or dimension_of(header.unit) == dimension_of(kind.unit)


def _separate_units(header: Header, kind: Property) -> list[str]:
    """Return those of the property's separate units that a header states, as its unit or as any word."""
    if not header.unit:
        return sorted({*map(kind.separate_unit, words(header.text).split())} - {""})
    unit = kind.separate_unit(header.unit)
    # HV10 and HV1 share a scale, but are not the same test.
    return [unit if squeezed(unit) == squeezed(header.unit) else header.unit] if unit else []


def needs_in_words(kind: Property) -> str:
    needs = ["contents" if need in names.ELEMENTS else f"a {need.replace('_', ' ')}" for need in kind.needs]
    if kind.is_duration:
        needs.append(f"a {kind.symbol} in units of time")
    elif kind.headers.tentative:
        needs.append(f"a unit for {kind.symbol}")
    *first, last = dict.fromkeys(needs)
    return f"{', '.join(first)} and {last}" if first else last


def read_target(sheet: Sheet, header: Header, kind: Property, scale: Scale | None) -> Target:
    if scale and kind.scale and scale != kind.scale:
        raise InputError(
            f"The {kind.title} is always modelled on a {kind.scale} scale. Leave ",
            Remedy("scale"),
            " out, or add ",
            Remedy("property", "other"),
            ".",
        )
    given = read_numbers(
        sheet, header.text, _stated_unit(sheet, header, kind), allow=(Kind.ABOVE, Kind.RANGE, Kind.TRACE)
    )
    values = given.values
    sheet.refuse(
        header.text, np.isin(values, (-999, -9999)), "looks like a code for a missing value. Clear the cell."
    )
    if np.isnan(values).all():
        raise InputError(
            sheet.where(header.text), " holds no numbers. Name another column with ", Option("target"), "."
        )
    remarks = (assumed_unit(kind.unit),) if kind.unit and not given.unit else ()
    if kind is not other.PROPERTY:
        header = replace(header, meaning=kind.name)
        given, values = _as_property(sheet, header, given, kind)
    # One slip must not change the scale.
    usual = np.sort(values[~np.isnan(values) & ~far_from_rest(values)])
    low, high = usual[[1, -2]] if len(usual) >= 50 else usual[[0, -1]]
    # The zero of °C and °F is arbitrary, so ratios of them mean nothing.
    wide = np.nanmin(values) > 0 and high >= low * 10**_DECADES and dimension_of(given.unit) != "temperature"
    named_log = header.sure and header.property and header.property.scale == "log"
    is_log = unlogged(header.stem) or unlogged(header.unit)
    scale = kind.scale or scale or ("log" if (wide or named_log) and not is_log else "linear")
    if scale == "log":
        sheet.refuse(
            header.text, values <= 0, "has no logarithm. Correct it, or add ", Remedy("scale", "linear"), "."
        )
    return Target(header, given, values, scale, remarks)


def _stated_unit(sheet: Sheet, header: Header, kind: Property) -> str:
    if not kind.separate_units:
        return header.unit
    found = _separate_units(header, kind)
    if len(found) != 1:
        raise InputError(
            sheet.where(header.text),
            f": the {kind.title} must be in one of "
            f"{', '.join(kind.separate_units)}. State it in the header or with ",
            Option("units"),
            ".",
        )
    return found[0]


def _as_property(sheet: Sheet, header: Header, given: Numbers, kind: Property) -> tuple[Numbers, Floats]:
    """Return the cells with their unit settled, and their values in the property's unit."""
    text, is_temperature = header.text, dimension_of(kind.unit or "") == "temperature"
    if unlogged(header.stem):
        raise InputError(
            sheet.where(text),
            f" is a logarithm. Give the {kind.title} itself, or add ",
            Remedy("property", "other"),
            ".",
        )
    if is_temperature and not given.unit:
        raise unknown_temperature(sheet, text, given.values, kind.name)
    given = replace(given, unit=given.unit or kind.unit or "")
    values = converted(sheet, text, given, kind.unit or given.unit)
    if kind.scale == "log":
        fault = (
            f"is not a {kind.symbol or kind.title}, which must be above zero. Correct it, or clear the cell."
        )
        sheet.refuse(text, values <= 0, fault)
    low, high = kind.possible_range(given.unit)
    impossible = (values < low) | (values > high) | (is_temperature & (values <= 0))
    sheet.refuse(text, impossible, IMPOSSIBLE.format(given.unit))
    return given, values


def check_assumed_hours(sheet: Sheet, target: Target) -> None:
    """Refuse lives with no unit that are all too short or too long to be hours."""
    if target.remarks and target.given.unit == "h" and not target.header.flagged:
        if target.values.max() < 7:
            raise implausible_unit(sheet, target.header.text, target.values, "h", ("log10 h", "kh", "years"))
        if np.quantile(target.values, 0.9) > _LONGEST_LIFE:
            raise implausible_unit(sheet, target.header.text, target.values, "h", ("s", "min"))


def check_temperature_unit(table: Table, kelvin: Floats) -> None:
    """Refuse results that lie a steady 273 K from what the property expects, since their unit is wrong."""
    kind, target = table.schema.property, table.schema.target
    likely = {"°C": "K", "K": "C"}.get(target.unit)
    if not (likely and kind.expected):
        return
    gaps = kelvin - kind.expected(table.sample.X)
    if np.isfinite(gaps).sum() < 5:
        return
    gap = float(np.nanmedian(gaps))
    if abs(gap - (names.ZERO_CELSIUS if likely == "K" else -names.ZERO_CELSIUS)) < 80:
        raise InputError(
            f"{table.source}, column {target.header!r}: read as {target.unit}, these results lie "
            f"{abs(gap):.0f} K {'above' if gap > 0 else 'below'} the {kind.symbol} of such steels. "
            f"They look like {likely}: correct the header or ",
            Option("units"),
            ".",
        )


def _typos(values: Floats, far: Bools, unit: str, name: str | None) -> list[Doubt]:
    others = values[~far & np.isfinite(values) & (values != 0)]
    return [
        Doubt(values == value, f"({figure(value, unit, 4)}) {describe_typo(value, others, unit)}", name)
        for value in np.unique(values[far])
    ]


def doubts(table: Table, values: Floats) -> list[str]:
    """Return notes on the cells that are possible but unlikely. `values` are in the property's unit."""
    X, schema = table.sample.X, table.schema
    found: list[Doubt] = []
    for column in schema.inputs:
        if column.role == "element":
            contents = X[column.name].to_numpy()
            added = contents > RESIDUAL.get(column.name, 0.0)
            far = far_from_rest(contents, "wt%") & added
            found += _typos(user_values(column, contents), far, user_unit(column), column.name)
    results = schema.to_user_unit(table.sample.y)
    # Where a test was stopped is no slip, but shows how far results may reach.
    far = far_from_rest(results, schema.target.unit) & ~table.sample.runout
    far &= ~((results > np.median(results)) & (results <= results[table.sample.runout].max(initial=-np.inf)))
    found += _typos(results, far, schema.target.unit, None)
    if schema.property.doubts:
        found += schema.property.doubts(X, values)
    headers = {column.name: column.header for column in schema.inputs} | {"": schema.target.header}
    return [
        Note("doubt", f"Doubtful: {headers[name or '']!r} in {name_rows(table.lines[rows])} {why}.")
        for rows, why, name in found
        if rows.any()
    ]

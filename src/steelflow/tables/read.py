"""From a user's file to a training table."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints, Labels
from steelflow.errors import InputError
from steelflow.messages import Message, Note, Option, Remedy, joined
from steelflow.properties import PROPERTIES, Property, other
from steelflow.sample import Sample
from steelflow.scale import to_scale
from steelflow.steel import names
from steelflow.tables import vocabulary
from steelflow.tables.assumptions import reference_steels
from steelflow.tables.blocks import check_blocks
from steelflow.tables.contents import merge_atomic_copies
from steelflow.tables.files import Source, read_sheet
from steelflow.tables.formulas import expand_formulas
from steelflow.tables.headers import Header, read_headers, unlogged, words
from steelflow.tables.heats import digests, identity, join_groups
from steelflow.tables.inputs import (
    Input,
    numeric_column,
    read_elements,
    read_other,
    unless_kept,
    with_distinct_names,
)
from steelflow.tables.leaks import (
    OTHER_TEST,
    SEEMS_MEASURED,
    all_but_determines,
    is_derived,
    leak_by_name,
    leak_by_value,
    result_by_value,
    seems_measured,
)
from steelflow.tables.numbers import Kind, cell_kinds, scan_numbers
from steelflow.tables.options import ReadOptions
from steelflow.tables.roles import (
    INPUT_MEANINGS,
    flagged_columns,
    settle_duplicates,
    supply_needs,
    unused_by_name,
)
from steelflow.tables.runouts import read_runouts, runout_column, split_runout
from steelflow.tables.sheet import Sheet, name_rows
from steelflow.tables.table import Column, Role, Schema, Table
from steelflow.tables.target import (
    TAKEN_FOR_LIFE,
    Target,
    as_creep_life,
    check_assumed_hours,
    check_temperature_unit,
    choose_target,
    doubts,
    infer_property,
    needs_in_words,
    read_target,
    unlog_life,
)
from steelflow.tables.units import dimension_of

MIN_ROWS = 10
_INPUTS = ("keep", "category")  # the settings that make a column an input


def read_table(source: Source, options: ReadOptions) -> Table:
    return table_from_sheet(read_sheet(source, options.sheet, options.decimal), options)


def table_from_sheet(sheet: Sheet, options: ReadOptions) -> Table:
    headers = read_headers(sheet.headers, options.units, sheet.source)
    goal = choose_target(sheet, headers, options)
    flags = flagged_columns(sheet, goal.text, options)
    free = {
        text: _meant(sheet, header, flags)
        for text, header in headers.items()
        if flags.get(text, "keep") in _INPUTS
    }
    notes, given = list(sheet.notes), sheet

    # Rows without a target go first, so that nothing else in them can stop the run.
    rows = np.arange(len(sheet))
    blank = _is_blank(sheet, goal)
    if blank.any() and not blank.all():
        notes.append(
            Note("unused", f"Left out for a blank target: {blank.sum():,} ({name_rows(sheet.lines[blank])}).")
        )
        sheet, rows = sheet.take(~blank), rows[~blank]
    sheet, free, formula = expand_formulas(*merge_atomic_copies(sheet, free))
    candidates, unused = settle_duplicates(sheet, list(free.values()), training=True)
    remarks: list[str] = []
    if options.property != other.PROPERTY.name:
        sheet, goal, remarks = unlog_life(sheet, goal, candidates)
        if not goal.meaning and (life := as_creep_life(goal, candidates)):
            goal, remarks = life, [] if options.property else [TAKEN_FOR_LIFE]
    kind = PROPERTIES[options.property] if options.property else infer_property(goal, candidates)
    candidates = supply_needs(sheet, candidates, kind)
    for header in (
        header for header in candidates if header.meaning in set(kind.needs) & set(names.CONDITIONS)
    ):
        blank = _is_blank(sheet, header)
        sheet.refuse(header.text, blank & blank.all(), "is all that this column holds. Fill it in.")
        if blank.any():
            notes.append(
                Note(
                    "unused",
                    f"Left out for a blank {header.meaning}: {blank.sum():,} "
                    f"({name_rows(sheet.lines[blank])}).",
                )
            )
            sheet, rows = sheet.take(~blank), rows[~blank]
    target = read_target(sheet, goal, kind, options.scale)
    check_assumed_hours(sheet, target)
    if unlogged(goal.stem) and dimension_of(target.given.unit):
        # A logarithm does not convert as its unit does.
        target = replace(target, given=replace(target.given, unit=f"log {target.given.unit}"))

    named = target.header.property
    is_life = bool(named and named.is_duration) or bool(re.search(vocabulary.LIVES, words(goal.text)))
    jobs = _bookkeeping(
        sheet,
        headers,
        [h for h in candidates if h.text not in flags],
        options,
        target.values if is_life else None,
    )
    unused |= {
        text: Note("unused", "left out by ", Option("drop")) for text in flags if flags[text] == "drop"
    }
    candidates = [header for header in candidates if header not in jobs.values()]
    inputs = _read_inputs(sheet, candidates, target, kind, flags)
    runout = target.given.kinds == Kind.ABOVE
    if "runout" in jobs:
        runout |= read_runouts(
            sheet, jobs["runout"], split_runout(sheet, options.runout or "")[1], training=True
        )
    _check_enough(sheet, target, runout)

    columns = {
        text: Column(text, headers[text].stem, "unused", headers[text].unit, why)
        for text, why in unused.items()
    }
    columns |= {job.text: Column(job.text, job.stem, role, "") for role, job in reversed(jobs.items())}
    columns |= {column.header: column for column, _ in inputs}
    columns[goal.text] = numeric_column(
        target.header, target.header.stem, "target", target.given, *remarks, *target.remarks
    )
    schema = Schema(
        tuple(columns[text] for text in sheet.headers),
        kind.name,
        target.scale,
        _is_simulated(sheet),
        formula=formula,
    )
    if not schema.inputs:
        left_out = joined(
            "; ", (Message(f"{c.header!r} is ", c.reason) for c in schema.columns if c.role == "unused")
        )
        raise InputError(f"{sheet.source} has no column to predict from. ", left_out or "Add one", ".")
    check_blocks(given, schema, headers | free, flags)
    values = {column.header: cells for column, cells in inputs}
    X = pd.DataFrame({column.name: values[column.header] for column in schema.inputs})
    heats = _heats(sheet, jobs.get("heat"), X[identity(schema.inputs)])
    sample = Sample(X, to_scale(target.values, target.scale), heats, runout, join_groups(X, heats))
    folds, fold_names = _folds(sheet, jobs["fold"].text) if "fold" in jobs else (None, ())
    notes += _cautions(schema, sample, target, options)
    schema = replace(schema, steels=reference_steels(X))
    sources = sheet.ids(jobs["source"].text) if "source" in jobs else None
    table = Table(
        sheet.source, schema, sample, rows, sheet.lines, folds, fold_names=fold_names, sources=sources
    )
    if label := next((h for h in headers.values() if h.meaning == vocabulary.LABEL), None):
        table = replace(table, names=given.ids(label.text)[rows])
    check_temperature_unit(table, target.values)
    return replace(table, notes=(*notes, *doubts(table, target.values)))


def _meant(sheet: Sheet, header: Header, flags: dict[str, str]) -> Header:
    """Correct a header's meaning by what the user has said of its column, and by its values."""
    if flags.get(header.text) == "category" or (
        header.text in sheet.labels and not (header.meaning or header.unit)
    ):
        return replace(header, meaning=vocabulary.CATEGORY)
    if header.meaning == "Ce" and not header.sure:
        values = scan_numbers(sheet, header.text, header.unit, small=True).values
        if header.unit != "ppm" and (values > 0.1).mean() > 0.5:
            return replace(header, meaning="")  # a carbon equivalent
    return header


def _is_blank(sheet: Sheet, header: Header) -> Bools:
    return np.isin(cell_kinds(sheet, header.text), (Kind.BLANK, Kind.TRACE))


def _bookkeeping(
    sheet: Sheet,
    headers: dict[str, Header],
    unflagged: list[Header],
    options: ReadOptions,
    lives: Floats | None,
) -> dict[Role, Header]:
    """Find the columns of heats, folds, sources and run-outs. `lives` is the target, if it is one."""
    ids = [h for h in unflagged if h.meaning == vocabulary.HEAT and sheet.cells[h.text].notna().any()]
    # A heat is the melt itself; a lot or a batch is only part of one.
    ids.sort(key=lambda header: not header.stem.lower().startswith(("heat", "cast", "melt")))
    texts = [h for h in unflagged if h.meaning not in (*INPUT_MEANINGS, vocabulary.HEAT)]
    sources = [h for h in unflagged if h.meaning == vocabulary.SOURCE and sheet.cells[h.text].notna().any()]
    sources.sort(key=lambda header: sheet.cells[header.text].nunique() < 2)

    def named(setting: str, name: str | None) -> Header | None:
        return headers[sheet.find(name, Option(setting))] if name else None

    heat = named("group", options.group) or next(iter(ids), None)
    runout = named("runout", options.runout and split_runout(sheet, options.runout)[0])
    steel = [heat.text] if heat else [h.text for h in unflagged if h.meaning in names.ELEMENTS]
    heats = pd.util.hash_pandas_object(sheet.cells[steel], index=False).to_numpy() if steel else None
    jobs: dict[Role, Header | None] = {
        "heat": heat,
        "fold": named("fold_column", options.fold_column),
        "runout": runout or runout_column(sheet, texts, lives, heats),
        "source": named("source", options.source) or next(iter(sources), None),
    }
    return {role: header for role, header in jobs.items() if header}


def _read_inputs(
    sheet: Sheet, headers: list[Header], target: Target, kind: Property, flags: dict[str, str]
) -> list[Input]:
    elements = [header for header in headers if header.meaning in names.ELEMENTS]
    inputs = read_elements(sheet, elements)
    leaks: dict[str, str] = {}
    for header in (header for header in headers if header not in elements or header.meaning == "Fe"):
        kept = header.text in flags
        if kept and header.sure and header.meaning in ("Fe", vocabulary.RUNOUT, vocabulary.RUPTURED):
            raise InputError(
                sheet.where(header.text), " can never be an input. Leave ", Option("keep"), " out."
            )
        reason = "" if kept else unused_by_name(header, bool(elements))
        leak = (
            "" if kept or reason or header.meaning in INPUT_MEANINGS else leak_by_name(header, target.header)
        )
        if reason or leak:
            reason = reason or unless_kept("leak", leak, header)
            inputs.append((Column(header.text, header.stem, "unused", header.unit, reason), target.values))
            leaks[header.text] = leak
        else:
            inputs.append(read_other(sheet, header, kind, kept))
    standard = pd.DataFrame(
        {c.name: values for c, values in inputs if c.role in ("element", "condition", "treatment")}
    )
    temperature = standard[names.TEMPERATURE].to_numpy() if names.TEMPERATURE in standard else None
    by_text = {header.text: header for header in headers}
    for at, (column, cells) in enumerate(inputs):
        if column.role == "number" and column.header not in flags:
            header, values = by_text[column.header], np.asarray(cells)
            leak = leak_by_value(values, target.values, temperature)
            leaks[header.text] = leak = leak or result_by_value(header, values, target.header, target.values)
            derived = not leak and is_derived(header, values, standard)
            if not (leak or derived) and seems_measured(header, values, target.values, standard):
                leak = SEEMS_MEASURED
            if leak or derived:
                reason = unless_kept(
                    "leak" if leak else "unused", leak or "follows from the other inputs", header
                )
                inputs[at] = replace(column, role="unused", reason=reason), values
    measured = [text for text, leak in leaks.items() if leak == OTHER_TEST]
    if measured and all(column.role == "unused" for column, _ in inputs):
        # With nothing chosen in it, the table can only be meant to convert one result into another.
        return _read_inputs(sheet, headers, target, kind, flags | dict.fromkeys(measured, "keep"))
    return with_distinct_names(inputs)


def _check_enough(sheet: Sheet, target: Target, runout: Bools) -> None:
    where = sheet.where(target.header.text)
    if len(sheet) < MIN_ROWS:
        raise InputError(
            f"{where} has too few rows with a result: {len(sheet)}. At least {MIN_ROWS} are needed."
        )
    if (~runout).sum() < MIN_ROWS // 2:
        raise InputError(
            f"{where} has too few finished tests: {(~runout).sum()}, the rest being run-outs. "
            f"At least {MIN_ROWS // 2} are needed."
        )
    if np.ptp(target.values) == 0:
        raise InputError(
            f"{where} has the same value in every row. Name another column with ", Option("target"), "."
        )


def _heats(sheet: Sheet, header: Header | None, steels: pd.DataFrame) -> Labels:
    if header is None:
        return digests(steels)
    ids = sheet.ids(header.text)
    if not any(name in names.ELEMENTS for name in steels):
        sheet.refuse(
            header.text, ids == "", "names no heat. If it is the heat of the row above, fill the cells down."
        )
    return np.where(ids == "", digests(steels), ids) if (ids == "").any() else ids


def _folds(sheet: Sheet, header: str) -> tuple[Ints, tuple[str, ...]]:
    """Number the folds. Whole numbers from zero up stay as they are; other labels go in sorted order."""
    labels = sheet.ids(header)
    sheet.refuse(header, labels == "", "names no fold. Give every row one.")
    distinct, codes = np.unique(labels, return_inverse=True)
    whole = all(re.fullmatch("[0-9]{1,9}", label) for label in distinct)
    folds = (labels if whole else codes).astype(np.int64)
    if len(np.unique(folds)) < 2:
        raise InputError(
            sheet.where(header),
            " holds a single fold. Give at least two, or leave ",
            Remedy("fold_column"),
            " out.",
        )
    return folds, () if whole else tuple(distinct.tolist())


def _is_simulated(sheet: Sheet) -> bool:
    texts = sheet.cells.select_dtypes(exclude="number")
    return any((texts[header] == vocabulary.SIMULATED).any() for header in texts)


def _cautions(schema: Schema, sample: Sample, target: Target, options: ReadOptions) -> list[str]:
    notes: list[str] = []
    if sample.runout.any():
        notes.append(Note("info", f"Run-outs, whose results count as lower bounds: {sample.runout.sum():,}."))
    if ranges := target.given.are(Kind.RANGE).sum():
        notes.append(Note("info", f"Targets given as a range, and read as its middle: {ranges:,}."))
    named = target.header.property if target.header.sure and options.property is None else None
    if named and named is not schema.property and named.baselines:
        notes.append(Note("info", f"No handbook equation is compared: they need {needs_in_words(named)}."))
    for column in schema.inputs:
        if column.role in ("number", "category") and all_but_determines(sample.X[column.name], sample.y):
            notes.append(
                Note(
                    "doubt",
                    f"{column.header!r} all but determines the target. If it is known only after the test, "
                    "add ",
                    Remedy("drop", column=column.header),
                    ".",
                )
            )
    return notes

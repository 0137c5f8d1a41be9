"""One table, read once for each target that a purpose names."""

from steelflow.data.load import credited, load_sheet, load_table
from steelflow.errors import InputError
from steelflow.learning.formulas import formula_named
from steelflow.learning.settings import Purpose
from steelflow.messages import Option
from steelflow.steel.names import UNITS
from steelflow.tables.files import Source
from steelflow.tables.headers import matching_headers, parse_header
from steelflow.tables.options import ReadOptions
from steelflow.tables.read import table_from_sheet
from steelflow.tables.table import Table


def load_targets(source: Source, options: ReadOptions, purpose: Purpose) -> list[Table]:
    """Return a table for each target, none of which is an input of another.

    The first is the one that `target` or `goal` is about, if either is given. `property`, `scale` and
    `runout` hold for it alone. A column of the table wins over a formula of the same name.
    """
    if not purpose.names:
        return [load_table(source, options)]
    sheet, completed = load_sheet(source, options)
    headers = []
    for name, option in purpose.names.items():
        if matching_headers(sheet.headers, name) or not formula_named(name):
            headers.append(sheet.find(name, Option(option)))
            if parse_header(headers[-1]).meaning in UNITS:
                raise InputError(
                    Option(option), f" takes results and formulas such as CE, and {name!r} is an input."
                )
    if options.target or purpose.goal or not headers:
        headers.insert(0, table_from_sheet(sheet, completed).schema.target.header)
    headers = list(dict.fromkeys(headers))
    for kept in (sheet.find(name, Option("keep")) for name in options.keep):
        if kept in headers:
            raise InputError(
                f"{kept!r} is a target, so it cannot be an input. Take it out of ", Option("keep"), "."
            )
    tables: list[Table] = []
    for header in headers:
        others = [other for other in headers if other != header]
        if tables:  # nor are the first target's run-out marks an input
            others += [column.header for column in tables[0].schema.columns if column.role == "runout"]
        own = dict.fromkeys(("property", "scale", "runout") if tables else ())
        reading = completed.model_copy(update={"target": header, "drop": (*completed.drop, *others), **own})
        tables.append(credited(table_from_sheet(sheet, reading), source))
    return tables

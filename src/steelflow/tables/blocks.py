"""Whether blocks of columns that empty columns part are one table, row for row."""

import re
from collections.abc import Mapping
from itertools import combinations, product

import numpy as np
import pandas as pd

from steelflow.errors import InputError
from steelflow.messages import Option, Remedy
from steelflow.steel import names
from steelflow.tables import vocabulary
from steelflow.tables.headers import Header, listed, parse_header, squeezed, words
from steelflow.tables.numbers import scan_numbers
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Schema

_KEYS = (vocabulary.HEAT, vocabulary.IDENTIFIER, vocabulary.LABEL)
_BEYOND_CHANCE = 4.0  # a correlation of successive differences times √n, which by chance is about 1.2


def check_keys(sheet: Sheet) -> None:
    """Refuse blocks that each name their rows, and name different ones side by side."""
    for one, other in _keys(sheet):
        first, second = sheet.ids(one), sheet.ids(other)
        sheet.refuse(
            other,
            (first != second) & (first != "") & (second != ""),
            f"is not what {one!r} has in that row, so the blocks on either side of the empty column do not "
            "line up. Put their rows in one order, or move one block to a sheet of its own.",
        )


def _keys(sheet: Sheet) -> list[tuple[str, str]]:
    """Return the pairs of columns, in different blocks, that hold the same kind of name."""
    keys = [[h for h in map(parse_header, block) if h.meaning in _KEYS] for block in sheet.blocks]

    def alike(one: Header, other: Header) -> bool:
        first, second = ({*sheet.ids(each.text)} for each in (one, other))
        # Any two kinds of serial number have values in common.
        shared = one.meaning == other.meaning != vocabulary.IDENTIFIER and 2 * len(first & second) > len(
            first
        )
        return shared or squeezed(one.stem) == squeezed(other.stem)

    return [(a.text, b.text) for pair in combinations(keys, 2) for a, b in product(*pair) if alike(a, b)]


def check_blocks(
    sheet: Sheet, schema: Schema, headers: Mapping[str, Header], flags: Mapping[str, str]
) -> None:
    """Refuse to take inputs from a block that nothing ties to the target's."""
    inputs = {column.header for column in schema.inputs}
    tied = {text for pair in _keys(sheet) for text in pair}
    tied |= {text for text, setting in flags.items() if setting != "drop"}  # the target is among them
    tied |= {schema.formula}
    tied |= {text for text in inputs if _describes_steel(headers[text], schema)}
    loose = [block for block in sheet.blocks if len(block) > 1 and not tied & {*block}]
    for block in loose:
        own = [text for text in block if text in inputs]
        if 0 < len(own) < len(inputs) and not _follows(sheet, own, headers):
            raise InputError(
                f"{sheet.source}: an empty column parts {listed(own)} from the table, and nothing shows that "
                "they describe the same tests. If they do, add ",
                Remedy("keep", column=own[0]),
                ". If not, move them to a sheet of their own, or name each with ",
                Option("drop"),
                ".",
            )


def _describes_steel(header: Header, schema: Schema) -> bool:
    known = header.meaning in (*names.ELEMENTS, *names.TREATMENTS, *schema.property.needs)
    return known or bool(re.search(vocabulary.HEAT_TREATMENT, words(header.stem)))


def _follows(sheet: Sheet, own: list[str], headers: Mapping[str, Header]) -> bool:
    """Tell whether a column moves with one of another block, which both being sorted does not show."""
    (block,) = (block for block in sheet.blocks if own[0] in block)
    others = [text for each in sheet.blocks for text in each if text not in block and text in sheet.headers]
    numbers = {text: scan_numbers(sheet, text, headers[text].unit).values for text in (*own, *others)}
    steps = pd.DataFrame(numbers).rank().diff()
    return bool((steps.corr().loc[own, others].abs() * np.sqrt(len(sheet)) > _BEYOND_CHANCE).any(axis=None))

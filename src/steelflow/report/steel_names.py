"""What to call each steel of an answer."""

import pandas as pd

from steelflow.tables import vocabulary
from steelflow.tables.headers import parse_header
from steelflow.wording import ROWS_SHOWN, shortened

_NAMING = (vocabulary.LABEL, vocabulary.HEAT, vocabulary.IDENTIFIER, vocabulary.COMPOSITION)
_LONGEST = 32  # characters


def steel_names(answer: pd.DataFrame, rows_each: int = 1) -> list[str]:
    """Name the rows that are shown, of an answer that begins with the user's columns.

    A name is the steel's grade and heat or, failing those, a first column of text. A steel with no name of
    its own gets its place in the table, which has `rows_each` rows of the answer for each steel.
    """
    steels = answer.iloc[:ROWS_SHOWN:rows_each]
    meanings = {header: parse_header(str(header)).meaning for header in steels}
    naming = [h for h, meaning in meanings.items() if meaning in _NAMING and steels[h].dtype != float][:2]
    first = steels.columns[0]
    if not naming and not meanings[first] and not pd.api.types.is_numeric_dtype(steels[first]):
        naming = [first]
    given = [
        shortened(" ".join(" ".join(str(cell) for cell in cells if pd.notna(cell)).split()), _LONGEST)
        for cells in steels[naming].to_numpy(dtype=object)
    ]
    names = [
        f"{name} (steel {place})" if name and given.count(name) > 1 else name or f"steel {place}"
        for place, name in enumerate(given, 1)
    ]
    return [name for name in names for _ in range(rows_each)][: min(len(answer), ROWS_SHOWN)]

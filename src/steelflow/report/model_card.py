"""What a trained model says of itself: what it predicts, from which inputs, and how well."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from steelflow.families import family_named
from steelflow.tables.table import Column, Schema
from steelflow.wording import as_markdown, figure, shortened

_MOST_LEVELS = 6
_ROOM = 4500  # characters; MLflow's descriptions end at 5,000, and links follow


@dataclass(frozen=True)
class ModelCard:
    schema: Schema
    family: str  # its name, or a title
    tests: int
    performance: Sequence[str] = ()  # sentences

    @property
    def lines(self) -> list[str]:
        schema, target = self.schema, self.schema.target
        header = shortened(target.header, 80)
        subject = f"the {schema.property.title}, “{header}”," if schema.property.title else f"“{header}”"
        results = f"{self.tests:,} {'simulated' if schema.simulated else 'measured'} results"
        return [
            *(["SIMULATED data: it says nothing about a real steel."] if schema.simulated else []),
            f"Predicts {subject}{f' in {target.unit}' if target.unit else ''} with an interval. "
            f"Method: {family_named(self.family).title}. "
            f"Trained on {results}, from {f'{_range(target)} {target.unit}'.strip()}.",
            *self.performance,
        ]

    @property
    def inputs(self) -> pd.DataFrame:
        rows = [(column.header, column.unit, _range(column)) for column in self.schema.inputs]
        return pd.DataFrame(rows, columns=["input", "unit", "tested range"])

    def markdown(self) -> str:
        text = "\n\n".join(map(as_markdown, self.lines))[: _ROOM // 2]
        text += "\n\nIts inputs, and their tested ranges:\n"
        for shown, (header, unit, tested) in enumerate(self.inputs.itertuples(index=False)):
            line = f"\n- {as_markdown(f'{shortened(header, 80)}: {shortened(tested, 120)} {unit}')}"
            if len(text + line) > _ROOM:
                return f"{text}\n\nThe signature has {len(self.schema.inputs) - shown:,} more."
            text += line
        return text


def _range(column: Column) -> str:
    if column.levels:
        more = len(column.levels) - _MOST_LEVELS
        return ", ".join(column.levels[:_MOST_LEVELS]) + (f" and {more:,} more" if more > 0 else "")
    if column.low is None or column.high is None:
        return ""
    return " to ".join(dict.fromkeys(figure(end, digits=4) for end in (column.low, column.high)))

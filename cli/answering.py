"""What the commands of the engineering answers share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from steelflow.cli.flags import pairs
from steelflow.cli.terminal import say, say_wrapped
from steelflow.wording import ROWS_SHOWN
from steelflow.workspace import home

if TYPE_CHECKING:
    import pandas as pd

    from steelflow.api.predicting import Asking
    from steelflow.tracking.lookup import RegisteredModel

Out = Annotated[Path | None, Parameter(help="A CSV, TSV, xlsx or Parquet file for the table.")]
Figure = Annotated[
    Path | None, Parameter(help="An SVG, PNG or PDF file. By default, in the workspace's reports.")
]
Level = Annotated[float, Parameter(help="The share of new measurements that the interval should hold.")]
OutputUnit = Annotated[str | None, Parameter(help="Such as C, K or years. By default the training table's.")]
PropertyName = Annotated[str | None, Parameter(help="Whose equations answer. By default ms.")]


@Parameter(name="*", group="Giving the steel")
@dataclass(frozen=True, kw_only=True)
class SteelFlags:
    grade: Annotated[str | None, Parameter(help="Such as 4140 or P91. Your own values override it.")] = None
    values: Annotated[
        list[str] | None, Parameter(name="--set", help="COL=VALUE, for one steel or for every row. Repeats.")
    ] = None
    unit: Annotated[list[str] | None, Parameter(help="COL=UNIT, where a header has no unit. Repeats.")] = None
    sheet: Annotated[str | None, Parameter(help="The sheet of a workbook.")] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, Parameter(help="The decimal mark, where 1,234 could be either.")
    ] = None


def asking(flags: SteelFlags | None) -> "Asking":
    flags = flags or SteelFlags()
    values, units = pairs(flags.values, "--set"), pairs(flags.unit, "--unit")
    return {
        "values": values,
        "grade": flags.grade,
        "units": units,
        "sheet": flags.sheet,
        "decimal": flags.decimal,
    }


def loaded(model: str) -> "str | RegisteredModel":
    from steelflow.api.predicting import EQUATIONS, load_model

    return model if model == EQUATIONS else load_model(model)


@dataclass(frozen=True)
class Outputs:
    """The files of one command's answer. They are checked before any work is done."""

    command: str
    table: str | Path | None  # the input
    out: Path | None
    force: bool

    def __post_init__(self) -> None:
        from steelflow.tables.write import check_format

        if self.out:
            check_format(self.out)
            self._check(self.out)

    def _check(self, path: Path) -> None:
        from steelflow.tables.overwrite import check_overwrite

        check_overwrite(path, self.command, [self.table] if self.table else [], self.force)

    def figure(self, given: Path | None, subject: str) -> Path:
        """Return the path for the figure, which by default is in the workspace."""
        if given:
            self._check(given)
        name = re.sub(r"[^\w@-]+", "-", f"{subject[:60]}-{self.command}")
        return given or home() / "reports" / "answers" / f"{name}.svg"

    def write(self, answer: "pd.DataFrame | Iterable[pd.DataFrame]") -> None:
        from steelflow.tables.overwrite import replacing_answer
        from steelflow.tables.write import write_table

        if self.out:
            with replacing_answer(self.out.expanduser(), self.command) as scratch:
                write_table(answer, scratch)


def say_title(title: str, model: "str | RegisteredModel", property: str | None = None) -> None:
    """Print the title, in which `{}` stands for the model's target."""
    if isinstance(model, str):
        from steelflow.api.predicting import predictor_of

        say(
            f"{title.format(predictor_of(model, property).schema.target.name)}, from the published equations",
            "bold",
        )
    else:
        schema = model.predictor.schema
        simulated = ", trained on SIMULATED data" if schema.simulated else ""
        say(f"{title.format(schema.target.header)}, from {model}{simulated}", "bold")
        if model.notice:
            say(model.notice, "yellow")


def say_cautions(answer: "pd.DataFrame", labels: list[str]) -> None:
    """Print the out-of-domain mark, and each note once with the rows that it concerns."""
    if outside := int((~answer["in_domain"]).sum()):
        which = "these figures" if outside == len(answer) else f"{outside:,} of the {len(answer):,} rows"
        say(f"OUT OF DOMAIN: do not rely on {which}.", "bold red")
    say_notes(answer, labels)


def say_notes(answer: "pd.DataFrame", labels: list[str]) -> None:
    from steelflow.report.answer_tables import notes_by_row

    for note, rows in notes_by_row(answer["note"], labels).items():
        say_wrapped(f"Note ({rows}): {note}" if rows else f"Note: {note}")


def say_files(rows: int, out: Path | None, figure: Path) -> None:
    if rows > ROWS_SHOWN:
        say(f"The first {ROWS_SHOWN} of {rows:,} rows are shown{'' if out else '; --out FILE writes all'}.")
    say(f"Figure: {figure}")
    if out:
        say(f"Wrote {out}.")


def labelled(answer: "pd.DataFrame") -> list[str]:
    """Name the rows of an answer that has one for each steel at each temperature."""
    from steelflow.report.steel_names import steel_names

    count, cases = answer["temperature"].nunique(), answer["temperature"][:ROWS_SHOWN].tolist()
    if len(answer) == count:
        return list(cases)
    return [f"{steel}: {case}" for steel, case in zip(steel_names(answer, count), cases, strict=True)]

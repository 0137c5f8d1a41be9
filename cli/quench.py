"""`steelflow quench`."""

from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from steelflow.cli import answering
from steelflow.cli.answering import Figure, Out, SteelFlags
from steelflow.cli.flags import Force
from steelflow.cli.terminal import say_wrapped, show_table
from steelflow.wording import ROWS_SHOWN

if TYPE_CHECKING:
    import pandas as pd

_HEADERS = {
    "temperature": ("quench to (°C)", "band"),
    "martensite": ("martensite", "band"),
    "retained_austenite": ("retained austenite", "band"),
    "ms": ("Ms (°C)", "95% interval"),
}


def command(
    model: str,
    table: Path | None = None,
    /,
    *,
    temperature: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    martensite: list[str] | None = None,
    partition: bool = False,
    rate: str | None = None,
    flags: SteelFlags | None = None,
    out: Out = None,
    figure: Figure = None,
    force: Force = False,
) -> None:
    """Give the martensite and retained austenite after a quench, by Koistinen-Marburger.

    Args:
        model: An Ms model: NAME (its champion), NAME@3, or equations.
        table: The steels, one a row. Columns are matched by name.
        temperature: At which the quench ends, such as 20C or 200C,-80C. By default every 25 °C. Repeats.
        martensite: Give instead the temperature for this fraction, such as 0.9 or 50%,90%. Repeats.
        partition: Give instead the best quench for partitioning, and the most austenite that it retains.
        rate: Per kelvin, or composition for a published formula. By default 0.011.
    """
    from steelflow.api.heat_treatment import quench
    from steelflow.report.steel_names import steel_names

    outputs = answering.Outputs("quench", table, out, force)
    figure, loaded = outputs.figure(figure, model), answering.loaded(model)
    answer = quench(
        loaded,
        table,
        figure=figure,
        temperature=temperature,
        martensite=martensite,
        partition=partition,
        rate=rate,
        **answering.asking(flags),
    )
    outputs.write(answer)
    shown: tuple[str, ...]
    if partition:
        first, shown = "steel", ("temperature", "retained_austenite", "ms")
        labels = steel_names(answer)
    elif martensite:
        first, shown = "martensite", ("temperature", "ms")
        labels = answering.labelled(
            answer.assign(temperature=answer["martensite"].map(lambda share: f"{100 * share:g}%"))
        )
    else:
        first, shown = "quench to", ("martensite", "retained_austenite", "ms")
        labels = answering.labelled(answer)
    rows = [
        [label, *(text for name in shown for text in _with_band(row, name))]
        for label, (_, row) in zip(labels, answer.head(ROWS_SHOWN).iterrows(), strict=False)
    ]
    answering.say_title("Martensite by Koistinen-Marburger, with Ms", loaded)
    show_table((first, *(header for name in shown for header in _HEADERS[name])), rows)
    if partition:
        say_wrapped(
            "The austenite is an upper bound: it takes all the carbon, and no bainite or carbide forms."
        )
    say_wrapped("The bands follow from the interval of Ms, and leave out the error of the equation itself.\n")
    answering.say_cautions(answer, labels)
    answering.say_files(len(answer), out, figure)


def _with_band(row: "pd.Series", name: str) -> tuple[str, str]:
    form = ".0f" if name in ("temperature", "ms") else ".1%"
    if isnan(row[name]):
        return "none", ""
    ends = row[[f"{name}_lower", f"{name}_upper"]].dropna()
    return f"{row[name]:{form}}", " to ".join(f"{end:{form}}" for end in ends) or "none"

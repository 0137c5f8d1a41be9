"""`steelflow design`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from steelflow.cli import answering
from steelflow.cli.answering import Figure, Out, SteelFlags
from steelflow.cli.flags import Force
from steelflow.cli.terminal import say, say_wrapped, show_frame


def command(
    *,
    maximise: Annotated[list[str] | None, Parameter(alias="--maximize")] = None,
    minimise: Annotated[list[str] | None, Parameter(alias="--minimize")] = None,
    window: list[str] | None = None,
    require: list[str] | None = None,
    constraint: list[str] | None = None,
    candidates: Path | None = None,
    flags: SteelFlags | None = None,
    count: int = 10,
    chance: float = 0.8,
    extrapolate: bool = False,
    temperature: str | None = None,
    hours: str | None = None,
    prices: Path | None = None,
    seed: int = 0,
    out: Out = None,
    figure: Figure = None,
    force: Force = False,
) -> None:
    """Search for steels that meet your requirements. Ranges are written as in --set C=0.1..0.3.

    A NAME is a registered model, cost, or a property with published equations, such as Ms or CE.

    Args:
        maximise: NAME. Repeats; several objectives give a Pareto front.
        minimise: NAME. Repeats.
        window: Make a range as likely as can be, as in 'Ms = 300..340C'. Repeats.
        require: Such as 'NAME >= 60' or 'Ms = 300..340C'. Repeats.
        constraint: On the inputs, such as 'Mo + 0.5 W <= 1.5' or 'additions <= 3'. Repeats.
        candidates: A table of steels to choose among.
        count: The most steels to propose.
        chance: The least chance of meeting every requirement.
        extrapolate: Also propose steels that are out of domain.
        temperature: Such as 600C. A creep model then stands for its rupture strength there.
        hours: The life for that strength. By default 100000.
        prices: A table of elements and their prices, for cost.
        seed: Of the search.
    """
    from steelflow.api.designing import design
    from steelflow.report.design_tables import design_tables, design_title, shown_steels
    from steelflow.tables.write import check_output

    outputs = answering.Outputs("design", candidates, out, force)
    if out and prices:
        check_output(out, [prices])
    figure = outputs.figure(figure, "-".join([*(maximise or ()), *(minimise or ())]) or "steel")
    found = design(
        maximise=maximise or (),
        minimise=minimise or (),
        window=window or (),
        require=require or (),
        constraints=constraint or (),
        candidates=candidates,
        count=count,
        chance=chance,
        extrapolate=extrapolate,
        temperature=temperature,
        hours=hours,
        prices=prices,
        figure=figure,
        seed=seed,
        **answering.asking(flags),
    )
    outputs.write(found.proposals)
    say_wrapped(f"Design: {design_title(found)}", "bold")
    for note in found.notes:
        say_wrapped(note)
    if found.obstacle:
        say_wrapped(f"\n{found.obstacle}", "bold red")
    for table in design_tables(found).values():
        say()
        show_frame(table)
    say()
    answering.say_cautions(*shown_steels(found))
    answering.say_files(len(found.proposals), out, figure)

"""`steelflow treat`."""

from pathlib import Path

from steelflow.cli import answering
from steelflow.cli.answering import Figure, Out, SteelFlags
from steelflow.cli.flags import Force
from steelflow.cli.terminal import cell, say, show_frame


def command(
    table: Path | None = None,
    /,
    *,
    model: list[str] | None = None,
    hardness: str | None = None,
    hours: str = "1",
    flags: SteelFlags | None = None,
    out: Out = None,
    figure: Figure = None,
    force: Force = False,
) -> None:
    """Plan one steel's heat treatment on one page.

    Args:
        table: One steel. Columns are matched by name.
        model: A model of Ac1, Ac3, Bs, Ms or hardness, or equations for none. Repeats.
            By default each property's only registered model.
        hardness: Also give the tempering temperatures for this, such as 45HRC.
        hours: Of tempering, in hours or with a unit such as 30min.
    """
    from steelflow.api.treating import treat
    from steelflow.report.answer_tables import treatment_labels, treatment_table
    from steelflow.steel.grades import grade_named

    outputs, asked = answering.Outputs("treat", table, out, force), answering.asking(flags)
    grade = grade_named(flags.grade) if flags and flags.grade else None
    figure = outputs.figure(figure, grade.name if grade else "steel")
    plan = treat(table, models=model, hardness=hardness, hours=hours, figure=figure, **asked)
    outputs.write(plan.table)
    say(f"Heat treatment of {grade.title if grade else 'the steel'}", "bold")
    say(f"wt%: {', '.join(f'{symbol} {cell(value)}' for symbol, value in plan.composition.items())}\n")
    show_frame(treatment_table(plan.table))
    say("Where Ac1, Ac3, Bs, DI or HVM has no interval, its equation's error is unknown.")
    if plan.curve is None:
        say("A tempering curve needs a hardness model, such as from `steelflow compare tempering`.")
        say("If several are registered, name one with --model.")
    say()
    answering.say_cautions(plan.table, treatment_labels(plan.table))
    answering.say_files(len(plan.table), out, figure)

"""`steelflow fit`."""

from pathlib import Path

from steelflow.cli import answering
from steelflow.cli.answering import Figure, Level, Out
from steelflow.cli.flags import Force, TableFlags
from steelflow.cli.strength import DesignFlags, Times, say_strength_cautions, show_strengths
from steelflow.cli.terminal import say, show_table
from steelflow.wording import ROWS_SHOWN
from steelflow.wording import figure as written

HEATS_SHOWN = 20


def command(
    table: str,
    /,
    *,
    temperature: list[str] | None = None,
    hours: Times = None,
    order: int = 2,
    constant: float | None = None,
    least_hours: float = 0.0,
    flags: TableFlags | None = None,
    design: DesignFlags | None = None,
    level: Level = 0.95,
    out: Out = None,
    figure: Figure = None,
    force: Force = False,
) -> None:
    """Fit Larson-Miller, Manson-Haferd and Orr-Sherby-Dorn to the creep tests of one grade.

    Args:
        table: A file, a catalogue name or a STUDY.toml, with temperature, stress and life.
        temperature: For the strengths, such as 600C or '550..625C step 25'. By default those tested. Repeats.
        order: Of the polynomial in log stress: 1, 2 or 3.
        constant: Larson-Miller's C, such as 20. By default it is fitted.
        least_hours: Shorter tests are left out.
    """
    from steelflow.answers.classical import TITLES
    from steelflow.answers.design_stress import ASME_HOURS, DesignRules
    from steelflow.api.creep_design import fit
    from steelflow.report.strength_tables import strength_title
    from steelflow.tables.summary import headline, remarks

    outputs = answering.Outputs("fit", table, out, force)
    figure = outputs.figure(figure, Path(table).stem)
    rules = (design or DesignFlags()).settings()
    fits = fit(
        table,
        temperature=temperature,
        hours=hours or ASME_HOURS,
        order=order,
        constant=constant,
        least_hours=least_hours,
        level=level,
        figure=figure,
        **rules,
        **(flags or TableFlags()).settings(),
    )
    outputs.write(fits.table)
    say("\n".join([*headline(fits.tests), *remarks(fits.tests), ""]))
    show_table(
        ("fit", "tests", "constants", "RMSE (log10 h)", "held-out RMSE"),
        [
            (TITLES[row.fit], f"{row.tests:,}", row.constants, f"{row.rmse:.3f}", f"{row.held_out_rmse:.3f}")
            for row in fits.fits.itertuples()
        ],
    )
    concerned: dict[str, list[str]] = {}
    for name, curve in fits.curves.items():
        for note in curve.notes():
            if note.kind != "info":
                concerned.setdefault(note, []).append(TITLES[name])
    for remark, titles in concerned.items():
        say(remark if len(titles) == len(fits.curves) else f"{'; '.join(titles)}: {remark}")
    for name in TITLES.keys() - fits.curves.keys():
        say(f"{TITLES[name]}: too few ruptures.")
    if 0 < len(fits.heat_constants) <= HEATS_SHOWN:
        constants = (f"{heat} {value:.2f}" for heat, value in fits.heat_constants.items())
        say(f"Each heat's C: {', '.join(constants)}.")

    answer = fits.strengths
    times = [f" {written(each, 'h')}" if answer["hours"].nunique() > 1 else "" for each in answer["hours"]]
    cases = answer["temperature"] + times
    say(f"\n{strength_title(answer)}", "bold")
    labels = (cases + " " + answer["fit"]).tolist()[:ROWS_SHOWN]
    show_strengths(answer.head(ROWS_SHOWN), labels, level, DesignRules.read(**rules))
    say()
    say_strength_cautions(answer, (cases if cases.nunique() > 1 else answer["fit"]).tolist())
    answering.say_files(len(answer), out, figure)

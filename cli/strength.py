"""`steelflow strength`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from steelflow.cli import answering
from steelflow.cli.answering import Figure, Level, Out, SteelFlags
from steelflow.cli.flags import Force
from steelflow.cli.terminal import say, say_wrapped, show_frame

if TYPE_CHECKING:
    import pandas as pd

    from steelflow.answers.design_stress import DesignRules

Times = Annotated[
    list[str] | None,
    Parameter(help="Such as 100000,200000 or 30years or '1e5..2e5 step 5e4'. By default 100000. Repeats."),
]
WeldFactor = Annotated[float, Parameter(help="A weld's creep strength as a share of the parent metal's.")]


@Parameter(name="*", group="Design stresses")
@dataclass(frozen=True, kw_only=True)
class DesignFlags:
    safety_factor: Annotated[
        float, Parameter(help="The EN-style design stress is the mean strength over this.")
    ] = 1.5
    weld_factor: WeldFactor = 1.0
    tensile: Annotated[
        Path | None, Parameter(help="A table of proof stress and tensile strength against temperature.")
    ] = None

    def settings(self) -> dict[str, Any]:
        return dict(vars(self))


def command(
    model: str,
    table: Path | None = None,
    /,
    *,
    temperature: list[str],
    hours: Times = None,
    flags: SteelFlags | None = None,
    design: DesignFlags | None = None,
    level: Level = 0.95,
    out: Out = None,
    figure: Figure = None,
    force: Force = False,
) -> None:
    """Give the stress for rupture in a given time, and the design stresses.

    Args:
        model: A creep model: NAME (its champion) or NAME@3.
        table: The steels, one a row. Columns are matched by name.
        temperature: With its unit, such as 600C or 550C,600C or '550..625C step 25'. Repeats.
    """
    from steelflow.answers.design_stress import ASME_HOURS, DesignRules
    from steelflow.api.creep_design import strength
    from steelflow.report.strength_tables import classical_table, strength_labels, strength_title

    outputs = answering.Outputs("strength", table, out, force)
    settings = (design or DesignFlags()).settings()
    figure, loaded = outputs.figure(figure, model), answering.loaded(model)
    answer = strength(
        loaded,
        table,
        temperature=temperature,
        hours=hours or ASME_HOURS,
        level=level,
        figure=figure,
        **settings,
        **answering.asking(flags),
    )
    outputs.write(answer)
    labels = strength_labels(answer)
    answering.say_title(strength_title(answer), loaded)
    show_strengths(answer, labels, level, DesignRules.read(**settings))
    say("\nBy the classical fits to the tests of similar steels (MPa)", "bold")
    show_frame(classical_table(answer))
    say()
    say_strength_cautions(answer, labels)
    answering.say_files(len(answer), out, figure)


def show_strengths(answer: "pd.DataFrame", labels: list[str], level: float, rules: "DesignRules") -> None:
    from steelflow.report.strength_tables import strength_table

    show_frame(strength_table(answer, labels, level))
    say_wrapped("* " + "\n  ".join(rules.described()))


def say_strength_cautions(answer: "pd.DataFrame", labels: list[str]) -> None:
    from steelflow.report.strength_tables import strength_cautions

    cautions, rest = strength_cautions(answer)
    for caution in cautions:
        say_wrapped(caution, "yellow")
    answering.say_cautions(rest, labels)

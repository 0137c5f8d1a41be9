"""`steelflow life`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cyclopts import Parameter

from steelflow.cli import answering
from steelflow.cli.answering import Figure, Level, Out, SteelFlags
from steelflow.cli.flags import Force
from steelflow.cli.terminal import say, show_frame
from steelflow.wording import between, cell


@Parameter(name="*", group="The component and its history")
@dataclass(frozen=True, kw_only=True)
class ServiceFlags:
    """The keywords of `Service`.

    Args:
        diameter: The pipe's outside diameter, in mm or with a unit, where the history gives a pressure.
        wall: The pipe's least wall thickness, in mm or with a unit.
        weld_factor: A weld's creep strength as a share of the parent metal's.
        temperature_margin: Kelvin to add to every temperature, as for metal that is hotter than the steam.
        duration: The column of the periods' lengths, if its name does not say.
        time_column: A log's column of time stamps, or of a running total of hours.
        temperature_column: A log's column of temperatures, if it has several.
        pressure_column: The column of pressures, if there are several.
        date_order: How to read a date such as 01/03/2024, where the log does not show it.
        time_zone: That of the log's clock, such as Europe/Berlin, if it changes for the summer.
        gaps: What a log's gaps of more than a day were.
        earlier_hours: The service before the log began, in hours or with a unit.
    """

    diameter: str | None = None
    wall: str | None = None
    weld_factor: float = 1.0
    temperature_margin: float = 0.0
    duration: str | None = None
    time_column: str | None = None
    temperature_column: str | None = None
    pressure_column: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    time_zone: str | None = None
    gaps: Literal["service", "shutdown"] | None = None
    earlier_hours: str | None = None


def command(
    model: str,
    periods: Path,
    /,
    *,
    future_temperature: str | None = None,
    future_stress: str | None = None,
    future_pressure: str | None = None,
    service: ServiceFlags | None = None,
    flags: SteelFlags | None = None,
    level: Level = 0.95,
    out: Out = None,
    figure: Figure = None,
    force: Force = False,
) -> None:
    """Give the creep life that a service history has used, and what remains.

    Args:
        model: A creep model, NAME (its champion) or NAME@3, or a file of rupture strengths.
        periods: A plant log, or a row a period, with the temperature and the stress or pressure.
        future_temperature: Of the service to come, such as 580C. By default it goes on as before.
        future_stress: Of the service to come, in MPa or with a unit.
        future_pressure: In place of that stress, such as 180bar.
    """
    from steelflow.answers.strength_table import StrengthTable, read_strength_table
    from steelflow.api.creep_design import is_table, life
    from steelflow.report.answer_tables import is_log, life_cautions, life_table, share, used_between
    from steelflow.tables.units import parse_quantity

    outputs = answering.Outputs("life", periods, out, force)
    if is_table(model):
        answering.Outputs("life", model, out, force)  # refuses to write over the strengths too
    figure = outputs.figure(figure, Path(model).stem)
    loaded = read_strength_table(model) if is_table(model) else answering.loaded(model)
    answer = life(
        loaded,
        periods,
        future_temperature=future_temperature,
        future_stress=future_stress,
        future_pressure=future_pressure,
        level=level,
        figure=figure,
        **vars(service or ServiceFlags()),
        **answering.asking(flags),
    )
    outputs.write(answer)
    title, interval = "Creep life used, by the life-fraction rule", f"{level * 100:g}% interval"
    if isinstance(loaded, StrengthTable):
        say(f"{title}, from the strengths in {model}", "bold")
        interval = loaded.band
    else:
        answering.say_title(title, loaded)
    show_frame(life_table(answer, interval))
    last = answer.iloc[-1]

    ahead = "of the same service"
    if future_temperature:
        stress = future_stress and f"{cell(parse_quantity(future_stress, 'MPa'))} MPa"
        ahead = f"at {future_temperature} and {stress or future_pressure}"
    say(f"\nUsed: {share(last['used'])}   ({interval} {used_between(last)})")
    bounds = between(last["remaining_lower"], last["remaining_upper"])
    say(f"Remaining: {cell(last['remaining'])} h {ahead}   ({interval} {bounds} h)")
    if last["used_upper"] >= 1:
        say(f"The life {'is' if last['used'] >= 1 else 'may be'} used up.", "bold red")
    answering.say_cautions(*life_cautions(answer))
    answering.say_files(0 if is_log(answer) else len(answer), out, figure)

"""The commands that vary a steel's inputs: spec, sweep and explain."""

from pathlib import Path

from steelflow import api
from steelflow.cli import answering
from steelflow.cli.answering import Figure, Out, OutputUnit, PropertyName, SteelFlags
from steelflow.cli.flags import Force
from steelflow.cli.terminal import cell, say, show_frame, show_table
from steelflow.wording import ROWS_SHOWN, between


def spec(
    model: str,
    table: Path | None = None,
    /,
    *,
    window: str | None = None,
    property: PropertyName = None,
    flags: SteelFlags | None = None,
    output_unit: OutputUnit = None,
    out: Out = None,
    figure: Figure = None,
    force: Force = False,
) -> None:
    """Give a property across a specification, whose ranges are written as in --set C=0.38..0.43.

    Args:
        model: NAME (its champion), NAME@3, or equations.
        table: One steel, for the inputs that --set does not give.
        window: Also give the chance of lying in this range, such as 300..340C.
    """
    outputs = answering.Outputs("spec", table, out, force)
    figure, loaded = outputs.figure(figure, model), answering.loaded(model)
    spread = api.spec(
        loaded,
        table,
        window=window,
        output_unit=output_unit,
        property=property,
        figure=figure,
        **answering.asking(flags),
    )
    outputs.write(spread.table)
    cases, unit = spread.cases, spread.cases["unit"].iloc[0]
    inputs, in_unit = list(cases.loc[:, :"predicted"])[1:-1], f" ({unit})" if unit else ""
    answering.say_title("{} across the specification", loaded, property)
    show_table(
        ("case", f"median{in_unit}", "95% interval", *inputs),
        [
            (
                row["case"],
                cell(row["predicted"]),
                between(row["lower"], row["upper"]),
                *map(cell, row[inputs]),
            )
            for _, row in cases.iterrows()
        ],
    )
    say("Heats are spread evenly over each range. Only `ranges alone` leaves out the model's error.")
    if spread.window and spread.chance is not None:
        chance = f"{spread.chance:.0%}"
        chance = {"0%": "under 1%", "100%": "over 99%"}.get(chance, chance)
        say(f"\nChance of {between(*spread.window)} {unit}".rstrip() + f": {chance}", "bold")
    say()
    show_table(
        ("range", f"change from end to end{in_unit}", "share of the ranges' variance"),
        [(row.input, cell(row.effect), f"{row.share:.0%}") for row in spread.drivers.itertuples()],
    )
    say()
    answering.say_cautions(cases, cases["case"].tolist())
    answering.say_files(len(cases), out, figure)


def sweep(
    model: str,
    table: Path | None = None,
    /,
    *,
    points: int = 21,
    property: PropertyName = None,
    flags: SteelFlags | None = None,
    output_unit: OutputUnit = None,
    out: Out = None,
    figure: Figure = None,
    force: Force = False,
) -> None:
    """Predict along the one input that is given as a range, as in --set C=0.2..0.6.

    Args:
        model: NAME (its champion), NAME@3, or equations.
        table: One steel, for the inputs that --set does not give.
        points: How many values the input takes.
    """
    outputs = answering.Outputs("sweep", table, out, force)
    figure, loaded = outputs.figure(figure, model), answering.loaded(model)
    answer = api.sweep(
        loaded,
        table,
        points=points,
        output_unit=output_unit,
        property=property,
        figure=figure,
        **answering.asking(flags),
    )
    outputs.write(answer)
    answering.say_title("{} with its 95% interval", loaded, property)
    show_frame(answer.head(ROWS_SHOWN).drop(columns="note"))
    say()
    answering.say_cautions(answer, list(map(cell, answer.iloc[:ROWS_SHOWN, 0])))
    answering.say_files(len(answer), out, figure)


def explain(
    model: str,
    table: Path | None = None,
    /,
    *,
    property: PropertyName = None,
    flags: SteelFlags | None = None,
    output_unit: OutputUnit = None,
    out: Out = None,
    figure: Figure = None,
    force: Force = False,
) -> None:
    """Show what each input contributed to one prediction.

    Args:
        model: NAME (its champion), NAME@3, or equations.
        table: One steel, for the inputs that --set does not give.
    """
    outputs = answering.Outputs("explain", table, out, force)
    figure, loaded = outputs.figure(figure, model), answering.loaded(model)
    answer = api.explain(
        loaded, table, output_unit=output_unit, property=property, figure=figure, **answering.asking(flags)
    )
    outputs.write(answer)
    answering.say_title("What each input contributed to {}", loaded, property)
    unit, shown = answer["unit"].iloc[0], answer.drop(columns=["unit", "in_domain", "note"])
    show_frame(shown.rename(columns={"contribution": f"contribution ({unit})" if unit else "contribution"}))
    sums = "The contributions add up" + (", and the factors multiply up," if "factor" in answer else "")
    say(f"\nThe reference is {answer['note'].iloc[0]}. {sums} to the prediction.")
    answering.say_cautions(answer.tail(1), [""])
    answering.say_files(1, out, figure)

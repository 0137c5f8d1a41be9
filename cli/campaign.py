"""`steelflow campaign`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from steelflow import api
from steelflow.cli.flags import GoalFlags, PurposeFlags, TargetFlags, pairs
from steelflow.cli.terminal import say, show_frame
from steelflow.listener import Listener, listening

if TYPE_CHECKING:
    import pandas as pd

_BEST_SHOWN = 10

command = App(name="campaign", help="Plan real tests batch by batch, and record their results.")


@command.command(sort_key=0)
def start(
    table: str,
    /,
    *,
    reading: TargetFlags | None = None,
    purpose: PurposeFlags | None = None,
    goals: GoalFlags | None = None,
    name: str | None = None,
    candidates: Path | None = None,
    heats: str | None = None,
    grade: str | None = None,
    space: Annotated[list[str] | None, Parameter(name="--set")] = None,
    constraint: list[str] | None = None,
    strategy: str | None = None,
    seed: int | None = None,
) -> None:
    """Begin a campaign from the tests so far.

    Args:
        table: The tests so far: a table's file, a catalogue name or a TOML file of these settings.
        name: Of the campaign. By default the table's.
        candidates: A table of the tests or steels to choose among, such as the output of steelflow design.
        heats: Existing heats to test at any temperature and stress: A,B or all.
        grade: Choose among the compositions of this grade, or let it complete the candidates.
        space: COL=VALUE, 'COL=A or B' or 'COL=LOW..HIGH step S'. Repeats.
        constraint: Such as 'Mo + 0.5 W <= 1.5'. Fe is the balance. Repeats.
        strategy: One of those of steelflow learn. By default information, or optimise with a goal.
        seed: By default 0.
    """
    with listening(Listener(say)):
        name = api.start_campaign(
            table,
            **(reading or TargetFlags()).settings(),
            **(purpose or PurposeFlags()).settings(),
            **(goals or GoalFlags()).settings(),
            name=name,
            grade=grade,
            candidates=candidates,
            heats=_items([heats]) if heats else None,
            space=pairs(space, "--set") or None,
            constraints=constraint,
            strategy=strategy,
            seed=seed,
        )
    say(f"Next: steelflow campaign suggest {name} --furnaces 6 --out batch-1.xlsx")


@command.command(sort_key=1)
def suggest(
    name: str,
    /,
    *,
    purpose: PurposeFlags | None = None,
    goals: GoalFlags | None = None,
    furnaces: Annotated[int | None, Parameter(alias="--batch")] = None,
    capacity: int | None = None,
    min_temperature: str | None = None,
    max_temperature: str | None = None,
    min_stress: str | None = None,
    max_stress: str | None = None,
    longest: str | None = None,
    shortest: str | None = None,
    above_tempering: bool = False,
    strategy: str | None = None,
    out: Path | None = None,
    force: bool = False,
) -> None:
    """Choose the next tests, and write them as a work sheet.

    Args:
        name: The campaign.
        furnaces: How many are free, which is how many tests to suggest. By default 10.
        capacity: Suggest no more than would put this many tests under way.
        min_temperature: Of the rigs, such as 450C.
        max_temperature: Of the rigs, such as 700C.
        min_stress: Of the rigs.
        max_stress: Of the rigs.
        longest: The longest acceptable test, such as 8000h. It bounds the top of the 95% interval.
        shortest: The shortest predicted life worth testing. By default 10 h.
        above_tempering: Allow tests at or above the steel's tempering temperature.
        strategy: For this batch, in place of the campaign's.
        out: A new .csv or .xlsx file. By default it is beside the campaign.
        force: Replace that file if it exists.
    """
    with listening(Listener(say)):
        suggested = api.suggest_tests(
            name,
            **(purpose or PurposeFlags()).settings(),
            **(goals or GoalFlags()).settings(),
            furnaces=furnaces,
            capacity=capacity,
            min_temperature=min_temperature,
            max_temperature=max_temperature,
            min_stress=min_stress,
            max_stress=max_stress,
            longest=longest,
            shortest=shortest,
            above_tempering=above_tempering,
            strategy=strategy,
            out=out,
            force=force,
        )
    if suggested:
        say(f"\nBatch {suggested.round}", "bold")
        _show_tests(suggested.brief, suggested.remarks)
        say(f"\nWork sheet: {suggested.path}")
        say(f"Fill in the results, then: steelflow campaign record {name} SHEET")


@command.command(sort_key=2)
def record(
    name: str,
    table: Path,
    /,
    *,
    correct: list[str] | None = None,
    unit: list[str] | None = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
) -> None:
    """Record a filled work sheet, whole or not at all.

    Args:
        name: The campaign.
        table: The work sheet. It may be partly filled in, and may have been recorded before.
        correct: The ids A,B of tests whose rows are right, though in doubt. Their history is kept.
        unit: COL=UNIT, where a header has no unit. Repeats.
        sheet: The sheet of a workbook.
        decimal: The decimal mark, where 1,234 could be either.
    """
    units = pairs(unit, "--unit")
    recorded = api.record_results(
        name, table, correct=_items(correct or []), units=units, sheet=sheet, decimal=decimal
    )
    for line in (*recorded.changes, *recorded.notes):
        say(line)
    say(recorded.summary, "bold")


@command.command(sort_key=3)
def status(name: str, /, *, history: bool = False) -> None:
    """Show what is done, under way and learnt.

    Args:
        name: The campaign.
        history: Also list every entry since the start, corrections included.
    """
    found = api.campaign_status(name)
    say(found.headline, "bold")
    if len(found.brief):
        say("\nUnder way", "bold")
        _show_tests(found.brief, found.remarks)
    if len(found.rounds):
        say("\nRounds, and the errors of the model that chose each", "bold")
        shown = ["round", "date", "target", "results", "held_out_rmse", "region_sd", "unit"]
        show_frame(found.rounds.filter(shown))
    for line in ["", *found.learnt] if found.learnt else ():
        say(line)
    if found.goal:
        say(f"\n{found.goal[0]}", "bold")
        more = [f"And {len(found.best) - _BEST_SHOWN:,} more."] if len(found.best) > _BEST_SHOWN else []
        _show_tests(found.best.head(_BEST_SHOWN), [*more, *found.goal[1:]])
    if history:
        say("\nHistory", "bold")
        for line in found.changes:
            say(line)


@command.command(sort_key=4)
def sheet(
    name: str,
    /,
    *,
    out: Path,
    everything: Annotated[bool, Parameter(name="--all")] = False,
    force: bool = False,
) -> None:
    """Write one work sheet of all the tests under way.

    Args:
        name: The campaign.
        out: A new .csv or .xlsx file.
        everything: Write every test instead, as a table for steelflow compare.
        force: Replace the file if it exists.
    """
    from steelflow.tables.summary import counted

    written = api.campaign_sheet(name, everything=everything, out=out, force=force)
    say(f"Wrote {counted(len(written), 'test')} to {out}.")


@command.command(sort_key=5)
def add(
    name: str,
    /,
    *,
    candidates: Path | None = None,
    heats: str | None = None,
    grade: str | None = None,
    space: Annotated[list[str] | None, Parameter(name="--set")] = None,
    constraint: list[str] | None = None,
    unit: list[str] | None = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
) -> None:
    """Give a campaign more to choose from: new heats, other steels or other conditions.

    Args:
        name: The campaign.
        candidates: A table of tests or steels, such as new heats with their analyses.
        heats: Heats that the campaign has tested: A,B or all.
        grade: The compositions of this grade, or what completes the candidates.
        space: COL=VALUE, 'COL=A or B' or 'COL=LOW..HIGH step S'. Alone, it varies the present candidates.
        constraint: In place of the campaign's, for these candidates. Repeats.
        unit: COL=UNIT, where a header has no unit. Repeats.
        sheet: The sheet of a workbook.
        decimal: The decimal mark, where 1,234 could be either.
    """
    from steelflow.tables.summary import counted

    with listening(Listener(say)):
        count = api.add_candidates(
            name,
            candidates,
            heats=_items([heats]) if heats else None,
            grade=grade,
            space=pairs(space, "--set"),
            constraints=constraint,
            units=pairs(unit, "--unit"),
            sheet=sheet,
            decimal=decimal,
        )
    say(f"Added {counted(count, 'candidate')}." if count else "The campaign has all those already.", "bold")


@command.command(name="list", sort_key=9)
def list_() -> None:
    """List the workspace's campaigns."""
    listed = api.list_campaigns()
    if listed.empty:
        say("There is no campaign yet. Begin one with: steelflow campaign start")
    elif len(opened := listed[listed["note"] == ""]):
        aims = opened["goal"].where(opened["goal"] != "", "learn " + opened["targets"])
        show_frame(opened.assign(goal=aims).drop(columns=["targets", "strategy", "note"]))
    for note in filter(None, listed["note"]):
        say(note)


def _items(texts: list[str]) -> list[str]:
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


def _show_tests(tests: "pd.DataFrame", lines: list[str]) -> None:
    if len(tests):
        show_frame(tests)
    for line in lines:
        say(line)

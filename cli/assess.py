"""`steelflow assess`."""

from pathlib import Path

from steelflow import api
from steelflow.cli.flags import Force, TableFlags
from steelflow.cli.strength import DesignFlags, Times, say_strength_cautions, show_strengths
from steelflow.cli.terminal import narrating, say, say_wrapped, show_frame


def command(
    table: str,
    /,
    *,
    temperature: list[str] | None = None,
    hours: Times = None,
    least_hours: float | None = None,
    reading: TableFlags | None = None,
    design: DesignFlags | None = None,
    name: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: Path | None = None,
    force: Force = False,
) -> None:
    """Check every candidate fit to one grade's creep tests, recommend one, and write a document to sign.

    Args:
        table: A file, a catalogue name or a STUDY.toml, with temperature, stress and life.
        temperature: Such as 600C or '550..625C step 25'. By default every 25 °C over those tested. Repeats.
        least_hours: Shorter tests are left out. By default 10.
        name: Of the experiment and the registered model. By default the table's, with -assessed.
        workers: Processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        out: The folder for assessment.html, strengths.csv and checks.csv. By default it is in the workspace.
    """
    from steelflow.report.strength_tables import (
        candidate_table,
        strength_labels,
        strength_title,
        with_reasons_only,
    )

    with narrating("Fitting"):
        result = api.assess(
            table,
            temperature=temperature,
            hours=hours,
            least_hours=least_hours,
            name=name,
            workers=workers,
            cluster=cluster,
            out=out,
            force=force,
            **(design.settings() if design else {}),
            **(reading or TableFlags()).settings(),
        )
    say()
    show_frame(candidate_table(result.checks))
    say_wrapped(f"\n{result.conclusion}", "bold" if result.version else "bold red")
    if result.version:
        answer, labels = result.strengths, strength_labels(result.strengths)
        say(f"\n{strength_title(answer)}", "bold")
        show_strengths(answer, labels, 0.95, result.rules)
        say_strength_cautions(with_reasons_only(answer), labels)  # the document has the other notes
    if result.advice:
        say("\nTests that would help:", "bold")
        say_wrapped("\n".join(f"- {each}" for each in result.advice))
    say(f"\nDocument: {result.report}")
    if result.version:
        say(f"Registered as {result.name}, version {result.version}, for `strength` and `life`.")

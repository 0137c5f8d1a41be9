"""`steelflow data`."""

from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

from steelflow.cli.flags import TableFlags
from steelflow.cli.terminal import say, show_table
from steelflow.errors import InputError

if TYPE_CHECKING:
    from steelflow.tables.audit import Repeat

REPEATS_SHOWN = 8

command = App(name="data", help="List, fetch and check tables.")


@command.command(name="list")
def list_() -> None:
    """Show the tables that have a name, and whether each is on this machine."""
    from steelflow.api.tables import list_tables

    entries = list(list_tables().itertuples())
    show_table(
        ("Name", "Status", "Target", "Contents"),
        ((e.name, "ready" if e.ready else "not fetched", e.target, e.description) for e in entries),
    )
    say()
    for entry in entries:
        say(f"{entry.name}: {entry.credit}.", "dim")
    if waiting := [entry.name for entry in entries if not entry.ready]:
        say(f"\nTo download one: steelflow data fetch {waiting[0]}")


@command.command
def fetch(name: str, /) -> None:
    """Download a public table into the workspace, and verify its checksum.

    Args:
        name: One of the names in `steelflow data list`.
    """
    from steelflow.api.tables import fetch_table
    from steelflow.data.catalogue import find_entry

    paths = fetch_table(name)
    say(
        f"{name} is ready: {', '.join(map(str, paths)) or 'it is generated, so there is nothing to download'}"
    )
    say(f"Credit: {find_entry(name).credit}.")
    say(f"Next: steelflow compare {name}")


@command.command
def check(table: str, /, *, flags: TableFlags | None = None, out: Path | None = None) -> None:
    """Show how each column is read, with duplicates, conflicting repeats and impossible values.

    Args:
        table: A file, a catalogue name or a STUDY.toml.
        out: A new STUDY.toml to write, for editing and for `steelflow compare`.
    """
    from steelflow.api.tables import check_table
    from steelflow.tables.summary import counted, headline, span

    audit = check_table(table, out=out, **(flags or TableFlags()).settings())
    say("\n".join(headline(audit.table)) + "\n")
    rows = []
    for column in audit.table.schema.columns:
        known = column.role in ("element", "condition", "treatment") and column.name != column.header
        role = f"{column.role}: {column.name.replace('_', ' ')}" if known else column.role
        rows.append((column.header, role, column.unit, span(column), f"{column.blanks or ''}", column.reason))
    show_table(("Column", "Role", "Unit", "Range", "Blanks", "Note"), rows)
    say()
    for note in audit.table.notes:
        say(note)
    unit = audit.table.schema.target.unit
    _show_repeats(audit.duplicates, "Duplicates", "the same inputs and result", unit)
    _show_repeats(audit.conflicts, "Conflicting repeats", "the same inputs but far different results", unit)
    if out:
        say(f"Wrote {out}. Next: steelflow compare {out}")
    if audit.faults:
        count = counted(len(audit.faults), "fault")
        raise InputError(
            "\n".join([f"{count} to correct; the figures above leave those rows out.", *audit.faults])
        )


def _show_repeats(repeats: "tuple[Repeat, ...]", title: str, meaning: str, unit: str) -> None:
    from steelflow.tables.sheet import name_rows
    from steelflow.tables.summary import counted
    from steelflow.wording import figure

    if not repeats:
        say(f"{title}: none.")
        return
    say(f"{title}: {counted(len(repeats), 'set')} of rows with {meaning}. They are kept.")
    for repeat in repeats[:REPEATS_SHOWN]:
        ends = dict.fromkeys(figure(end, digits=6) for end in (repeat.results.min(), repeat.results.max()))
        say(f"  {name_rows(repeat.lines)}: {' to '.join(ends)} {unit}".rstrip())
    if len(repeats) > REPEATS_SHOWN:
        say(f"  and {len(repeats) - REPEATS_SHOWN:,} more")

"""The folder in which a flow leaves its report and tables."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from steelflow.errors import InputError
from steelflow.tables.write import check_output
from steelflow.workspace import home, write_whole


def checked_folder(out: str | Path | None, title: str, names: Iterable[str], table: str) -> Path:
    """`out`, or else the workspace's folder for `title`. It is checked before any training."""
    folder = Path(out).expanduser().resolve() if out else home() / "reports" / title
    if not next(path for path in (folder, *folder.parents) if path.exists()).is_dir():
        raise InputError(f"--out must be a folder, and {folder} cannot be one: a file is in the way.")
    for name in names:
        check_output(folder / name, [table])
    return folder


def write_files(folder: Path, names: Iterable[str], files: Mapping[str, bytes]) -> None:
    for name in names:
        if name in files:
            write_whole(folder / name, files[name])
        else:
            (folder / name).unlink(missing_ok=True)  # or another table's scores would pass for this one's

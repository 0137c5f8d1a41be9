"""What comes before any job: reading and checking its input, and taking its turn.

This imports neither Prefect nor MLflow, so bad input is refused at once, with nothing started or recorded.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steelflow.data.load import checksums, credited, load_sheet, load_table
from steelflow.errors import IN_USE, InputError, SteelflowError, WriteError
from steelflow.evaluation.plan import CvPlan, plan_cv
from steelflow.fingerprint import code_digest, digest
from steelflow.flows.server import server_starting
from steelflow.learning.replay_settings import Replay
from steelflow.listener import listener
from steelflow.messages import Option
from steelflow.study import Study
from steelflow.tables.overwrite import check_overwrite, replacing_answer
from steelflow.tables.table import Table
from steelflow.tasks.prefetch import prefetching
from steelflow.tasks.work import Work
from steelflow.tasks.workers import Workers, check_count, local_workers
from steelflow.workspace import home, is_locked, lock, writing_stores

if TYPE_CHECKING:  # each job imports only its own science
    from steelflow.answers.assessment import AssessmentPlan, AssessmentStudy
    from steelflow.learning.replay_settings import ReplayPlan
    from steelflow.papers.reproduction import Protocol, Reproduction

Out = str | Path | None

REPORT, CURVES, SUMMARY = "report.html", "curves.csv", "summary.csv"
DOCUMENT, STRENGTHS, CHECKS = "assessment.html", "strengths.csv", "checks.csv"
COMPARISON_FILES = ("leaderboard.csv", "predictions.csv", REPORT)


@dataclass(frozen=True)
class Prepared[Settings, Plan]:
    """A job whose table has been read, and whose input has passed every check that needs no records."""

    settings: Settings
    name: str  # of its experiment
    table: Table
    plan: Plan
    key: str  # a digest of all that its results depend on
    folder: Path
    files: tuple[str, ...]  # that it may write there


def prepare_comparison(
    study: Study, out: Out = None, force: bool = False, regressors: Mapping[str, Any] | None = None
) -> Prepared[Study, CvPlan]:
    folder = checked_folder(out, study.model_name, COMPARISON_FILES, study.table, "compare", force)
    table = load_table(study.table, study)
    plan = plan_cv(table, study, regressors)
    # The same file may be reached by another path, or from a workspace that has moved.
    key = digest(study.model_name, replace(table, source=Path(table.source).name), plan, code_digest())
    return Prepared(study, study.model_name, table, plan, key, folder, COMPARISON_FILES)


def prepare_replay(replay: Replay, out: Out = None, force: bool = False) -> "Prepared[Replay, ReplayPlan]":
    from steelflow.data.targets import load_targets
    from steelflow.learning.replay import plan_replay

    folder = checked_folder(out, replay.experiment, (CURVES, REPORT), replay.table, "learn", force)
    plan = plan_replay(load_targets(replay.table, replay.reading, replay.reading), replay)
    key = digest(plan, code_digest())
    return Prepared(replay, replay.experiment, plan.tables[0], plan, key, folder, (CURVES, REPORT))


def prepare_reproduction(
    protocol: "Protocol", out: Out = None, force: bool = False
) -> "Prepared[Protocol, Reproduction]":
    from steelflow.papers import creep, creep_rows, ms

    source, public = protocol.table_name, protocol.on_public_table
    plan: Reproduction
    if protocol.paper == "ms":
        table = load_table(source, protocol.model_copy(update={"property": "ms"}))
        plan = ms.MsReproduction(protocol, ms.paper_rows(table, public=public))
    elif public:
        plan = creep.CreepReproduction(protocol, creep_rows.stand_in(load_table(source, protocol)))
    else:
        table = credited(creep_rows.every_number(*load_sheet(source, protocol)), source)
        plan = creep.CreepReproduction(protocol, table)
    files = (REPORT, SUMMARY, *plan.files)
    folder = checked_folder(out, protocol.name, files, source, "reproduce", force)
    key = digest(protocol.model_dump_json(), plan.table, code_digest())
    return Prepared(protocol, protocol.name, plan.table, plan, key, folder, files)


def prepare_assessment(
    study: "AssessmentStudy", out: Out = None, force: bool = False
) -> "Prepared[AssessmentStudy, AssessmentPlan]":
    from steelflow.answers.assessment import plan_assessment

    name, files = study.model_name, (DOCUMENT, STRENGTHS, CHECKS)
    sources = [study.table, *filter(None, [study.tensile])]
    for source in sources:
        folder = checked_folder(out, name, files, source, "assess", force)
    table = load_table(study.table, study)
    plan = plan_assessment(table, study)
    plan = replace(plan, files=[found for source in sources for found in checksums(source)])
    asked = plan.temperatures, plan.hours, study.safety_factor, study.weld_factor, plan.files
    key = digest(name, replace(plan.table, source=Path(table.source).name), asked, code_digest())
    return Prepared(study, name, plan.table, plan, key, folder, files)


@contextmanager
def starting(
    name: str, notes: Iterable[str], workers: int | None, works: Iterable[Work] = ()
) -> Iterator[None]:
    """Begin a job that Python calls. Import its flow inside: Prefect's server and `works` start meanwhile."""
    check_count(workers)
    for note in notes:
        listener().message(note)
    with kept_ready(workers) as pool, turn(name, listener().message), prefetching(works, pool):
        yield


@contextmanager
def kept_ready(workers: int | None) -> Iterator[Workers]:
    """Start Prefect's server and the workers once, for all the jobs inside."""
    with server_starting(), local_workers(workers) as pool:
        yield pool


@contextmanager
def turn(name: str, tell: Callable[[str], None]) -> Iterator[None]:
    """Wait until no other run has this name, and keep others waiting."""
    path = home() / "locks" / f"study-{name}.lock"
    with writing_stores():
        if is_locked(path):
            tell(f"Another run of {name} is under way. Waiting for it to end.")
    with lock(path):
        yield


def checked_folder(out: Out, title: str, names: Iterable[str], table: str, command: str, force: bool) -> Path:
    """Return `out`, or else the workspace's folder for `title`, once it is known to hold no user's file."""
    own = home() / "reports" / title
    folder = Path(out).expanduser().resolve() if out else own
    if not next(path for path in (folder, *folder.parents) if path.exists()).is_dir():
        raise InputError(
            Option("out"), f" must be a folder, and {folder} cannot be one: a file is in the way."
        )
    for name in names:
        check_overwrite(folder / name, command, [table], force or folder == own)
    return folder


def write_files(folder: Path, names: Iterable[str], files: Mapping[str, bytes]) -> list[str]:
    """Write every file that can be written, and return a message for each that cannot."""
    unwritten = []
    for name in names:
        try:
            if name in files:
                with replacing_answer(folder / name) as scratch:
                    scratch.write_bytes(files[name])
            else:
                (folder / name).unlink(missing_ok=True)  # or another table's scores would pass for this one's
        except WriteError as error:
            unwritten.append(str(error))
        except OSError:
            unwritten.append(f"{folder / name} is from an earlier run and cannot be removed. {IN_USE}")
    return unwritten


def check_written(unwritten: Sequence[str], kept: str = "The results are kept in MLflow.") -> None:
    """Fail with the messages of `write_files`, if it gave any. `kept` says what was not lost."""
    if unwritten:
        again = f"{kept} The same command writes the files without training again."
        raise SteelflowError("\n".join([*unwritten, again]))

"""The commands: parse, call, print. A command imports its libraries only when it runs."""

import io
import os
import sqlite3
import sys
from contextlib import AbstractContextManager, nullcontext

from cyclopts import App, CycloptsError, Parameter

from steelflow import __version__
from steelflow.errors import REFUSED_WRITE, InputError, SteelflowError
from steelflow.processes import own_process
from steelflow.workspace import home

# A key is MODULE:FUNCTION, or a MODULE whose one command is its `command`.
COMMANDS = {
    "browser:app": "Open the app in a web browser.",
    "training:demo": "Run everything on small simulated tables.",
    "data": "List, fetch and check tables.",
    "training:compare": "Tune and cross-validate every model, and register the result.",
    "predict": "Predict with a registered model or the published equations.",
    "design": "Search for steels that meet your requirements.",
    "learn": "Replay active learning on a finished table, to compare ways of choosing tests.",
    "campaign": "Plan real tests batch by batch, and record their results.",
    "strength": "Give the stress for rupture in a given time.",
    "life": "Give the creep life that a service history has used, and what remains.",
    "fit": "Fit the classical creep equations to the tests of one grade.",
    "assess": "Recommend a strength table from one grade's creep tests, with a document to sign.",
    "varying:spec": "Give a property across a specification.",
    "quench": "Give the martensite and retained austenite after a quench.",
    "temper": "Give the tempering temperatures for a wanted hardness.",
    "treat": "Plan one steel's heat treatment on one page.",
    "varying:sweep": "Predict along one input, with the others fixed.",
    "varying:explain": "Show what each input contributed to one prediction.",
    "grades": "List the grades that can be given by name.",
    "training:reproduce": "Reproduce the Ms paper or the creep paper.",
    "experiments:models": "List the registered models and their versions.",
    "experiments:champion": "Choose the version that predict uses, such as to roll back.",
    "training:serve": "Retrain a study on a schedule.",
    "server": "Run a team's MLflow server, and manage its users.",
    "experiments:export": "Write an experiment as one file.",
    "experiments:import_": "Load an exported experiment.",
    "experiments:ui": "Open MLflow and Prefect on this workspace.",
}

app = App(
    name="steelflow",
    help="Predict steel properties from test data, with honest intervals.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for _order, (_key, _summary) in enumerate(COMMANDS.items()):
    _module, _, _function = _key.partition(":")
    _name = _function.rstrip("_") or _module
    app.command(
        f"steelflow.cli.{_module}:{_function or 'command'}", name=_name, help=_summary, sort_key=_order
    )


def run() -> int:
    """Run as the program `steelflow`."""
    own_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show °C
    return main()


def main(arguments: list[str] | None = None) -> int:
    # Matplotlib would keep its list of fonts in the user's home folder.
    os.environ.setdefault("MPLCONFIGDIR", str(home() / "matplotlib"))
    try:
        with _head_start(sys.argv[1:] if arguments is None else arguments):
            app(arguments, exit_on_error=False, print_error=False)
    except (CycloptsError, InputError) as error:
        return _fail(str(error), 2)
    except BrokenPipeError:
        return 1
    except SteelflowError as error:
        return _fail(str(error), 1)
    except (OSError, sqlite3.OperationalError) as error:
        return _fail(_explained(error), 1)
    except KeyboardInterrupt:
        return _fail("Interrupted. The same command resumes from the work that was finished.", 1)
    return 0


def _head_start(words: list[str]) -> AbstractContextManager[None]:
    """Have Prefect's server start on another core while a command that needs it imports its libraries."""
    suggests = words[:2] == ["campaign", "suggest"]
    if suggests or words[:1] in (["compare"], ["assess"], ["learn"], ["reproduce"]):
        from steelflow.flows.server import head_start

        return head_start(one_task=suggests)
    return nullcontext()


def _explained(error: OSError | sqlite3.OperationalError) -> str:
    """Return the system's message, and where to look if it may come from a full or read-only disk."""
    if isinstance(error, OSError) and error.errno not in REFUSED_WRITE:
        return str(error)
    return f"{error}. Check that the workspace {home()} and any output may be written to, and have room."


def _fail(message: str, status: int) -> int:
    from steelflow.cli.terminal import printable

    print(f"steelflow: {printable(message)}", file=sys.stderr)
    return status

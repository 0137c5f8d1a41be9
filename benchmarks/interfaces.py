"""Every command, its Python function and the served model, on simulated tables that nothing was tuned on.

python benchmarks/interfaces.py [ROWS ...] [--only COMMAND ...] [--commands-only]

A command's time is that of its whole process. A function's leaves out the imports, but not loading the model.
Memory is the most that any one process held.
"""

import argparse
import os
import secrets
import shlex
import subprocess
import tempfile
import time
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

import assessment
import numpy as np
import pandas as pd
import psutil
import requests
from generated_properties import creep_life, martensite_start, yield_strength
from timing import STEELFLOW, free_port, run_watched, seconds_of, start_up

from steelflow import api

SIZES = (200, 2000)
CANDIDATES_A_ROW = 10
STEEL = {"C": 0.3, "Mn": 0.8, "Si": 0.25, "Cr": 1, "Ni": 0.5, "Mo": 0.2}
RANGED = STEEL | {"C": "0.3..0.4", "Mn": "0.7..1", "Cr": "0.8..1.1"}
SWEPT = STEEL | {"C": "0.1..0.6"}
TESTED = STEEL | {"temperature": "600C", "stress": 100}
YIELD, HARDNESS = "tempered-yield-strength", "tempered-hardness"
SPACE = {"temperature": "500..650C step 25", "stress": "40..240 step 10"}


def flags(values):
    return shlex.join(f"--set={name}={value}" for name, value in values.items())


def write_tables(rows):
    random, asked = np.random.default_rng(rows), CANDIDATES_A_ROW * rows
    martensite_start(random, rows).to_csv("ms.csv", index=False)
    (creep := creep_life(random, rows)).to_csv("creep.csv", index=False)
    martensite_start(random, asked).iloc[:, :-1].to_csv("ms-new.csv", index=False)
    creep_life(random, asked, tests_a_heat=1).iloc[:, :-1].to_csv("creep-new.csv", index=False)
    creep.iloc[: rows // 10, :-3].to_csv("steels.csv", index=False)
    tempered = yield_strength(random, rows).drop(columns=["Quench medium", "Section (mm)"])
    hardness = 62 * np.tanh(tempered.iloc[:, -1] / 1300) + random.normal(0, 1.5, rows)
    tempered.assign(**{"Hardness (HRC)": hardness.round(1)}).to_csv("tempered.csv", index=False)
    series = (assessment.simulate(4.1, seed) for seed in range(rows // 100))
    heats = [each.assign(Heat=each["Heat"] + f"-{number}") for number, each in enumerate(series)]
    pd.concat(heats)[:rows].to_csv("grade.csv", index=False)
    periods = {"Temperature (°C)": random.uniform(540, 580, rows), "Stress (MPa)": 60, "Hours": 24}
    pd.DataFrame(periods).round(1).to_csv("service.csv", index=False)
    creep.iloc[:5].assign(**{"Stress (MPa)": lambda tests: tests["Stress (MPa)"] + 1}).to_csv(
        "results.csv", index=False
    )


def training():
    """Yield each command that trains. Its function is the command's own code, and is not timed again."""
    targets = "--target 'Yield strength (MPa)' --target 'Hardness (HRC)'"
    for words in (
        "compare ms.csv --models auto --folds 2",
        "compare creep.csv --models auto --folds 2",
        f"compare tempered.csv --models auto --folds 2 {targets}",
        "assess grade.csv",
        "learn creep.csv --rounds 10",
        "reproduce ms ms.csv --seeds 1",
        "reproduce creep creep.csv --rounds 10",
    ):
        yield words, None


def answering():
    yield "data check creep.csv", partial(api.check_table, "creep.csv")
    yield "models", api.list_models
    yield "champion ms 1", partial(api.set_champion, "ms", 1)
    for model, values in (("equations", STEEL), ("ms", STEEL), ("creep", TESTED)):
        yield f"predict {model} {flags(values)}", partial(api.predict, model, values=values)
    for model, table in (("equations", "ms-new.csv"), ("ms", "ms-new.csv"), ("creep", "creep-new.csv")):
        yield f"predict {model} {table} --out answers.csv", partial(api.predict, model, table)
    strength = partial(api.strength, "creep", temperature="600C")
    yield f"strength creep --temperature 600C {flags(STEEL)}", partial(strength, values=STEEL)
    yield "strength creep steels.csv --temperature 600C", partial(strength, "steels.csv")
    yield f"life creep service.csv {flags(STEEL)}", partial(api.life, "creep", "service.csv", values=STEEL)
    yield "fit creep.csv --temperature 600C", partial(api.fit, "creep.csv", temperature="600C")
    for name, values in (("spec", RANGED), ("quench", STEEL), ("sweep", SWEPT), ("explain", STEEL)):
        yield f"{name} ms {flags(values)}", partial(getattr(api, name), "ms", values=values)
    yield f"explain creep {flags(TESTED)}", partial(api.explain, "creep", values=TESTED)
    yield "grades", api.list_grades
    hardness, wanted = {"values": STEEL, "hardness": "35HRC"}, f"--hardness 35HRC {flags(STEEL)}"
    yield f"temper {HARDNESS} {wanted}", partial(api.temper, HARDNESS, **hardness)
    yield f"treat {wanted}", partial(api.treat, **hardness)
    yield (
        f"design --maximise {YIELD} --minimise cost --require '{HARDNESS} <= 45'",
        partial(api.design, maximise=YIELD, minimise="cost", require=f"{HARDNESS} <= 45"),
    )
    yield (
        "design --maximise creep --minimise cost --temperature 600C --hours 10000",
        partial(api.design, maximise="creep", minimise="cost", temperature="600C", hours=10_000),
    )
    yield (
        f"campaign start creep.csv --name lab --heats all {flags(SPACE)}",
        partial(api.start_campaign, "creep.csv", name="other-lab", heats=["all"], space=SPACE, seed=1),
    )
    yield "campaign suggest lab --furnaces 10", partial(api.suggest_tests, "other-lab", furnaces=10)
    yield "campaign record lab results.csv", partial(api.record_results, "other-lab", "results.csv")
    yield "campaign status lab", partial(api.campaign_status, "other-lab")
    yield "export ms --out ms.zip", partial(api.export_experiment, "ms", "other.zip")
    yield "import ms.zip --name copy", partial(api.import_experiment, "other.zip", name="other-copy")


def tableless():
    """Yield how soon each command that serves is ready. speed.py has `ui`."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["STEELFLOW_HOME"] = str(Path(folder, "workspace"))
        Path("study.toml").write_text('table = "simulated-ms"')
        yield "serve", start_up(STEELFLOW, "serve", "study.toml", "--cron", "0 2 29 2 *")
        os.environ["STEELFLOW_ADMIN_PASSWORD"] = secrets.token_hex()
        yield "server", start_up(STEELFLOW, "server", "--port", free_port())


def served(model):
    """Seconds to answer one steel, and a whole table, over HTTP."""
    port, table = free_port(), pd.read_csv(f"{model}-new.csv")
    store = {"MLFLOW_TRACKING_URI": f"sqlite:///{os.environ['STEELFLOW_HOME']}/mlflow.db"}
    path = {"PATH": f"{STEELFLOW.parent}{os.pathsep}{os.environ['PATH']}"}
    command = f"mlflow models serve -m models:/{model}@champion --env-manager local --port {port}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = psutil.Popen(command.split(), env=os.environ | store | path, **quiet)

    def ask(steels):
        body = {"dataframe_split": steels.to_dict("split", index=False)}
        requests.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=600).raise_for_status()

    try:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                ask(table[:1])
                break
            time.sleep(0.2)
        yield f"served {model}, one steel", min(seconds_of(ask, table[:1]) for _ in range(5))
        yield f"served {model}, {model}-new.csv", seconds_of(ask, table)
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()


def measure(rows, only, functions):
    """Yield the work, its command's seconds, CPU seconds and memory, and its function's seconds."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["STEELFLOW_HOME"] = str(Path(folder, "workspace"))
        write_tables(rows)
        for words, function in (*training(), *answering()):
            if words.split()[0] in {"compare", *only} or not only:  # the others need the models
                used = run_watched(STEELFLOW, *shlex.split(words))
                work = words.partition(" --set")[0].partition(" '--set")[0]
                yield work, *used, seconds_of(function) if function and functions else np.nan
        for model in () if only else ("ms", "creep"):
            for work, seconds in served(model):
                yield work, np.nan, np.nan, np.nan, seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", type=int, default=SIZES)
    parser.add_argument("--only", nargs="+", default=(), help="these commands, besides compare")
    parser.add_argument("--commands-only", action="store_true", help="and not their functions")
    given = parser.parse_args()
    print("| Rows | Work | Command (s) | CPU (s) | Memory (GB) | Python or HTTP (s) |\n" + "|---" * 6 + "|")
    for work, seconds in () if given.only else tableless():
        print(f"| | {work} | {seconds:.1f} | | | |", flush=True)
    for rows in given.rows:
        for found in measure(rows, given.only, not given.commands_only):
            line = "| {:,} | {} | {:.1f} | {:.1f} | {:.2f} | {:.2f} |".format(rows, *found)
            print(line.replace(" nan ", " "), flush=True)

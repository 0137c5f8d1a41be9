"""How long steelflow takes, each time against a peer in the same run. Run it while nothing else does.

python benchmarks/speed.py DATA_FOLDER [--only PART ...] [--tables ms ...] [--against OTHER/bin/steelflow]

DATA_FOLDER holds the public tables, with the benchmark tables in bench/. The peers are in the `peers` group.
With --against, another installation is the peer wherever there is no other.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from generated_properties import creep_life, martensite_start
from threadpoolctl import threadpool_limits
from timing import STEELFLOW, best_of, free_port, row, run, run_watched, start_up, timed

from steelflow.auto.model import Auto
from steelflow.data.load import load_table
from steelflow.study import Study

TARGETS = {"ms": "Ms (K)", "creep-new-alloys": "Rupture life (h)", "creep-known-heats": "Rupture life (h)"}
IMPORTS = (sys.executable, "-c", "import pandas, sklearn.ensemble")
FLOW_IMPORTS = (sys.executable, "-c", "from prefect import flow; import mlflow, sklearn.ensemble")
STEEL = [f"--set={content}" for content in ("C=0.4", "Mn=0.8", "Si=0.25", "Cr=1", "Ni=0.1", "Mo=0.2")]


class Installation:
    """A `steelflow` command, with a folder for its workspaces."""

    def __init__(self, command, folder):
        self.command, self.folder = command, folder
        folder.mkdir()

    def words(self, workspace, *arguments):
        """Choose a workspace, and return a command to run in it."""
        os.environ["STEELFLOW_HOME"] = str(self.folder / workspace)
        return self.command, *arguments

    def run(self, workspace, *arguments):
        return run(*self.words(workspace, *arguments))

    def simulated(self, make, rows):
        make(np.random.default_rng(rows), rows).to_csv(
            path := self.folder / f"{make.__name__}-{rows}.csv", index=False
        )
        return path

    @cached_property
    def used(self):
        """The name of a workspace that has had a run, which has also compiled what is compiled only once."""
        self.run("used", "compare", self.simulated(creep_life, 60), "--models=auto", "--folds=2")
        return "used"


class Bench:
    """One benchmark table, as one installation does it."""

    def __init__(self, data, name, installation):
        self.name, self.installation, self.folder = name, installation, installation.folder / name
        self.study = Study(
            table=str(data / "bench" / f"{name}.csv"), target=TARGETS[name], fold_column="fold"
        )

    @cached_property
    def table(self):
        return load_table(self.study.table, self.study)

    def compare(self, workspace, *flags):
        _, out = self.installation.used, self.folder / workspace / "out"
        reading = (self.study.table, "--target", self.study.target, "--fold-column", "fold")
        seconds = self.installation.run(self.folder / workspace, "compare", *reading, "--out", out, *flags)
        return seconds, pd.read_csv(out / "leaderboard.csv", index_col="model")

    @cached_property
    def default(self):
        return self.compare("default")

    @cached_property
    def auto(self):
        return self.compare("auto", "--models", "auto")

    def predicting(self, *arguments):
        """Return the command that predicts with the table's `auto`."""
        _ = self.auto
        return self.installation.words(self.folder / "auto", "predict", self.name, *arguments)

    @property
    def inputs(self):
        return pd.read_csv(self.study.table).drop(columns=["fold", self.study.target])


def errors_of(scores):
    return "auto MAE {mae:.3f}, RMSE {rmse:.3f}".format(**scores.loc["auto"])


def compare(bench, given):
    seconds, scores = bench.default
    yield row(f"{bench.name}: default compare", seconds, note=errors_of(scores))
    yield row(f"{bench.name}: the same again", bench.compare("default")[0])


def stock(bench, given):
    """With --stock-folds the script runs only those, and its time is scaled to the five and the final fit."""
    from stock_search import LEARNERS, stock_search

    seconds, _ = bench.default
    folds = given.stock_folds
    theirs = stock_search(bench.table, folds=folds)
    ours = pd.read_csv(bench.folder / "default" / "out" / "predictions.csv")
    ours = ours[ours["fold"].isin(folds or ours["fold"])]
    on_scale = np.log10 if bench.table.schema.scale == "log" else np.asarray
    errors = abs(on_scale(ours["predicted"]) - on_scale(ours["observed"]))
    errors = pd.Series(errors, ours.index).groupby(ours["model"]).mean()
    note = "; ".join(f"{name} MAE {errors[name]:.3f} / {theirs['mae'][name]:.3f}" for name in LEARNERS)
    total = theirs["seconds"].sum() * (6 / len(folds) if folds else 1)
    yield row(f"{bench.name}: default compare, against the stock script", seconds, total, note)


def autogluon(bench, given):
    seconds, scores = bench.auto
    sample, rows = bench.table.sample, bench.folder / "rows.csv"
    sample.X.assign(y=sample.y, bag=sample.groups % 5, fold=bench.table.folds).to_csv(rows, index=False)
    metric = "mae" if bench.table.schema.scale == "linear" else "rmse"
    script = Path(__file__).with_name("autogluon_peer.py")
    peer = (STEELFLOW.with_name("uv"), "run", "--quiet", "--script", script, rows, metric)
    peer_seconds, error = map(float, subprocess.check_output(peer).split()[-2:])
    note = f"{metric.upper()} {scores[metric]['auto']:.3f} against {error:.3f}"
    yield row(f"{bench.name}: --models auto, against AutoGluon", seconds, peer_seconds, note)


def auto(bench, given):
    seconds, scores = bench.auto
    yield row(f"{bench.name}: --models auto", seconds, note=errors_of(scores))


def overhead(bench, given):
    seconds, _ = bench.default
    bare = run(sys.executable, Path(__file__).with_name("untracked.py"), bench.study.model_dump_json())
    work = f"{bench.name}: default compare, against no Prefect or MLflow"
    yield row(work, seconds, bare, f"they take {1 - bare / seconds:.1%} of a new workspace's run")


def predict(bench, given):
    one = [f"--set={name}={value}" for name, value in bench.inputs.iloc[0].items()]
    imports, seconds = best_of(5, IMPORTS, bench.predicting(*one))
    yield row(f"{bench.name}: predict one steel, against importing pandas and scikit-learn", seconds, imports)


def million(bench, given):
    """Every row is another steel, which is the dearest case."""
    steels = bench.inputs.sample(given.predictions, replace=True, random_state=0)
    contents = [column.header for column in bench.table.schema.inputs if column.role == "element"]
    steels[contents] *= np.random.default_rng(0).uniform(0.9, 1, (len(steels), len(contents)))
    command = bench.predicting(bench.folder / "candidates.csv", "--out", bench.folder / "answers.csv")
    steels.round(4).to_csv(bench.folder / "candidates.csv", index=False)
    seconds, _, memory = run_watched(*command)
    yield row(f"{bench.name}: predict {len(steels):,} rows", seconds, note=f"{memory:.2f} GB")


def start(installation, given):
    commands = (STEELFLOW, "predict", "equations", *STEEL), (STEELFLOW, "--help")
    imports, *ours = best_of(5, IMPORTS, *commands)
    for work, seconds in zip(("predict equations", "--help"), ours, strict=True):
        yield row(f"{work}, against importing pandas and scikit-learn", seconds, imports)


def small(installation, given):
    used, (imports,) = installation.used, best_of(2, FLOW_IMPORTS)
    for kind, make in (("Ms", martensite_start), ("creep", creep_life)):
        command = "compare", installation.simulated(make, 200), "--models=auto"
        seconds = installation.run(used, *command)
        note = f"{seconds / imports:.2f} times the imports"
        yield row(f"--models auto, 200 {kind} rows, used workspace", seconds, note=note)
        yield row(f"--models auto, 200 {kind} rows, new workspace", installation.run(kind, *command))


def large(installation, given):
    out, table = installation.folder / "large", installation.simulated(creep_life, 5000)
    seconds = installation.run(installation.used, "compare", table, "--models=auto", "--out", out)
    scores = pd.read_csv(out / "leaderboard.csv", index_col="model")
    yield row("--models auto, 5,000 creep rows", seconds, note=errors_of(scores))


def step(installation, given):
    """One fit on either side of where the inner folds, and then the final model, become approximate."""
    sample = load_table(str(path := installation.simulated(creep_life, 6000)), Study(table=str(path))).sample
    new = sample.take(np.arange(4500, len(sample)))

    def fitted(rows):
        some = sample.take(np.arange(rows))
        with threadpool_limits(1):
            seconds, model = timed(Auto("rupture").fit, some.X, some.y, heats=some.heats, runout=some.runout)
        return seconds, np.sqrt(np.mean((model.predict(new.X) - new.y) ** 2))

    fitted(1000)  # to load what is compiled
    for sizes in ((2700, 2800), (3950, 4050)):
        (exact, exact_error), (approximate, error) = map(fitted, sizes)
        note = f"RMSE {error:.4f} against {exact_error:.4f}"
        yield row("fit auto to {1:,} creep rows, against {0:,}".format(*sizes), approximate, exact, note)


def demo(installation, given):
    _ = installation.used
    yield row("demo", installation.run("demo", "demo"))


def ui(installation, given):
    command = installation.words(installation.used, "ui", "--no-browser", "--port")
    yield row("ui ready", min(start_up(*command, free_port()) for _ in range(2)))


def suggest(installation, given):
    campaign = partial(installation.run, installation.used, "campaign")
    space = "--set=temperature=500..650C step 25", "--set=stress=40..240 step 10"
    campaign("start", installation.simulated(creep_life, 200), "--name=lab", "--heats=all", *space)
    yield row(
        "campaign suggest, 200 rows", min(campaign("suggest", "lab", "--furnaces=10") for _ in range(2))
    )


def scale(installation, given, make=martensite_start):
    (few, *_), (many, _, memory) = (
        run_watched(*installation.words("scale", "compare", installation.simulated(make, rows)))
        for rows in (2_000, 20_000)
    )
    note = f"{memory:.2f} GB in any one process"
    yield row(f"{make.__name__}: compare 20,000 rows, against 2,000", many, few, note)


def scale_creep(installation, given):
    return scale(installation, given, creep_life)


def engine(installation, given):
    import gp_engine

    yield from gp_engine.run(given.data, nine_starts=True)


EACH_TABLE = (auto, compare, overhead, predict, million, autogluon, stock)
ONCE = (small, ui, suggest, demo, large, step, start, engine, scale, scale_creep)
WITHOUT_PEER = (auto, compare, million, small, ui, suggest, demo, large)


def measured(part, subjects, given):
    """Yield a part's rows. The other installation, if there is one, is the peer of a part that has none."""
    ours, *others = (part(subject, given) for subject in subjects)
    for found in ours:
        if others and part in WITHOUT_PEER:
            theirs = next(others[0])
            notes = "; against ".join(filter(None, [found["note"], theirs["note"]]))
            found = row(found["work"], found["ours"], theirs["ours"], notes)
        yield found


if __name__ == "__main__":
    parts = [part.__name__ for part in (*ONCE, *EACH_TABLE)]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tables", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--against", type=Path, help="the command steelflow of another installation")
    parser.add_argument("--predictions", type=int, default=1_000_000, help="the rows of the part million")
    parser.add_argument("--stock-folds", nargs="+", type=int, help="by default all")
    parser.add_argument("--keep", type=Path, help="a new folder to keep the workspaces in")
    given = parser.parse_args()
    print("| Work | Ours (s) | Peer (s) | Peer / ours | Note |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        if given.keep:
            given.keep.mkdir(parents=True)
        folder = (given.keep or Path(scratch)).resolve()
        commands = {"ours": STEELFLOW, "theirs": given.against}
        installations = [
            Installation(command, folder / whose) for whose, command in commands.items() if command
        ]
        calls = [(part, installations) for part in ONCE]
        for name in given.tables:
            benches = [Bench(given.data.resolve(), name, each) for each in installations]
            calls += [(part, benches) for part in EACH_TABLE]
        for part, subjects in calls:
            for found in measured(part, subjects, given) if part.__name__ in given.only else ():
                line = "| {work} | {ours:.2f} | {peer:.2f} | {ratio:.2f} | {note} |".format(**found)
                print(line.replace(" nan ", " "), flush=True)

"""Every speed target, each as a ratio from one run on this machine. Run it while nothing else does.

python benchmarks/speed.py DATA_FOLDER [--only PART ...] [--tables ms ...] [--stock-folds 0]

DATA_FOLDER holds the public tables, with the benchmark tables in bench/. The peers are in the `peers` group.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from generated_properties import creep_life, martensite_start
from timing import STEELFLOW, best_of, row, run, run_watched

from steelflow.data.load import load_table
from steelflow.study import Study

TARGETS = {"ms": "Ms (K)", "creep-new-alloys": "Rupture life (h)", "creep-known-heats": "Rupture life (h)"}
IMPORTS = (sys.executable, "-c", "import pandas, sklearn.ensemble")
STEEL = [f"--set={content}" for content in ("C=0.4", "Mn=0.8", "Si=0.25", "Cr=1", "Ni=0.1", "Mo=0.2")]


class Bench:
    """One benchmark table, in a workspace of its own."""

    def __init__(self, data, name, scratch):
        self.name, self.folder = name, scratch / name
        self.study = Study(
            table=str(data / "bench" / f"{name}.csv"), target=TARGETS[name], fold_column="fold"
        )

    @cached_property
    def table(self):
        return load_table(self.study.table, self.study)

    def compare(self, workspace, *flags):
        os.environ["STEELFLOW_HOME"] = str(self.folder / workspace)
        out = self.folder / workspace / "out"
        reading = (self.study.table, "--target", self.study.target, "--fold-column", "fold")
        seconds = run(STEELFLOW, "compare", *reading, "--out", out, *flags)
        return seconds, pd.read_csv(out / "leaderboard.csv", index_col="model")

    @cached_property
    def default(self):
        return self.compare("default")

    @cached_property
    def auto(self):
        return self.compare("auto", "--models", "auto")

    def ready_to_predict(self):
        """Choose a workspace that has the model, and give the table's inputs."""
        _ = self.auto
        os.environ["STEELFLOW_HOME"] = str(self.folder / "auto")
        return pd.read_csv(self.study.table).drop(columns=["fold", self.study.target])


def errors_of(scores):
    return "auto MAE {mae:.3f}, RMSE {rmse:.3f}".format(**scores.loc["auto"])


def compare(bench, given):
    seconds, scores = bench.default
    yield row(f"{bench.name}: default compare", seconds, note=errors_of(scores))
    yield row(f"{bench.name}: the same again, against its first run", bench.compare("default")[0], seconds)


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
    peer = ("uv", "run", "--quiet", "--script", Path(__file__).with_name("autogluon_peer.py"), rows, metric)
    peer_seconds, error = map(float, subprocess.check_output(peer).split()[-2:])
    note = f"{metric.upper()} {scores[metric]['auto']:.3f} against {error:.3f}"
    yield row(f"{bench.name}: --models auto, against AutoGluon", seconds, peer_seconds, note)


def auto(bench, given):
    seconds, scores = bench.auto
    yield row(f"{bench.name}: --models auto", seconds, note=errors_of(scores))


def overhead(bench, given):
    seconds, _ = bench.default
    untracked = Path(__file__).with_name("untracked.py")
    bare = run(sys.executable, untracked, bench.study.model_dump_json())
    # The first run also made the workspace's two databases. This one finds them, but no results.
    shutil.rmtree(bench.folder / "default" / "cache")
    later, _ = bench.compare("default", "--name", "later")
    for which, tracked in (("first", seconds), ("later", later)):
        work = f"{bench.name}: a workspace's {which} compare, against no Prefect or MLflow"
        yield row(work, tracked, bare, f"{1 - bare / tracked:.1%} of the run")


def predict(bench, given):
    steels = bench.ready_to_predict()
    one = [f"--set={name}={value}" for name, value in steels.iloc[0].items()]
    imports, seconds = best_of(5, IMPORTS, (STEELFLOW, "predict", bench.name, *one))
    yield row(f"{bench.name}: predict one steel, against importing pandas and scikit-learn", seconds, imports)


def million(bench, given):
    """Every row is another steel, which is the dearest case."""
    steels = bench.ready_to_predict()
    steels = steels.sample(1_000_000, replace=True, random_state=0)
    contents = [column.header for column in bench.table.schema.inputs if column.role == "element"]
    steels[contents] *= np.random.default_rng(0).uniform(0.9, 1, (len(steels), len(contents)))
    candidates, answers = bench.folder / "candidates.csv", bench.folder / "answers.csv"
    steels.round(4).to_csv(candidates, index=False)
    seconds, memory = run_watched(STEELFLOW, "predict", bench.name, candidates, "--out", answers)
    yield row(f"{bench.name}: predict a million rows", seconds, note=f"{memory:.2f} GB")


def start(folder, given):
    imports, *ours = best_of(5, IMPORTS, (STEELFLOW, "predict", "equations", *STEEL), (STEELFLOW, "--help"))
    for work, seconds in zip(("predict equations", "--help"), ours, strict=True):
        yield row(f"{work}, against importing pandas and scikit-learn", seconds, imports)


def scale(folder, given, make=martensite_start):
    os.environ["STEELFLOW_HOME"], found = str(folder / "scale"), []
    for rows in (2_000, 20_000):
        path = folder / f"{make.__name__}-{rows}.csv"
        make(np.random.default_rng(0), rows).to_csv(path, index=False)
        found.append(run_watched(STEELFLOW, "compare", path))
    (small, _), (large, memory) = found
    note = f"{large / small:.1f} times as long, {memory:.2f} GB in any one process"
    yield row(f"{make.__name__}: compare 20,000 rows, against 2,000", large, small, note)


def scale_creep(folder, given):
    return scale(folder, given, creep_life)


def engine(folder, given):
    import gp_engine

    yield from gp_engine.run(given.data, nine_starts=True)


def interfaces(folder, given):
    from interfaces import measure

    for work, rows, command, function in measure():
        yield row(f"{work}, {rows:,} rows", command, note=f"{function:.2f} s from Python or over HTTP")


EACH_TABLE = (compare, overhead, auto, predict, autogluon, million, stock)
ONCE = (start, engine, scale, scale_creep, interfaces)

if __name__ == "__main__":
    parts = [part.__name__ for part in (*EACH_TABLE, *ONCE)]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tables", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--stock-folds", nargs="+", type=int, help="by default all")
    parser.add_argument("--keep", type=Path, help="a new folder to keep the workspaces in")
    given = parser.parse_args()
    print("| Work | Ours (s) | Peer (s) | Peer / ours | Note |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        if given.keep:
            given.keep.mkdir(parents=True)
        folder = (given.keep or Path(scratch)).resolve()
        benches = [Bench(given.data, name, folder) for name in given.tables]
        calls = [(part, bench) for bench in benches for part in EACH_TABLE] + [(p, folder) for p in ONCE]
        for part, subject in calls:
            for found in part(subject, given) if part.__name__ in given.only else ():
                line = "| {work} | {ours:.2f} | {peer:.2f} | {ratio:.2f} | {note} |".format(**found)
                print(line.replace(" nan ", " "), flush=True)

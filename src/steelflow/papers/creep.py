"""The creep paper: three ways to an interval for rupture life, and active learning."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import pandas as pd
from scipy.special import ndtr

from steelflow.arrays import Floats
from steelflow.evaluation.metrics import PROBABILITIES, score
from steelflow.families import FAMILIES
from steelflow.learning import replay
from steelflow.learning.replay_settings import ROUNDS, ReplayConfig
from steelflow.learning.settings import LEAST_RESULTS, StrategyName
from steelflow.learning.surrogate import Forecast, feature_map_for
from steelflow.models.base import Model
from steelflow.models.catboost import CatBoostQuantiles
from steelflow.models.gaussian_process import SearchedProcess
from steelflow.models.gp import Kernel
from steelflow.papers import creep_paper
from steelflow.papers.creep_rows import leaks, without_leaks
from steelflow.papers.reproduction import (
    CASE_PHRASES,
    CASE_TITLES,
    PARTS,
    Case,
    Findings,
    Fit,
    PaperSplit,
    Reproduction,
    Step,
    mean_and_spread,
    score_table,
)
from steelflow.sample import Sample
from steelflow.scale import from_scale
from steelflow.storage import Storable
from steelflow.tables.table import Table
from steelflow.tuning.search import build
from steelflow.tuning.training import Checkpoint, assign_folds

AUTHORS: StrategyName = "kmeans-hours"
IN_LOGARITHMS: StrategyName = "kmeans-variance"  # shows what ranking in hours costs
STRATEGIES: tuple[StrategyName, ...] = ("random", AUTHORS, IN_LOGARITHMS)

# Each score's title, the factor that it is shown at, and its decimal places.
MEASURES = {"pearson": ("r", 1, 3), "coverage": ("coverage (%)", 100, 1)}
CALIBRATED = 0.02  # from 95% coverage; the paper counts 96.4% as well calibrated
_LEARNING_COST = 5.0


@dataclass(frozen=True)
class CreepFit(Fit, tag="creep-paper-fit"):
    """`predicted` (n, 3) is in hours: the lower end, the prediction and the upper end."""

    kernel: Kernel | None


def splits(sample: Sample, case: Case) -> list[PaperSplit]:
    folds = assign_folds(
        sample, creep_paper.FOLDS, "groups" if case == "held-out" else "rows", creep_paper.FOLD_SEED
    )
    rows = np.arange(len(sample))
    return [
        PaperSplit(case, creep_paper.FOLD_SEED, fold, rows[folds != fold], rows[:0], rows[folds == fold])
        for fold in range(creep_paper.FOLDS)
    ]


def fit_creep(name: str, sample: Sample, split: PaperSplit, checkpoint: Checkpoint) -> CreepFit:
    """Fit a family with its defaults, which are the paper's settings, with no search and no calibration."""
    began, training = perf_counter(), sample.take(split.train)
    model = build(FAMILIES[name]).fit(training.X, training.y)
    seconds = perf_counter() - began
    bands, hours = bands_in_hours(model, sample.X), from_scale(sample.y, "log")
    median = model.predict(sample.X)
    scores = {
        part: paper_scores(hours[rows], bands[rows]) | _median_scores(sample.y[rows], median[rows])
        for part, rows in (("train", split.train), ("test", split.test))
    }
    kernel = model.process_.kernel_ if isinstance(model, SearchedProcess) else None
    return CreepFit(name, split, bands, scores, model.get_params(), 0.0, seconds, kernel)


def bands_in_hours(model: Model, X: pd.DataFrame) -> Floats:
    """Back-transform as the paper does, so quantiles may cross and a lower end may be negative."""
    if isinstance(model, CatBoostQuantiles):
        return from_scale(model.raw_quantiles(X), "log")
    if not isinstance(model, SearchedProcess):
        return from_scale(model.predict_quantiles(X, np.array([0.025, 0.5, 0.975])), "log")
    median, above = model.predict_quantiles(X, ndtr([0.0, 1.0])).T
    mean = Forecast(median, (above - median) ** 2, 0.0).unlogged_mean
    return np.asarray(mean[:, None] * (1 + np.outer(np.log(10) * (above - median), [-2, 0, 2])))


def as_quantiles(bands: Floats) -> Floats:
    """Pad bands to the shape that scores and charts take. Only the median and 95% interval mean anything."""
    side = len(PROBABILITIES) // 2
    return np.repeat(bands, [side, 1, side], axis=1)


def paper_scores(hours: Floats, bands: Floats) -> dict[str, float]:
    """Return Pearson's r and the coverage in hours, and how many intervals are unsound."""
    found, (lower, middle, upper) = _score(hours, bands), bands.T
    return {
        "pearson": found["pearson"],
        "coverage": found["coverage"],
        "rows": len(hours),
        "crossed": int(np.sum((middle < lower) | (middle > upper))),
        "below_zero": int(np.sum(lower < 0)),
    }


def _median_scores(y: Floats, median: Floats) -> dict[str, float]:
    """Score the median, free of the back-transform: its r in hours, and its RMSE in log10 hours."""
    bands = np.repeat(median[:, None], 3, axis=1)
    in_hours = _score(from_scale(y, "log"), from_scale(bands, "log"))
    return {"pearson_median": in_hours["pearson"], "rmse": _score(y, bands)["rmse"]}


def _score(measured: Floats, bands: Floats) -> dict[str, float]:
    return score(measured, np.zeros(len(measured), dtype=bool), as_quantiles(bands))


@dataclass(frozen=True)
class PaperReplay(Storable, tag="paper-replay"):
    case: Case
    curve: pd.DataFrame  # `pearson_unlogged` is the paper's score


def learn(
    table: Table,
    case: Case,
    protocol: ReplayConfig,
    strategy: StrategyName,
    number: int,
    checkpoint: Checkpoint,
) -> PaperReplay:
    repeat = (
        on_new_steels(table, protocol, number)
        if case == "held-out"
        else replay.begin([table], protocol, number)
    )
    return PaperReplay(
        case, replay.curves_of({(strategy, number): replay.play([table], protocol, repeat, strategy)})
    )


def on_new_steels(table: Table, protocol: ReplayConfig, number: int) -> replay.ReplayRepeat:
    """Begin a repeat whose test rows are whole compositions. Repeats take the folds in turn."""
    sample, folds = table.sample, round(1 / protocol.test_share)
    tested = assign_folds(sample, folds, "groups", protocol.seed + number // folds) == number % folds
    rest = np.random.default_rng([protocol.seed, number]).permutation(np.flatnonzero(~tested))
    start, pool = np.split(rest, [max(round(protocol.start * len(rest)), LEAST_RESULTS)])
    feature_map = feature_map_for(
        protocol.model, table.schema.property.recipe, sample.take(start), sample.X.iloc[pool]
    )
    return replay.ReplayRepeat(
        number, np.flatnonzero(tested), start, np.sort(pool), (feature_map,), (feature_map.kernel(),)
    )


@dataclass(frozen=True)
class CreepFindings(Findings):
    fits: Sequence[CreepFit]
    scores: pd.DataFrame

    def tested(self, case: Case, model: str) -> Floats:
        """Return every row's band (n, 3) in hours, from the fold that held it out."""
        fits = [fit for fit in self.fits if (fit.split.case, fit.model) == (case, model)]
        bands = np.empty_like(fits[0].predicted)
        for fit in fits:
            bands[fit.split.test] = fit.predicted[fit.split.test]
        return bands


def _file(stem: str, case: Case) -> str:
    return f"{stem}.csv" if case == "paper" else f"{stem}-{case}.csv"


class CreepReproduction(Reproduction):
    files = tuple(_file(stem, case) for stem in ("scores", "curves") for case in CASE_TITLES)

    @property
    def length(self) -> dict[str, int]:
        return {"rounds": self.protocol.rounds or ROUNDS}

    @property
    def cases(self) -> dict[Case, Table]:
        """Return each case's table. Each case differs from the one before in one thing."""
        cases: dict[Case, Table] = {"paper": self.table}
        if leaks(self.table):
            cases["no-leaks"] = without_leaks(self.table)
        if len(np.unique(self.table.sample.groups)) >= creep_paper.FOLDS:
            cases["held-out"] = without_leaks(self.table)
        return cases

    def steps(self) -> list[Step]:
        cases = self.cases
        loop = ReplayConfig(self.length["rounds"], model="plain", seed=self.protocol.seed)
        fits = [
            Step(f"{name} {split.label}", fit_creep, (name, table.sample, split), FAMILIES[name].cost)
            for case, table in cases.items()
            for split in splits(table.sample, case)
            for name in creep_paper.MODELS
        ]
        replays = [
            Step(
                f"{strategy} {case} repeat {number}",
                learn,
                (table, case, loop, strategy, number),
                _LEARNING_COST,
            )
            for case, table in cases.items()
            for strategy in STRATEGIES
            for number in range(self.protocol.seeds)
        ]
        return fits + replays

    def conclude(self, results: Sequence[CreepFit | PaperReplay]) -> CreepFindings:
        fits = [result for result in results if isinstance(result, CreepFit)]
        played = [result for result in results if isinstance(result, PaperReplay)]
        scores, tables, curves = score_table(fits).drop(columns="seed"), {}, {}
        for case in self.cases:
            curve = pd.concat([each.curve for each in played if each.case == case], ignore_index=True)
            tables[_file("scores", case)] = scores[scores.case == case].drop(columns="case")
            tables[_file("curves", case)] = curves[case] = curve.drop(
                columns=["best", "stopped"], errors="ignore"
            )
        headline, detail = verdict(scores, stands_in=self.protocol.on_public_table)
        return CreepFindings(headline, detail, _summary(scores), fits, tables, curves, scores)


def mean_test_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Average the test scores over the folds, by case and model."""
    return scores[scores.part == "test"].groupby(["case", "model"]).mean(numeric_only=True)


def verdict(scores: pd.DataFrame, *, stands_in: bool) -> tuple[str, str]:
    """Test the paper's conclusion, that the Gaussian process has the highest r and calibrated intervals."""
    means, sentences, degrees = mean_test_scores(scores), [], {}
    for case in scores.case.unique():
        own, process = means.loc[case], means.loc[case, "gp"]
        leader, unbounded = own.pearson.fillna(-1).idxmax(), process.below_zero / process.rows
        # An interval that reaches below zero covers every short life, and says nothing of it.
        calibrated = abs(process.coverage - 0.95) <= CALIBRATED and unbounded < 0.5
        degrees[case] = ("does not hold", "partly holds", "holds")[(leader == "gp") + int(calibrated)]
        rank = f"against {own.pearson[leader]:.3f} for {FAMILIES[leader].title}"
        caveat = f", but reaches below zero hours for {unbounded:.0%}" if unbounded >= 0.01 else ""
        sentences.append(
            f"{CASE_PHRASES[case].capitalize()} the Gaussian process has r = {process.pearson:.3f}, "
            f"{'the highest of the three' if leader == 'gp' else rank}. Its 95% interval covers "
            f"{process.coverage:.1%} of the test rows{caveat}."
        )
    published = creep_paper.SCORES["gp"]["test"]
    sentences.append(
        f"The paper gives {published['pearson'][0]:.2f} and {published['coverage'][0]:.1%}"
        f"{', on its own table, for which a public one stands in here' if stands_in else ''}."
    )
    headline = f"The case for the Gaussian process {degrees['paper']} under the paper's protocol"
    if "held-out" in degrees:
        headline += f", and {degrees['held-out']} for new compositions"
    return headline, " ".join(sentences)


def _summary(scores: pd.DataFrame) -> pd.DataFrame:
    by_fold, rows = scores.groupby(["case", "model", "part"]), []
    for name in creep_paper.MODELS:
        for measure, (title, factor, places) in MEASURES.items():
            for part in PARTS:
                published = (f"{factor * x:.{places}f}" for x in creep_paper.SCORES[name][part][measure])
                ours = {
                    CASE_TITLES[case]: mean_and_spread(
                        factor * by_fold.get_group((case, name, part))[measure], places
                    )
                    for case in scores.case.unique()
                }
                label = f"{FAMILIES[name].title}, {part} {title}"
                rows.append({"Score in hours": label, "Published": " ± ".join(published), **ours})
    return pd.DataFrame(rows)

"""What one job of a comparison finds, and one model's out-of-fold predictions gathered from its jobs."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from steelflow.arrays import Floats, Ints
from steelflow.evaluation.metrics import median_of, score
from steelflow.families import family_named
from steelflow.models.base import Settings
from steelflow.sample import Sample
from steelflow.storage import Storable
from steelflow.tuning.training import Trial

FINAL = -1  # the fit on every row
BACKTEST = -2  # the fit with the clock stopped early


@dataclass(frozen=True)
class Job(Storable, tag="job"):
    model: str
    fold: int  # a fold's number, FINAL or BACKTEST
    by_source: bool = False  # the fold is one of those that hold whole sources out


@dataclass(frozen=True)
class FoldResult(Storable, tag="fold-result"):
    job: Job
    held_out: Ints  # positions in the table's sample; none for FINAL
    quantiles: Floats  # (held out, PROBABILITIES), on the modelling scale
    settings: Settings
    trials: tuple[Trial, ...]
    search_seconds: float
    training_seconds: float
    prediction_seconds: float
    notes: tuple[str, ...] = ()
    row_details: dict[str, Any] = field(default_factory=dict)  # arrays over `held_out`
    inner_scores: dict[str, dict[str, float]] = field(default_factory=dict)
    importances: dict[str, float] = field(default_factory=dict)
    formula: dict[str, float] | None = None
    set_aside: tuple[int, ...] = ()  # positions in the job's training rows, which for FINAL are the table's
    out_of_fold: Floats | None = None  # as `Trained` has it

    @property
    def seconds(self) -> float:
        return self.search_seconds + self.training_seconds + self.prediction_seconds


def name_in_text(model: str) -> str:
    """Return a model's title without the comma that would confuse a sentence: Andrews (linear)."""
    title, _, variant = family_named(model).title.partition(", ")
    return f"{title} ({variant})" if variant else title


STAGES = ("search_seconds", "training_seconds", "prediction_seconds")


@dataclass(frozen=True)
class HeldOut:
    model: str
    quantiles: Floats  # (rows, PROBABILITIES), each row from the fold that held it out
    details: dict[str, Any]  # arrays (rows,)
    scores: dict[str, float]  # pooled over all rows
    fold_scores: pd.DataFrame  # a row for each fold
    folds: tuple[FoldResult, ...]
    final: FoldResult

    @classmethod
    def gather(cls, sample: Sample, results: dict[int, FoldResult]) -> Self:
        """Put the model's results, given by fold number, back in the table's order."""
        folds = tuple(results[fold] for fold in sorted(results) if fold >= 0)
        order = np.argsort(np.concatenate([fold.held_out for fold in folds]))
        quantiles = np.concatenate([fold.quantiles for fold in folds])[order]
        details = {
            name: np.concatenate([fold.row_details[name] for fold in folds])[order]
            for name in folds[0].row_details
            if all(name in fold.row_details for fold in folds)
        }
        pooled = score(sample.y, sample.runout, quantiles)
        by_fold = pd.DataFrame(
            [score(sample.y[fold.held_out], sample.runout[fold.held_out], fold.quantiles) for fold in folds]
        )
        return cls(folds[0].job.model, quantiles, details, pooled, by_fold, folds, results[FINAL])

    @property
    def title(self) -> str:
        return family_named(self.model).title

    @property
    def name_in_text(self) -> str:
        return name_in_text(self.model)

    @property
    def is_equation(self) -> bool:
        return family_named(self.model).kind == "equation"

    @property
    def predicted(self) -> Floats:
        return median_of(self.quantiles)

    @property
    def timings(self) -> dict[str, float]:
        """Each of STAGES, summed over the folds and the final fit."""
        return {stage: sum(getattr(fit, stage) for fit in (*self.folds, self.final)) for stage in STAGES}

    @property
    def seconds(self) -> float:
        return sum(self.timings.values())

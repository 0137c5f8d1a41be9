"""A finished comparison: every model's held-out predictions, the leaderboard and the verdict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from steelflow.arrays import Labels
from steelflow.errors import SteelflowError
from steelflow.evaluation.heat_errors import heat_errors, heat_names
from steelflow.evaluation.metrics import SCORES, interval_of
from steelflow.evaluation.plan import CvPlan
from steelflow.evaluation.results import BACKTEST, FINAL, STAGES, FoldResult, HeldOut
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.evaluation.verdict import Verdict, reach_verdict
from steelflow.study import Study
from steelflow.tables.table import Table


@dataclass(frozen=True)
class Comparison:
    study: Study
    table: Table
    plan: CvPlan
    held_out: dict[str, HeldOut]  # by model, the least mean absolute error first
    failures: dict[str, str]  # by model, the reason
    backtest: FoldResult | None
    verdict: Verdict

    @property
    def featured(self) -> HeldOut:
        """The registered model or, if that failed, the best."""
        return self.held_out.get(self.plan.registered) or next(iter(self.held_out.values()))

    @property
    def errors(self) -> ErrorScale:
        return ErrorScale.of(self.table.schema)

    @cached_property
    def heats(self) -> Labels:
        """The name of each row's heat."""
        return heat_names(self.table)

    @cached_property
    def heat_errors(self) -> pd.DataFrame:
        """The featured model's bias and coverage on each heat, the worst first."""
        return heat_errors(self.table, self.heats, self.featured.quantiles)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """Every model's scores, with errors in the user's unit."""
        errors = self.errors
        rows = [
            {
                "model": name,
                **errors.scores(model.scores),
                **{f"{key}_std": sd for key, sd in errors.scores(model.fold_scores.std().to_dict()).items()},
                **model.timings,
                "status": "ok",
            }
            for name, model in self.held_out.items()
        ]
        rows += [{"model": name, "status": f"failed: {reason}"} for name, reason in self.failures.items()]
        columns = ["model", *SCORES, *(f"{s}_std" for s in SCORES), *STAGES, "status"]
        return pd.DataFrame(rows, columns=columns).assign(error_unit=errors.unit)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every model's held-out prediction of every row, in the target's own unit."""
        heats = heat_names(self.table, by_row=True)
        each = (self._predictions_of(model).assign(heat=heats) for model in self.held_out.values())
        return pd.concat(each, ignore_index=True)

    def _predictions_of(self, model: HeldOut) -> pd.DataFrame:
        sample, convert = self.table.sample, self.table.schema.to_user_unit
        lower, upper = interval_of(model.quantiles)
        lower50, upper50 = interval_of(model.quantiles, 0.5)
        return pd.DataFrame(
            {
                "row": self.table.rows,
                "model": model.model,
                "fold": np.array(self.plan.fold_labels)[self.plan.folds],
                "observed": self._observed,
                "runout": sample.runout.astype(int),
                "predicted": convert(model.predicted),
                "lower": convert(lower),
                "upper": convert(upper),
                "lower50": convert(lower50),
                "upper50": convert(upper50),
            }
        )

    @cached_property
    def _observed(self) -> list[float]:
        # Ten digits undo the rounding of the trip through units and logarithms.
        return [float(f"{value:.10g}") for value in self.table.schema.to_user_unit(self.table.sample.y)]


def assemble(
    study: Study, table: Table, plan: CvPlan, results: list[FoldResult], failures: dict[str, str]
) -> Comparison:
    """Build the comparison. `results` holds every job of each model that is not in `failures`."""
    by_model: dict[str, dict[int, FoldResult]] = {name: {} for name in plan.models}
    source_folds: dict[str, dict[int, FoldResult]] = {}
    for result in results:
        (source_folds if result.job.by_source else by_model).setdefault(result.job.model, {})[
            result.job.fold
        ] = result
    finished = [HeldOut.gather(table.sample, jobs) for name, jobs in by_model.items() if name not in failures]
    if not finished:
        reasons = " ".join(f"{name}: {reason}" for name, reason in failures.items())
        raise SteelflowError(f"Every model failed on {table.source}. {reasons}")
    held_out = {model.model: model for model in sorted(finished, key=lambda model: model.scores["mae"])}
    backtest = by_model[plan.registered].get(BACKTEST) if plan.registered in held_out else None
    by_source = {
        name: HeldOut.gather(table.sample, jobs | {FINAL: held_out[name].final})
        for name, jobs in source_folds.items()
        if name in held_out
    }
    verdict = reach_verdict(table, plan, held_out, by_source)
    return Comparison(study, table, plan, held_out, failures, backtest, verdict)

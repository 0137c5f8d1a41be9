"""The registered model, and its training for a comparison."""

import time
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from steelflow.arrays import Bools, Floats, Ints, Labels
from steelflow.auto.creep.ensemble import CreepEnsemble
from steelflow.auto.members import MemberPredictions, StackedEnsemble, heat_numbers, weighted_sum
from steelflow.auto.stacking import OutOfFold, Stacking, inner_cv
from steelflow.auto.tabular import TabularEnsemble
from steelflow.evaluation.metrics import PROBABILITIES, median_of, proven_errors, score
from steelflow.families import Family
from steelflow.models.base import Capability, Model, Rows, Settings
from steelflow.properties import PROPERTIES, recipe_named
from steelflow.sample import Sample
from steelflow.steel.names import CONDITIONS, ELEMENTS
from steelflow.tables.heats import join_groups
from steelflow.tuning.training import Checkpoint, SearchConfig, Splitting, Trained, no_checkpoint

CASES: dict[str, Splitting] = {"new heat": "groups", "known heat": "rows"}  # and their inner folds
_LEAST_REPEATS = 20  # tests of known heats, for a stacking of their own
# Least aleatoric factors. A compiled table repeats steels with small changes, which hides the scatter from
# its inner folds. And the trees agree on a heat that they have seen, however noisy its test was.
_LEAST_SCATTER, _BORROWED_SCATTER = 0.12, 0.7
_INNER_SCORES = ("mae", "rmse", "coverage", "coverage50", "interval_width")


class Auto(Model, tag="auto"):
    """A stacked ensemble, weighted and calibrated once for new heats and once for heats that have tests.

    An array's columns are temperature (K), stress (MPa) and then any others for the "rupture" recipe. For a
    recipe with equations they are contents, as for `PublishedEquation`.
    """

    ensemble_: StackedEnsemble[MemberPredictions]
    stackings_: list[Stacking]  # for each of CASES

    def __init__(self, recipe: str = "general", seed: int = 0) -> None:
        self.recipe = recipe
        self.seed = seed

    @property
    def can(self) -> frozenset[Capability]:  # type: ignore[override]
        always: frozenset[Capability] = frozenset({"quantiles", "censoring", "heat_effect"})
        return always | {"monotone"} if recipe_named(self.recipe).over_conditions else always

    def fit(self, X: Rows, y: ArrayLike, *, heats: Labels | None = None, runout: Bools | None = None) -> Self:
        X, y, runout = self._training_rows(X, y, runout)
        heats = np.asarray(np.arange(len(y)) if heats is None else heats, dtype=np.str_)
        sample = Sample(X, y, heats, runout, join_groups(X, heats))
        self.fit_members(sample)
        self.fit_stackings(sample)
        return self

    def fit_members(self, sample: Sample, checkpoint: Checkpoint = no_checkpoint) -> None:
        """Do the first half of `fit`: the members, on every row."""
        self._training_rows(sample.X, sample.y, sample.runout)
        kind = CreepEnsemble if recipe_named(self.recipe).over_conditions else TabularEnsemble
        self.ensemble_ = checkpoint("auto-final", lambda: kind.fit_members(sample, self.recipe, self.seed))

    def fit_stackings(self, sample: Sample, checkpoint: Checkpoint = no_checkpoint) -> list[OutOfFold]:
        """Do the second half, and return the out-of-fold predictions for each of CASES."""
        new, known = (
            inner_cv(self.ensemble_, sample, self.recipe, splitting, self.seed, checkpoint)
            for splitting in CASES.values()
        )
        for_new = new.stack(sample, "groups").with_scatter(_LEAST_SCATTER)
        few_known = len(known.rows) < min(_LEAST_REPEATS, len(new.rows) / 2)
        self.stackings_ = [
            for_new,
            for_new.with_scatter(_BORROWED_SCATTER) if few_known else known.stack(sample, "rows"),
        ]
        return [new, known]

    def predict(self, X: Rows, *, heats: Labels | None = None) -> Floats:
        return self.predict_quantiles(X, np.array([0.5]), heats=heats)[:, 0]

    def predict_quantiles(self, X: Rows, probabilities: Floats, *, heats: Labels | None = None) -> Floats:
        frame = self._frame(X)
        multiples = np.array(
            [[each.calibration.multiple(p) for each in self.stackings_] for p in probabilities]
        )

        def quantiles(members: MemberPredictions) -> list[Floats]:
            median, sd = members.median(self._weights(members)), self._sd(members)
            return [
                members.at_rows(members.quantile(median, (sd.T * multiple).T, probability), is_life=True)
                for probability, multiple in zip(
                    probabilities, multiples[:, members.known.astype(int)], strict=True
                )
            ]

        return self.ensemble_.predict_rows(frame, heats, len(probabilities), quantiles)

    def row_details(self, X: Rows, *, heats: Labels | None = None) -> dict[str, Any]:
        def details(members: MemberPredictions) -> list[Floats]:
            rows, sd = members.by_row(), members.at_rows(self._sd(members))
            share = rows.aleatoric / (rows.aleatoric + rows.epistemic + rows.extrapolation)
            return [rows.known.astype(float), sd * np.sqrt(share), sd * np.sqrt(1 - share)]

        known, aleatoric_sd, epistemic_sd = self.ensemble_.predict_rows(self._frame(X), heats, 3, details).T
        return {"known_heat": known > 0, "scatter_sd": aleatoric_sd, "ignorance_sd": epistemic_sd}

    def known_heats(self, X: pd.DataFrame, heats: Labels | None) -> Bools:
        return heat_numbers(self.ensemble_.heats, heats, len(X)) >= 0

    def set_aside(self) -> Ints:
        return self.ensemble_.set_aside()

    def notes(self) -> tuple[str, ...]:
        return self.ensemble_.notes()

    def _array_columns(self) -> tuple[str, ...]:
        recipe = recipe_named(self.recipe)
        if recipe.over_conditions:
            return CONDITIONS
        return ELEMENTS if recipe.prior else ()

    def _weights(self, members: MemberPredictions) -> Floats:
        return np.array([each.weights for each in self.stackings_]).T.take(members.known.astype(int), axis=1)

    def _sd(self, members: MemberPredictions) -> Floats:
        factors = np.array([each.calibration.factors for each in self.stackings_])[members.known.astype(int)]
        return np.asarray(np.sqrt(weighted_sum(factors.T, members.variances(self._weights(members)))))


def train_auto(family: Family, sample: Sample, config: SearchConfig, checkpoint: Checkpoint) -> Trained:
    """Train `auto`. Both kinds of inner fold run; `config.splitting` says whose medians are returned."""
    model = Auto(PROPERTIES[config.property_name].recipe.name, config.seed)
    start = time.perf_counter()
    model.fit_members(sample, checkpoint)
    fitted = time.perf_counter()
    held_out = model.fit_stackings(sample, checkpoint)

    members = model.ensemble_.members
    settings: Settings = {}
    inner_scores: dict[str, dict[str, float]] = {}
    medians = np.full(len(sample), np.nan)
    for (case, splitting), stacking, out_of_fold in zip(
        CASES.items(), model.stackings_, held_out, strict=True
    ):
        for member, weight in zip(members, stacking.weights.tolist(), strict=True):
            settings[f"{case} weight of {member}".replace(" ", "_")] = round(weight, 3)
        y, runout = sample.y[out_of_fold.rows], sample.runout[out_of_fold.rows]
        if runout.all():
            continue
        quantiles = out_of_fold.quantiles(sample, splitting, PROBABILITIES)
        scores = score(y, runout, quantiles)
        inner_scores[case] = {"rows": len(y)} | {each: scores[each] for each in _INNER_SCORES}
        for member, mean in zip(members, out_of_fold.predictions.means, strict=True):
            error = float(np.nanmean(np.abs(proven_errors(y, runout, mean))))
            settings[f"{case} inner mae of {member}".replace(" ", "_")] = float(f"{error:.4g}")
        if splitting == config.splitting:
            medians[out_of_fold.rows] = median_of(quantiles)
    return Trained(
        model,
        settings,
        search_seconds=time.perf_counter() - fitted,
        training_seconds=fitted - start,
        notes=model.notes(),
        inner_scores=inner_scores,
        out_of_fold=medians,
    )

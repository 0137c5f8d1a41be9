"""What a work sheet says of each test: a calibrated interval, and whether its steel is in domain.

The Gaussian process that chooses the tests also predicts them. Its held-out errors, each divided by its own
standard deviation, set how many standard deviations an interval spans, by the ranks of `tuning.conformal`.
A test that was chosen for being uncertain thus keeps an interval that is wide in proportion.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from steelflow.arrays import Bools, Floats, Labels
from steelflow.domain.applicability import Domain
from steelflow.domain.possible import confined
from steelflow.learning.campaign.state import Prediction
from steelflow.learning.results import Specimens
from steelflow.learning.settings import LEAST_RESULTS
from steelflow.learning.surrogate import Forecast, Surrogate, feature_map_for
from steelflow.messages import notes_in
from steelflow.models.base import Model, Rows
from steelflow.sample import Sample
from steelflow.scale import from_scale
from steelflow.tables.heats import join_groups
from steelflow.tables.table import Query, Schema
from steelflow.tuning.conformal import ENDS, MIN_ROWS, ConformalOffsets
from steelflow.tuning.training import Splitting, assign_folds

INTERVAL = np.array([0.025, 0.5, 0.975])
_FOLDS = 5
_REFITTED_ROWS = 300  # in a smaller table, a row's pull on the hyperparameters flatters its own prediction
_TOO_WIDE = "the interval is several times the model's usual width"


@dataclass(frozen=True)
class HeldOut:
    """Each row's prediction by the other folds. It is NaN where there is none."""

    mean: Floats
    sd: Floats


class CalibratedSurrogate(Model):
    """The surrogate of one target, with intervals for new heats and for known ones.

    `untested` are some candidates, which help to scale the inputs.
    """

    can = frozenset({"quantiles"})

    def __init__(self, schema: Schema, sample: Sample, untested: pd.DataFrame, seed: int) -> None:
        self.schema, self.untested, self.seed = schema, untested, seed
        self.columns_ = tuple(column.name for column in schema.inputs)
        X = sample.X[list(self.columns_)]
        self.sample = Sample(X, sample.y, sample.heats, sample.runout, join_groups(X, sample.heats))
        self.surrogate = self._fitted(self.sample)

    def predict_quantiles(self, X: Rows, probabilities: Floats, *, heats: Labels | None = None) -> Floats:
        tests = Specimens(self._frame(X), np.full(len(self._frame(X)), "") if heats is None else heats)
        return self.quantiles(
            self.surrogate.forecast(self.surrogate.points(tests)), tests.heats, probabilities
        )

    def quantiles(self, forecast: Forecast, heats: Labels, probabilities: Floats) -> Floats:
        """Return (n, probabilities) on the modelling scale."""
        known = np.isin(heats, self.sample.heats)
        offsets = np.empty((len(heats), len(probabilities)))
        if known.any():
            offsets[known] = self._known_heat_offsets.at(probabilities)
        if not known.all():
            offsets[~known] = self._new_heat_offsets.at(probabilities)
        return np.asarray(forecast.mean[:, None] + forecast.sd[:, None] * (ndtri(probabilities) + offsets))

    def answers(self, tests: Specimens) -> tuple[list[Prediction], list[str]]:
        """Return each test's prediction in the base unit, and why it is out of domain, if it is."""
        X = tests.X[list(self.columns_)]
        domain = Domain.around(self.sample, self.schema).limited_to(self, self._new_heats.mean)
        found = self.predict_quantiles(X, INTERVAL, heats=tests.heats)
        found = np.maximum(confined(found, found[:, 1], domain.possible), self.schema.least)
        inside, reasons = domain.assess(Query(X[[]], X, tests.heats, X[[]], [""] * len(X)), found[:, 1])
        too_wide = inside & (np.ptp(found, axis=1) > domain.widest)
        values = from_scale(found, self.schema.scale).tolist()
        return (
            [Prediction(median, lower, upper) for lower, median, upper in values],
            [_TOO_WIDE if wide else reason for reason, wide in zip(reasons, too_wide, strict=True)],
        )

    def _fitted(self, sample: Sample) -> Surrogate:
        untested = self.untested[list(self.columns_)]
        return Surrogate.of(
            feature_map_for("physical", self.schema.property.recipe, sample, untested), sample
        )

    @cached_property
    def _new_heats(self) -> HeldOut:
        return self._held_out("groups")

    @cached_property
    def _new_heat_offsets(self) -> ConformalOffsets:
        rows = ~np.isnan(self._new_heats.mean)
        groups = len(np.unique(self.sample.groups[rows]))
        return self._offsets(self._new_heats, rows, groups if groups > 1 else None)

    @cached_property
    def _known_heat_offsets(self) -> ConformalOffsets:
        repeated = pd.Series(self.sample.heats).duplicated(keep=False).to_numpy()
        if np.sum(repeated & ~self.sample.runout) < MIN_ROWS:
            return self._new_heat_offsets
        held_out = self._held_out("rows")
        return self._offsets(held_out, repeated & ~np.isnan(held_out.mean), None)

    def _offsets(self, held_out: HeldOut, rows: Bools, steels: int | None) -> ConformalOffsets:
        """Return the offsets in standard deviations. They never narrow the process's own interval."""
        errors = ((self.sample.y - held_out.mean) / held_out.sd)[rows]
        own = np.tile(ndtri(ENDS), (len(errors), 1))
        return ConformalOffsets.fitted(errors, self.sample.runout[rows], np.zeros(len(errors)), own, steels)

    def _held_out(self, splitting: Splitting) -> HeldOut:
        sample, folds = self.sample, assign_folds(self.sample, _FOLDS, splitting, self.seed)
        mean, sd = np.full((2, len(sample)), np.nan)
        if len(sample) <= _REFITTED_ROWS:
            for fold in np.unique(folds):
                here = folds == fold
                if np.sum(~here & ~sample.runout) >= LEAST_RESULTS:
                    others = self._fitted(sample.take(~here))
                    forecast = others.forecast(others.points(Specimens(sample.X, sample.heats).take(here)))
                    mean[here], sd[here] = forecast.mean, forecast.sd
        if np.isnan(mean[~sample.runout]).all():
            finished = ~sample.runout
            whole = splitting == "groups" and np.ptp(sample.groups[finished])
            errors, variances = self.surrogate.measured.held_out(sample.groups[finished] if whole else None)
            mean[finished], sd[finished] = sample.y[finished] - errors, np.sqrt(variances)
        return HeldOut(mean, sd)


def joint_note(reasons: Mapping[str, str]) -> str:
    """Say why a steel is out of domain, given the reason for each target. Name those that are alone in it."""
    whose: dict[str, list[str]] = {}
    for name, text in reasons.items():
        for note in notes_in(text):
            whose.setdefault(note, []).append(name)
    return "; ".join(
        note if len(names) == len(reasons) else f"{', '.join(names)}: {note}" for note, names in whose.items()
    )

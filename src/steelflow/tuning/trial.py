"""One trial of a search: a model's settings, scored on validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from steelflow.arrays import Bools, Floats, Ints
from steelflow.models.base import Between, Model, Settings, Space
from steelflow.sample import Sample
from steelflow.storage import Storable
from steelflow.tuning.conformal import ENDS, ConformalOffsets
from steelflow.tuning.training import Trial

InnerSplit = tuple[Ints, Ints]  # positions of the training and the validation rows

SIZE_STEP = 1.15  # between the nested sizes that are scored
SIZE_HEADROOM = 2.0  # later splits fit at most this multiple of the best size so far


@dataclass(frozen=True)
class TrialResult(Storable, tag="trial-result"):
    trial: Trial
    errors: Floats  # absolute, on the validation rows that it reached, split after split
    warm: tuple[Any, ...]


def fit_with(
    prototype: Model, settings: Settings, sample: Sample, warm: Sequence[Any], *, final: bool
) -> Model:
    model: Model = clone(prototype).configure(settings)
    model.warm_start(warm, final=final)
    return model.fit(sample.X, sample.y, heats=sample.heats, runout=sample.runout)


@dataclass
class TrialRunner:
    """A trial's inputs, and its fitted models once it has run in this process."""

    prototype: Model
    space: Space
    number: int
    settings: Settings
    parts: Sequence[tuple[Sample, Sample]]  # training and validation rows
    best: TrialResult | None
    warm: Sequence[Any]
    _models: list[Model] = field(default_factory=list, init=False)

    def run(self) -> TrialResult:
        """Score the settings on each part in turn, until they fall behind the best."""
        began = perf_counter()
        size_setting = self.prototype.size_setting
        sizes = _ladder(self.space, size_setting, self.settings) if size_setting else []
        states: list[Any] = []
        medians: list[Floats] = []  # (validation rows, sizes) for each part
        for training, validation in self.parts:
            largest = {size_setting: sizes[-1]} if size_setting else {}
            model = fit_with(
                self.prototype, self.settings | largest, training, [*self.warm, *states], final=False
            )
            self._models.append(model)
            if (state := model.warm_state()) is not None:
                states.append(state)
            if size_setting:
                medians.append(model.predict_by_size(validation.X, sizes))
            else:
                medians.append(model.predict(validation.X, heats=validation.heats)[:, None])
            predicted = np.vstack([median[:, : medians[-1].shape[1]] for median in medians])
            validated = self._validated()
            by_size = _errors(validated, predicted)
            chosen = int(np.argmin(by_size.mean(axis=0)))
            errors = by_size[:, chosen]
            if self.best is not None and _should_prune(
                errors - self.best.errors[: len(errors)], validated.groups
            ):
                break
            sizes = [size for size in sizes if size <= SIZE_HEADROOM * sizes[chosen]]

        self._median = predicted[:, chosen]
        size: Settings = {size_setting: sizes[chosen]} if size_setting else {}
        for model in self._models:
            model.configure(size)
        pruned = len(self._models) < len(self.parts)
        error = float(errors.mean())
        if pruned and self.best is not None:
            # Some parts are harder than others, so only its excess over the best carries over to the rest.
            error += self.best.trial.error - float(self.best.errors[: len(errors)].mean())
        trial = Trial(self.number, self.settings | size, error, pruned, perf_counter() - began)
        return TrialResult(trial, errors, tuple(states))

    def calibrate(self, by_groups: bool) -> tuple[ConformalOffsets, Floats, float]:
        """Return the conformal offsets, medians and seconds taken. A trial from a checkpoint runs again."""
        if not self._models:
            self.run()
        began, ends = perf_counter(), None
        if "quantiles" in self.prototype.can:
            ends = np.vstack(
                [
                    model.predict_quantiles(rows.X, ENDS, heats=rows.heats)
                    for model, (_, rows) in zip(self._models, self.parts, strict=True)
                ]
            )
        validated = self._validated()
        steels = len(np.unique(validated.groups)) if by_groups else None
        offsets = ConformalOffsets.fitted(validated.y, validated.runout, self._median, ends, steels)
        return offsets, self._median, perf_counter() - began

    def _validated(self) -> _Targets:
        reached = [(rows.y, rows.runout, rows.groups) for _, rows in self.parts[: len(self._models)]]
        return _Targets(*(np.hstack(column) for column in zip(*reached, strict=True)))


class _Targets(NamedTuple):
    y: Floats
    runout: Bools
    groups: Ints


def _errors(targets: _Targets, predicted: Floats) -> Floats:
    """Return absolute errors (n, sizes). A run-out shows one only if the prediction falls short of it."""
    shortfall = targets.y[:, None] - predicted
    return np.where(targets.runout[:, None], np.maximum(shortfall, 0.0), np.abs(shortfall))


def _ladder(space: Space, size_setting: str, settings: Settings) -> list[int]:
    """Return ascending sizes, from the least of the search space to the trial's own."""
    largest, span = int(settings[size_setting]), space[size_setting]
    assert isinstance(span, Between)
    steps = int(np.log(largest / span.low) / np.log(SIZE_STEP))
    return sorted({round(largest / SIZE_STEP**step) for step in range(steps + 1)})


def _should_prune(excess: Floats, groups: Ints) -> bool:
    """Tell whether a trial trails the best by one standard error, given that a steel's rows err together."""
    deviations = excess - excess.mean()
    variance = max(np.sum(np.bincount(groups, deviations) ** 2), np.sum(deviations**2))
    return bool(excess.sum() > np.sqrt(variance))

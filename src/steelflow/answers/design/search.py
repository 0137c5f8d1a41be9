"""The search: NSGA-II (Deb et al., 2002) from the tested steels, keeping every steel that it tries."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.problems.functional import FunctionalProblem

from steelflow.answers.design.joint_model import JointModel
from steelflow.answers.design.quantities import QuantileForecast, Quantity
from steelflow.arrays import Floats
from steelflow.space.design_space import DesignSpace
from steelflow.space.goals import MEDIAN, DesignObjective, Goals, Requirement
from steelflow.space.grids import additions, crossed
from steelflow.steel.names import ELEMENTS

_SURVIVORS, _OFFSPRING, _GENERATIONS = 100, 250, 36
_STARTS = 1000  # up to half are tested steels, and the rest are random
_OVERHANG = 0.1  # of a range at each end, so that the ends, and so leaving an element out, are easy to reach
_PER_ADDITION = 0.03  # what an addition must gain, in standard deviations of the objective over the starts
_CAUTION = 0.5  # standard deviations, so that of two like medians the surer one wins
_CHUNK = 5000

# A steel's violation is of its gravest kind of fault, each of which outweighs all of the next kind.
BROKEN_CONSTRAINT, OUT_OF_DOMAIN, _MISSED_LIMIT = 1e9, 1e6, 1e3


@dataclass(frozen=True)
class Trials:
    """Steels, and how each does."""

    X: pd.DataFrame
    losses: Floats  # (n, objectives); with no objective, one column of the chance of failing
    cautious_losses: Floats  # the same, to the bad side of the median
    log_chances: Floats  # (n, requirements)
    violations: Floats  # zero for a steel that may be proposed

    def take(self, rows: Any) -> Trials:
        return Trials(self.X.iloc[rows].reset_index(drop=True), *(each[rows] for each in self.arrays))

    @property
    def arrays(self) -> tuple[Floats, ...]:
        return self.losses, self.cautious_losses, self.log_chances, self.violations

    @property
    def chances(self) -> Floats:
        """Return the chance of meeting every requirement, with the models' errors taken as independent."""
        return np.asarray(np.exp(self.log_chances.sum(axis=1)))


def least_log_chance(requirement: Requirement, opinions: list[Floats]) -> Floats:
    """Return the log of the chance by the less hopeful model, as a search finds where either errs."""
    chances = [requirement.log_chance(quantiles) for quantiles in opinions]
    return np.asarray(np.nan_to_num(np.min(chances, axis=0), nan=-1e9, neginf=-1e9))


def _loss(objective: DesignObjective, opinions: list[Floats]) -> Floats:
    """Return the loss as the proposals show it: by the registered model's median, or by a window's chance."""
    if isinstance(objective.goal, Requirement):
        return np.asarray(np.max([objective.loss(each) for each in opinions], axis=0))
    return objective.loss(opinions[0])


def _cautious_loss(objective: DesignObjective, opinions: list[Floats]) -> Floats:
    if isinstance(objective.goal, Requirement):
        return _loss(objective, opinions)
    return np.asarray(np.mean([objective.loss(each, caution=_CAUTION) for each in opinions], axis=0))


@dataclass(frozen=True)
class DesignProblem:
    space: DesignSpace
    goals: Goals
    quantities: Mapping[str, Quantity]
    least_chance: float
    extrapolate: bool
    joint: JointModel

    def opinions(self, X: pd.DataFrame, forecasts: Mapping[str, QuantileForecast]) -> dict[str, list[Floats]]:
        """Return each quantity's quantiles by its own model and, if it has a part in it, by the joint one."""
        joint = self.joint.quantiles(X)
        own = {name: self.quantities[name].widened(X, each.quantiles) for name, each in forecasts.items()}
        return {name: [each, joint[name]] if name in joint else [each] for name, each in own.items()}

    def evaluate(self, X: pd.DataFrame) -> Trials:
        forecasts = {name: quantity.forecast(X) for name, quantity in self.quantities.items()}
        opinions = self.opinions(X, forecasts)
        log_chances, missed = np.zeros((2, len(X), len(self.goals.requirements)))
        for at, requirement in enumerate(self.goals.requirements):
            quantiles = forecasts[requirement.name].quantiles
            exact = ~(quantiles[:, 0] < quantiles[:, -1])
            size = min(abs(requirement.low), abs(requirement.high)) or 1.0
            excess = np.nan_to_num(requirement.excess(quantiles[:, MEDIAN]), nan=size) / size
            missed[:, at] = np.where(exact, excess, 0)
            chance = least_log_chance(requirement, opinions[requirement.name])
            log_chances[:, at] = np.where(exact, np.where(excess > 0, -np.inf, 0), chance)
        log_chance = log_chances.sum(axis=1)
        losses, cautious = (
            np.transpose(found or [np.log(np.clip(-log_chance, 1e-9, 1e9))])
            for found in (
                [_loss(each, opinions[each.name]) for each in self.goals.objectives],
                [_cautious_loss(each, opinions[each.name]) for each in self.goals.objectives],
            )
        )

        outside = 1.0 * ~np.isfinite(losses).all(axis=1)
        for name, forecast in () if self.extrapolate else forecasts.items():
            if (out := ~forecast.in_domain).any():
                outside[out] += 1 + self.quantities[name].gaps(
                    X[out]
                )  # the gap shows the search the way back
        least = math.log(self.least_chance) if self.least_chance else -math.inf
        faults = {
            BROKEN_CONSTRAINT: np.sum(list(self.space.shortfalls(X).values()), axis=0),
            OUT_OF_DOMAIN: outside,
            _MISSED_LIMIT: missed.sum(axis=1),
            1.0: least - np.maximum(log_chance, -1e9),
        }
        violations = np.select(
            [fault > 0 for fault in faults.values()],
            [weight * (1 + np.log1p(np.maximum(fault, 0))) for weight, fault in faults.items()],
        )
        return Trials(
            X, np.nan_to_num(losses, posinf=0), np.nan_to_num(cautious, posinf=0), log_chances, violations
        )

    def search(self, seed: int) -> tuple[Trials, str]:
        """Return the distinct steels that were tried, and a note if a grid was sampled."""
        space, note = self.space, ""
        if len(space.steels.columns) or math.prod(map(len, space.axes.values())) <= _OFFSPRING * _GENERATIONS:
            # Unfiltered if nothing is allowed, so that the closest steel can be told.
            X, note = crossed(space.steels, space.axes, space.constraints, space.schema, seed)
            X = X if len(X) else crossed(space.steels, space.axes, (), space.schema, seed)[0]
            X = space.balanced(X)
            tried = [
                self.evaluate(X.iloc[at : at + _CHUNK].reset_index(drop=True))
                for at in range(0, len(X), _CHUNK)
            ]
        else:
            tried = self._evolve(seed)
        X = pd.concat([each.X for each in tried], ignore_index=True)
        arrays = map(np.concatenate, zip(*(each.arrays for each in tried), strict=True))
        return Trials(X, *arrays).take(~X.duplicated().to_numpy()), note

    def penalised(self, trials: Trials, first: Trials) -> Floats:
        """Return cautious losses with a charge for each addition, or a model's noise would add them all.

        The charge is in proportion to the spread of the losses among the `first` steels tried, or to the
        models' own if that is wider.
        """
        if len(self.space.steels.columns):
            return trials.cautious_losses
        losses, cautious = first.losses[:_STARTS], first.cautious_losses[:_STARTS]
        spreads = np.maximum(losses.std(axis=0), np.median(cautious - losses, axis=0) / _CAUTION)
        return trials.cautious_losses + _PER_ADDITION * np.outer(additions(trials.X), spreads)

    def tested_steels(self) -> pd.DataFrame:
        domains = [(each.domain, each.supplied) for each in self.quantities.values() if each.domain]
        steels = [domain.sample.X.drop(columns=list(supplied)) for domain, supplied in domains]
        found = pd.concat(steels or [pd.DataFrame()], ignore_index=True)
        absent = {name: 0.0 for name in found if name in ELEMENTS}
        return found.fillna(absent).drop_duplicates(ignore_index=True)

    def _evolve(self, seed: int) -> list[Trials]:
        random, tried = np.random.default_rng(seed), list[Trials]()
        starts = random.uniform(-_OVERHANG, 1 + _OVERHANG, (_STARTS, len(self.space.axes)))
        tested = random.permutation(self.space.shares(self.tested_steels()))[: _STARTS // 2]
        starts[: len(tested)] = np.where(np.isnan(tested), starts[: len(tested)], tested)

        # Whole generations are evaluated here, by ask and tell, so this gives only the problem's shape.
        shape = FunctionalProblem(
            starts.shape[1],
            objs=[np.sum] * (len(self.goals.objectives) or 1),
            constr_ieq=[np.sum],
            xl=-_OVERHANG,
            xu=1 + _OVERHANG,
        )
        algorithm = NSGA2(
            _SURVIVORS, starts, crossover=SBX(eta=5), mutation=PM(eta=8), n_offsprings=_OFFSPRING
        )
        algorithm.setup(shape, termination=("n_gen", _GENERATIONS), seed=seed)
        while algorithm.has_next():
            generation = algorithm.ask()
            tried.append(trials := self.evaluate(self.space.at(generation.get("X"))))
            generation.set(F=self.penalised(trials, tried[0]), G=trials.violations[:, None])
            algorithm.tell(infills=generation)
        return tried

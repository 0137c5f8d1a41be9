"""From a table of inputs to the numbers that the members learn from."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from steelflow.arrays import Bools, Floats
from steelflow.models.encoding import Encoder
from steelflow.properties import recipe_named
from steelflow.steel import names
from steelflow.steel.alloys import alloy_family
from steelflow.steel.names import RESIDUAL_LIMITS
from steelflow.storage import Storable

_LOGARITHMIC = (names.NORMALISING_TIME, names.TEMPERING_TIME, names.GRAIN_SIZE)
# Impurities and deoxidisers. They mark the works and the decade, so a learner is apt to trust them too much.
_MINOR_ELEMENTS = ("P", "S", "O", "H", "Cu", "Sn", "As", "Sb", "Mn", "Si")
_WIDE_RATIO = 30  # a positive input whose range is wider than this acts through its logarithm
_LEAST_BLANKS = 5  # for a blank to be information in itself
_FARTHEST = 1e6  # standard deviations; keeps every square finite
_KNEE = 2.0  # standard deviations, beyond which a robust transform grows only as a logarithm
_UNREPORTED_SHARE = 0.1  # of zeros, from which the traces in the other rows mostly mark their source
_LEAST_CORRELATION, _SIGNIFICANCE = 0.4, 1e-3  # for traces to show an effect of their own


@dataclass(frozen=True)
class InputTransform(Storable, tag="input-transform"):
    """Contents as square roots, times as logarithms, derived quantities added, and all standardised."""

    fills: dict[str, float]  # each number's median
    floors: dict[str, float]  # for the numbers that are taken in logarithms
    categories: tuple[str, ...]
    often_blank: tuple[str, ...]
    recipe: str | None  # that derives further inputs; None where the alloys are not steels
    minor_elements: tuple[str, ...]
    encoder: Encoder
    trace_levels: dict[str, float] = field(default_factory=dict)  # wt%; any less counts as this much
    knee: float | None = None  # where standardised contents start to be compressed

    @classmethod
    def fitted(cls, X: pd.DataFrame, recipe: str) -> InputTransform:
        given = X.loc[:, X.notna().any()]
        numbers = given.select_dtypes(["number", "bool"]).astype(float)
        floors = {
            name: float(values.min() / _WIDE_RATIO)
            for name, values in numbers.items()
            if name not in names.ELEMENTS
            and values.min() > 0
            and (name in _LOGARITHMIC or values.max() > _WIDE_RATIO * values.min() > values.median() / 30)
            and (name in _LOGARITHMIC or abs(np.log(values).skew()) < abs(values.skew()))
        }
        are_steels = _are_steels(numbers)
        draft = cls(
            fills=numbers.median().to_dict(),
            floors=floors,
            categories=tuple(name for name in given if name not in numbers),
            often_blank=tuple(numbers.columns[numbers.isna().sum() >= _LEAST_BLANKS]),
            recipe=recipe if are_steels else None,
            minor_elements=_MINOR_ELEMENTS if are_steels else (),
            encoder=Encoder.fitted(pd.DataFrame()),
        )
        return draft._standardised(X)

    def made_robust(self, X: pd.DataFrame, y: Floats) -> InputTransform:
        """Return a transform in which neither an ordinary residual nor a rare addition sets a steel apart.

        In a compiled table a zero mostly means "not reported". So an element that is often zero is level up
        to its residual limit, unless `y` follows the traces that are reported.
        """
        if not self.recipe:
            return self
        contents = {name: values for name, values in self.filled(X).items() if name in RESIDUAL_LIMITS}
        levels = {
            name: RESIDUAL_LIMITS[name]
            if np.mean(values <= 0) >= _UNREPORTED_SHARE
            else float(np.min(values[values > 0], initial=RESIDUAL_LIMITS[name]))
            for name, values in contents.items()
        }
        matrix, ranks = self._levelled(X, levels).matrix(X), _ranks(y)
        unexplained = ranks - matrix @ np.linalg.lstsq(matrix, ranks)[0]
        for name, values in contents.items():
            traces = (values > 0) & (values <= levels[name])
            if _correlated(values[traces], unexplained[traces]):
                levels[name] = float(values[traces].min())
        return self._levelled(X, levels)

    def _levelled(self, X: pd.DataFrame, levels: dict[str, float]) -> InputTransform:
        return replace(self, trace_levels=levels, knee=_KNEE)._standardised(X)

    def _standardised(self, X: pd.DataFrame) -> InputTransform:
        encoder = Encoder.fitted(self._described(X), scaled=True)
        # Standardised, a rare level would lie far from every other row.
        sds = np.where([level is None for level in encoder.levels], encoder.sds, 0.5)
        if self.trace_levels:
            # So would an ordinary residual, in a table of unusually clean steels.
            sds = np.maximum(sds, [np.sqrt(RESIDUAL_LIMITS.get(name, 0)) / 4 for name in encoder.sources])
        return replace(self, encoder=replace(encoder, sds=sds))

    def filled(self, X: pd.DataFrame) -> dict[str, Floats]:
        """Return the numbers, with blanks at the training median."""
        matrix = X[list(self.fills)].to_numpy(dtype=np.float64, na_value=np.nan)
        return dict(
            zip(self.fills, np.where(np.isnan(matrix), list(self.fills.values()), matrix).T, strict=True)
        )

    def levelled(self, X: pd.DataFrame) -> dict[str, Floats]:
        """Return the filled numbers, with each element at its trace level or above."""
        numbers = self.filled(X)
        return numbers | {name: np.maximum(numbers[name], level) for name, level in self.trace_levels.items()}

    @property
    def minor(self) -> Bools:
        """Which columns of `matrix` are elements that form no strengthening particles in a steel."""
        return np.isin(self.encoder.sources or [""], self.minor_elements)

    def matrix(self, X: pd.DataFrame) -> Floats:
        matrix = np.clip(self.encoder.transform(self._described(X)), -_FARTHEST, _FARTHEST)
        if self.knee:
            contents = np.isin(self.encoder.sources or [""], names.ELEMENTS)
            matrix[:, contents] = self.knee * np.arcsinh(matrix[:, contents] / self.knee)
        return matrix

    def _described(self, X: pd.DataFrame) -> pd.DataFrame:
        numbers = self.levelled(X)
        features = recipe_named(self.recipe).features if self.recipe and numbers else None
        derived = features(numbers) if features else {}
        # The brackets keep a derived quantity apart from a user's column of the same name.
        columns = {f"[{name}]": values for name, values in derived.items()}
        for name, values in numbers.items():
            if name in self.floors:
                columns[name] = np.log(np.maximum(values, self.floors[name]))
            else:
                columns[name] = np.sqrt(np.maximum(values, 0.0)) if name in names.ELEMENTS else values
        columns |= {f"[blank {name}]": X[name].isna().to_numpy(dtype=float) for name in self.often_blank}
        columns |= {name: X[name].to_numpy() for name in self.categories}
        return pd.DataFrame(columns, index=range(len(X)))


def _ranks(values: Floats) -> Floats:
    """Return the ranks, centred on zero."""
    return np.asarray(pd.Series(values).rank() - (len(values) + 1) / 2)


def _correlated(first: Floats, second: Floats) -> bool:
    """Return whether Spearman's correlation is both strong and significant."""
    if len(np.unique(first)) < 2 or not np.ptp(second):
        return False
    strength = abs(np.corrcoef(_ranks(first), _ranks(second))[0, 1])
    return bool(strength > max(_LEAST_CORRELATION, ndtri(1 - _SIGNIFICANCE / 2) / np.sqrt(len(first) - 1)))


def _are_steels(numbers: pd.DataFrame) -> bool:
    other_base = np.isin(alloy_family(numbers), ["Nickel base", "Titanium base"])
    return bool(other_base.mean() < 0.5)

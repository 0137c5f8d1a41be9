"""What every model is, what more it may declare that it can do, and the settings that a search may try."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from steelflow.arrays import Bools, Floats, Ints, Labels
from steelflow.errors import InputError
from steelflow.storage import Storable

Capability = Literal["quantiles", "censoring", "joint_covariance", "monotone", "heat_effect"]
type Rows = pd.DataFrame | ArrayLike
Setting = bool | int | float | str
Settings = dict[str, Setting]


@dataclass(frozen=True)
class Between:
    """A range of a setting, ends included. It holds whole numbers if both ends are `int`."""

    low: float
    high: float
    log: bool = False


# By setting: a range, or a tuple of choices.
Space = dict[str, Between | tuple[Setting, ...]]


class Model(RegressorMixin, BaseEstimator, Storable):
    """A scikit-learn regressor of a target on its modelling scale.

    A DataFrame's columns are found by name, and may hold blanks and text. An array's are taken in order.
    """

    can: ClassVar[frozenset[Capability]] = frozenset()
    space: ClassVar[Space] = {}
    starts: ClassVar[tuple[Settings, ...]] = ()  # the first trials; each gives every setting of `space`
    size_setting: ClassVar[str | None] = None  # a count whose smaller values one fit contains
    # Every family logs a setting under the same name. This gives the parameter where a library has its own.
    parameter_names: ClassVar[dict[str, str]] = {}
    learns: ClassVar[bool] = True  # False for a published equation, whose residuals are all held out

    columns_: tuple[str, ...]

    def fit(self, X: Rows, y: ArrayLike, *, heats: Labels | None = None, runout: Bools | None = None) -> Self:
        """Fit the model. One without "censoring" leaves run-outs out; none takes one for a rupture."""
        raise NotImplementedError

    def predict(self, X: Rows, *, heats: Labels | None = None) -> Floats:
        """Return the median (n,). Without `heats`, every row is of a new heat."""
        raise NotImplementedError

    def predict_quantiles(self, X: Rows, probabilities: Floats, *, heats: Labels | None = None) -> Floats:
        """Return quantiles (n, q) of a new measurement, which never cross. This needs "quantiles"."""
        raise NotImplementedError

    def in_range(self, X: pd.DataFrame) -> Bools:
        """Return which rows lie inside the range that an equation's authors gave."""
        return np.ones(len(X), dtype=bool)

    def row_details(self, X: Rows, *, heats: Labels | None = None) -> dict[str, Any]:
        """Return arrays (n,): `known_heat`, the aleatoric `scatter_sd` and the epistemic `ignorance_sd`."""
        return {}

    def known_heats(self, X: pd.DataFrame, heats: Labels | None) -> Bools | None:
        """Return which rows' heats have tests in training, or None if that makes no difference."""
        return self.row_details(X, heats=heats).get("known_heat")

    def formula(self) -> dict[str, float] | None:
        """Return the coefficients by input name, with the intercept under "", if the model is linear."""
        return None

    def set_aside(self) -> Ints:
        """Return the positions of the training rows that the fit took for gross errors and ignored."""
        return np.empty(0, dtype=np.int64)

    def notes(self) -> tuple[str, ...]:
        """Return what a reader of the report should know about this fit."""
        return ()

    def configure(self, settings: Settings) -> Self:
        """Set the parameters that these settings stand for."""
        self.set_params(**{self.parameter_names.get(name, name): value for name, value in settings.items()})
        return self

    def search_space(self, rows: int) -> tuple[Space, tuple[Settings, ...]]:
        """Return `space` and `starts` for a table of this size."""
        return self.space, self.starts

    def predict_by_size(self, X: pd.DataFrame, sizes: Sequence[int]) -> Floats:
        """Return the medians (n, sizes) that fits with these rising values of `size_setting` would give."""
        raise NotImplementedError

    def warm_state(self) -> Any:
        """Return what a later fit in the same search could start from, in a form that can be saved."""
        return None

    def warm_start(self, earlier: Sequence[Any], *, final: bool) -> None:
        """Take the `warm_state` of a search's earlier fits, oldest first, before fitting.

        The `final` fit, on all the search's rows, is given the best trial's states alone.
        """

    @property
    def n_features_in_(self) -> int:
        return len(self.columns_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _array_columns(self) -> tuple[str, ...]:
        """Return what an array's first columns are taken to be."""
        return ()

    def _training_rows(
        self, X: Rows, y: ArrayLike, runout: Bools | None
    ) -> tuple[pd.DataFrame, Floats, Bools]:
        """Check the arguments of `fit`, and note the columns."""
        if _has_names(X):
            frame = pd.DataFrame(X)
        else:
            matrix = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", estimator=self)
            names = [*self._array_columns(), *(f"x{number}" for number in range(matrix.shape[1]))]
            frame = pd.DataFrame(matrix, columns=names[: matrix.shape[1]])
        targets = check_array(column_or_1d(y, warn=True), dtype=np.float64, ensure_2d=False, input_name="y")
        runout = np.zeros(len(targets), dtype=bool) if runout is None else np.asarray(runout, dtype=bool)
        check_consistent_length(frame, targets, runout)
        if runout.all():
            raise InputError("There is no finished test to fit. Add tests that ran to their end.")
        self.columns_ = tuple(frame.columns)
        return frame, targets, runout

    def _frame(self, X: Rows) -> pd.DataFrame:
        """Check the rows to predict."""
        check_is_fitted(self)
        if _has_names(X):
            return X
        matrix = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return pd.DataFrame(matrix, columns=self.columns_)


def _has_names(X: Rows) -> bool:
    return isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns)

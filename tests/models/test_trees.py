import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from catboost import CatBoostRegressor
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.tree import DecisionTreeRegressor

from steelflow.errors import InputError
from steelflow.models.trees import ensemble
from steelflow.models.trees.ensemble import TreeEnsemble, from_catboost, from_sklearn
from steelflow.models.trees.growth import BinnedTree
from steelflow.storage import dumps, loads

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 200, 4))
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]


@pytest.fixture(scope="module")
def forest():
    return ExtraTreesRegressor(6, random_state=0).fit(X, Y)


@pytest.fixture(params=[False, True], ids=["numpy", "compiled"])
def either_walk(request, monkeypatch):
    monkeypatch.setattr(ensemble, "use_compiled", lambda _: request.param)


def test_saved_scikit_learn_trees_predict_as_the_originals(forest, monkeypatch, either_walk):
    monkeypatch.setattr(ensemble, "BLOCK_ROWS", 64)
    trees = loads(dumps(from_sklearn(forest.estimators_)), TreeEnsemble)
    # Rows on the thresholds themselves show any error in rounding them.
    thresholds = forest.estimators_[0].tree_.threshold
    rows = np.vstack([NEW, np.repeat(thresholds[:, None], 4, axis=1)])
    each = np.array([tree.predict(rows) for tree in forest.estimators_]).T
    assert_allclose(trees.running_totals(rows, [2, 6]), each.cumsum(axis=1)[:, [1, 5]], atol=1e-5)
    assert_allclose(np.vstack([values for _, values in trees.by_tree(rows)]), each, atol=1e-6)


@given(seed=st.integers(0, 1000), rows=st.integers(1, 300), grown_on=st.integers(1, 60))
def test_both_walks_give_the_same_bits(seed, rows, grown_on):
    rng = np.random.default_rng(seed)
    forest = ExtraTreesRegressor(3, random_state=seed).fit(X[:grown_on], Y[:grown_on])
    trees = from_sklearn(forest.estimators_)
    matrix = rng.choice([*rng.normal(size=20), np.nan, np.inf, -1e300], size=(rows, 4))
    totals = []
    for compiled in (False, True):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ensemble, "use_compiled", lambda _, compiled=compiled: compiled)
            patch.setattr(ensemble, "BLOCK_ROWS", 16)
            totals.append(trees.running_totals(matrix, [1, 3]))
    assert_array_equal(*totals)


def test_many_small_calls_come_to_use_numba_even_where_it_cannot_cache(forest, tmp_path):
    (tmp_path / "saved").write_bytes(dumps([NEW, from_sklearn(forest.estimators_)]))
    script = """
import pathlib, sys
from steelflow.models.trees import ensemble
from steelflow.models.warm_up import LOADING_SECONDS
from steelflow.storage import loads
rows, trees = loads(pathlib.Path(sys.argv[1]).read_bytes(), list)
ensemble.WALK_GAIN = LOADING_SECONDS / 2000
for _ in range(2):
    print(trees.total(rows).sum(), "numba" in sys.modules)
"""
    # Numba may look only in a folder that cannot be made, as in a read-only installation and home.
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "saved" / "cache"),
    }
    command = [sys.executable, "-c", script, tmp_path / "saved"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | nowhere)
    assert done.returncode == 0, done.stderr
    total = from_sklearn(forest.estimators_).total(NEW).sum()
    assert done.stdout == f"{total} False\n{total} True\n"


def test_catboost_trees_predict_as_the_originals(either_walk):
    def with_constant(matrix):
        return np.insert(matrix, 1, 7.0, axis=1)

    booster = CatBoostRegressor(30, allow_writing_files=False, verbose=False, thread_count=1)
    booster.fit(with_constant(X), Y + 50)
    rows = with_constant(np.vstack([X, NEW]))
    assert_allclose(from_catboost(booster).total(rows), booster.predict(rows), atol=1e-6)


@pytest.mark.parametrize(
    "damage",
    [
        lambda trees: {"features": trees.features[::-1], "starts": trees.starts[-1] - trees.starts[::-1]},
        lambda trees: {"features": trees.features + 0.5},
        lambda trees: {"starts": np.r_[0, trees.starts[1] + 2, trees.starts[2:]]},
        lambda trees: {"starts": trees.starts[[0, 2, 1, 3, 4, 5, 6]]},
        lambda trees: {"values": trees.values[1:]},
        lambda trees: {"inputs": 2},
        lambda trees: {"starts": trees.starts[:-1]},
        lambda trees: {"thresholds": trees.thresholds[:5]},
    ],
)
def test_damaged_trees_are_refused(forest, damage):
    trees = from_sklearn(forest.estimators_)
    with pytest.raises(InputError, match="damaged"):
        loads(dumps(replace(trees, **damage(trees))), TreeEnsemble)


def test_too_few_inputs_are_refused(forest):
    with pytest.raises(ValueError, match="take 4 inputs"):
        from_sklearn(forest.estimators_).total(NEW[:, :2])


@given(seed=st.integers(0, 1000), depth=st.integers(1, 12), rows=st.integers(2, 200))
def test_the_binned_tree_fits_a_bootstrap_as_scikit_learns_does(seed, depth, rows):
    rng = np.random.default_rng(seed)
    matrix, y, drawn = (
        rng.normal(size=(rows, 3)).round(2),
        rng.normal(size=rows),
        rng.integers(rows, size=rows),
    )
    ours = BinnedTree.on(matrix, depth).fit(drawn[:, None], y[drawn])
    stock = DecisionTreeRegressor(max_depth=depth, random_state=0).fit(matrix[drawn], y[drawn])
    assert_allclose(ours.predict(drawn[:, None]), stock.predict(matrix[drawn]), atol=1e-9)
    assert_allclose(TreeEnsemble.of([ours.nodes], 3).total(matrix), ours.predict(ours.row_numbers), atol=1e-6)


def test_more_distinct_values_than_bins_still_find_a_step():
    column = np.random.default_rng(1).uniform(size=(5000, 1))
    tree = BinnedTree.on(column, depth=1)
    assert tree.fit(tree.row_numbers, 1.0 * (column[:, 0] > 0.3)).nodes.thresholds[0] == pytest.approx(
        0.3, abs=0.004
    )

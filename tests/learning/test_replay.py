from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from steelflow import storage
from steelflow.errors import InputError
from steelflow.learning.acquisition import STRATEGIES
from steelflow.learning.curves import conclusion, matching_round, savings
from steelflow.learning.objective import Objective
from steelflow.learning.replay import (
    ReplayConfig,
    ReplayRound,
    begin,
    curves_of,
    long_lived,
    play,
    split,
    step,
)
from steelflow.learning.replay_settings import Replay
from steelflow.report.learning import render

SHORT = ReplayConfig(rounds=2, batch=4)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_strategy_sees_a_hidden_result_or_duration(creep, strategy):
    repeat = begin(creep, SHORT, 0)
    history = play(creep, SHORT, repeat, strategy, long_lived(creep))
    for progress in history[:-1]:
        hidden = np.ones(len(creep.sample), dtype=bool)
        hidden[np.r_[repeat.start, progress.added]] = False
        y = np.where(hidden, np.random.default_rng(0).uniform(0, 6, len(hidden)), creep.sample.y)
        runout = creep.sample.runout ^ hidden
        runout[repeat.test] = creep.sample.runout[repeat.test]  # which decides what can be scored
        other = replace(creep, sample=replace(creep.sample, y=y, runout=runout))
        again = play(other, replace(SHORT, rounds=progress.round + 1), begin(other, SHORT, 0), strategy)
        assert again[progress.round].asked.tolist() == progress.asked.tolist()


def test_the_default_split_is_the_papers_and_its_parts_are_apart(ms):
    test, start, pool = split(ms, ReplayConfig(), 0)
    assert (len(test), len(start), len(pool)) == (30, 24, 96)
    assert sorted([*test, *start, *pool]) == list(range(150))
    assert set(test) != set(split(ms, ReplayConfig(), 1)[0])


@pytest.mark.parametrize(("goal", "sign"), [("max", 1), ("min", -1)])
def test_a_poor_start_lies_in_the_half_further_from_the_goal(ms, goal, sign):
    _, start, pool = split(ms, ReplayConfig(start=20, poor_start=True, objective=Objective(goal=goal)), 0)
    assert len(start) == 20
    assert (sign * ms.sample.y[start] < sign * np.median(ms.sample.y[np.r_[start, pool]])).all()


def test_the_cost_is_the_hours_of_the_added_tests_or_their_number(creep, ms):
    last = play(creep, SHORT, begin(creep, SHORT, 0), "random")[-1]
    assert last.scores["tests_added"] == 8
    assert last.scores["cost"] == pytest.approx(np.sum(10 ** creep.sample.y[last.added]))
    assert play(ms, SHORT, begin(ms, SHORT, 0), "random")[-1].scores["cost"] == 8


def test_a_replay_ends_when_the_pool_is_empty_and_has_learnt(ms):
    config = ReplayConfig(batch=50, start=8)
    history = play(ms, config, begin(ms, config, 0), "information")
    assert [progress.scores["tests_added"] for progress in history] == [0, 50, 100, 112]
    assert history[-1].scores["rmse"] < min(history[0].scores["rmse"], 14)  # the scatter is 10 K


def test_a_step_from_saved_values_is_the_same_step(creep):
    repeat = begin(creep, SHORT, 0)
    first, second, _ = play(creep, SHORT, repeat, "information")
    saved = storage.loads(storage.dumps((creep, SHORT, repeat, "information", None, first)), tuple)
    again = storage.loads(storage.dumps(step(*saved)), ReplayRound)
    assert (again.scores, again.asked.tolist()) == (second.scores, second.asked.tolist())


def test_to_match_is_to_reach_a_level_and_stay():
    assert matching_round(np.array([5.0, 2, 4, 3, 1]), 3) == 3
    assert matching_round(np.array([5.0, 2, 4]), 3) is None


def test_savings_are_read_from_the_mean_curves(creep):
    errors = {"random": [4, 3, 2.5, 2], "information": [4, 2, 1.5, 1], "variance": [4, 4, 3, 3]}
    curves = pd.DataFrame(
        {"strategy": name, "repeat": repeat, "round": at, "tests_added": 10 * at, "cost": 700.0 * at}
        | {"rmse": error + shift}
        for name, curve in errors.items()
        for repeat, shift in enumerate((-0.5, 0.5))
        for at, error in enumerate(curve)
    )
    found = savings(curves, "rmse", "random")
    assert (found["information"].tests, found["information"].cost) == (10, 700)
    assert (found["information"].difference, found["information"].margin) == (-1, 0)
    assert np.isnan(found["variance"].tests)
    assert conclusion(curves, creep.schema).endswith(
        "10 tests against 30, and 700 furnace hours against 2,100."
    )
    long = conclusion(curves.assign(rmse_long=curves["rmse"]), creep.schema)
    assert long.endswith("On long lives, information matched random in 700 h against 2,100.")
    assert "could be chance" in conclusion(curves[curves["repeat"] == 0], creep.schema)


def test_the_page_of_a_search_shows_the_best_result_and_escapes_text(ms):
    table, replay = replace(ms, source="<b>x</b>"), Replay(table="x", goal="300..320C", repeats=1, rounds=2)
    config = ReplayConfig.of(replay, ms.schema)
    repeat = begin(ms, config, 0)
    curves = curves_of({(name, 0): play(ms, config, repeat, name) for name in replay.chosen(ms.schema)})
    page = render(curves, table, replay)
    assert 300 <= curves["best"].iloc[-1] <= 320
    assert "best-tests-added.svg" in page.figures
    assert "<b>x" not in page.html and "furnace hours" not in page.html


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("simulated-ms --strategies per-hour", "per-hour is for creep"),
        ("simulated-ms --strategies greedy", "'information'"),
        ("simulated-ms --strategies random --goal max", "--goal is read only by optimise"),
        ("simulated-ms --goal 300..320", "could be in °C or K"),
        ("simulated-ms --goal 320..300C", "runs backwards"),
        ("simulated-ms --goal highest", "max, min or a window"),
        ("simulated-ms --start 2", "2 to start from"),
        ("simulated-ms --start 500", "0 to choose among"),
        ("simulated-ms --rounds 0", "rounds"),
        ("simulated-creep --at stres=100", "Stress (MPa)"),
        ("simulated-creep --at stress=0", "above zero"),
    ],
)
def test_bad_settings_are_refused_before_anything_starts(cli, workspace, flags, message):
    result = cli("learn", *flags.split())
    assert result.status == 2
    assert message in result.err
    assert not workspace.exists()


def test_a_table_too_small_to_split_is_refused(ms):
    with pytest.raises(InputError, match="larger table"):
        split(replace(ms, sample=ms.sample.take(np.arange(10))), ReplayConfig(), 0)

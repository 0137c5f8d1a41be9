from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from steelflow import storage
from steelflow.data.simulated import simulated_ms
from steelflow.errors import InputError
from steelflow.flows.preamble import prepare_replay
from steelflow.learning.acquisition import STRATEGIES
from steelflow.learning.context import Batch
from steelflow.learning.curves import at_equal_hours, matching_round, savings
from steelflow.learning.objective import Objective
from steelflow.learning.replay import (
    Reference,
    ReplayRound,
    begin,
    curves_of,
    plan_replay,
    play,
    reference_for,
    split,
    step,
)
from steelflow.learning.replay_settings import Replay, ReplayConfig, ReplayPlan
from steelflow.learning.replay_summary import ReplaySummary, round_line, table_lines
from steelflow.report.learning import render
from steelflow.tables.write import csv_bytes

SHORT = ReplayConfig(rounds=2, batch=4)


def replayed(plan):
    reference, histories = reference_for(plan.tables, plan.config), {}
    for number in range(plan.repeats):
        repeat = begin(plan.tables, plan.config, number)
        for name in plan.strategies:
            histories[name, number] = play(plan.tables, plan.config, repeat, name, reference)
    return ReplaySummary(plan, curves_of(histories))


def summary_of(table, curves, **config):
    strategies, repeats = tuple(curves["strategy"].unique()), curves["repeat"].nunique()
    return ReplaySummary(ReplayPlan((table,), ReplayConfig(**config), strategies, repeats), curves)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_strategy_sees_a_hidden_result_or_duration(creep, strategy):
    repeat = begin([creep], SHORT, 0)
    history = play([creep], SHORT, repeat, strategy, reference_for([creep], SHORT))
    for progress in history[:-1]:
        hidden = np.ones(len(creep.sample), dtype=bool)
        hidden[np.r_[repeat.start, progress.added]] = False
        y = np.where(hidden, np.random.default_rng(0).uniform(0, 6, len(hidden)), creep.sample.y)
        runout = creep.sample.runout ^ hidden
        runout[repeat.test] = creep.sample.runout[repeat.test]  # which decides what can be scored
        other = replace(creep, sample=replace(creep.sample, y=y, runout=runout))
        again = play([other], replace(SHORT, rounds=progress.round + 1), begin([other], SHORT, 0), strategy)
        assert again[progress.round].asked.tolist() == progress.asked.tolist()
        assert again[progress.round].stops.tolist() == progress.stops.tolist()


def test_the_default_split_is_the_papers_and_its_parts_are_apart(ms):
    test, start, pool = split([ms], ReplayConfig(), 0)
    assert (len(test), len(start), len(pool)) == (30, 24, 96)
    assert sorted([*test, *start, *pool]) == list(range(150))
    assert set(test) != set(split([ms], ReplayConfig(), 1)[0])


@pytest.mark.parametrize(("goal", "sign"), [("max", 1), ("min", -1)])
def test_a_poor_start_lies_in_the_half_further_from_the_goal(ms, goal, sign):
    _, start, pool = split([ms], ReplayConfig(start=20, poor_start=True, objective=Objective(goal=goal)), 0)
    assert len(start) == 20
    assert (sign * ms.sample.y[start] < sign * np.median(ms.sample.y[np.r_[start, pool]])).all()


def test_the_cost_is_the_hours_of_the_added_tests_or_their_number(creep, ms):
    last = play([creep], SHORT, begin([creep], SHORT, 0), "random")[-1]
    assert last.scores["tests_added"] == 8
    assert last.scores["cost"] == pytest.approx(np.sum(10 ** creep.sample.y[last.added]))
    assert play([ms], SHORT, begin([ms], SHORT, 0), "random")[-1].scores["cost"] == 8


def test_a_replay_ends_when_the_pool_is_empty_and_has_learnt(ms):
    config = ReplayConfig(batch=50, start=8)
    history = play([ms], config, begin([ms], config, 0), "information")
    assert [progress.scores["tests_added"] for progress in history] == [0, 50, 100, 112]
    assert history[-1].scores["rmse"] < min(history[0].scores["rmse"], 14)  # the scatter is 10 K


def test_a_step_from_saved_values_is_the_same_step(creep):
    repeat = begin([creep], SHORT, 0)
    first, second, _ = play([creep], SHORT, repeat, "information")
    saved = storage.loads(storage.dumps(([creep], SHORT, repeat, "information", Reference(), first)), tuple)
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
    curves = curves.assign(stopped=0, rmse_long=curves["rmse"])
    headline, equal_hours = summary_of(creep, curves).sentences
    assert headline.endswith("10 tests against 30, and 700 furnace hours against 2,100.")
    assert equal_hours.startswith(
        "After 2,100 furnace hours each, the RMSE on long lives was 1 for information"
    )
    assert "could be chance" in summary_of(creep, curves[curves["repeat"] == 0]).conclusion


def test_a_stopped_test_is_a_run_out_that_costs_its_hours_and_hides_its_life(creep, monkeypatch):
    def impatient(context):
        return Batch(np.arange(context.size), [], np.full(context.size, 1000.0))

    monkeypatch.setitem(STRATEGIES, "per-hour", impatient)
    repeat = begin([creep], SHORT, 0)
    last = play([creep], SHORT, repeat, "per-hour")[-1]
    lives = 10 ** creep.sample.y[last.added]
    assert 0 < last.scores["stopped"] == np.sum(lives > 1000) < 8
    assert last.scores["cost"] == pytest.approx(np.minimum(lives, 1000).sum())

    y, runout = creep.sample.y.copy(), creep.sample.runout.copy()
    y[last.added[lives > 1000]], runout[last.added[lives > 1000]] = 3.0, True
    as_run_outs = replace(creep, sample=replace(creep.sample, y=y, runout=runout))
    monkeypatch.setitem(STRATEGIES, "per-hour", lambda context: replace(impatient(context), stops=None))
    same = play([as_run_outs], SHORT, repeat, "per-hour")[-1]
    assert same.scores == pytest.approx(last.scores | {"stopped": 0})


@pytest.mark.parametrize("hours", [1, 5_000, 150_000])
def test_every_strategy_spends_just_the_budget_on_any_number_of_tests(creep, hours):
    replay = Replay(table="x", furnace_hours=hours, batch=2, repeats=1, strategies=("random", "per-hour"))
    summary = replayed(plan_replay([creep], replay))
    ends = summary.curves.groupby("strategy").last()
    assert ends["cost"].tolist() == pytest.approx([hours, hours])
    assert ends["stopped"].min() >= 1
    if hours > 100_000:
        assert ends["round"]["per-hour"] > 30 > ends["round"]["random"]
        assert summary.sentences[0].startswith("Long lives: ")
        assert "until 150,000 furnace hours are spent" in render(summary, replay).html


def test_curves_meet_at_equal_hours_and_one_that_ran_out_of_tests_goes_on_level():
    rounds = {"random": [(0, 4), (400, 2)], "per-hour": [(0, 4), (100, 3), (200, 1)]}
    curves = pd.DataFrame(
        {"strategy": name, "repeat": 0, "round": at, "cost": cost, "rmse": error}
        for name, own in rounds.items()
        for at, (cost, error) in enumerate(own)
    )
    even = at_equal_hours(curves, 400).set_index(["strategy", "cost"])["rmse"]
    assert even["random"][[100, 200, 400]].tolist() == [3.5, 3, 2]
    assert even["per-hour"][[100, 200, 400]].tolist() == [3, 1, 1]


def test_a_search_is_scored_by_its_tests_to_the_goal(ms):
    firsts = {"random": [3, 3, None], "optimise": [1, 2, 1]}
    curves = pd.DataFrame(
        {"strategy": name, "repeat": repeat, "round": at, "tests_added": 10 * at, "cost": 10 * at, "rmse": 9}
        | {
            "found": int(hit := first is not None and at >= first),
            "findable": 5,
            "distance": 0 if hit else 12,
        }
        | {"best": 310 if hit else (288, 332)[repeat % 2]}
        for name, own in firsts.items()
        for repeat, first in enumerate(own)
        for at in range(5)
    )
    summary = summary_of(ms, curves, seeks_goal=True, objective=Objective(goal=(573.15, 593.15)))
    assert summary.sentences[:2] == [
        "optimise took 13.3 tests to find a steel in the window, against over 33.3 for random.",
        "The goal was reached in 3 of 3 repeats by optimise and 2 of 3 repeats by random.",
    ]
    ((title, (random, optimise)),) = summary.tables.items()
    assert title.endswith("from 300 to 320 °C")
    assert (random["tests to reach"], random["distance still to go (°C)"]) == (">33.3 ± 3.3", "4 ± 4")
    assert optimise["tests saved on random"].startswith("20 ± ")
    assert summary.metrics("random")["share_reached"] == pytest.approx(2 / 3)
    in_hours = replace(summary.goal, curves=curves.assign(cost=500 * curves["round"]), in_hours=True)
    assert in_hours.sentences()[0].startswith("optimise took 667 furnace hours")
    means = summary.mean_curves("random")
    assert (
        "best" not in means and means["distance"][0] == 12
    )  # though 288, 332 and 288 average into the window


@pytest.mark.parametrize("goal", ["300..320C", "900..920C"])
def test_the_page_of_a_search_gives_the_distance_from_a_window_and_escapes_text(ms, goal):
    replay = Replay(table="x", goal=goal, repeats=2, rounds=2, batch=2)
    summary = replayed(plan_replay([replace(ms, source="<b>x</b>")], replay))
    curves, (low, high) = summary.curves, map(float, goal[:-1].split(".."))
    assert curves["distance"].to_numpy() == pytest.approx(
        np.abs(curves["best"] - curves["best"].clip(low, high))
    )
    assert (curves.query("round == 0")["distance"] > 0).all()
    inside = curves[(curves["strategy"] == "optimise") & curves["best"].between(low, high)]
    tests = inside.groupby("repeat")["tests_added"].min().mean()
    assert summary.sentences[0].startswith(f"optimise took {tests:g} tests" if low == 300 else "No steel")
    page = render(summary, replay)
    assert "distance-tests-added.svg" in page.figures
    assert "<b>x" not in page.html and "furnace hours" not in page.html and "never" not in page.html


def test_a_goal_at_other_conditions_is_judged_by_the_steel_recommended(creep):
    at = {"temperature": "600C", "stress": "100"}
    replay = Replay(table="x", goal="max", at=at, repeats=1, rounds=1, batch=200, strategies=("optimise",))
    plan = plan_replay([creep], replay)
    lives = 10 ** reference_for(plan.tables, plan.config).in_region[:, 0]
    last = replayed(plan).curves.iloc[-1]
    assert np.isclose(lives, last["best"]).any() and last["best"] >= np.quantile(lives, 0.85)


@pytest.fixture
def two_targets(tmp_path):
    """Every third row lacks its Charpy energy, and every tenth its strength."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        random.uniform([0.1, 0.5, 0], [0.5, 1.8, 4], (150, 3)).round(3), columns=["C", "Mn", "Ni"]
    )
    X["Rm (MPa)"] = (700 + 1500 * X.C + 80 * X.Mn + random.normal(0, 8, 150)).mask(X.index % 10 == 1)
    X["Charpy (J)"] = (130 - 200 * X.C + 14 * X.Ni + random.normal(0, 2, 150)).mask(X.index % 3 == 0)
    X.to_csv(tmp_path / "steels.csv", index=False)
    return X, {"table": str(tmp_path / "steels.csv"), "rounds": 4, "batch": 3, "repeats": 2, "start": 10}


def test_the_best_of_a_search_meets_the_requirement_by_its_own_measurement(two_targets):
    X, settings = two_targets
    replay = Replay(maximise="Rm", require="Charpy >= 90", **settings)
    summary = replayed(prepare_replay(replay).plan)
    assert set(summary.curves["best"].dropna().round(6)) <= set(X["Rm (MPa)"][X["Charpy (J)"] >= 90].round(6))
    ours, theirs = summary.metrics("optimise"), summary.metrics("random")
    assert ours["last_best"] > theirs["last_best"] and ours["tests_to_goal"] < theirs["tests_to_goal"]
    assert "within the requirements" in render(summary, replay).html
    read = " ".join(table_lines(summary.plan))
    assert "For Charpy (J): Left out for a blank target: 50" in read and "--drop" not in read


@pytest.mark.parametrize("goal", [None, "1000..2000h"])
def test_a_replay_may_replace_its_own_curves_but_not_another_file(tmp_path, goal):
    replay = Replay(table="simulated-creep", goal=goal, rounds=1, repeats=1)
    (tmp_path / "curves.csv").write_bytes(csv_bytes(replayed(prepare_replay(replay).plan).curves))
    prepare_replay(replay, tmp_path)
    (tmp_path / "curves.csv").write_text("stress,strain\n1,2\n")
    with pytest.raises(InputError, match="--force"):
        prepare_replay(replay, tmp_path)


def test_two_objectives_are_scored_by_hypervolume(two_targets):
    replay = Replay(maximise=("Rm", "Charpy"), **two_targets[1])
    summary = replayed(prepare_replay(replay).plan)
    assert summary.metrics("random")["last_attainment"] < summary.metrics("optimise")["last_attainment"] <= 1
    assert "attainment-tests-added.svg" in render(summary, replay).figures


def test_several_targets_without_a_goal_are_all_learnt(two_targets):
    replay = Replay(targets=("Rm", "Charpy"), strategies=("random", "information"), **two_targets[1])
    summary = replayed(plan := prepare_replay(replay).plan)
    assert list(summary.tables) == ["Rm (MPa), errors in MPa", "Charpy (J), errors in J"]
    means = summary.mean_curves("information")
    assert means["tests_added"][-1] == 12
    assert means["rmse"][-1] < min(means["rmse"][0], 16) and means["rmse_2"][-1] < min(means["rmse_2"][0], 4)
    assert "Error in Charpy (J)" in render(summary, replay).html

    first = step(plan.tables, plan.config, begin(plan.tables, plan.config, 0), "random", Reference(), None)
    has_result = two_targets[0].iloc[:, 3:].notna().any(axis=1)
    lines = np.flatnonzero(has_result)[first.asked] + 2
    assert round_line(plan, first).endswith(f"Next: lines {', '.join(map(str, lines))}.")


def test_errors_are_in_the_tables_own_unit(tmp_path):
    steels = simulated_ms()
    steels.assign(**{"Ms (°F)": steels.pop("Ms (°C)") * 1.8 + 32}).to_csv(tmp_path / "f.csv", index=False)
    settings = {"rounds": 1, "repeats": 1, "strategies": ("random",)}
    celsius, fahrenheit = (
        replayed(prepare_replay(Replay(table=table, **settings)).plan)
        for table in ("simulated-ms", str(tmp_path / "f.csv"))
    )
    assert fahrenheit.curves["rmse"].tolist() == pytest.approx(1.8 * celsius.curves["rmse"], rel=1e-3)
    assert fahrenheit.conclusion.endswith(" °F.")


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
        ("simulated-ms --furnace-hours 1000", "--furnace-hours is for creep"),
        ("simulated-creep --furnace-hours 0", "furnace_hours"),
        ("simulated-ms --maximise toughness", "toughness"),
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
        split([replace(ms, sample=ms.sample.take(np.arange(10)), rows=ms.rows[:10])], ReplayConfig(), 0)

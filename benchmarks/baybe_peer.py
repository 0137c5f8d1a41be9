# /// script
# requires-python = ">=3.11"
# dependencies = ["baybe==0.15.0", "torch==2.13.0"]
# ///
"""BayBE with its default recommender, on a discrete space of the candidates. optimising.py starts it.

Each line of its input is a JSON request for one batch. It answers with a line of the rows that it chooses and
the CPU seconds that choosing took. It needs PyTorch, and so has an environment of its own.
"""

import json
import sys
import time
import warnings

import pandas as pd
import torch
from baybe.objectives import DesirabilityObjective, ParetoObjective
from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter
from baybe.recommenders import BotorchRecommender
from baybe.searchspace import SubspaceDiscrete
from baybe.targets import NumericalTarget


def parameter(column):
    values = sorted(column.unique().tolist())
    if pd.api.types.is_numeric_dtype(column):
        return NumericalDiscreteParameter(column.name, values)
    return CategoricalParameter(column.name, values)


def objective(wanted, y):
    if any(goal is None for goal, _ in wanted):
        return DesirabilityObjective(
            [desirability(y[name], *each) for name, each in zip(y, wanted, strict=True)]
        )
    targets = [
        NumericalTarget(name, minimize=goal == "min")
        if isinstance(goal, str)
        else NumericalTarget.match_absolute(name, sum(goal) / 2)
        for name, (goal, _) in zip(y, wanted, strict=True)
    ]
    return ParetoObjective(targets) if len(targets) > 1 else targets[0].to_objective()


def desirability(results, goal, limits):
    """BayBE has no requirement on a result, so a lower limit is a steep sigmoid, and a maximum a ramp."""
    if goal:
        span = results.max() - results.min()
        return NumericalTarget.normalized_ramp(results.name, (results.min(), results.max() + 2 * span))
    width = 0.1 * results.std()
    return NumericalTarget.normalized_sigmoid(results.name, [(limits[0] - width, 0.1), (limits[0], 0.9)])


def choose(X, known, y, pool, wanted, size, seed):
    X, y = pd.DataFrame(X), pd.DataFrame(y, index=known).add_prefix("target ")
    # The space holds each steel once, and a choice stands for the first of its untested rows.
    offered = X.loc[pool].drop_duplicates()
    space = SubspaceDiscrete([parameter(X[name]) for name in X], offered).to_searchspace()
    torch.manual_seed(seed)
    began = time.process_time()
    batch = BotorchRecommender().recommend(size, space, objective(wanted, y), X.loc[known].join(y))
    seconds = time.process_time() - began
    return {"rows": batch.merge(offered.reset_index(), on=list(X))["index"].tolist(), "seconds": seconds}


torch.set_num_threads(1)
warnings.simplefilter("ignore")
warmed = set()
for request in map(json.loads, sys.stdin):
    if (kind := str(request["wanted"])) not in warmed:
        warmed.add(kind)
        choose(**request)  # the first call imports and compiles, which is no part of a round
    print(json.dumps(choose(**request)), flush=True)

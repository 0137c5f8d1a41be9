"""A leaderboard's main scores as a short table of text, for a terminal, a notebook or Prefect."""

import pandas as pd

from steelflow.evaluation.results import STAGES
from steelflow.evaluation.user_errors import factor_text
from steelflow.families import family_named
from steelflow.wording import NO_VALUE, decimals, duration


def short_leaderboard(leaderboard: pd.DataFrame, unit: str) -> pd.DataFrame:
    done = leaderboard[leaderboard["status"] == "ok"].reset_index(drop=True)
    # A model that fits exactly must not give the others fifteen decimal places.
    places = min(decimals(done["mae"].min()), decimals(done["mae"].max()) + 3, 10)
    in_unit = f" ({unit})" if unit else ""

    def written(name: str, form: str) -> list[str]:
        return [NO_VALUE if pd.isna(value) else format(value, form) for value in done[name]]

    columns = {
        "model": [
            f"{family.title} (equation)" if family.kind == "equation" else family.title
            for family in map(family_named, done["model"])
        ],
        f"MAE{in_unit}": written("mae", f",.{places}f"),
    }
    if unit.startswith("log10"):
        columns["as a factor"] = list(map(factor_text, done["mae"]))
    columns |= {"RMSE": written("rmse", f",.{places}f"), "R²": written("r2", "z.3f")}
    columns |= {
        "inside 95%": written("coverage", ".1%"),
        "95% width": written("interval_width", f",.{places}f"),
    }
    return pd.DataFrame(columns | {"time": list(map(duration, done[list(STAGES)].sum(axis=1)))})

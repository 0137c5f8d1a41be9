"""Is machine learning worth it here? The registered model against the equations and a straight line."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from steelflow.arrays import Ints
from steelflow.evaluation.metrics import proven_errors
from steelflow.evaluation.paired_tests import Conclusion, PairedErrors, PairedTest, paired_tests
from steelflow.evaluation.plan import MIN_GROUPS, CvPlan
from steelflow.evaluation.results import HeldOut, name_in_text
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.families import BASELINE, family_named
from steelflow.sample import Sample
from steelflow.tables.table import Table
from steelflow.wording import duration, figure, listed

_DEFAULT_MARGIN = 0.05  # of the linear model's error, for a property with no margin of its own
_WORTH_IT = "Machine learning is worth it"
_NEARLY_ALL = 0.9  # of the rows: a baseline that does as well on these leaves little for a model to add


@dataclass(frozen=True)
class Verdict:
    headline: str
    detail: str
    tests: tuple[PairedTest, ...] = ()
    margin: float = np.nan  # on the modelling scale

    @property
    def sentence(self) -> str:
        return f"{self.headline}: {self.detail}"


def reach_verdict(
    table: Table, plan: CvPlan, held_out: dict[str, HeldOut], by_source: dict[str, HeldOut]
) -> Verdict:
    """Judge the registered model. `by_source` has the predictions with whole sources held out, if any."""
    name, sample, errors = plan.registered, table.sample, ErrorScale.of(plan.schema)
    title = name_in_text(name)
    if name not in held_out:
        return Verdict("There is no verdict", f"{title} failed.")
    baselines = [baseline for baseline in held_out if baseline != name and is_simple(baseline)]
    if not baselines:
        return Verdict(
            "There is no verdict", f"{title} had no equation or linear model to be tested against."
        )

    margin = plan.schema.property.margin
    if margin is None:
        yardstick = held_out[BASELINE if BASELINE in held_out else name]
        margin = float(f"{_DEFAULT_MARGIN * yardstick.scores['mae']:.2g}")

    def test(rows: Sample, predictions: dict[str, HeldOut]) -> tuple[PairedTest, ...]:
        pairs = [paired_errors(rows, predictions[name], predictions[baseline]) for baseline in baselines]
        return paired_tests(sorted(pairs, key=lambda pair: -len(pair.groups)), margin, plan.search.seed)

    tests = test(sample, held_out)
    headline = _headline(name, tests, len(sample))
    slowest = duration(max(held_out[baseline].seconds for baseline in baselines))
    error = errors.words(held_out[name].scores["mae"])
    sentences = [
        f"{title} has a mean absolute error of {error} on held-out rows.",
        *_findings(tests, margin, errors),
    ]
    if any(not held_out[baseline].details["in_range"].all() for baseline in baselines):
        sentences.append("Each equation is judged inside its own range.")
    if table.sources is not None and by_source.keys() >= {name, *baselines}:
        sources = np.unique(table.sources, return_inverse=True)[1]
        enough = sources.max() + 1 >= MIN_GROUPS  # to resample whole sources, whose errors go together
        abroad = test(replace(sample, groups=sources) if enough else sample, by_source)
        sentences += [
            f"With whole sources held out ({sources.max() + 1} in all), its error is "
            f"{errors.words(by_source[name].scores['mae'])}.",
            *(f"On new sources {text[0].lower()}{text[1:]}" for text in _findings(abroad, margin, errors)),
        ]
        if headline.startswith(_WORTH_IT):
            travels = _headline(name, abroad, len(sample)).startswith(_WORTH_IT)
            headline += (
                ", and for a new source too" if travels else ", but that is not shown for a new source"
            )
    sentences.append(
        f"Tuning and testing {title} took {duration(held_out[name].seconds)}, against {slowest} for "
        f"{'the slowest rival' if len(baselines) > 1 else 'its rival'}."
    )
    if _few_groups(sample):
        sentences.append("This holds for the tested heats only.")
    return Verdict(headline, " ".join(sentences), tests, margin)


def is_simple(model: str) -> bool:
    return model == BASELINE or family_named(model).kind == "equation"


def _few_groups(sample: Sample) -> bool:
    return len(np.unique(sample.groups)) < MIN_GROUPS


def resampling_units(sample: Sample) -> Ints:
    """Return each row's group or, where those are too few to resample, a number of its own."""
    return np.arange(len(sample)) if _few_groups(sample) else sample.groups


def paired_errors(sample: Sample, model: HeldOut, baseline: HeldOut, in_range: bool = True) -> PairedErrors:
    """Pair two models' absolute errors: with `in_range`, on the rows inside the baseline's range only."""
    errors = np.abs([proven_errors(sample.y, sample.runout, side.predicted) for side in (model, baseline)])
    # A run-out that has outlasted one prediction counts against that side, and as no error for the other.
    rows = np.flatnonzero((baseline.details["in_range"] | (not in_range)) & ~np.isnan(errors).all(axis=0))
    own, baselines = np.nan_to_num(errors[:, rows])
    return PairedErrors(baseline.model, own, baselines, resampling_units(sample)[rows])


def _headline(name: str, tests: tuple[PairedTest, ...], rows: int) -> str:
    if is_simple(name):
        return "Machine learning was not put to the test"
    enough = [test.rows for test in tests if test.conclusion in ("equivalent", "worse")]
    if enough and max(enough) >= _NEARLY_ALL * rows:
        return "Machine learning is not worth it here"
    # A baseline that covers half the table and is not beaten leaves the question open.
    left_open = any(test.conclusion == "too few data" and test.rows >= rows / 2 for test in tests)
    if any(test.conclusion == "better" for test in tests) and not left_open:
        return f"{_WORTH_IT} {'for part of this table' if enough else 'here'}"
    if enough:
        return "An equation is enough for part of this table"
    return "There are too few data to tell whether machine learning is worth it here"


def _findings(tests: tuple[PairedTest, ...], margin: float, errors: ErrorScale) -> Iterator[str]:
    def having(conclusion: Conclusion) -> list[PairedTest]:
        return [test for test in tests if test.conclusion == conclusion]

    def by(found: list[PairedTest]) -> str:
        gaps = sorted(abs(test.gain) for test in found)
        least, most = (figure(gap * errors.multiplier, digits=2) for gap in (gaps[0], gaps[-1]))
        return f"{_names(found)} by {f'{least} to ' if least != most else ''}{errors.text(gaps[-1], 2)}"

    if better := having("better"):
        equations = [test for test in better if test.baseline != BASELINE]
        line = [test for test in better if test.baseline == BASELINE]
        yield f"It beats {', and '.join(by(part) for part in (equations, line) if part)}."
    if worse := having("worse"):
        yield f"It loses to {by(worse)}."
    if equivalent := having("equivalent"):
        yield f"It is within {errors.words(margin, 2)} of {_names(equivalent)}, which would do as well."
    if undecided := having("too few data"):
        yield f"There are too few data to tell it from {_names(undecided)}."


def _names(tests: list[PairedTest]) -> str:
    equations = [name_in_text(test.baseline) for test in tests if test.baseline != BASELINE]
    line = ["linear regression"] * (len(tests) - len(equations))
    return listed([*(equations if len(equations) <= 3 else [f"{len(equations)} equations"]), *line])

"""Columns that must not be inputs: what is measured on the finished steel, and what follows from the rest."""

import re

import numpy as np
import pandas as pd

from steelflow.arrays import Floats
from steelflow.steel import names
from steelflow.tables import vocabulary
from steelflow.tables.headers import Header, squeezed, words
from steelflow.tables.units import convert, dimension_of

SAME_TEST, OTHER_TEST = "another result of the same test", "a result of another test"

SEEMS_MEASURED = "it seems to be a result, as it follows both the steel and the target"

_MIN_ROWS = 8
_MOST_ROWS = 400  # that are searched for a formula
_SUSPICIOUS = 0.98  # rank correlation
_FOLLOWS, _EXPLAINED = 0.6, 0.5  # a result's rank correlation with the target, and R² from the steel
_CHOSEN = f"{vocabulary.TEST_SETTINGS}|{vocabulary.EARLIER}|{vocabulary.HEAT_TREATMENT}"


def _test_of(header: Header) -> str | None:
    """Return the kind of test that a column is a result of, by its property, its name or its unit."""
    if header.property and header.property.test:
        return header.property.test
    text = words(header.stem)
    if re.fullmatch(vocabulary.HARDNESS_UNITS, squeezed(header.unit)):
        return "hardness"
    is_stress = dimension_of(header.unit) in ("stress", "energy")
    settings = vocabulary.LOADS if is_stress else vocabulary.TEST_SETTINGS
    if re.search(settings, text.split(" at ")[0]) and "transition" not in text:
        return None
    return next((test for test, results in vocabulary.RESULTS.items() if re.search(results, text)), None)


def leak_by_name(header: Header, target: Header) -> str:
    """Return why the header shows that a column leaks the target, or "" if it does not."""
    own, goal, kind = words(header.stem), words(target.stem), target.property
    test, own_test = _test_of(target), _test_of(header)
    is_earlier = re.search(vocabulary.EARLIER, words(header.text)) and not re.search(
        vocabulary.EARLIER, words(target.text)
    )
    if test in vocabulary.MECHANICAL and is_earlier:
        return ""
    unlogged = re.sub(r"^(log|lg|ln) ?(10)? ?", "", own)
    same_name = unlogged == goal and (unlogged != own or header.unit != target.unit)
    if (same_name and squeezed(goal)) or (kind and header.property is kind and header.sure):
        return "the target in another form"
    if kind and re.search(kind.headers.derived, own):
        return "computed from the target"
    if _is_error_bar(header, target):
        return "the target's error or scatter"
    # J5 beside J10, or t1% beside t2%.
    sibling = header.unit == target.unit and re.sub(r"[\d ]", "", own) == re.sub(r"[\d ]", "", goal) != ""
    if test in vocabulary.MECHANICAL:
        if own_test in vocabulary.MECHANICAL:
            return SAME_TEST if own_test == test else OTHER_TEST
    elif test and re.search(vocabulary.RESULTS[test], own) and not re.search(vocabulary.CONDITION_WORDS, own):
        return SAME_TEST
    return SAME_TEST if sibling and (test or re.search(r"\d", goal)) else ""


def _is_error_bar(header: Header, target: Header) -> bool:
    text = words(re.sub(r"±|\+/?-", " error ", header.text))
    rest = set(re.sub(vocabulary.ERROR_BARS, " ", text).split())
    plain = {*words(target.text).split(), "of", "in", "the", *words(header.unit).split()}
    if re.search(vocabulary.ERROR_BARS, text) and rest <= plain:
        return True
    ends = rest & {"min", "max", "minimum", "maximum", "lower", "upper", "low", "high", "range"}
    return bool(ends) and rest - ends <= plain and set(words(target.stem).split()) <= rest


def leak_by_value(values: Floats, target: Floats, temperature: Floats | None) -> str:
    """Return why the numbers show that a column is computed from the target, or "" if they do not."""
    known = ~np.isnan(values) if temperature is None else ~np.isnan(values + temperature)
    values, target = values[known], target[known]
    if min(len(np.unique(values)), len(np.unique(target))) < _MIN_ROWS:
        return ""
    ones = np.ones_like(target)
    logged = [np.log10(target)] if target.min() > 0 else []
    # Rounding leaves a little unexplained; real scatter leaves much more.
    for form in (values, *([np.log10(values)] if values.min() > 0 else [])):
        for goal in (target, *logged):
            if _unexplained(form, [ones, goal]) < 0.008 * _unexplained(form, [ones]):
                return "the target in another form"
    if temperature is not None and logged and len(values) >= 2 * _MIN_ROWS:
        # Larson-Miller, Orr-Sherby-Dorn and their kin are sums of these terms.
        kelvin = temperature[known] / 1000
        plain = [ones, kelvin, 1 / kelvin]
        without = _unexplained(values, plain)
        explained = _unexplained(values, [*plain, logged[0], kelvin * logged[0]]) < 0.05 * without
        if explained and without > 0.01 * _unexplained(values, [ones]):
            return "computed from the target"
    return ""


def result_by_value(header: Header, values: Floats, target: Header, results: Floats) -> str:
    """Return why a column with an unfamiliar name seems to be measured, or "" if it may have been chosen.

    What is chosen takes a few round values, and what is measured takes many. A life is given in hours.
    """
    known = ~np.isnan(values)
    values, results, own = values[known], results[known], words(header.stem)
    if not _many_valued(values) or header.meaning:
        return ""
    test, dimension = _test_of(target), dimension_of(header.unit)
    if test == "creep" and dimension in ("", "time") and not re.search(vocabulary.HEAT_TREATMENT, own):
        hours = convert(values, header.unit, "h") if dimension else values
        follows = _rank_correlation(values, results)
        within = (hours <= results).mean() >= 0.9
        return SAME_TEST if within and follows > (0.6 if dimension else 0.9) else ""
    chosen = re.search(_CHOSEN, own)
    if test in vocabulary.MECHANICAL and dimension in ("stress", "energy") and not chosen:
        return OTHER_TEST
    return ""


def seems_measured(header: Header, values: Floats, results: Floats, X: pd.DataFrame) -> bool:
    """Tell whether an unfamiliar column is an effect of the standard inputs `X`, as the target is.

    A cause may follow the target just as closely, but it is chosen, so the steel does not predict it.
    """
    known = ~np.isnan(values)
    values, results = values[known], results[known]
    chosen = re.search(f"{_CHOSEN}|{vocabulary.PROCESSING}", words(header.stem))
    if chosen or header.meaning or dimension_of(header.unit) in ("temperature", "time") or X.empty:
        return False
    if not _many_valued(values) or not abs(_rank_correlation(values, results)) > _FOLLOWS:
        return False
    ranks = X[known].assign(**{"": values}).rank().fillna((len(values) + 1) / 2)
    # What describes a heat is repeated with each of its tests, and counts once.
    *terms, own = ranks.drop_duplicates("").to_numpy().T
    spare, ones = len(own) - len(terms) - 1, np.ones(len(own))
    left = (_unexplained(own, [ones, *terms]) / _unexplained(own, [ones])) ** 2
    return spare >= _MIN_ROWS and 1 - left * (len(own) - 1) / spare > _EXPLAINED


def _many_valued(values: Floats) -> bool:
    return len(np.unique(values)) >= max(_MIN_ROWS, min(len(values) / 3, 30))


def _rank_correlation(first: Floats, second: Floats) -> float:
    ranks = pd.DataFrame({"first": first, "second": second}).rank()
    return float(ranks.corr().to_numpy()[0, 1])


def is_derived(header: Header, values: Floats, X: pd.DataFrame) -> bool:
    """Return whether a column follows from the standard inputs `X`, as a carbon equivalent does."""
    step = 1 + len(values) // _MOST_ROWS
    values, X = values[::step], X.iloc[::step]
    contents = X[[name for name in X if name in names.ELEMENTS]]
    named = bool(re.fullmatch(vocabulary.DERIVED, squeezed(header.stem)))
    families = [[contents[name].to_numpy() for name in contents]]
    with np.errstate(all="ignore"):
        if (ratio := re.fullmatch(r"(\w+) ?/ ?(\w+)( ratio)?", header.stem)) and {ratio[1], ratio[2]} <= {*X}:
            families.append([(X[ratio[1]] / X[ratio[2]]).to_numpy()])
        for name in X.columns.difference(contents.columns):
            # Such as 1000/T, log stress or a tempering parameter.
            column = X[name].to_numpy()
            families += [[1 / column], [np.log(column)]]
            if name == names.TEMPERING_TEMPERATURE and names.TEMPERING_TIME in X:
                times = np.log(X[names.TEMPERING_TIME].to_numpy())
                families.append([column, column * times, times])
    for terms in filter(None, families):
        rows = np.column_stack([values, np.ones(len(values)), *terms])
        rows = np.unique(rows[np.isfinite(rows).all(axis=1)], axis=0)
        if not len(rows):
            continue
        spare = len(rows) - np.linalg.matrix_rank(rows[:, 1:])
        by_name = named and terms is families[0]
        if spare < (1 if len(terms) == 1 else 3 if by_name else 5):
            if by_name:
                return True
            continue
        column, spread = rows[:, 0], rows[:, 0].std()
        error = _unexplained(column, list(rows[:, 1:].T)) * np.abs(column).max() / np.sqrt(spare)
        # Rounding leaves an error of 0.29 of the last place.
        last_place = next(
            (10.0**-places for places in range(7) if np.allclose(column, column.round(places), 0, 1e-9)), 0
        )
        rounded = error < min(0.5 * last_place, 0.25 * spread) and len(np.unique(column)) >= _MIN_ROWS
        exact = error < 0.005 * spread and len(np.unique(column)) > (2 if len(terms) == 1 else 4)
        if rounded or exact or (by_name and error < 0.3 * spread):
            return True
    return False


def _unexplained(values: Floats, terms: list[Floats]) -> float:
    design = np.column_stack(terms)
    design = design / np.maximum(np.abs(design).max(axis=0), 1e-300)
    values = values / max(np.abs(values).max(), 1e-300)
    return float(np.linalg.norm(values - design @ np.linalg.lstsq(design, values)[0]))


def all_but_determines(column: pd.Series, target: Floats) -> bool:
    known = column.notna().to_numpy()
    column, ranks = column[known].reset_index(drop=True), pd.Series(target[known]).rank()
    if not pd.api.types.is_numeric_dtype(column.dtype):
        column = ranks.groupby(column).transform("mean")
    if len(ranks) < _MIN_ROWS or min(column.nunique(), ranks.nunique()) < 2:
        return False
    return bool(abs(column.rank().corr(ranks)) > _SUSPICIOUS)

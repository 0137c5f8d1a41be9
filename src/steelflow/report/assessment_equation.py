"""The recommended curve in writing: enough to recompute every strength and bound by hand."""

from collections.abc import Iterator, Mapping

import numpy as np

from steelflow.answers.assessment import Assessment
from steelflow.answers.post_assessment import celsius
from steelflow.answers.strength import MINIMUM_PROBABILITY, sane_stresses
from steelflow.arrays import Floats
from steelflow.models.base import Model
from steelflow.models.creep_curves import MinimumCommitment, TwoRegions, Wilshire
from steelflow.models.master_curve import MasterCurve
from steelflow.models.scatter_band import LEAST_HEATS, median_strengths
from steelflow.report.page import Block, Formula, Grid, Section
from steelflow.wording import figure

_TERMS = ("a0", "a1 x", "a2 x²", "a3 x³")
_PROBABILITIES = {"lower": 0.025, "minimum, for ASME": MINIMUM_PROBABILITY, "upper": 0.975}
_TABULATED = 10.0 ** np.arange(2, 7.1, 0.5)  # h


def equation(assessment: Assessment) -> Section:
    if not assessment.recommended:
        return Section("The equation", [])
    symbols = "T is in kelvin, t in hours and the stress S in MPa, and x = log10 S."
    return Section(
        "The equation", [symbols, *_median(assessment.curve.model, assessment), *_band(assessment)]
    )


def _median(model: Model, assessment: Assessment) -> Iterator[Block]:
    sane = sane_stresses(assessment.plan.tests)
    match model:
        case MasterCurve():
            yield from _master_curve(model, sane)
        case TwoRegions():
            yield "The life is the shorter of two. The first curve was fitted to the low stresses:"
            yield from _master_curve(model.low_, sane)
            yield "The second was fitted to the high stresses:"
            yield from _master_curve(model.high_, sane)
        case MinimumCommitment():
            constants = {f"b{at}": value for at, value in enumerate(model.coefficients_)}
            yield _formula("log10 t = b0 + b1 x + b2 S + b3 S² + b4 T + b5 / T", constants)
            yield (
                f"Outside {model.kelvin_[0]:g} to {model.kelvin_[1]:g} K, with Tc the nearer end, b4 T is "
                f"b4 Tc (2 − Tc / T). Above Sc = {model.most_stress_:g} MPa, b3 S² is b3 Sc (2 S − Sc)."
            )
        case Wilshire():
            yield _formula(
                "S / Rm = exp(−k [t exp(−Q / (R T))]^u)", model.constants() | {"R": 8.314462618e-3}
            )
            yield "Rm is the tensile strength in the table of tensile data, interpolated linearly."
        case _:
            yield (
                "Auto is an ensemble, and has no short equation. The registered model recomputes it exactly; "
                "by hand, interpolate log stress against log time in this table."
            )
            yield Grid(
                ["Temperature", *(figure(hours, "h") for hours in _TABULATED)],
                [
                    [
                        text,
                        *(figure(stress, digits=4) for stress in _strengths(assessment, kelvin, _TABULATED)),
                    ]
                    for text, kelvin in assessment.plan.temperatures.items()
                ],
                "Median strength (MPa).",
            )


def _master_curve(model: MasterCurve, sane: tuple[float, float]) -> Iterator[Block]:
    curve, (low, high) = model.curve_, model.limits_
    life, constants = curve.form.parameter.equation(curve.constant)
    powers = {f"a{power}": value for power, value in enumerate(curve.powers)}
    yield _formula(f"log10 t = {life},  P = {' + '.join(_TERMS[: len(powers)])}", constants | powers)
    for side, limit in (("Below", low), ("Above", high)):
        if sane[0] / 2 < 10**limit < sane[1] * 2:
            yield f"{side} {10**limit:.6g} MPa, life goes on in inverse proportion to stress instead."


def _formula(statement: str, constants: Mapping[str, float]) -> Formula:
    # In plain decimals with no separators, to be copied into a spreadsheet.
    values = [
        f"{symbol} = {np.format_float_positional(value, 10, fractional=False, trim='-')},"
        for symbol, value in constants.items()
    ]
    return Formula([f"{statement}, where", *values[:-1], values[-1].removesuffix(",")])


def _strengths(assessment: Assessment, kelvin: float, hours: Floats) -> Floats:
    ends = sane_stresses(assessment.plan.tests)
    found = median_strengths(assessment.curve, np.full(len(hours), kelvin), np.log10(hours), ends)
    return np.where((found > ends[0] * 1.001) & (found < ends[1] / 1.001), found, np.nan)


def _band(assessment: Assessment) -> Iterator[Block]:
    band, temperatures = assessment.curve, assessment.plan.temperatures
    probabilities = np.array(list(_PROBABILITIES.values()))
    factors, powers = band.stress_factors(probabilities), band.slope_factors(probabilities)
    longest = 10 ** band.longest_tested(np.array(list(temperatures.values())))
    yield (
        "The strength S(t) is the stress at which that curve gives the life t. Each bound is a factor F "
        "times the strength at a time t′. Up to the longest test tL, t′ = t. Beyond it the curve may steepen "
        "or flatten, by the ratio m:"
    )
    yield Formula(["bound = F × S(t′),", "t′ = tL (t / tL)^m"])
    yield Grid(
        ["Bound", "Probability", "F", "m"],
        [
            [name, f"{probability:g}", f"{factor:.5f}", f"{power:.5f}"]
            for (name, probability), factor, power in zip(
                _PROBABILITIES.items(), factors, powers, strict=True
            )
        ],
        f"log10 F is Student's t, with {figure(band.freedom_)} degrees of freedom, times {band.sd_:.5f}: the "
        f"standard deviation of log10 stress for a new heat. The tests show {band.within_:.4f} within a heat "
        f"and {band.between_:.4f} between heats. A standard's band, 20% below the mean, counts as one "
        f"more heat, and is the least width with fewer than {LEAST_HEATS}.",
    )
    yield Grid(
        ["Temperature", "tL (h)"],
        [[text, figure(hours, digits=5)] for text, hours in zip(temperatures, longest, strict=True)],
        "The longest test at this temperature or a hotter one. A cooler test counts for a tenth of its time "
        f"for each {band.kelvin_a_decade:g} °C.",
    )
    kelvin, hours = list(temperatures.values())[len(longest) // 2], assessment.plan.hours[0]
    reach = longest[len(longest) // 2]
    later = max(hours, reach * (hours / reach) ** powers[0])
    median, steeper = _strengths(assessment, kelvin, np.array([hours, later]))
    if np.isfinite(median + steeper):
        yield (
            f"For example, at {celsius(kelvin)} ({kelvin:.2f} K) the curve gives {figure(hours, 'h')} at "
            f"{median:.2f} MPa. For the lower bound t′ is {figure(later, 'h')}, at {steeper:.2f} MPa, and "
            f"{factors[0]:.5f} × {steeper:.2f} = {factors[0] * steeper:.1f} MPa."
        )

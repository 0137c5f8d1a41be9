"""An assessment's fits as work."""

from dataclasses import astuple

from steelflow.answers.assessment import AssessmentPlan
from steelflow.answers.candidates import candidates, timed_fits
from steelflow.answers.post_assessment import subsets
from steelflow.families import AUTO
from steelflow.tasks.work import Work


def fitting_works(plan: AssessmentPlan) -> dict[Work, str]:
    """Return one work for `auto` and one for the equations on each subset of the tests, with its name."""
    tensile = astuple(plan.rules.tensile) if plan.rules.tensile else None
    equations = [name for name in candidates(plan.tests, plan.rules.tensile) if name != AUTO]
    return {
        Work(f"{title}, {subset}", timed_fits, (names, tests, tensile), cost): subset
        for subset, tests in subsets(plan.tests).items()
        for title, names, cost in ((AUTO, [AUTO], 5), ("equations", equations, 1))
    }

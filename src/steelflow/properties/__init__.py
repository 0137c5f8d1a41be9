"""The registry of properties.

Each is one module of this package and one line of `_OWN`, or an entry point of another package.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from steelflow.errors import InputError, SteelflowError
from steelflow.properties import ac1, ac3, bs, creep, derived, hardness, ms, other
from steelflow.properties.base import DomainRule, Doubt, Equation, Headers, MeasuredError, Property, Recipe

__all__ = ["PROPERTIES", "DomainRule", "Doubt", "Equation", "Headers", "MeasuredError", "Property", "Recipe"]


ENTRY_POINTS = "steelflow.properties"
_OWN = (
    ms.PROPERTY,
    creep.PROPERTY,
    ac1.PROPERTY,
    ac3.PROPERTY,
    bs.PROPERTY,
    hardness.PROPERTY,
    *derived.QUANTITIES,
    other.PROPERTY,
)


@cache
def _installed() -> dict[str, Property]:
    added = sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name)
    kinds = [*_OWN, *map(_load, added)]
    for noun, names in (
        ("properties", [kind.name for kind in kinds]),
        ("equations", [name for kind in kinds for name in kind.baselines]),
        ("recipes", [recipe.name for recipe in _recipes(kinds)]),
    ):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise SteelflowError(f"Two installed {noun} are named {twice[0]!r}. Rename or uninstall one.")
    return {kind.name: kind for kind in kinds}


def _recipes(kinds: Iterable[Property]) -> list[Recipe]:
    return list(dict.fromkeys(recipe for kind in kinds for recipe in (kind.recipe, *kind.earlier_recipes)))


def _load(point: EntryPoint) -> Property:
    try:
        kind = point.load()
        if not isinstance(kind, Property):
            raise TypeError("it is not a Property")
    except Exception as error:  # another package's code can fail in any way
        raise SteelflowError(
            f"The property {point.name!r} cannot be loaded from {point.value}: {error}. "
            "Correct or uninstall its package."
        ) from error
    return kind


class _Registry(Mapping[str, Property]):
    """Loads other packages' properties on first use, because their modules import this one."""

    def __getitem__(self, name: str) -> Property:
        return _installed()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_installed())

    def __len__(self) -> int:
        return len(_installed())


PROPERTIES: Mapping[str, Property] = _Registry()


def _named[T](noun: str, name: str, installed: Mapping[str, T]) -> T:
    if name not in installed:
        raise InputError(
            f"The {noun} {name!r} is not installed. There are {', '.join(installed)}. "
            "Install the package that adds it."
        )
    return installed[name]


def property_named(name: str) -> Property:
    return _named("property", name, PROPERTIES)


def recipe_named(name: str) -> Recipe:
    return _named("recipe", name, {recipe.name: recipe for recipe in _recipes(PROPERTIES.values())})


def property_of_equation(name: str) -> Property:
    return _named("equation", name, {known: kind for kind in PROPERTIES.values() for known in kind.equations})


def equation_named(name: str) -> Equation:
    return property_of_equation(name).equations[name]

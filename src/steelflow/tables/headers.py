"""From a header to what it means and the unit it states."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from steelflow.errors import InputError
from steelflow.messages import Option
from steelflow.properties import PROPERTIES, Property
from steelflow.steel import names
from steelflow.tables import vocabulary
from steelflow.tables.units import dimension_of, find_unit, symbol_of

_ELEMENTS = {
    word: symbol
    for symbol, words in vocabulary.ELEMENT_NAMES.items()
    for word in (symbol.lower(), *words.split())
}
_QUALIFIED = re.compile(r"(?:(?:sol|soluble|tot|total) )?(\w+?)(?: (?:sol|soluble|tot|total))?")
# Among symbols in their proper case, these are carbon equivalent, an exponent, rare earths and the like.
_LOOKALIKES = {"CE", "n", "y", "h", "RE", "TA", "ND", "nd", "AS", "as"}


@dataclass(frozen=True)
class Header:
    text: str
    stem: str  # the text without its unit
    unit: str  # empty if none is stated
    meaning: str  # a name from `steel.names`, `vocabulary` or the properties; empty if it is not known
    sure: bool = True  # false for an abbreviation or a near fit, which yields to a plainer header
    flagged: bool = False  # the unit was given as an option, so odd values are no reason to doubt it
    formula: str = ""  # the column of formulas that this content was taken from

    @property
    def property(self) -> Property | None:
        """Return the property that the header names, if any."""
        return PROPERTIES.get(self.meaning)


def _base_unit(meaning: str) -> str:
    kind = PROPERTIES.get(meaning)
    return (kind.unit or "") if kind else names.UNITS.get(meaning, "")


def words(text: str) -> str:
    """Return the lower-case words parted by single spaces, with `camelCase` taken apart."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", text))
    return " ".join(re.findall(r"[^\W_]+", text.casefold().replace("ü", "u").replace("é", "e")))


def is_result(header: Header) -> bool:
    return any(re.search(pattern, words(header.stem)) for pattern in vocabulary.RESULTS.values())


def squeezed(text: str) -> str:
    return words(text).replace(" ", "")


def unlogged(text: str) -> str:
    """Return what a header or a unit such as `log10 life` is the logarithm of, or "" if it is none."""
    found = re.fullmatch(
        r"(?i:log|lg|ln)(?:_?(?:10|₁₀))?(?:[ _.-]+(?:of )?|\b|(?=[A-Z])|(?<=10))\(?(\w.*?)\)?", text
    )
    return found[1] if found else ""


@lru_cache(maxsize=4096)
def parse_header(text: str) -> Header:
    if repeat := re.fullmatch(r"(.+) #\d+", text):  # of a header that the table has twice
        return replace(parse_header(repeat[1]), text=text)
    plain = " ".join(unicodedata.normalize("NFKC", re.sub("[º˚]", "°", text)).split())
    for stem, unit in _splits(plain[:300]):
        if len(stem) > 2 and _ELEMENTS.get(stem.lower()) == unit.rstrip(")]"):
            break  # Carbon (C)
        meaning, sure = _meaning(stem, unit)
        dimension = dimension_of(unit)
        # Outside brackets, the C of `Nb/C` and the min of `Cr min` are no units.
        if not re.fullmatch(r"[A-Za-z]|min|in|at|of|std|years?|days?|fraction", unit, re.I) or (
            (dimension == "temperature" and "temp" in stem.lower())
            or (dimension == "time" and "time" in stem.lower())
            or plain.endswith((")", "]"))
        ):
            return Header(text, stem, symbol_of(unit), meaning, sure)
        if dimension == dimension_of(_base_unit(meaning)):
            return Header(text, plain if _is_tentative(meaning) else stem, symbol_of(unit), meaning, sure)
    meaning, sure = _meaning(plain, "")
    bracket = re.fullmatch(r"(.+?) ?[(\[]([^()\[\]]+)[)\]]", plain[:300])
    if bracket and (not meaning or _is_tentative(meaning)):
        return Header(text, bracket[1], bracket[2].strip(), *_meaning(bracket[1], bracket[2]))
    return Header(text, plain, "", meaning, sure)


def _is_tentative(meaning: str) -> bool:
    """Tell whether a meaning must leave a column's stem alone, since models know their inputs by it."""
    return meaning in PROPERTIES and PROPERTIES[meaning].headers.tentative


def _splits(text: str) -> Iterator[tuple[str, str]]:
    """Yield the ways to part a header into a stem and a known unit, the longest unit first."""
    text = text.rstrip("*†: ")
    for boundary in re.finditer(r"[ _/,;(\[-]+(?:in )?|(?=[°%])|(?<=[a-z])(?=(?:[CKF]|MPa)$)", text):
        stem, unit = text[: boundary.start()], text[boundary.end() :]
        if stem and find_unit(unit) and not find_unit(stem + "%") and stem.count("(") == stem.count(")"):
            yield stem, unit
    if (prefix := re.fullmatch(r"(.*%|ppm|wt|pct)[ _]?(\w+)", text, re.I)) and find_unit(prefix[1]):
        yield prefix[2], prefix[1]


def _meaning(stem: str, unit: str) -> tuple[str, bool]:
    dimension = dimension_of(unit)
    for meaning, sure in _candidates(stem, dimension):
        base = _base_unit(meaning)
        keeps_any_unit = meaning == vocabulary.COMPOSITION or (meaning in PROPERTIES and not base)
        if not dimension or keeps_any_unit or dimension == dimension_of(base):
            return meaning, sure
    return "", True


def _candidates(stem: str, dimension: str) -> Iterator[tuple[str, bool]]:
    spaced, key = words(stem), squeezed(stem)
    bare = re.sub(r" ?(content|conc|concentration|含量)$", "", spaced)
    if re.fullmatch(r"[wω]\(\w+\)", stem):
        bare = bare[2:]  # w(C), the mass fraction
    if bare in _ELEMENTS and not (bare == "nd" and "." in stem):
        yield _ELEMENTS[bare], len(bare) > 2 or stem == _ELEMENTS[bare]
    elif len(both := {_ELEMENTS.get(word, "") for word in bare.split()}) == 1 and "" not in both:
        yield both.pop(), True  # Carbon (C)
    elif key in ("nbta", "cbta", "als", "alt") and "/" not in stem:
        yield "Al" if key.startswith("al") else "Nb", False
    elif (qualified := _QUALIFIED.fullmatch(spaced)) and qualified[1] in _ELEMENTS:
        yield _ELEMENTS[qualified[1]], False
    own = [(kind.name, kind.headers) for kind in PROPERTIES.values()]
    for meaning, pattern in (vocabulary.MEANINGS | {name: h.plain for name, h in own}).items():
        if re.fullmatch(pattern, key):
            yield meaning, True
    for meaning, pattern in vocabulary.QUESTIONS.items():
        if re.fullmatch(pattern, key):
            yield meaning, False
    if (logged := unlogged(stem)) and (kind := parse_header(logged).property) and kind.is_duration:
        yield kind.name, False
    for meaning, pattern in (vocabulary.ABBREVIATIONS | {name: h.abbreviated for name, h in own}).items():
        if re.fullmatch(pattern, stem):
            yield meaning, False
    if re.match(r"(?i)(ref(erence)?|source) ?:", stem) or re.search(r"\bdoi$", spaced):
        yield vocabulary.SOURCE, True
    if stem == "#" or re.search(r" (id|uid)$", spaced):
        yield vocabulary.IDENTIFIER, True
    for meaning, pattern in (vocabulary.WITH_UNIT | {name: h.with_unit for name, h in own}).items():
        if dimension and re.fullmatch(pattern, key):
            yield meaning, False


def read_headers(texts: Sequence[str], units: Mapping[str, str], source: str) -> dict[str, Header]:
    """Parse a table's headers together, with the given `units`, where `elements` names every content."""
    headers = {text: parse_header(text) for text in texts}
    symbols = [h.stem for h in headers.values() if h.meaning in names.ELEMENTS and len(h.stem) == 2]
    proper = sum(stem in names.ELEMENTS for stem in symbols)
    for text, header in headers.items():
        alike = sum(
            s.islower() == header.stem.islower() and s not in (*names.ELEMENTS, *_LOOKALIKES) for s in symbols
        )
        if header.stem in _LOOKALIKES and proper > alike:
            headers[text] = replace(header, meaning="")
    shared = ""
    for name, unit in units.items():
        if name.lower() == "elements" and name not in headers:
            shared = unit
        else:
            header = headers[find_header(texts, name, Option("units"), source)]
            headers[header.text] = _with_unit(header, unit, source)
    for text, header in headers.items():
        is_content = header.meaning in (*names.ELEMENTS, vocabulary.COMPOSITION)
        open_to = ("", "%", "wt%") if symbol_of(shared) == "fraction" else ("", "%")
        if shared and is_content and header.unit in open_to and not header.flagged:
            headers[text] = replace(header, unit=symbol_of(shared), flagged=True)
        elif shared and is_content and header.unit == symbol_of(shared):
            headers[text] = replace(header, flagged=True)
    return headers


def _with_unit(header: Header, unit: str, source: str) -> Header:
    unit = symbol_of(unit)
    # Cells formatted as percentages hold fractions, whatever their header says.
    if find_unit(header.unit) and header.unit not in (unit, "%") and unit != "fraction":
        raise InputError(
            f"{source}, column {header.text!r}: the header says {header.unit} but ",
            Option("units", column=header.text),
            f" says {unit}. Leave it out, or correct the header.",
        )
    meaning, sure = _meaning(header.stem, unit)
    # A symbol may well be another quantity, such as S for stress; a stress in °C is a slip.
    if _base_unit(header.meaning) and not meaning and len(header.stem) > 4:
        meaning = header.meaning
    return Header(header.text, header.stem, unit, meaning, sure, flagged=True)


def matching_headers(texts: Sequence[str], name: str) -> list[str]:
    """Return the headers that best fit a typed name, forgiving first the unit, then case and spaces."""
    typed = parse_header(name)
    headers = [parse_header(text) for text in texts]
    same_unit = [header for header in headers if not typed.unit or header.unit == typed.unit]
    quantity = typed.meaning if typed.meaning in (*names.UNITS, *PROPERTIES, vocabulary.HEAT) else None
    if typed.property and typed.property.headers.tentative and squeezed(typed.stem) != typed.meaning:
        quantity = None  # a tempered hardness is not an as-quenched one
    for found in (
        [header for header in headers if header.text == name.strip()],
        [header for header in same_unit if header.stem == typed.stem],
        [header for header in same_unit if squeezed(header.stem) == squeezed(typed.stem) != ""],
        [header for header in same_unit if header.meaning == quantity],
    ):
        if found:
            return [header.text for header in found]
    return []


def find_header(texts: Sequence[str], name: str, option: Option, source: str) -> str:
    found = matching_headers(texts, name)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{source}: ", option, f" {name!r} fits {listed(found)}. Give one of them in full.")
    close = difflib.get_close_matches(name, texts, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    raise InputError(
        f"{source} has no column {name!r} for ", option, f". {hint}Its columns are {listed(texts, 40)}."
    )


def listed(texts: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(repr(text[:60]) for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")

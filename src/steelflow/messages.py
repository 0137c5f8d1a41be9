"""Messages and notes that keep their parts, so that each front end can show and offer them in its own way.

A message is a `str` that reads as the command line shows it. Formatting one into another string, or saving
it, keeps only its words: to keep the parts, make it a part of another message.
"""

import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self

_FLAGS = {"units": "unit", "values": "set", "space": "set", "constraints": "constraint"}


@dataclass(frozen=True)
class Option:
    """A setting that a message mentions, named by its Python keyword."""

    setting: str
    value: object = None
    column: str | None = None

    def __str__(self) -> str:
        """Spell the option as a flag that can be pasted into a shell."""
        flag = _FLAGS.get(self.setting, self.setting).replace("_", "-")
        value = ",".join(self.value) if isinstance(self.value, tuple) else self.value
        given = [str(part) for part in (self.column, value) if part is not None and part is not True]
        return f"--{flag} {shlex.quote('='.join(given))}" if given else f"--{flag}"


class Remedy(Option):
    """An option that answers a message just as it stands. With no value or column, it is to be left out."""

    def applied_to(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keyword arguments with this remedy among them."""
        value, before = self.value, settings.get(self.setting)
        if self.column is not None:
            value = (
                (*(before or ()), self.column) if value is None else {**(before or {}), self.column: value}
            )
        others = {name: given for name, given in settings.items() if name != self.setting}
        return others if value is None else others | {self.setting: value}


type Part = str | Option


class Message(str):
    """Text, options and other messages in a row. `offers` are remedies that its words do not spell out."""

    parts: tuple[Part, ...]
    offers: tuple[Remedy, ...] = ()

    def __new__(cls, *parts: Part, offers: Iterable[Remedy] = ()) -> Self:
        message = str.__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        if offers:
            message.offers = tuple(offers)
        return message

    @property
    def options(self) -> tuple[Option, ...]:
        """The options that its words spell out, in their order."""
        nested = (part.options if isinstance(part, Message) else (part,) for part in self.parts)
        return tuple(part for parts in nested for part in parts if isinstance(part, Option))

    @property
    def remedies(self) -> tuple[Remedy, ...]:
        found = [part for part in self.parts if isinstance(part, Remedy)]
        found += [remedy for part in self.parts if isinstance(part, Message) for remedy in part.remedies]
        return tuple(dict.fromkeys((*found, *self.offers)))

    def render(self, spell: Callable[[Option], str] = str, escape: Callable[[str], str] = str) -> str:
        """Return the message with each option spelt by `spell`, and other text passed through `escape`."""

        def shown(part: Part) -> str:
            if isinstance(part, Message):
                return part.render(spell, escape)
            return spell(part) if isinstance(part, Option) else escape(part)

        return "".join(map(shown, self.parts))


NoteKind = Literal[
    "assumed",  # a value or a unit that was not given
    "guess",  # an input that was not given, and so widens the interval
    "unused",  # a column or rows that take no part
    "leak",  # a column that is known only after the test
    "doubt",  # a cell or a column that may be wrong
    "domain",  # why an answer cannot be relied on
    "heat",  # whether the heat was tested
    "simulated",
    "info",
]


class Note(Message):
    """One remark on a table, a column or an answer. Notes that share a `heading` can be listed under it."""

    kind: NoteKind
    heading: str

    def __new__(cls, kind: NoteKind, *parts: Part, heading: str = "", offers: Iterable[Remedy] = ()) -> Self:
        note = super().__new__(cls, *parts, offers=offers)
        note.kind, note.heading = kind, heading
        return note

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.kind, *self.parts


def joined(separator: str, parts: Iterable[Part]) -> Message:
    return Message(*[piece for part in parts for piece in (separator, part)][1:])


def notes_in(text: str) -> list[Note]:
    """Return the notes that `one_note` joined. Plain text is a single note."""
    if isinstance(text, Note):
        return [text]
    if isinstance(text, Message) and (notes := [part for part in text.parts if isinstance(part, Note)]):
        return notes
    return [Note("info", text)] if text else []


def one_note(*texts: str) -> str:
    """Return the text of a `note` cell or of a column's `reason`, from which `notes_in` gives the notes."""
    given = list(filter(None, texts))
    if len(given) < 2:
        return given[0] if given else ""
    return joined("; ", [note for text in given for note in notes_in(text)])


def join_notes(*columns: Iterable[str]) -> list[str]:
    """Apply `one_note` to each row. Rows with the same notes share one value."""
    return list(map(cache(one_note), *columns, strict=True))

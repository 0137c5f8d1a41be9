"""One page in the making: its form, what is wrong with that, and its HTML."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from steelflow import __version__, wording
from steelflow.app.form import ROLES, Form, field_of
from steelflow.app.labels import label, spelt
from steelflow.app.uploads import without_folders
from steelflow.errors import SteelflowError
from steelflow.messages import Message, Option, Remedy
from steelflow.report.answer_tables import notes_by_row
from steelflow.workspace import home


@dataclass
class Page:
    path: str
    form: Form
    is_post: bool = False
    fault: Message | None = None
    is_fault_placed: bool = False  # beside its cause
    _blamed: list[str] = field(default_factory=list)  # the places that may have caused it, likeliest first
    _shown: set[str] = field(default_factory=set)
    _places: set[str] = field(default_factory=set)

    @contextmanager
    def catching(self, *blamed: str) -> Iterator[None]:
        """Keep the first error for the page to show, beside a field that it names or one of `blamed`."""
        try:
            yield
        except SteelflowError as error:
            self.fail(error.message, *blamed)

    def fail(self, fault: str, *blamed: str) -> None:
        if self.fault is None:
            self.fault = fault if isinstance(fault, Message) else Message(fault)
            named = list(map(field_of, self.fault.options))
            # A choice among columns belongs to none of them.
            is_choice = len({name.partition(".")[2] for name in named} - {""}) > 1
            self._blamed = [*(() if is_choice else named), *blamed]

    def value(self, name: str) -> str:
        """Return the text of a field that is being drawn."""
        self._shown.add(name)
        return self.form.get(name, "")

    def other_fields(self) -> list[tuple[str, str, str]]:
        """Return the name, text and wording of each setting that no field has shown."""
        others = self.form.without(*self._shown).items()
        parts = [(name, text, *name.partition(".")) for name, text in others]
        return [(name, text, spelt(Option(key, text, column))) for name, text, key, _, column in parts]

    def fault_at(self, name: str) -> Markup:
        """Return the fault, if the field or section of this name is where it belongs."""
        # A message may call the field `values.C (wt%)` just C.
        names = name, name.partition(" (")[0]
        self._places.update(names)
        is_here = self.fault and self.is_fault_placed and self._blamed[0] in names
        return self.message(self.fault or "") if is_here else Markup()

    def message(self, text: str) -> Markup:
        """Return a message as HTML, with each of its remedies as a button."""
        message = text if isinstance(text, Message) else Message(text)
        offers = [self._option(remedy) for remedy in message.remedies if remedy not in message.options]
        return Markup(" ").join([Markup(message.render(self._option, _plain)), *offers])

    def _option(self, option: Option) -> Markup:
        if not isinstance(option, Remedy):
            return Markup("<b>{}</b>").format(spelt(option))
        address = self.form.with_remedy(option).address(self.path)
        if self.is_post:
            button = '<button class="remedy" form="remedy" formaction="{}">{}</button>'
            return Markup(button).format(address, spelt(option))
        return Markup('<a class="remedy" href="{}">{}</a>').format(address, spelt(option))

    def html(self, template: str, **context: Any) -> str:
        return _templates().get_template(template).render(page=self, **context)

    def render(self, template: str, **context: Any) -> Response:
        html = self.html(template, **context)
        # Only the drawing shows which places the page has.
        if places := [name for name in self._blamed if name in self._places]:
            self._blamed, self.is_fault_placed = places, True
            self._shown.clear()
            html = self.html(template, **context)
        return HTMLResponse(html, 400 if self.fault and self.is_post else 200)


def _plain(text: str) -> str:
    return re.sub(r"`(steelflow [^`]*)`", r"<code>\1</code>", str(escape(without_folders(text))))


def _sentence(text: object) -> str:
    """Begin with a capital, unless the first word may be a symbol such as n or pH."""
    return re.sub(r"^[a-z](?=[a-z])", lambda first: first[0].upper(), str(text))


def _kind_of(column: Iterable[object]) -> str:
    """Return the class of a column's cells: numbers align right, and only prose wraps."""
    cells = list(map(wording.cell, column))
    if not any(re.match(r"[^\W\d]|°|%", cell) for cell in cells):
        return "number"
    return "prose" if max(map(len, cells)) > 28 else "word"


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("steelflow.app"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = {"label": label, "sentence": _sentence, "kind_of": _kind_of, "notes_by_row": notes_by_row}
    environment.globals |= helpers | {"home": home, "zip": zip}
    environment.globals |= {"ROLES": ROLES, "MOST": wording.ROWS_SHOWN, "VERSION": __version__}
    environment.filters |= {"cell": wording.cell, "figure": wording.figure}
    return environment


def screen(view: Callable[..., Response]) -> Callable[[Request], Awaitable[Response]]:
    """Make an endpoint of a function of the page and of the parts of its path."""

    async def endpoint(request: Request) -> Response:
        fields = [*request.query_params.items(), *QueryParams(await request.body()).items()]
        page = Page(request.url.path, Form.of(fields), request.method == "POST")
        return await run_in_threadpool(view, page, **request.path_params)

    return endpoint

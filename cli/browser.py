"""`steelflow app`."""

import webbrowser
from typing import Annotated

from cyclopts import Parameter

from steelflow.cli.terminal import say, until_stopped
from steelflow.workspace import home


def app(
    *, port: int | None = None, browser: Annotated[bool, Parameter(negative="--no-browser")] = True
) -> None:
    """Serve the app on this workspace, on loopback, until Ctrl-C.

    Args:
        port: By default 8640, or any free one if that is taken.
        browser: Open it in a web browser.
    """

    def announce(address: str) -> None:
        say(f"steelflow is at {address}")
        say(f"It keeps your work in {home()}. Press Ctrl-C to stop.")
        if browser:
            webbrowser.open(address)

    with until_stopped():
        from steelflow.app.server import serve

        serve(port, announce)

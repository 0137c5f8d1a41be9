"""The look of every figure, and its saved form: SVG, with text left as text so that any script shows."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from numpy.typing import ArrayLike

from steelflow import wording
from steelflow.arrays import Floats

INK, GREY, FAINT = "#1c2733", "#7b8794", "#c9d1d9"
BLUE, PALE_BLUE, ORANGE, GREEN, RED = "#1f63a8", "#c5daef", "#c96a10", "#23804f", "#b3362c"
SERIES = (BLUE, ORANGE, GREEN, RED, "#7a52a3", "#1a9aa8", GREY)  # the order in which lines are coloured
FULL, HALF = (10.0, 3.6), (4.9, 4.1)  # inches; halves sit side by side, and each fits a phone


_drawing = threading.Lock()  # Matplotlib's style is process-wide
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "steelflow",
    "text.parse_math": False,  # a header may hold dollar signs
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "figure.constrained_layout.use": True,
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.formatter.limits": (-9, 12),  # ticks are written out, with no power of ten in a corner
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e8ecf0",
    "legend.frameon": False,
    "legend.fontsize": "small",
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), GREY),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}
ImageKind = Literal["svg", "png", "pdf"]
# So that the same figure is the same bytes, and names no address.
_UNDATED: dict[ImageKind, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None},
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None},
}
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")

WIDE = (7.5, 4.4)


@dataclass(frozen=True)
class Chart:
    """A figure that is yet to be drawn. Give `rasterized=True` to whatever grows with the table."""

    name: str  # of its file, without the suffix: letters, digits and hyphens
    caption: str
    draw: Callable[[Figure], None]
    size: tuple[float, float] = FULL

    def image(self, kind: ImageKind, *, simulated: bool) -> bytes:
        """Render the figure. Only SVG shows scripts that Matplotlib's own font lacks."""
        with _drawing, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            # The reader's browser supplies the glyphs; Matplotlib only measures them.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = Figure(figsize=self.size)
            self.draw(figure)
            if simulated:
                figure.suptitle("Simulated data", x=0.99, ha="right", color=ORANGE, weight="bold", size=9)
            buffer = io.BytesIO()
            figure.savefig(buffer, format=kind, dpi=170, metadata=_UNDATED[kind])
        return _NOT_XML.sub(b"", buffer.getvalue()) if kind == "svg" else buffer.getvalue()

    def svg(self, *, simulated: bool) -> bytes:
        return self.image("svg", simulated=simulated)


def panel_charts[T](
    name: str,
    caption: str,
    draw: Callable[[Sequence[T], Figure], None],
    panels: Sequence[T],
    shape: tuple[int, int],
    row_height: float,
) -> Iterator[Chart]:
    """Part many panels into half-width figures of up to `shape` (down, across), which fit a narrow window."""
    down, across = shape
    for number, start in enumerate(range(0, len(panels), down * across), 1):
        some = panels[start : start + down * across]
        size = HALF[0], 0.35 + row_height * -(-len(some) // across)
        named = (name, caption) if number == 1 else (f"{name}-{number}", "Continued.")
        yield Chart(*named, partial(draw, some), size)


def use_log_scale(axes: Axes, which: Literal["x", "y"], low: float, high: float) -> None:
    """Make an axis logarithmic, labelled in plain numbers. Matplotlib's own labels would need mathtext."""
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    axis = axes.xaxis if which == "x" else axes.yaxis
    crowded = high > (40 if which == "x" and high > 1e4 else 300) * low  # long labels lie end to end
    steps = (1.0,) if crowded else (1.0, 2.0, 5.0) if high > 5 * low else range(1, 10)
    axis.set_major_locator(LogLocator(subs=tuple(steps), numticks=6 if which == "x" else 9))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: wording.figure(value)))


def scatter(axes: Axes, x: Floats, y: Floats, marker: str, colour: str, label: str, size: float) -> None:
    """Draw dots, faint and as pixels if they are many. With none, the legend has no entry."""
    if len(x):
        many = len(x) > 150
        style: dict[str, Any] = {"markersize": size, "markeredgewidth": 0, "alpha": 0.45 if many else 0.8}
        axes.plot(x, y, marker, color=colour, label=label, rasterized=many, clip_on=False, **style)


def dot_size(count: int) -> float:
    return float(min(max(18 / count**0.22, 2), 6))


def titled(quantity: str, unit: str) -> str:
    return f"{quantity} ({unit})" if unit else quantity


def shortened(label: str, length: int = 40) -> str:
    """Put a user's header on one line, short enough to leave room for the plot."""
    return wording.shortened(" ".join(label.split()), length)


def draw_band(
    axes: Axes, x: ArrayLike, lower: ArrayLike, median: ArrayLike, upper: ArrayLike, level: float
) -> None:
    axes.fill_between(x, lower, upper, color=PALE_BLUE, linewidth=0, label=f"{level * 100:g}% interval")
    axes.plot(x, median, color=BLUE, linewidth=2, label="median")


def mark_title(axes: Axes, title: str, in_domain: bool) -> None:
    if in_domain:
        axes.set_title(title)
    else:
        axes.set_title(f"{title}\nOUT OF DOMAIN", color=RED)

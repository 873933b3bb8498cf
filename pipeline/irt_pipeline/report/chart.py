"""Lines, bars and dots on two axes, drawn as SVG. Nothing here knows about item response theory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from math import ceil, floor, log10

import numpy as np

from irt_core.arrays import Floats, Ints

# Okabe and Ito's colours, without the yellow. Dashes tell the lines apart in grey print as well.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_DASHES = ("", "70 30", "160 30", "20 30", "120 25 20 25", "45 45", "70 25 20 25 20 25")
# Marks are placed in whole tenths of a pixel: finer than a printer, and short to write.
_UNITS = 10
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 12, 18, 38
_FONT = 12
_LEGEND_ROW = 18
# How many plot heights away an infinite value is drawn, out of sight.
_FAR = 100


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float

    @classmethod
    def up_to(cls, label: str, highest: float) -> "Axis":
        """From 0 to a round number that leaves some room above `highest`."""
        top = 1.03 * highest if highest > 0 else 1.0
        step = cls(label, 0, top).step
        return cls(label, 0, ceil(top / step) * step)

    @property
    def step(self) -> float:
        rough = (self.high - self.low) / 8
        power = 10.0 ** floor(log10(rough))
        return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)

    @property
    def ticks(self) -> list[float]:
        first, last = ceil(self.low / self.step - 1e-9), floor(self.high / self.step + 1e-9)
        return [multiple * self.step for multiple in range(first, last + 1)]


@dataclass(frozen=True)
class Frame:
    """The axes and size of a chart. Charts with equal frames can share one drawing of it."""

    x: Axis
    y: Axis
    width: int = 480
    height: int = 280

    @property
    def area(self) -> tuple[int, int]:
        return self.width - _LEFT - _RIGHT, self.height - _TOP - _BOTTOM

    def across(self, x: Floats) -> Ints:
        share = (x - self.x.low) / (self.x.high - self.x.low)
        return np.asarray(np.rint(share * (self.area[0] * _UNITS)), dtype=int)

    def down(self, y: Floats) -> Ints:
        share = np.maximum((self.y.high - y) / (self.y.high - self.y.low), -_FAR)
        return np.asarray(np.rint(share * (self.area[1] * _UNITS)), dtype=int)

    def pixels(self, x: float, y: float) -> tuple[float, float]:
        """Where a point lies in the whole picture."""
        width, height = self.area
        return (
            round(_LEFT + width * (x - self.x.low) / (self.x.high - self.x.low), 1),
            round(_TOP + height * (self.y.high - y) / (self.y.high - self.y.low), 1),
        )

    def draw(self) -> str:
        width, height = self.area
        bottom = _TOP + height
        columns = {self.pixels(tick, 0)[0]: _tick_label(tick) for tick in self.x.ticks}
        rows = {self.pixels(0, tick)[1]: _tick_label(tick) for tick in self.y.ticks}
        grid = [f"M{x} {_TOP}V{bottom}" for x in columns] + [f"M{_LEFT} {y}h{width}" for y in rows]
        return (
            f'<path d="{"".join(grid)}" stroke="#e6e9ee"/>'
            f'<path d="M{_LEFT} {bottom}h{width}" stroke="#8a94a3"/>'
            '<g fill="#566173" text-anchor="middle">'
            + "".join(f'<text x="{x}" y="{bottom + 16}">{text}</text>' for x, text in columns.items())
            + "".join(
                f'<text x="{_LEFT - 5}" y="{y}" dy="4" text-anchor="end">{text}</text>'
                for y, text in rows.items()
            )
            + f'<text x="{_LEFT + width / 2}" y="{self.height - 5}">{escape(self.x.label)}</text>'
            f'<text transform="rotate(-90)" x="{-_TOP - height / 2}" y="12">{escape(self.y.label)}</text></g>'
        )


@dataclass(frozen=True, eq=False)
class Lines:
    """One curve for each row of `y`, in successive colours. A label stands at its curve's peak."""

    x: Floats
    y: Floats
    labels: Sequence[str] = ()
    colour: int = 0

    def draw(self, frame: Frame) -> Iterator[str]:
        steps = np.empty((len(self.y), len(self.x), 2), dtype=int)
        steps[..., 0], steps[..., 1] = frame.across(self.x), frame.down(self.y)
        # Relative steps between rounded points are short, and their errors do not add up.
        steps[:, 1:] -= steps[:, :-1].copy()
        outline = "m" + " ".join(["%d"] * steps[0].size)
        for colour, numbers in enumerate(steps.reshape(len(steps), -1).tolist(), self.colour):
            yield f'<path d="{outline % tuple(numbers)}" {_stroke(colour)}/>'

    def annotate(self, frame: Frame) -> Iterator[str]:
        # An end category peaks at the very edge, where its label would be cut off.
        inset = len(self.x) // 16
        for colour, (label, curve) in enumerate(zip(self.labels, self.y, strict=False), self.colour):
            peak = inset + int(curve[inset : len(curve) - inset].argmax())
            x, y = frame.pixels(float(self.x[peak]), float(curve[peak]))
            style = f'text-anchor="middle" fill="{COLOURS[colour % len(COLOURS)]}"'
            yield f'<text x="{x}" y="{y}" dy="-4" {style}>{escape(label)}</text>'


@dataclass(frozen=True, eq=False)
class Bars:
    edges: Floats
    heights: Floats

    def draw(self, frame: Frame) -> Iterator[str]:
        edges, tops, base = frame.across(self.edges), frame.down(self.heights), frame.area[1] * _UNITS
        for left, right, top in zip(edges, edges[1:], tops, strict=False):
            if top < base:
                gap = (right - left) // 24
                box = f'x="{left + gap}" y="{top}" width="{right - left - 2 * gap}" height="{base - top}"'
                yield f'<rect {box} fill="{COLOURS[0]}" opacity=".8"/>'


@dataclass(frozen=True, eq=False)
class Dots:
    x: Floats
    y: Floats
    colour: int = 1

    def draw(self, frame: Frame) -> Iterator[str]:
        for x, y in zip(frame.across(self.x), frame.down(self.y), strict=True):
            yield f'<circle cx="{x}" cy="{y}" r="30" fill="{COLOURS[self.colour]}"/>'


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    frame: Frame
    marks: Sequence[Lines | Bars | Dots]
    # The name of each line, in the order of the colours.
    legend: Sequence[str] = ()

    def svg(self, frame_id: str | None = None) -> str:
        """A complete picture; or, given the id of a drawing of its frame in the same page, a shorter one."""
        frame = self.frame
        width, height = frame.area
        marks = "".join(shape for mark in self.marks for shape in mark.draw(frame))
        labels = "".join(text for m in self.marks if isinstance(m, Lines) for text in m.annotate(frame))
        namespace = "" if frame_id else ' xmlns="http://www.w3.org/2000/svg"'
        return (
            f'<svg{namespace} viewBox="0 0 {frame.width} {frame.height + _LEGEND_ROW * len(self.legend)}" '
            f'width="{frame.width}" role="img" aria-label="{escape(self.title)}" '
            f'font-family="system-ui,sans-serif" font-size="{_FONT}">'
            + (f'<use href="#{frame_id}"/>' if frame_id else frame.draw())
            # The inner picture clips the marks, just outside the axes so that a line along one stays whole.
            + f'<svg x="{_LEFT}" y="{_TOP - 1}" width="{width}" height="{height + 2}" '
            f'viewBox="0 {-_UNITS} {width * _UNITS} {(height + 2) * _UNITS}" fill="none" stroke-width="20">'
            f"{marks}</svg>{labels}{''.join(self._legend())}</svg>"
        )

    def _repr_svg_(self) -> str:
        return self.svg()

    def _legend(self) -> Iterator[str]:
        for colour, name in enumerate(self.legend):
            y = self.frame.height + _LEGEND_ROW * colour + 8
            place = f"translate({_LEFT} {y}) scale({1 / _UNITS})"
            yield f'<path transform="{place}" d="M0 0h270" stroke-width="20" {_stroke(colour)}/>'
            yield f'<text x="{_LEFT + 34}" y="{y + 4}">{escape(name)}</text>'


def _stroke(colour: int) -> str:
    dashes = _DASHES[colour % len(COLOURS)]
    return f'stroke="{COLOURS[colour % len(COLOURS)]}"' + (f' stroke-dasharray="{dashes}"' if dashes else "")


def _tick_label(tick: float) -> str:
    text = f"{tick / 1000:g}k" if abs(tick) >= 1000 else f"{tick:g}"
    return text.replace("-", "\N{MINUS SIGN}")

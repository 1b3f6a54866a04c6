"""A self-contained HTML page. It is built as a tree, so that text from captures can only ever be text."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from rareflow.evaluation.experiments.report import Table
from rareflow.evaluation.style import PALETTE, cell_text

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
:root { color-scheme: light dark }
table { border-collapse: collapse; display: block; overflow-x: auto; margin: .5rem 0 }
th, td { padding: .15rem .6rem; border-bottom: 1px solid #8885; text-align: left; white-space: nowrap }
td.number { text-align: right; font-variant-numeric: tabular-nums }
pre { background: #8882; padding: .7rem; overflow-x: auto }
svg { max-width: 100%; font-size: 12px; fill: currentColor }
"""
_WIDTH, _HEIGHT, _MARGIN, _LINE = 520, 240, 50, 22
_DASHES = ("none", "6 3", "2 3")


def _add(parent: Element, tag: str, text: str = "", /, **attributes: object) -> Element:
    names = (name.replace("_", "-") for name in attributes)
    child = SubElement(parent, tag, dict(zip(names, map(str, attributes.values()), strict=True)))
    child.text = text
    return child


class Page:
    def __init__(self, title: str) -> None:
        self._root = Element("html", lang="en")
        head, self._body = _add(self._root, "head"), _add(self._root, "body")
        _add(head, "meta", charset="utf-8")
        _add(
            head,
            "meta",
            http_equiv="Content-Security-Policy",
            content="default-src 'none'; style-src 'unsafe-inline'",
        )
        _add(head, "title", title)
        _add(head, "style", _STYLE)
        self.add("h1", title)

    def __bytes__(self) -> bytes:
        return f"<!DOCTYPE html>\n{tostring(self._root, 'unicode', method='html')}\n".encode(errors="replace")

    def add(self, tag: str, *texts: str) -> None:
        for text in texts:
            _add(self._body, tag, text)

    def table(self, header: Sequence[object], *rows: Sequence[object]) -> None:
        table = _add(self._body, "table")
        for tag, cells in (("th", header), *(("td", each) for each in rows)):
            line = _add(table, "tr")
            for cell in cells:
                _add(
                    line, tag, cell_text(cell), **{"class": "number"} if isinstance(cell, int | float) else {}
                )

    def bars(self, title: str, bars: Sequence[tuple[str, float, str]]) -> None:
        """Each bar is a name, a value from 0 to 1, and a colour."""
        picture = self._picture(title, len(bars) * _LINE)
        for place, (name, value, colour) in enumerate(bars):
            _add(picture, "text", name, x=180, y=place * _LINE + 14, text_anchor="end")
            _add(picture, "rect", x=190, y=place * _LINE + 2, width=value * _WIDTH, height=16, fill=colour)
            _add(picture, "text", f"{value:.3f}", x=196 + value * _WIDTH, y=place * _LINE + 14)

    def plot(self, table: Table) -> None:
        if not (series := table.series()):
            return
        picture = self._picture(table.title, max(_HEIGHT + _MARGIN, len(series) * _LINE))
        everything = np.hstack([np.array(each, float) for each in series.values()])
        low, span = everything.min(axis=1), np.maximum(np.ptp(everything, axis=1), 1e-9)
        _add(picture, "path", d=f"M{_MARGIN} 10v{_HEIGHT}h{_WIDTH}", fill="none", stroke="#888")
        for share in (0, 0.5, 1) if table.curves else ():
            x, y = (f"{each:.3g}" for each in low + share * span)
            _add(picture, "text", x, x=_MARGIN + share * _WIDTH, y=_HEIGHT + 26, text_anchor="middle")
            _add(picture, "text", y, x=_MARGIN - 5, y=14 + (1 - share) * _HEIGHT, text_anchor="end")
        _add(
            picture,
            "text",
            table.header[0] * table.curves,
            x=_MARGIN + _WIDTH / 2,
            y=_HEIGHT + 44,
            text_anchor="middle",
        )
        for index, (name, values) in enumerate(series.items()):
            colour, dashes = PALETTE[index % len(PALETTE)], _DASHES[index // len(PALETTE) % len(_DASHES)]
            places = (
                (np.array(values, float).T - low) / span * (_WIDTH, -_HEIGHT) + (_MARGIN, 10 + _HEIGHT)
            ).round(1)
            pen = {
                "fill": "none",
                "stroke": colour,
                "stroke_width": 2 if table.curves else 5,
                "stroke_linecap": "round",
            }
            line = (
                "M" + "L".join(f"{x} {y}" for x, y in places)
                if table.curves
                else "".join(f"M{x} {y}h0" for x, y in places)
            )
            _add(
                picture,
                "path",
                d=f"{line}M{_MARGIN + _WIDTH + 20} {index * _LINE + 10}h20",
                stroke_dasharray=dashes,
                **pen,
            )
            _add(picture, "text", name, x=_MARGIN + _WIDTH + 48, y=index * _LINE + 14)

    def _picture(self, title: str, height: int) -> Element:
        width = _WIDTH + 320
        return _add(
            self._body, "svg", role="img", aria_label=title, width=width, viewBox=f"0 0 {width} {height}"
        )

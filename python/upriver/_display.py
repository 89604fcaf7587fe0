"""The first rows of a result, as text and as HTML. A table's text is never markup."""

import html
from collections.abc import Sequence

from ._console import printable

Row = Sequence[str | None]

SHOWN_ROWS = 20
_LONGEST_CELL = 200
_RED, _GREEN = "rgba(220, 50, 50, 0.2)", "rgba(40, 170, 70, 0.2)"
_SHADES = {"delete": _RED, "update_preimage": _RED, "insert": _GREEN, "update_postimage": _GREEN}


def _text(cell: str | None, longest: int = _LONGEST_CELL) -> str:
    return "NULL" if cell is None else printable(cell[:longest]) + ("…" if len(cell) > longest else "")


def _markup(cell: str | None) -> str:
    # Notebooks typeset what lies between dollar signs, unless the two are in different elements.
    return "<i>NULL</i>" if cell is None else html.escape(_text(cell)).replace("$", "<span>$</span>")


def _footer(rows: Sequence[Row]) -> str:
    if len(rows) > SHOWN_ROWS:
        return f"the first {SHOWN_ROWS} rows"
    return "1 row" if len(rows) == 1 else f"{len(rows)} rows"


def as_text(names: Sequence[str], rows: Sequence[Row]) -> str:
    lines = [[_text(cell, 40) for cell in row] for row in (names, *rows[:SHOWN_ROWS])]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        [*("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines), f"({_footer(rows)})"]
    )


def as_html(names: Sequence[str], rows: Sequence[Row], key: Sequence[str]) -> str:
    """Changes are shaded. With a key, the two rows of an update become one, with `old → new` in its cells."""
    kind_at = names.index("_change_type") if "_change_type" in names else None
    key_at = [i for i, name in enumerate(names) if name.lower() in {part.lower() for part in key}]
    lines: list[str] = []
    preimages: dict[tuple[str | None, ...], tuple[int, Row]] = {}
    for row in rows[:SHOWN_ROWS]:
        kind = "" if kind_at is None else row[kind_at] or ""
        identity = tuple(row[i] for i in key_at)
        if key_at and kind == "update_postimage" and identity in preimages:
            at, before = preimages.pop(identity)
            cells = ["update" if i == kind_at else _change(before[i], cell) for i, cell in enumerate(row)]
            lines[at] = _line(cells, None)
            continue
        if kind == "update_preimage":
            preimages[identity] = (len(lines), row)
        lines.append(_line([_markup(cell) for cell in row], _SHADES.get(kind)))
    header = "".join(f"<th>{_markup(name)}</th>" for name in names)
    body = "".join(lines)
    return f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table><p>{_footer(rows)}</p>"


def _change(old: str | None, new: str | None) -> str:
    if old == new:
        return _markup(new)
    before = f'<del style="background: {_RED}">{_markup(old)}</del>'
    return f'{before} → <ins style="background: {_GREEN}">{_markup(new)}</ins>'


def _line(cells: Sequence[str], shade: str | None) -> str:
    style = f' style="background: {shade}"' if shade else ""
    return f"<tr{style}>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"

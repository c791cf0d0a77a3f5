"""Styled text for terminals. Whatever comes from a cluster or a file passes through `say`."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from descheduler.text import printable

Part = str | tuple[str, str] | Text  # plain text, text with a style, or what `say` returned


def say(*parts: Part) -> Text:
    """One line. No markup is read, and control characters are escaped."""
    line = Text()
    for part in parts:
        if isinstance(part, Text):
            line.append_text(part)
        elif isinstance(part, str):
            line.append(printable(part))
        else:
            line.append(printable(part[0]), part[1])
    return line


def columns(rows: Iterable[Sequence[Part]], indent: int = 0) -> list[Text]:
    """Aligned lines. Unlike a Rich table, quick on thousands of rows, and nothing is cut."""
    cells = [[say(part) for part in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        line = Text(" " * indent)
        for cell, width in zip(row, widths, strict=True):
            line.append_text(cell).append(" " * (width - cell.cell_len + 2))
        line.rstrip()
        lines.append(line)
    return lines


def show(lines: Iterable[Text]) -> None:
    """Prints to stdout, in colour only on a terminal and without NO_COLOR."""
    # Lines are never wrapped, but with a width of 0, as COLUMNS may give, Rich prints nothing.
    Console(soft_wrap=True, width=80).print(Text("\n").join(lines))

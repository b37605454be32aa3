"""How the benchmarks print what they measured."""

import statistics


def spread(values, digits=2):
    """The median, with the quartiles if there is more than one value."""
    median = f"{statistics.median(values):.{digits}f}"
    if len(values) < 2:
        return median
    low, _, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{median} ({low:.{digits}f} to {high:.{digits}f})"


def share(part, whole):
    """Rounded down, so that only all of it is 100%."""
    return f"{part * 1000 // whole / 10:.1f}%"


def print_table(*rows):
    """The first column is set left and the others right. A row may end early."""
    widths = [max(len(row[i]) for row in rows if i < len(row)) for i in range(len(rows[0]))]
    for name, *cells in rows:
        figures = "".join(cell.rjust(width + 3) for cell, width in zip(cells, widths[1:]))
        print(f"  {name.ljust(widths[0])}{figures}".rstrip())


def print_target(text, is_met):
    print(f"  Target, {text}: {'met' if is_met else 'MISSED'}")


def require(condition, problem):
    """A figure from a run that did not do its work would mislead."""
    if not condition:
        raise SystemExit(f"The measurement is void: {problem}")

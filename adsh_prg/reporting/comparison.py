"""A sweep as papers print it: methods as rows, settings as columns, and the best in bold."""

from collections.abc import Sequence
from pathlib import Path

from adsh_prg.reporting import formats
from adsh_prg.reporting.table import Row, Spread
from adsh_prg.spreadsheet import Cell, table_rows

_ONLY_SETTING = "balanced accuracy"


def cells(table: Sequence[Row]) -> list[list[str]]:
    """The header, and each method's balanced accuracy."""
    settings, methods = _settings(table), _by_method(table)
    best = {setting: _best([x for x in table if x.setting == setting]) for setting in settings}
    lines = [["method", *(setting or _ONLY_SETTING for setting in settings)]]
    for method, rows in methods.items():
        lines.append([method, *(_cell(rows.get(setting), best[setting]) for setting in settings)])
    return lines


def write_files(table: Sequence[Row], folder: Path) -> None:
    lines, settings = cells(table), _settings(table)
    as_latex = formats.latex(lines, name_columns=1)
    formats.write_both(folder, "comparison", formats.markdown(lines), as_latex)
    with table_rows(folder / "comparison.csv") as write:
        names = (f"{x or _ONLY_SETTING} {part}" for x in settings for part in ("mean", "std", "n"))
        write(["method", *names])
        for method, rows in _by_method(table).items():
            line: list[Cell] = [method]
            for setting in settings:
                score = rows[setting].balanced_accuracy if setting in rows else Spread([])
                line += [*score.numbers(), len(score.values)]
            write(line)


def _settings(table: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(row.setting for row in table))


def _by_method(table: Sequence[Row]) -> dict[str, dict[str, Row]]:
    """Each method's rows, by setting."""
    methods: dict[str, dict[str, Row]] = {}
    for row in table:
        methods.setdefault(row.method, {})[row.setting] = row
    return methods


def _printed_mean(row: Row) -> float | None:
    """Means that look alike are a tie."""
    mean = row.balanced_accuracy.mean
    return None if mean is None else round(mean, 1)


def _best(column: Sequence[Row]) -> float | None:
    """None while there is nothing to compare."""
    means = [mean for mean in map(_printed_mean, column) if mean is not None]
    return max(means) if len(means) > 1 else None


def _cell(row: Row | None, best: float | None) -> str:
    if row is None:
        return ""
    text, planned = row.balanced_accuracy.text(), row.finished + row.failed + row.unfinished
    if row.finished < planned:
        text = f"{text} ({row.finished} of {planned} seeds)".lstrip()
    return formats.Bold(text) if best is not None and _printed_mean(row) == best else text

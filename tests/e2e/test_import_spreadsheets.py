"""A dump that went through a spreadsheet or Windows reads the same, or says what was destroyed."""

import csv
import io
import re

import pytest

from harness.inputs import COLUMNS, Dump, assert_refused, report

pytestmark = pytest.mark.host_only


def clean_text():
    dump = Dump().add("MSTX", "Range_start", "step start").add("MSTX", "Mark", "训练; a,b")
    dump.malloc(0x1000, 100, attr=dict(total=900, used=100), python="a.py(1): f\nb.py(2): g\n")
    dump.malloc(0x2000, 50, "HAL", c="/l.so(f+0x1) [0x9]\n").free(0x1000, 100)
    return dump.add("MSTX", "Range_end", "Range end from id 1").text()


def saved(change=lambda rows: rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(change(list(csv.reader(io.StringIO(clean_text())))))
    return out.getvalue()


def with_column(name, change):
    index = COLUMNS.index(name)

    def rewrite(rows):
        for row in rows[1:]:
            row[index] = row[index] if row[index] == "N/A" else change(row[index])
        return rows

    return saved(rewrite)


SAME = {
    "bom": "\ufeff" + saved(quoting=csv.QUOTE_ALL),
    "crlf": clean_text().replace("\n", "\r\n"),
    "cr": clean_text().replace("\n", "\r"),
    "no last line end": clean_text().rstrip(),
    "semicolons": "sep=;\r\n" + saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "header case": saved(lambda rows: [[name.upper() for name in rows[0]]] + rows[1:]),
    "value case": with_column("Event", str.lower),
    "padding": saved(lambda rows: [[f" {cell} " for cell in row[:3]] + row[3:] for row in rows]),
    "empty rows": saved(lambda rows: rows[:2] + [[], [""] * 12, [" "]] + rows[2:] + [[]]),
    "title": saved(lambda rows: [["Memory of Tuesday's run"], []] + rows),
    "columns moved": saved(lambda rows: [["note"] + row[::-1] + [""] for row in rows]),
    "empty cells dropped": re.sub(",+\r\n", "\r\n", saved()),
    "every digit kept": with_column("Timestamp(ns)", lambda t: f"{t[0]}.{t[1:]}E+18"),
    "decimal point": with_column("Process Id", lambda pid: pid + ".0"),
}

TIME = "row 2, column Timestamp: .*"
DESTROYED = {
    "exponent": (with_column("Timestamp(ns)", lambda t: "1.7E+18"), TIME + "spreadsheet"),
    "comma": (with_column("Timestamp(ns)", lambda t: "1,76475E+18"), TIME + "spreadsheet"),
    "15 digits": (with_column("Timestamp(ns)", lambda t: t[:15] + "0000"), TIME + "15 digits"),
    "thousands": (with_column("Timestamp(ns)", lambda t: f"{int(t):,}"), TIME + "separators"),
    "points": (with_column("Process Id", lambda p: "41.000"), "row 2, column Process Id"),
    "pointer": (with_column("Ptr", lambda p: "2.06E+13"), "row 4, column Ptr: .*spreadsheet"),
    "pointer's digits": (with_column("Ptr", lambda p: p[2:]), "row 4, column Ptr: .*spreadsheet"),
    "no attr": (with_column("Attr", lambda a: ""), "row 4, column Attr: .*no size"),
    "lost quotes": (clean_text().replace('"{', "{").replace('}"', "}"), "row 4.*quotes"),
    "open quote": (clean_text().replace('size:100}",,', "si"), "row 6: a quote is still open"),
    "no column": (saved(lambda rows: [row[:8] + row[9:] for row in rows]), "no column Ptr"),
    "utf-16": (clean_text().encode("utf-16"), "not UTF-8.*CSV UTF-8"),
    "gbk": (clean_text().encode("gbk"), r"not UTF-8 text \(line 3\)"),
    "workbook": (b"PK\3\4 and so on", "workbook"),
}


def write(lab, content):
    path = lab.path / "dump.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("name", SAME)
def test_the_result_is_the_same(unprivileged_lab, name):
    clean = report(unprivileged_lab, write(unprivileged_lab, clean_text()))

    assert [book["peak_bytes"] for book in clean["books"]] == [50, 100]
    assert report(unprivileged_lab, write(unprivileged_lab, SAME[name])) == clean


@pytest.mark.parametrize("name", DESTROYED)
def test_the_cause_is_named(unprivileged_lab, name):
    content, pattern = DESTROYED[name]
    assert_refused(unprivileged_lab, pattern, write(unprivileged_lab, content))

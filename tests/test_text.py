import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facet3d.text import counted, from_cell, printable, to_cell, write_csv


def test_printable_spells_out_what_a_terminal_would_act_on():
    assert printable("a\x1b[2J\nb\u202e\x9b\udcff") == r"a\x1b[2J\nb\u202e\x9b\udcff"


@pytest.mark.parametrize("name", ["Dutağacı", "李 雷", "می\u200cخواهم", "[bold]O'Neil[/]", "C:\\scans"])
def test_printable_leaves_ordinary_names(name):
    assert printable(name) == name


def test_counted():
    assert [counted(1, "scan"), counted(2000, "scan")] == ["1 scan", "2,000 scans"]
    assert counted(0, "person", "people") == "0 people"


def test_csv_guards_formulas_but_not_numbers(tmp_path):
    write_csv(tmp_path / "t.csv", ["=head", "n"], [["=1+1", -2.5], [" @SUM(A1)", 0], ['a,"b"\n李', 1]])
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["'=head", "n"], ["'=1+1", "-2.5"], ["' @SUM(A1)", "0"], ['a,"b"\n李', "1"]]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("'=+-@\t\r a", max_size=5))
def test_a_guarded_cell_is_no_formula_and_comes_back_as_typed(text):
    assert not to_cell(text).lstrip(" ").startswith(tuple("=+-@\t\r"))
    assert from_cell(to_cell(text)) == text

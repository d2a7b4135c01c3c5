"""Delimited text as people save it gives the clean file's points, or a message that names the cause."""

import numpy as np
import pytest

from facet3d.errors import ScanError
from facet3d.scans import Upload, as_scan

POINTS = [[1.5, -2.25, 300.0], [-4.5, 5.0, 301.75], [7.125, 8.5, -302.5]]


def read(text, name="scan.txt"):
    return as_scan(Upload(name, text.encode() if isinstance(text, str) else text)).points


def table(row, top="", bottom="", mark="."):
    cells = [[str(value).replace(".", mark) for value in point] for point in POINTS]
    return top + "".join(row.format(x=x, y=y, z=z, n=n) + "\n" for n, (x, y, z) in enumerate(cells)) + bottom


FORMS = {
    "aligned": table("  {x:>9}\t\t{y:>9} {z:>9}  "),
    "comma and space": table("{x}, {y}, {z}"),
    "closing separator": table("{x};{y};{z};"),
    "bars": table("| {x} | {y} | {z} |", "| x | y | z |\n|---|---|---|\n"),
    "quotes": table('"{x}","{y}","{z}"', '"x","y","z"\n'),
    "decimal comma": table("{x};{y};{z}", mark=","),
    "decimal comma and blanks": table("{x} {y}\t{z}", mark=","),
    "decimal comma in quotes": table('"{x}","{y}","{z}"', mark=","),
    "decimal comma after holes": table("{x};{y};{z}", "0;0;0\n0;0;0\n", mark=","),
    "title with numbers": table("{x} {y} {z}", "Scan 3 of 12 from 2024\nScan 3 2024\n640 480\n\n"),
    "settings above the table": table("{x},{y},{z}", "2024-05-03,12:30,front\nResolution,640,480\n"),
    "Excel's separator line": table("{x};{y};{z}", "\ufeffsep=;\nX;Y;Z\n;;\n", ";;\n;;\n"),
    "comments": table("{x} {y} {z} # seen\n// and 1 2 3\n% more", "# 1 2 3\n"),
    "a sentence on the axes": table("{x} {y} {z}", "# z is up, then y and x\n"),
    "columns in another order": table("{z},{n},{x},{y}", "Z (mm),id,X (mm),Y (mm)\n"),
    "units with blanks": table("{z} {x} {y}", "z [mm] x [mm] y [mm]\n"),
    "normals first": table("0.5,0.5,0.7,{x},{y},{z}", "nx,ny,nz,x,y,z\n"),
    "CloudCompare": table("{x},{y},{z},255,0,0", "//X,Y,Z,R,G,B\n3\n"),
    "pandas": table("{n},{x},{y},{z}", ",x,y,z\n", "3,,,\n"),
    "pandas, from a frame with an empty top": table("{n},{x},{y},{z}", ",x,y,z\n" + "7,,,\n" * 30_000),
    "many holes between points": table("{x},{y},{z}" + "\n,," * 200),
    "pandas without names": table("{n},{x},{y},{z}", ",0,1,2\n"),
    "pandas without names or index": table("{x},{y},{z}", "0,1,2\n"),
    "R": table('"{n}" {x} {y} {z}', '"x" "y" "z"\n', '"3" NA NA NA\n'),
    "row numbers": table("{n} {x} {y} {z}"),
    "labels": table('"point, {n}",{x},{y},{z}'),
    "notes in some rows": table("{x},{y},{z},", "x,y,z,note\n", "nan,nan,nan,lost\n"),
    "first row without its x": table("{x},{y},{z},9", "x,y,z,intensity\n,1.5,2.5,9\n"),
    "first row without its y, and no header": table("{x},{y},{z},9", "0.5,,2.5,9\n"),
    "empty first column": table(",{x},{y},{z}"),
    "holes": table("{x} {y} {z}\nNaN -nan(ind) inf\n0 0 0\n-999999 -999999 -999999\n3.4e38 3.4e38 3.4e38"),
    "typographic minus": table("{x}\N{NO-BREAK SPACE}{y} {z}").replace("-", "\N{MINUS SIGN}"),
    "closing note": table("{x},{y},{z}", "```\n", "Total,3\nEND\n```\n"),
    "blocks with counts": table("1\n{x} {y} {z}"),
    "title in a Windows code page": table("{x} {y} {z}", "Gesicht Müller\n").encode("cp1252"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form):
    np.testing.assert_array_equal(read(FORMS[form]), POINTS)


def test_far_from_the_origin_keeps_its_decimals():
    assert read("56000004.98 55999988.98 55999378.88\n").tolist() == [[56000004.98, 55999988.98, 55999378.88]]


def test_a_grid_is_not_taken_for_row_numbers():
    grid = [[x, 7, 500 + x * x, 255] for x in range(10)]
    np.testing.assert_array_equal(
        read("".join("{} {} {} {}\n".format(*row) for row in grid)), np.array(grid)[:, :3]
    )


def rows_of(values, form="%g"):
    return "".join(" ".join(form % value for value in row) + "\n" for row in values)


def grid_points(first=0, by_columns=False):
    x, y = np.meshgrid(
        np.arange(first, first + 30), np.arange(first, first + 20), indexing="ij" if by_columns else "xy"
    )
    return np.column_stack([x.ravel(), y.ravel(), -300.25 - (x * y % 7).ravel()])


@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize("first", [0, 1, -15])
@pytest.mark.parametrize("extra", [[0.5], [255, 128, 0]])
def test_a_grid_keeps_its_x_with_or_without_row_numbers(first, by_columns, extra):
    points = grid_points(first, by_columns)
    values = np.column_stack([points, np.tile(extra, (600, 1))])
    np.testing.assert_array_equal(read(rows_of(values)), points)
    np.testing.assert_array_equal(read(rows_of(values[::-1])), points[::-1])
    for numbers in np.arange(600), np.arange(1, 601)[::-1], np.delete(np.arange(700), np.s_[::7]):
        np.testing.assert_array_equal(read(rows_of(np.column_stack([numbers, values]))), points)


@pytest.mark.parametrize("numbers", [np.arange(600) % 50, 10 * np.arange(600)], ids=["restarting", "sparse"])
def test_what_could_be_x_or_row_numbers_needs_a_header(numbers):
    points = np.random.default_rng(0).integers(-999, 999, (600, 3)) / 4
    text = rows_of(np.column_stack([numbers, points]))
    with pytest.raises(ScanError, match="Add a header"):
        read(text)
    np.testing.assert_array_equal(read("id x y z\n" + text), points)
    np.testing.assert_array_equal(read("x y z intensity\n" + text)[:, 0], numbers)


@pytest.mark.parametrize("form", ["%.3f %.3f %.3f\n", "%d %d %.2f\n"])
@pytest.mark.parametrize(
    "last", ["0 0 0", "0.0 0.0 0.0", "-9999 -9999 -9999", "nan nan nan", "1.5 2.25 -300"]
)
def test_a_whole_file_may_end_in_a_row_written_another_way(form, last):
    text = "".join(form % tuple(point) for point in grid_points()) + last
    np.testing.assert_array_equal(read(text), read(text + "\n"))
    np.testing.assert_array_equal(read(text)[:600], grid_points())


def test_remarks_and_faults_far_down_a_long_file():
    points = np.tile(grid_points(), (60, 1))
    text = rows_of(points[:30_000]) + "# a pause\n" + rows_of(points[30_000:])
    np.testing.assert_array_equal(read(text), points)
    with pytest.raises(ScanError, match="line 36002, '1 2'"):
        read(text + "1 2\n")


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        (table("{x} {y} {z}", bottom="1.5 2.5\n1 2 3\n"), "unreadable", "line 4, '1.5 2.5'"),
        (table("{x} {y} {z}", bottom="1 2 3 4\n"), "unreadable", "line 4"),
        (table("{x},{y},{z}", "x,y,z\nabout 3,4.5,6.5\n"), "unreadable", "line 2, 'about 3"),
        (table("{x} {y} {z}", "1.5x 4.5 6.5\n"), "unreadable", "line 1"),
        (table("{x};{y};{z}", bottom="1;2;1,234.5\n"), "unreadable", "no thousands separator"),
        ("12;-7;987\n" * 10 + "13;-8;1.002\n", "unreadable", "1.002 could be a fraction"),
        (table("{x},{y},{z}", "x,y,z\n", mark=","), "unreadable", "commas stand between"),
        ("1,05,2,50,3,75\n", "unreadable", "commas stand between"),
        (table("{x} {y} {z}", "4\n"), "unreadable", "announces 4 points and holds 3"),
        (table("{x} {y}"), "unreadable", "no rows of x, y and z"),
        ("500 " * 640, "unreadable", "too long to be points"),
        (table("{x} {y} {z}").encode("utf-16"), "unreadable", "Save it as UTF-8"),
        (bytes(range(256)), "unreadable", "binary"),
        ("x,y,z\n", "empty", "no points"),
        (" \n\n", "empty", "empty"),
        ("nan nan nan\n", "empty", "no valid points"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_refusals(text, code, cause):
    with pytest.raises(ScanError) as refusal:
        read(text)
    assert refusal.value.code == code
    assert cause in refusal.value.reason

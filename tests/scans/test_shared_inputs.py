"""The development files beside the checkout, from the file to the registered face."""

import csv
import re

import numpy as np
import pytest

from facet3d import compare
from facet3d.errors import ScanError
from facet3d.registration import register
from facet3d.scans import read_scan


def test_every_form_gives_its_expected_result(shared):
    forms = shared / "inputs/forms"
    clean = register(forms / "clean.ply")
    wrong = {}
    for row in csv.DictReader((forms / "expected.csv").read_text().splitlines()):
        try:
            face = register(forms / row["path"])
        except ScanError as error:
            if error.code not in row["result"].split("|"):
                wrong[row["path"]] = error.code
            continue
        if row["result"] != "face":
            wrong[row["path"]] = "face"
        elif np.linalg.norm(face.nose_tip - [float(row[f"nose_{axis}"]) for axis in "xyz"]) > float(
            row["tolerance"]
        ):
            wrong[row["path"]] = f"nose at {face.nose_tip}"
        elif (gap := np.median(abs(face.depth - clean.depth)[face.observed & clean.observed])) > 0.5:
            wrong[row["path"]] = f"{gap:.1f} mm from the clean file's face"
    assert not wrong


@pytest.mark.filterwarnings("ignore::facet3d.errors.DepthUnitWarning")
def test_every_devices_file_gives_its_expected_result(shared):
    devices = shared / "inputs/devices"
    reference, wrong = register(devices / "reference.ply"), {}
    for row in csv.DictReader((devices / "expected.csv").read_text().splitlines()):
        try:
            face = register(devices / row["path"], camera=devices / row["camera"] if row["camera"] else None)
            result = "face" if compare(face, reference).match else "another face"
        except ScanError as error:
            result = error.code
        if result not in row["result"].split("|"):
            wrong[row["path"]] = result
    assert not wrong


def test_a_real_heads_mesh_is_told_its_scale(shared):
    with pytest.raises(ScanError) as refusal:
        register(shared / "inputs/devices/scale/x3.7.ply")
    assert float(re.search(r"`scale` to (\d+)", refusal.value.reason)[1]) == pytest.approx(
        1000 / 3.7, rel=0.1
    )


def test_other_projects_files_are_read_and_hold_no_face(shared):
    table = (shared / "inputs/README.md").read_text()
    rows = re.findall(r"^\| (\w+/\S+) \|.*\| (\d+) \|.*\| ([\d. x]*) \|$", table, re.MULTILINE)
    assert len(rows) == 34
    for name, count, extent in rows:
        path = shared / "inputs/public" / name
        with pytest.raises(ScanError) as refusal:
            register(path)
        assert refusal.value.code == ("no_face" if int(count) else "empty"), name
        if int(count):
            points = read_scan(path).points
            assert len(points) == int(count), name
        if extent:
            sizes = [float(size) for size in extent.split("x")]
            np.testing.assert_allclose(np.ptp(points, axis=0), sizes, rtol=1e-3, err_msg=name)

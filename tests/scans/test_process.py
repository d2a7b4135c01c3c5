"""Importing facet3d and reading scans leave the rest of the process as it was."""

import ast
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from scans.encoders import CAMERA_FILE, CLOUDS, DEPTHS, MESHES, sample

import facet3d

# The libraries are imported first, since what they do to the process is not ours.
SETTINGS = """
import importlib, logging, os, pkgutil, random, sys, warnings
import fastapi, numba, numpy, python_multipart, sklearn.decomposition, tifffile, trimesh, uvicorn
from PIL import Image, ImageFile, PngImagePlugin, TiffImagePlugin
numba.njit(lambda: numpy.ones(1) @ numpy.ones(1))()

def settings():
    loggers = {"": logging.root, **logging.root.manager.loggerDict}
    return {
        "loggers": {
            name: (logger.level, logger.disabled, logger.propagate)
            for name, logger in loggers.items()
            if isinstance(logger, logging.Logger)
            and (logger.level or logger.disabled or not logger.propagate)
        },
        "handlers": list(logging.root.handlers),
        "Pillow": (dict(TiffImagePlugin.OPEN_INFO), Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES),
        "warnings": list(warnings.filters),
        "environment": dict(os.environ),
        "random": (random.getstate(), numpy.random.get_state()[1].tolist(), numpy.random.get_state()[2]),
        "NumPy": numpy.geterr(),
    }

before = settings()
import facet3d.projections, facet3d.scans, facet3d.service
for package in facet3d.scans, facet3d.service:
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
for path in sys.argv[1:]:
    facet3d.scans.read_scan(path)
for kind in facet3d.projections.ICA, facet3d.projections.NMF:
    kind(3).fit_transform(numpy.random.default_rng(0).normal(size=(20, 30)))
print(*(name for name, value in settings().items() if value != before[name]))
"""

# glibc maps a large block apart from the heap, unless it has seen a larger one freed.
MALLOC = """
import numpy
import facet3d.scans
block = numpy.empty(16 << 20, numpy.uint8)
heap = next(line for line in open("/proc/self/maps") if "[heap]" in line)
first, last = (int(end, 16) for end in heap.split()[0].split("-"))
print(first <= block.ctypes.data < last)
"""


def output_of(program, *arguments):
    run = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout.strip()


def test_other_libraries_keep_their_settings(tmp_path):
    names = [*MESHES, *CLOUDS, *DEPTHS]
    for name in names:
        (tmp_path / name).write_bytes(sample(name).content)
    (tmp_path / "intrinsics.json").write_bytes(CAMERA_FILE)
    assert output_of(SETTINGS, *(tmp_path / name for name in names)) == ""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="looks at glibc's heap")
def test_the_allocator_keeps_its_thresholds():
    assert output_of(MALLOC) == "False"
    assert output_of(MALLOC.replace("import facet3d.scans", "numpy.empty(24 << 20, numpy.uint8)")) == "True"


@pytest.mark.parametrize("package", ["scans", "projections", "service"])
def test_no_private_name_of_a_dependency_is_used(package):
    """An underscored name must be one that the same package defines."""
    own, used = {"_replace", "_asdict"}, set()
    for path in (Path(facet3d.__file__).parent / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                own.add(node.name)
            elif isinstance(node, ast.Attribute):
                is_set_on_self = isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") == "self"
                (own if is_set_on_self else used).add(node.attr)
            elif isinstance(node, ast.ImportFrom):
                used |= {*node.module.split("."), *(alias.name for alias in node.names)}
    assert [name for name in used - own if name.startswith("_") and not name.startswith("__")] == []

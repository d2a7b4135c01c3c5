import ast
import sys
from pathlib import Path

import pytest

import facet3d
from facet3d import extras
from facet3d.errors import MissingExtraError


def test_type_checkers_and_programs_see_the_same_names():
    imports = [
        node for node in ast.walk(ast.parse(Path(facet3d.__file__).read_text())) if hasattr(node, "names")
    ]
    declared = {alias.asname for node in imports for alias in node.names if alias.asname}
    assert declared == set(facet3d.__all__)
    assert all(getattr(facet3d, name).__name__ == name for name in declared)


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(facet3d, "recognise")


@pytest.mark.parametrize(("extra", "module"), [("serve", "uvicorn"), ("cluster", "distributed")])
def test_a_missing_extra_gives_its_install_command(monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=rf'pip install "\.\[{extra}\]"'):
        extras.require(extra)

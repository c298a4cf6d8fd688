"""What has been promised stays, and nothing becomes public unnoticed."""

import runpy

import pytest

from support import ROOT

SCRIPT = runpy.run_path(ROOT / "scripts/surface.py")


@pytest.mark.slow  # the floors have no web extra
def test_the_public_surface_is_the_promised_one():
    promised = set((ROOT / "tests/surface.txt").read_text().splitlines())
    found = set(SCRIPT["surface"]())
    assert promised - found == set(), "programs may depend on these"
    assert found - promised == set(), "list these in docs/interface.md and tests/surface.txt"


def test_each_help_has_an_example():
    bare = [name for name, command in SCRIPT["commands"]().items() if "Example" not in command.help]
    assert bare == []

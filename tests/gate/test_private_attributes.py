"""Code outside the gate uses no private attribute of the gate's objects."""

import ast

from support import ROOT

SOURCE = ROOT / "src/dqgate"
CALLERS = [SOURCE / name for name in ("cli", "web", "integrations")]
OF_NAMED_TUPLES = {"_asdict", "_replace", "_fields"}
OF_AIRFLOW = {"_input", "_key"}  # The lint has no other way to see a mapped task's arguments.


def private_attributes(folder):
    """Yields the file and the name of each private attribute, and whether it is `self`'s."""
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[1] != "_":
                owner = ast.unparse(node.value)
                yield path, node.attr, owner in ("self", "cls", "super()")


def test_the_callers_of_the_gate_use_no_private_attribute_of_any_object():
    found = {
        (path.name, name)
        for folder in CALLERS
        for path, name, is_own in private_attributes(folder)
        if not is_own and name not in OF_NAMED_TUPLES | OF_AIRFLOW
    }
    assert found == set()


def test_no_other_package_uses_a_private_attribute_of_the_gate_or_its_service():
    files = {SOURCE / "gate/gate.py", SOURCE / "gate/service.py"}
    attributes = list(private_attributes(SOURCE))
    private = {name for path, name, is_own in attributes if is_own and path in files}
    assert "_service" in private
    assert [
        (path.name, name) for path, name, own in attributes if not own and name in private
    ] == []

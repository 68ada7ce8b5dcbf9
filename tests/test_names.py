"""A search for a module's or a class's name finds one thing."""

import ast
from collections import defaultdict
from pathlib import Path

import isofront

SOURCE = Path(isofront.__file__).parent
MODULES = sorted(SOURCE.rglob("*.py"))

# These are the same subject in two layers.
RELATED_MODULES = {
    "constants": {"models/npmm", "models/npmm/objects"},
    "objects": {"measure", "models/npmm"},
    "pet": {".", "phantoms"},
}


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in MODULES:
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(str(path.relative_to(SOURCE)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_no_two_unrelated_modules_share_a_name():
    homes = defaultdict(set)
    for path in MODULES:
        module = path.parent if path.stem == "__init__" else path
        if module != SOURCE and module.parent.name != "cli":  # A command is named after what it calls.
            homes[module.stem].add(module.parent.relative_to(SOURCE).as_posix())
    shared = {name: folders for name, folders in homes.items() if len(folders) > 1}
    assert {name: folders for name, folders in shared.items() if folders != RELATED_MODULES.get(name)} == {}

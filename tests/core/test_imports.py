import ast
import sys
from pathlib import Path

import irt_core


def test_the_core_imports_only_numpy_scipy_and_the_standard_library():
    imported = set()
    for source in Path(irt_core.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    assert imported - sys.stdlib_module_names == {"irt_core", "numpy", "scipy"}

"""Fail if one of the source's packages uses a private name of another.

A private name is a module, an imported name or an attribute that starts with an underscore. A
package whose own name does, such as `_labels`, is private to users only. The top `__init__.py`
gathers the public names, and may import them from anywhere.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# Those of named tuples, of dask's arrays, of `sys`, and the hook that SciPy's families override.
_OF_LIBRARIES = {"_asdict", "_cdf", "_fields", "_getframe", "_meta", "_replace"}


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def attributes_defined(tree: ast.AST) -> Iterator[str]:
    """What the classes and the module define, and what is assigned to `self`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef | ast.Module):
            for member in node.body:
                if isinstance(member, ast.FunctionDef | ast.ClassDef):
                    yield member.name
                elif isinstance(member, ast.Assign | ast.AnnAssign):
                    yield from (
                        name.id
                        for name in ast.walk(member)
                        if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)
                    )
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and _on_self(node):
            yield node.attr


def trespasses(source: Path) -> list[str]:
    trees = {
        path: ast.parse(path.read_text(encoding="utf-8"))
        for path in sorted(source.rglob("*.py"))
        if path != source / "__init__.py"
    }
    package = {path: path.relative_to(source).parts[0] for path in trees}
    defined = defaultdict(set)
    for path, tree in trees.items():
        defined[package[path]].update(attributes_defined(tree))
    return [
        f"{path.relative_to(source.parent)}:{node.lineno}: {name}"
        for path, tree in trees.items()
        for node in ast.walk(tree)
        for name in _foreign(node, source.name, package[path], defined)
    ]


def _foreign(node: ast.AST, top: str, own: str, defined: dict[str, set[str]]) -> Iterator[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for name in (prefix + alias.name for alias in node.names):
            first, *inner = name.split(".")
            if first == top and inner[:1] != [own] and any(map(is_private, inner[1:])):
                yield name
    elif isinstance(node, ast.Attribute) and is_private(node.attr):
        if node.attr not in defined[own] | _OF_LIBRARIES:
            yield ast.unparse(node)
    elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr", "setattr"):
        name = getattr(node.args[1], "value", None)
        if isinstance(name, str) and is_private(name) and name not in defined[own] | _OF_LIBRARIES:
            yield ast.unparse(node)


def _on_self(node: ast.Attribute) -> bool:
    return isinstance(node.value, ast.Name) and node.value.id == "self"


if __name__ == "__main__":
    default = Path(__file__).resolve().parents[1] / "forecastverify"
    found = trespasses(Path(sys.argv[1]).resolve() if sys.argv[1:] else default)
    print(*found, f"{len(found)} uses of another package's private names.", sep="\n")
    sys.exit(bool(found))

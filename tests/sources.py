"""The project's own modules, and what each imports."""

import ast
from importlib.util import resolve_name

from support import ROOT

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text()
    for folder in ("axs_core", "programs")
    for path in (ROOT / folder).rglob("*.py")
}


def imports_of(module, source, at_run_time=False):
    """The full name of everything that it imports, anywhere and in any spelling."""
    package = module.rpartition(".")[0]
    pending = [ast.parse(source)]
    while pending:
        match node := pending.pop():
            case ast.If(test=ast.Name("TYPE_CHECKING")) if at_run_time:
                pending += node.orelse
                continue
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
            case ast.Call(args=[ast.Constant(str(name)), *_]) if "import" in ast.unparse(node.func):
                yield resolve_name(name, package)
            case ast.Attribute() if ast.unparse(node).startswith("axs_core."):
                yield ast.unparse(node)
        pending += ast.iter_child_nodes(node)

"""Fails if source files import each other in a circle that crosses folders.

A file imports another if it names one of its items, directly or through a re-export.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

CRATES = [
    "engine",
    "engine/core",
    "engine/terrain",
    "engine/sailing",
    "server",
    "harness",
]

ModulePath = tuple[str, ...]
Graph = dict[Path, dict[Path, str]]


@dataclass
class Module:
    """One source file."""

    file: Path
    # The path behind each name that a `use` brings in.
    names: dict[str, ModulePath] = field(default_factory=dict)
    # The paths that its code needs. A re-export needs none.
    needs: list[ModulePath] = field(default_factory=list)


def expand(tree: str) -> Iterator[str]:
    """Turns `a::{b, c::{d, e}}` into `a::b`, `a::c::d` and `a::c::e`."""
    group = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if group is None:
        yield from (path.strip() for path in tree.split(",") if path.strip())
        return
    paths = ", ".join(group[1] + item for item in expand(group[2]))
    yield from expand(tree[: group.start()] + paths + tree[group.end() :])


def absolute(path: str, module: ModulePath) -> ModulePath:
    """Gives `path`, as written in `module`, from the crate's root."""
    result = list(module)
    for part in path.split("::"):
        if part == "crate":
            result.clear()
        elif part == "super":
            result.pop()
        elif part != "self":
            result.append(part)
    return tuple(result)


def read(file: Path, path: ModulePath) -> Module:
    module = Module(file)
    code = re.sub(r"//.*", "", file.read_text()).split("#[cfg(test)]\nmod tests {")[0]
    statement = re.compile(r"^\s*(pub(?:\([^)]*\))? )?use ([^;]*);", re.MULTILINE)
    rest = statement.sub("", code)
    for is_public, tree in statement.findall(code):
        for item in expand(tree):
            written, _, alias = item.partition(" as ")
            target = absolute(written, path)
            name = alias or (target[-1] if target else "crate")
            module.names[name] = target
            if not is_public or re.search(rf"\b{re.escape(name)}\b", rest):
                module.needs.append(target)
    rest = re.sub(r"pub\(in [^)]*\)", "", rest)
    module.needs += [
        absolute(found, path) for found in re.findall(r"\b\w+(?:::\w+)+", rest)
    ]
    return module


def owner(
    path: ModulePath, modules: dict[ModulePath, Module], depth: int = 0
) -> Path | None:
    """The file that defines the item at `path`. It is None for a module or another crate's item."""
    known = max(length for length in range(len(path) + 1) if path[:length] in modules)
    if known == len(path) or depth > len(modules):
        return None
    module = modules[path[:known]]
    target = module.names.get(path[known])
    if target is None:
        return module.file
    if target[: known + 1] in modules or target[:known] != path[:known]:
        return owner(target + path[known + 1 :], modules, depth + 1)
    return None


def import_graph(source: Path) -> Graph:
    """For each file, the files that it imports, each with one item as the reason."""
    modules = {}
    for file in sorted(source.rglob("*.rs")):
        path = file.relative_to(source).with_suffix("").parts
        if "tests" not in path and path != ("main",):
            path = path[:-1] if path[-1] in ("mod", "lib") else path
            modules[path] = read(file, path)
    graph: Graph = {}
    for module in modules.values():
        owners = {owner(need, modules): need[-1] for need in module.needs if need}
        graph[module.file] = {
            file: item for file, item in owners.items() if file and file != module.file
        }
    return graph


def shortest_way(graph: Graph, start: Path, goal: Path) -> list[Path] | None:
    ways = [[start]]
    seen = {start}
    for way in ways:
        if way[-1] == goal:
            return way
        ways += [[*way, file] for file in graph[way[-1]] if file not in seen]
        seen.update(graph[way[-1]])
    return None


def circles(graph: Graph) -> Iterator[str]:
    """The shortest circle through each import from one folder into another."""
    reported = set()
    for file, imports in graph.items():
        for other in imports:
            way = (
                shortest_way(graph, other, file)
                if other.parent != file.parent
                else None
            )
            if way and frozenset(way) not in reported:
                reported.add(frozenset(way))
                steps = zip([file, *way], way, strict=False)
                yield " ".join(f"{one} -({graph[one][two]})->" for one, two in steps)


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path()
    sources = [root / crate / "src" for crate in CRATES]
    found = [circle for source in sources for circle in circles(import_graph(source))]
    for circle in sorted(found, key=len):
        print(circle)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())

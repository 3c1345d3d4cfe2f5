"""Finds the imports of a crate that form a cycle.

An import leads to the file that defines the item, through any re-exports. Each module is checked
as a graph of its own file and its children, a child standing for its whole subtree. That finds
every cycle of files too: it shows in the innermost module that holds them all.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from .modules import Module, Segments


@dataclass(frozen=True)
class Item:
    module: Module
    name: str


@dataclass(frozen=True)
class Import:
    module: Module
    line: int
    item: Item


# One step of a cycle: the imports that lead from one part of a module to another.
Step = list[Import]
Graph = dict[Module, dict[Module, Step]]
Lookup = tuple[Module, str]


def find(crate: Module) -> list[list[Step]]:
    """Cycles that share no step, shortest first: the others mostly go away with these."""
    graphs: dict[Module, Graph] = defaultdict(lambda: defaultdict(dict))
    for each in imports(crate):
        source, target = _files_down_to(each.module), _files_down_to(each.item.module)
        shared = sum(a is b for a, b in zip(source, target, strict=False))
        start, end = (path[min(shared, len(path) - 1)] for path in (source, target))
        if start is not end:
            graphs[source[shared - 1]][start].setdefault(end, []).append(each)
    return [cycle for graph in graphs.values() for cycle in _take_cycles(graph)]


def imports(crate: Module) -> Iterator[Import]:
    for module in crate.descendants():
        seen = set()
        for path, line in module.mentions:
            item = _resolve(module, path, want_module=False, pending=frozenset())
            if isinstance(item, Item) and item not in seen:
                seen.add(item)
                yield Import(module, line, item)


def _files_down_to(module: Module) -> list[Module]:
    return [m for m in module.lineage() if not m.parent or m.parent.file != m.file]


def _take_cycles(graph: Graph) -> Iterator[list[Step]]:
    while True:
        ways_back = (_shortest_path(graph, end, start) for start in graph for end in graph[start])
        cycle = min(filter(None, ways_back), key=len, default=None)
        if cycle is None:
            return
        yield [graph[cycle[index - 1]].pop(end) for index, end in enumerate(cycle)]


def _shortest_path(graph: Graph, start: Module, end: Module) -> list[Module] | None:
    paths, queue = {start: [start]}, deque([start])
    while queue and end not in paths:
        node = queue.popleft()
        for following in graph.get(node, {}):
            if following not in paths:
                paths[following] = [*paths[node], following]
                queue.append(following)
    return paths.get(end)


def _resolve(
    module: Module, path: Segments, want_module: bool, pending: frozenset[Lookup]
) -> Module | Item | None:
    """What `path` means in `module`, or `None` if that is local or of another crate."""
    for index, name in enumerate(path):
        found = _look_up(module, name, want_module or index + 1 < len(path), pending)
        if found is None and index > 0 and name not in module.imported:
            return Item(module, name)  # A macro defines it.
        if not isinstance(found, Module):
            return found
        module = found
    return module


def _look_up(
    module: Module, name: str, want_module: bool, pending: frozenset[Lookup]
) -> Module | Item | None:
    """A module and a function may share a name, so `want_module` says which comes first."""
    keywords = {"crate": module.lineage()[0], "self": module, "super": module.parent}
    if name in keywords:
        return keywords[name]
    if want_module and name in module.children:
        return module.children[name]
    if name in module.defined:
        return Item(module, name)
    if (module, name) in pending:
        return None
    pending |= {(module, name)}
    if name in module.imported:
        return _resolve(module, module.imported[name], want_module, pending)
    for glob in module.globs:
        source = _resolve(module, glob, True, pending)
        if isinstance(source, Module) and (found := _look_up(source, name, want_module, pending)):
            return found
    return module.children.get(name)

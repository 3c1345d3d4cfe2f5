"""Reads from a crate's source what each module defines, imports and mentions.

Tokens are enough for that, so nothing is compiled. Test modules and comments are left out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

TOKEN = re.compile(
    r"""(?P<skipped>\s+ | //[^\n]* | /\*.*?\*/
        | [bc]?r(?P<hashes>\#*)".*?"(?P=hashes) | [bc]?"(?:\\.|[^"\\])*"
        | b?'(?:\\.[^']*|[^'\\])' | '\w+)
    | \w+ | :: | \.\.=? | .""",
    re.VERBOSE | re.DOTALL,
)
DEFINING = {"const", "enum", "fn", "static", "struct", "trait", "type", "union"}
TEST_ONLY = ["#", "[", "cfg", "(", "test", ")", "]"]
GLOB = "*"

Segments = tuple[str, ...]


@dataclass(eq=False)
class Module:
    name: str
    file: Path
    parent: "Module | None"
    children: dict[str, "Module"] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)
    imported: dict[str, Segments] = field(default_factory=dict)
    globs: list[Segments] = field(default_factory=list)
    # Each path that the module imports for itself or names in its code, with its line.
    mentions: list[tuple[Segments, int]] = field(default_factory=list)

    def lineage(self) -> list["Module"]:
        """The modules from the crate's root down to this one."""
        return [*self.parent.lineage(), self] if self.parent else [self]

    def descendants(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.descendants()


def read_crate(root: Path) -> Module:
    return _read_file(Module("crate", root, None), root.parent)


def _read_file(module: Module, folder: Path) -> Module:
    _Reader(module.file.read_text()).module(module, folder)
    return module


class _Reader:
    def __init__(self, source: str) -> None:
        self._words: list[str] = []
        self._lines: list[int] = []
        self._at = 0
        line = 1
        for token in TOKEN.finditer(source):
            if not token["skipped"]:
                self._words.append(token[0])
                self._lines.append(line)
            line += token[0].count("\n")

    def module(self, module: Module, folder: Path) -> None:
        """Reads up to the brace that closes the module, or to the end of the file."""
        depth = 0
        while self._peek() and depth >= 0:
            if self._words[self._at : self._at + len(TEST_ONLY)] == TEST_ONLY:
                self._skip_item()
                continue
            public = self._visibility()
            before, word, line = self._peek(-1), self._peek(), self._lines[self._at]
            self._at += 1
            if word == "use" and self._peek() != "<":
                self._imports(module, public, line)
            elif word == "mod" and depth == 0:
                self._child(module, folder)
            elif word in DEFINING and depth == 0 and before != "*":
                module.defined.add(self._peek())
            elif word == "macro_rules":
                self._macro(module)
            elif word.isidentifier() and before not in (".", "::", "fn") and self._peek() != ":":
                module.mentions.append((self._rest_of_path(word), line))
            else:
                depth += (word == "{") - (word == "}")

    def _peek(self, ahead: int = 0) -> str:
        index = self._at + ahead
        return self._words[index] if 0 <= index < len(self._words) else ""

    def _take(self) -> str:
        self._at += 1
        return self._peek(-1)

    def _eat(self, word: str) -> bool:
        found = self._peek() == word
        self._at += found
        return found

    def _visibility(self) -> bool:
        public = self._eat("pub")
        if public and self._peek() == "(" and self._peek(1) in ("crate", "super", "in"):
            self._at = self._words.index(")", self._at) + 1
        return public

    def _skip_item(self) -> None:
        depth = 0
        while word := self._take():
            depth += (word in "([{") - (word in ")]}")
            if depth < 0:  # It was the last field or variant, and the bracket is not its own.
                self._at -= 1
            if depth < 0 or (depth == 0 and word in ";}"):
                return

    def _rest_of_path(self, first: str) -> Segments:
        segments = [first]
        while self._peek() == "::" and self._peek(1).isidentifier():
            self._at += 1
            segments.append(self._take())
        return tuple(segments)

    def _child(self, module: Module, folder: Path) -> None:
        name = self._take()
        if self._eat("{"):
            module.children[name] = Module(name, module.file, module)
            self.module(module.children[name], folder / name)
        else:
            flat = folder / f"{name}.rs"
            file = flat if flat.exists() else folder / name / "mod.rs"
            module.children[name] = _read_file(Module(name, file, module), folder / name)

    def _macro(self, module: Module) -> None:
        name = self._peek(1)
        module.defined.add(name)
        if "macro_export" in self._words[max(self._at - 12, 0) : self._at] and module.parent:
            lineage = module.lineage()
            lineage[0].imported[name] = (*(each.name for each in lineage), name)

    def _imports(self, module: Module, public: bool, line: int) -> None:
        for name, path in self._tree(()):
            if name == GLOB:
                module.globs.append(path)
                continue
            module.imported[name] = path
            # A re-export counts only where the module's own code goes on to name it.
            if not public:
                module.mentions.append((path, line))

    def _tree(self, prefix: Segments) -> Iterator[tuple[str, Segments]]:
        if self._eat("{"):
            while not self._eat("}"):
                yield from self._tree(prefix)
                self._eat(",")
            return
        word = "" if self._peek() == "::" else self._take()
        path = prefix if word == GLOB or (word == "self" and prefix) else (*prefix, word)
        if self._eat("::"):
            yield from self._tree(path)
        elif self._eat("as"):
            yield self._take(), path
        else:
            yield (GLOB if word == GLOB else path[-1]), path

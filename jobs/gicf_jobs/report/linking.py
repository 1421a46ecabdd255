"""Joining the page's JavaScript modules into the one inline script that an offline page can have.

It needs no Node.js, and knows only the two forms that the modules use: `import { a, b } from "./file.js";`, and
`export` before a `const`, `function` or `class`.
"""

import posixpath
import re
from collections.abc import Callable

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|class|function|async function) (\w+))", re.MULTILINE)


def link(entry: str, read: Callable[[str], str]) -> str:
    """Return a script that runs the module at the path `entry`, after those that it imports, each in its own scope."""
    linked: dict[str, str] = {}

    def add(path: str) -> None:
        def add_imported(statement: re.Match[str]) -> str:
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(path), statement[2]))
            if imported not in linked:
                add(imported)
            return f'const {statement[1]} = modules["{imported}"];'

        source = _IMPORT.sub(add_imported, read(path))
        exported = ", ".join(name for _, name in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", source)
        linked[path] = f'modules["{path}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n'

    add(entry)
    return "const modules = {};\n" + "".join(linked.values())

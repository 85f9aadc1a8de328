"""Renders a library's docstrings to Markdown, a file for each module. It parses the source and imports nothing."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path

_NOT_DOCUMENTATION = {"test", "tests", "site-packages", "dist-packages", "idlelib", "lib2to3", "turtledemo"}
_NOT_DOCUMENTATION |= {"encodings", "pydoc_data", "ensurepip"}
_STARTS_CODE = re.compile(
    r">>> |(async )?(def|with|for) .*:$|(try|while .*|if .*|class \w.*):$|[\w.]+( = \S|\()|await "
)


def render_library(library: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for path in _modules(library):
        name = ".".join(path.relative_to(library).with_suffix("").parts).removesuffix(".__init__")
        module = _parse(path.read_bytes())
        if module and (blocks := [*_docstring(module), *_definitions(module, name, level=2)]):
            text = "\n\n".join([f"# {name}", *blocks]) + "\n"
            (target / f"{name}.md").write_text(text, encoding="utf-8", errors="replace")


def _modules(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_dir() and path.name.isidentifier() and path.name not in _NOT_DOCUMENTATION:
            yield from _modules(path)
        elif path.suffix == ".py" and (path.stem == "__init__" or not path.stem.startswith("_")):
            yield path


def _definitions(parent: ast.Module | ast.ClassDef, prefix: str, level: int) -> Iterator[str]:
    for node in parent.body:
        if not isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) or node.name.startswith("_"):
            continue
        name, blocks = f"{prefix}.{node.name}", list(_docstring(node))
        if isinstance(node, ast.ClassDef):
            blocks += _definitions(node, name, level + 1)
        if blocks:
            yield f"{'#' * level} `{name}{'' if isinstance(node, ast.ClassDef) else '()'}`"
            yield from blocks


def _docstring(node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[str]:
    """Examples are fenced, and other indented text is prose that Markdown would otherwise take for code."""
    code: list[str] = []
    for paragraph in [*re.split(r"\n\s*\n", ast.get_docstring(node) or ""), ""]:
        bare = textwrap.dedent(paragraph)
        if _is_example(paragraph, follows_code=bool(code)):
            code.append(paragraph)
            continue
        if code:
            yield "```python\n" + textwrap.dedent("\n\n".join(code)) + "\n```"
            code = []
        prose, prompt, example = bare.partition(">>> ")
        if prose.strip():
            yield re.sub("^#", r"\\#", prose.strip(), flags=re.M)
        if prompt:
            code.append(prompt + example)


def _is_example(paragraph: str, *, follows_code: bool) -> bool:
    bare = textwrap.dedent(paragraph)
    starts_like_code = bool(_STARTS_CODE.match(bare.partition("\n")[0]))
    if bare != paragraph:
        return follows_code or starts_like_code
    return bare.startswith(">>> ") or (starts_like_code and _parse(bare) is not None)


def _parse(source: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return None

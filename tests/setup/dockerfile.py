"""Reads the Dockerfile."""

import json
import re
import shlex

from packaging.utils import canonicalize_name

from tests.setup.helpers import ROOT


def stages() -> list[list[tuple[str, str]]]:
    """Each stage's instructions after its FROM, as a keyword and the rest."""
    text = re.sub(r"\\\n", "", re.sub(r"(?m)^#.*\n", "", (ROOT / "Dockerfile").read_text()))
    return [re.findall(r"(?m)^([A-Z]+) (.+)", stage) for stage in re.split(r"(?m)^FROM .+", text)[1:]]


def instruction(keyword: str) -> str:
    """The last stage's only one of that kind."""
    (rest,) = (rest for each, rest in stages()[-1] if each == keyword)
    return rest


def words(keyword: str) -> list[str]:
    """Of an instruction that ends in a JSON list."""
    return json.loads(re.search(r"\[.*\]$", instruction(keyword))[0])


def variables() -> dict[str, str]:
    return dict(pair.split("=", 1) for pair in shlex.split(instruction("ENV")))


def pins() -> dict[str, str]:
    """The versions that it installs, by name."""
    text = (ROOT / "deploy" / "constraints.txt").read_text()
    return {canonicalize_name(name): version for name, version in re.findall(r"(?m)^(\S+)==(\S+)$", text)}

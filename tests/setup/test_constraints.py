"""The image's pinned versions."""

import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.setup import dockerfile
from tests.setup.helpers import ROOT


def test_every_dependency_is_pinned_to_a_version_that_the_package_allows():
    project, pins = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"], dockerfile.pins()
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["models"]):
        version = pins.get(canonicalize_name(wanted.name))
        assert version and version in wanted.specifier, f"{wanted}: run `make constraints`"

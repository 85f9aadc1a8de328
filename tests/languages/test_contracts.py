import json
import subprocess

import pytest

from tests.languages.builds import copy_of_repository
from tests.setup.helpers import ROOT, run

QUESTION = "  string question = 1;\n"


@pytest.fixture
def root(tmp_path):
    return copy_of_repository(tmp_path / "repository")


def breaking(root):
    return subprocess.run(["make", "breaking"], cwd=root, capture_output=True, text=True)


def edit(root, old, new):
    file = root / "protos/citewell/v1/research.proto"
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (QUESTION, "", '"question"'),
        (QUESTION, "  bytes question = 1;\n", '"question"'),
        (QUESTION, "  string query = 1;\n", '"question"'),
        ("rpc Cancel(", "rpc Stop(", '"Cancel"'),
    ],
)
def test_a_break_of_the_released_contract_fails(root, old, new, named):
    edit(root, old, new)
    done = breaking(root)
    assert done.returncode != 0 and named in done.stdout


@pytest.mark.slow
def test_a_new_field_passes_and_is_guarded_once_the_baseline_is_renewed(root):
    added = "  string novelty = 999;\n"
    edit(root, QUESTION, QUESTION + added)
    assert breaking(root).returncode == 0
    run("make", "baseline", cwd=root)
    edit(root, added, "")
    done = breaking(root)
    assert done.returncode != 0 and '"novelty"' in done.stdout


def test_lint_guards_the_contracts():
    assert "buf breaking --against protos/baseline.binpb" in run("make", "--dry-run", "lint", cwd=ROOT)


def test_the_lock_file_names_no_registry():
    packages = json.loads((ROOT / "examples/typescript/package-lock.json").read_text())["packages"]
    assert packages and not [name for name, package in packages.items() if "resolved" in package]

"""Citewell installed outside the checkout, with nothing but its declared dependencies."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.setup.helpers import ROOT, assert_answers, run, tool

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

INSTALLED_AS = {"src/citewell": "citewell", "services": "citewell/services", "gateway": "citewell/gateway"}
LARGEST_INSTALL_BYTES = 400e6


def install(requirement: str | Path, venv: Path) -> Path:
    """As the Dockerfile does it."""
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv / "bin" / "python", "install", "--quiet", requirement)
    return venv / "bin" / "citewell"


def copy_what_the_dockerfile_copies(target: Path) -> None:
    admitted = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M)
    target.mkdir()
    for name in " ".join(re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.M)).split():
        assert name in admitted
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
        else:
            shutil.copy(ROOT / name, target)


def test_a_wheel_holds_every_file_and_answers_a_question(tmp_path, docs):
    source = tmp_path / "source"
    copy_what_the_dockerfile_copies(source)
    expected = {
        f"{package}/{path.relative_to(source / folder).as_posix()}"
        for folder, package in INSTALLED_AS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("citewell-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected

    assert_answers(docs, install(wheel, tmp_path / "venv"))
    size = sum(path.lstat().st_size for path in (tmp_path / "venv" / "lib").rglob("*"))
    assert size < LARGEST_INSTALL_BYTES


def test_an_install_from_a_git_url_answers_a_question(tmp_path, docs):
    """This installs the last commit, not the working tree."""
    run(tool("git"), "clone", "--quiet", ROOT, tmp_path / "clone")
    citewell = install(f"git+{(tmp_path / 'clone').as_uri()}", tmp_path / "venv")
    shutil.rmtree(tmp_path / "clone")
    assert_answers(docs, citewell)

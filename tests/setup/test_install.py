"""Citewell installed outside the checkout, with nothing but its declared dependencies."""

import os
import re
import shutil
import stat
import sys
from importlib.metadata import distributions
from pathlib import Path

import httpx
import pytest
from packaging.utils import canonicalize_name

from tests.setup import dockerfile
from tests.setup.containers import Container, Machine
from tests.setup.helpers import ROOT, assert_answers, assert_answers_over_http, run, tool

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

INSTALLED_AS = {"src/citewell": "citewell", "services": "citewell/services", "gateway": "citewell/gateway"}
LARGEST_INSTALL_BYTES = 400e6
PREFIX = "/opt/citewell"


def replay_the_build_stage(source: Path, prefix: Path) -> None:
    admitted = re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text())
    variables = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    for keyword, rest in dockerfile.stages()[0]:
        if keyword == "WORKDIR":
            source.mkdir()
        elif keyword == "ARG":
            variables.update([rest.split("=")])
        elif keyword == "COPY":
            *names, target = rest.split()
            assert set(names) <= set(admitted)
            for name in names:
                if (ROOT / name).is_dir():
                    ignored = shutil.ignore_patterns("__pycache__", "*.egg-info")
                    shutil.copytree(ROOT / name, source / target, ignore=ignored)
                else:
                    shutil.copy(ROOT / name, source / target)
        else:
            assert keyword == "RUN"
            run("sh", "-c", rest.replace(PREFIX, str(prefix)), cwd=source, **variables)


def link_the_images_fonts(folder: Path) -> None:
    """This machine's copies of the Debian packages that the last stage installs."""
    packages = re.findall(r"fonts-[\w-]+", dockerfile.instruction("RUN"))
    folder.mkdir()
    for path in re.findall(r"(?m)^/.+\.tt[fc]$", run(tool("dpkg"), "--listfiles", *packages)):
        (folder / Path(path).name).symlink_to(path)


def files_in(folder: Path) -> dict[str, os.stat_result]:
    return {path.relative_to(folder).as_posix(): path.lstat() for path in folder.rglob("*") if not path.is_dir()}


def test_the_dockerfiles_steps_give_a_small_whole_install_that_serves(tmp_path, docs):
    source, prefix, fonts = tmp_path / "source", tmp_path / "citewell", tmp_path / "fonts"
    assert dockerfile.instruction("COPY") == f"--from=build {PREFIX} {PREFIX}"
    assert dockerfile.variables()["PATH"].startswith(f"{PREFIX}/bin:")
    link_the_images_fonts(fonts)
    replay_the_build_stage(source, prefix)
    expected = {f"{package}/{name}" for folder, package in INSTALLED_AS.items() for name in files_in(source / folder)}
    shutil.rmtree(source)

    (packages,) = prefix.glob("lib/*/site-packages")
    assert {f"citewell/{name}" for name in files_in(packages / "citewell") if not name.endswith(".pyc")} == expected
    versions = {canonicalize_name(each.name): each.version for each in distributions(path=[str(packages)])}
    assert {name for name, version in versions.items() if dockerfile.pins().get(name) != version} == {"citewell"}
    installed = files_in(prefix)
    # The image's user does not own them.
    assert [name for name, status in installed.items() if not status.st_mode & stat.S_IROTH] == []
    size = sum(status.st_size for status in installed.values())
    print(f"The install takes {size / 1e6:.0f} MB")
    assert size < LARGEST_INSTALL_BYTES

    command = [*dockerfile.words("ENTRYPOINT"), *dockerfile.words("CMD")]
    variables, volumes = {"CITEWELL_ALLOW_UNAUTHENTICATED": "true"}, {"/data": None, "/tmp": None}
    image = Container("image", "citewell", command, variables, dockerfile.words("HEALTHCHECK"), 90, volumes)
    with Machine(prefix / "bin", CITEWELL_SEARCH_PROVIDERS="none", CITEWELL_FONT_FOLDER=str(fonts)) as machine:
        grpc, http = (machine.addresses["image", int(port)] for port in dockerfile.instruction("EXPOSE").split())
        machine.start(image)
        machine.wait_until_ready("image")
        assert_answers(docs, prefix / "bin" / "citewell", flags=("--server", grpc))
        with httpx.Client(base_url=f"http://{http}", timeout=300) as client:
            assert "Citewell" in client.get("/").text
            (base,) = client.get("/v1/knowledge-bases").json()["knowledge_bases"]
            path = assert_answers_over_http(client, knowledge_bases=[base["name"]])
            # The manual's title has Chinese in it.
            pdf = client.get(f"{path}/export?format=pdf").content
            assert b"WenQuanYi" in pdf and b"DejaVuSans" in pdf
        machine.stop("image")
    assert files_in(prefix).keys() == installed.keys()


def test_an_install_from_a_git_url_answers_a_question(tmp_path, docs):
    """This installs the last commit, not the working tree."""
    clone, programs = tmp_path / "clone", tmp_path / "venv" / "bin"
    run(tool("git"), "clone", "--quiet", ROOT, clone)
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    pip = (sys.executable, "-m", "pip", "--python", programs / "python")
    run(*pip, "install", "--quiet", "--no-compile", f"git+{clone.as_uri()}")
    shutil.rmtree(clone)
    assert_answers(docs, programs / "citewell")

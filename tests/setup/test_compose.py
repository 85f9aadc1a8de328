import json
import os
import re
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing, contextmanager

import pytest
import yaml

from citewell.settings import GATEWAY, SERVICES
from tests.setup.helpers import ROOT, assert_answers, run, tool
from tests.support.suite import COMMAND, environment, free_address

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SEVEN = {GATEWAY, *SERVICES}


def test_compose_accepts_the_file_and_publishes_only_the_gateway_on_loopback(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    (tmp_path / ".env").write_text("CITEWELL_LLM_MODEL=from-file\nCITEWELL_LLM_CONCURRENCY=2\n")
    output = run(tool("docker-compose"), "config", "--format", "json", cwd=tmp_path, CITEWELL_LLM_API_KEY="from-shell")
    services = json.loads(output)["services"]

    assert services.keys() == SEVEN | {"searxng"}
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert published == [(GATEWAY, "127.0.0.1")]
    settings = [
        services["intent"]["environment"][f"CITEWELL_LLM_{name}"] for name in ("MODEL", "CONCURRENCY", "API_KEY")
    ]
    assert settings == ["from-file", "2", "from-shell"]


class Stack:
    """The compose file's servers as plain processes. Each host and port becomes a loopback port of its own."""

    def __init__(self, folder):
        self.services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
        self._folder = folder
        self._addresses = {}

    def on_loopback(self, text, inside):
        def replace(match):
            host = inside if match[1] in ("0.0.0.0", "127.0.0.1") else match[1]
            assert host in self.services
            return self._addresses.setdefault((host, match[2]), free_address())

        return re.sub(r"([\w.]+):(\d+)", replace, text)

    @property
    def published(self):
        port = self.services[GATEWAY]["ports"][0].rpartition(":")[2]
        return self.on_loopback(f"{GATEWAY}:{port}", GATEWAY)

    @contextmanager
    def up(self):
        """Only what a service keeps in a volume outlives this."""
        with ExitStack() as stack:
            processes = {name: stack.enter_context(self._start(name)) for name in SEVEN}
            for name, process in processes.items():
                self._wait_until_healthy(name, process)
            yield

    @contextmanager
    def _start(self, name):
        service = self.services[name]
        variables = {key: self.on_loopback(value, name) for key, value in service["environment"].items() if value}
        volumes = {target: volume for volume, target in (entry.split(":") for entry in service.get("volumes", []))}
        home = self._folder / volumes.get(variables["CITEWELL_HOME"], uuid.uuid4().hex)
        variables |= {"CITEWELL_HOME": str(home), "CITEWELL_SEARCH_PROVIDERS": "none"}
        command = [*COMMAND, *(self.on_loopback(word, name) for word in service["command"])]
        with subprocess.Popen(command, env=environment(**variables)) as process:
            try:
                yield process
            finally:
                process.terminate()

    def _wait_until_healthy(self, name, process):
        _, program, *words = self.services[name]["healthcheck"]["test"]
        assert program == "python"
        probe = [sys.executable, *(self.on_loopback(word, name) for word in words)]
        while subprocess.run(probe, capture_output=True).returncode:
            assert process.poll() is None, f"{name} did not start"
            time.sleep(0.5)


def test_the_compose_files_seven_commands_answer_a_question_and_keep_the_run(tmp_path, docs):
    stack = Stack(tmp_path)
    server = ("--server", stack.published)
    with stack.up():
        assert_answers(docs, *COMMAND, flags=server)
    with stack.up():
        assert "Kestrel" in run(*COMMAND, "runs", "list", *server)


@pytest.mark.skipif(not os.environ.get("CITEWELL_TEST_DOCKER"), reason="set CITEWELL_TEST_DOCKER=1 to run containers")
def test_the_containers_become_healthy_and_answer_a_question(docs):
    import docker

    try:
        engine = docker.from_env()
        engine.ping()
    except docker.errors.DockerException:
        pytest.skip("no Docker engine is running")
    project, address = f"citewell-test-{uuid.uuid4().hex[:8]}", free_address()
    compose = (tool("docker"), "compose", "--project-name", project)
    with closing(engine), ExitStack() as stack:
        stack.callback(run, *compose, "down", "--volumes", cwd=ROOT)
        run(*compose, "up", "--wait", GATEWAY, cwd=ROOT, CITEWELL_PORT=address.rpartition(":")[2])

        containers = engine.containers.list(filters={"label": f"com.docker.compose.project={project}"})
        assert {each.labels["com.docker.compose.service"]: each.health for each in containers} == dict.fromkeys(
            SEVEN, "healthy"
        )
        assert {each.exec_run(["id", "-u"]).output for each in containers} == {b"10001\n"}
        assert_answers(docs, *COMMAND, flags=("--server", address))

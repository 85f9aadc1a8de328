"""A real Kubernetes control plane on loopback: etcd, the API server and the controllers. It has no nodes."""

import json
import secrets
import ssl
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from tests.setup.helpers import ROOT, reserve_address, tool
from tests.support.certificates import Authority
from tests.support.suite import environment

CHART = ROOT / "deploy" / "helm" / "citewell"
_CONTROLLERS = "deployment,replicaset,statefulset,serviceaccount,disruption,horizontalpodautoscaling"
_GROUPS = {
    "apis/apps/v1": ("deployments", "statefulsets"),
    "apis/autoscaling/v2": ("horizontalpodautoscalers",),
    "apis/policy/v1": ("poddisruptionbudgets",),
    "apis/networking.k8s.io/v1": ("networkpolicies", "ingresses"),
}


def eventually(condition: Callable[[], object], what: str):
    give_up = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < give_up, f"Gave up waiting for {what}"
        time.sleep(0.3)
    return result


class Namespace:
    """A new one, which enforces the restricted profile of Pod Security."""

    def __init__(self, api: httpx.Client, folder: Path) -> None:
        self.name, self._api, self._folder = f"test-{uuid.uuid4().hex[:8]}", api, folder
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        api.post("/api/v1/namespaces", json={"metadata": {"name": self.name, "labels": labels}}).raise_for_status()

    def get(self, kind: str) -> dict[str, dict]:
        """By name."""
        items = self._api.get(self._path(kind)).raise_for_status().json()["items"]
        return {item["metadata"]["name"]: item for item in items}

    def create(self, kind: str, name: str, **fields) -> httpx.Response:
        return self._api.post(self._path(kind), json={"metadata": {"name": name}, **fields})

    def helm(self, *words: str | Path, values: dict | None = None) -> str:
        """Its output. It must succeed without a warning."""
        command = [tool("helm"), *words, "--namespace", self.name, *(["--values", "-"] if values else [])]
        done = helm(command, values, self._folder)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def _path(self, kind: str) -> str:
        group = next((group for group, kinds in _GROUPS.items() if kind in kinds), "api/v1")
        return f"/{group}/namespaces/{self.name}/{kind}"


def helm(command: list, values: dict | None, folder: Path) -> subprocess.CompletedProcess[str]:
    """With the kubeconfig in `folder` or none, so that a developer's own cluster is never reached."""
    variables = {name: value for name, value in environment().items() if not name.startswith(("HELM_", "KUBE"))}
    variables |= {f"HELM_{kind}_HOME": str(folder) for kind in ("CACHE", "CONFIG", "DATA")}
    variables["KUBECONFIG"] = str(folder / "kubeconfig")
    return subprocess.run(command, input=json.dumps(values), env=variables, capture_output=True, text=True)


@contextmanager
def control_plane(folder: Path) -> Iterator[Callable[[], Namespace]]:
    """Yields what makes a namespace."""
    authority, token = Authority(folder), secrets.token_hex()
    certificate, key = authority.issue("api")
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    with ExitStack() as stack:
        store, peer, address = (reserve_address(stack) for _ in range(3))
        kubeconfig = _write_kubeconfig(folder, address, authority.file, token)
        processes = {}

        def start(program: str, **flags: object) -> None:
            words = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
            log = stack.enter_context((folder / f"{program}.log").open("wb"))
            process = subprocess.Popen([tool(program), *words], stdout=log, stderr=log, env={})
            processes[program] = stack.enter_context(process)
            stack.callback(process.kill)

        def is_ready() -> bool:
            for program, process in processes.items():
                assert process.poll() is None, (folder / f"{program}.log").read_text()[-3000:]
            with suppress(httpx.TransportError):
                return api.get("/readyz").is_success

        start(
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=f"http://{store}",
            advertise_client_urls=f"http://{store}",
            listen_peer_urls=f"http://{peer}",
            initial_advertise_peer_urls=f"http://{peer}",
            initial_cluster=f"default=http://{peer}",
        )
        start(
            "kube-apiserver",
            etcd_servers=f"http://{store}",
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=address.rpartition(":")[2],
            # It would refuse to publish a loopback address.
            endpoint_reconciler_type="none",
            tls_cert_file=certificate,
            tls_private_key_file=key,
            token_auth_file=folder / "tokens",
            anonymous_auth="false",
            service_account_issuer=f"https://{address}",
            service_account_key_file=certificate,
            service_account_signing_key_file=key,
            service_cluster_ip_range="10.96.0.0/16",
        )
        trust, headers = ssl.create_default_context(cafile=authority.file), {"authorization": f"Bearer {token}"}
        api = stack.enter_context(
            httpx.Client(base_url=f"https://{address}", verify=trust, headers=headers, timeout=60)
        )
        eventually(is_ready, "the API server")
        start(
            "kube-controller-manager",
            kubeconfig=kubeconfig,
            controllers=_CONTROLLERS,
            leader_elect="false",
            secure_port=0,
            kube_api_qps=200,
            horizontal_pod_autoscaler_sync_period="2s",
        )
        yield lambda: Namespace(api, folder)


def _write_kubeconfig(folder: Path, address: str, authority: Path, token: str) -> Path:
    cluster = {"server": f"https://{address}", "certificate-authority": str(authority)}
    settings = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    (path := folder / "kubeconfig").touch(0o600)
    path.write_text(json.dumps(settings))
    return path

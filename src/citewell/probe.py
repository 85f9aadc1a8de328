"""A health check for containers: `python -m citewell.probe HOST:PORT` exits 0 if that server is serving.

For a server with TLS, give the URL of its plain probe instead: http://HOST:PORT/readyz.
"""

import argparse
import sys
import urllib.request
from http.client import HTTPException

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

_TIMEOUT_S = 3


def problem_at(address: str) -> str | None:
    if address.startswith("http://"):
        return _problem_at_url(address)
    with grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)]) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check  # type: ignore[attr-defined]
        try:
            reply = check(health_pb2.HealthCheckRequest(), timeout=_TIMEOUT_S)
        except grpc.RpcError as error:
            return f"{address} does not answer: {error.code().name}"
    return None if reply.status == health_pb2.HealthCheckResponse.SERVING else f"{address} is not serving"


def _problem_at_url(url: str) -> str | None:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=_TIMEOUT_S).close()
    except (OSError, HTTPException) as error:
        return f"{url} is not serving: {getattr(error, 'reason', error)}"
    return None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", metavar="HOST:PORT|URL")
    sys.exit(problem_at(parser.parse_args().address))

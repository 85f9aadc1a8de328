"""A health check for containers: `python -m citewell.probe HOST:PORT` exits 0 if that server is serving."""

import argparse
import sys

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

_TIMEOUT_S = 3


def problem_at(address: str) -> str | None:
    with grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)]) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check  # type: ignore[attr-defined]
        try:
            reply = check(health_pb2.HealthCheckRequest(), timeout=_TIMEOUT_S)
        except grpc.RpcError as error:
            return f"{address} does not answer: {error.code().name}"
    return None if reply.status == health_pb2.HealthCheckResponse.SERVING else f"{address} is not serving"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", metavar="HOST:PORT")
    sys.exit(problem_at(parser.parse_args().address))

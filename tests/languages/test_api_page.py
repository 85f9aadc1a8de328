"""docs/api.md keeps up with the protos."""

from citewell import v1 as pb
from citewell.v1 import knowledge_pb2, research_pb2
from tests.setup.helpers import ROOT


def test_it_names_every_rpc_and_event_kind():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    services = [*research_pb2.DESCRIPTOR.services_by_name.values(), *knowledge_pb2.DESCRIPTOR.services_by_name.values()]
    calls = [method.name for service in services for method in service.methods]
    kinds = [name.removeprefix("EVENT_KIND_") for name, number in pb.EventKind.items() if number]
    assert [name for name in calls + kinds if f"`{name}`" not in page] == []

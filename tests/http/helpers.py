from tests.gateway.helpers import QUESTION
from tests.support.http import events_in

KEYS = {"acme": "key-of-acme-0123456789abcdef", "globex": "key-of-globex-0123456789abcdef"}
FRIEND = "https://friend.example"


def bearer(tenant):
    return {"Authorization": f"Bearer {KEYS[tenant]}"}


def refusal(response):
    return response.status_code, response.json()["error"]["details"][0]["reason"]


async def start(http, **fields):
    response = await http.post("/v1/runs", json={"question": QUESTION, **fields})
    assert response.status_code == 200, response.text
    return response.json()["run"]["id"]


async def events_of(http, run_id, **options):
    return events_in((await http.get(f"/v1/runs/{run_id}/events", **options)).text)

import pytest

from tests.reports.invariants import assert_checkable
from tests.reports.writing import script
from tests.support.scripted_model import ScriptedModel
from tests.support.suite import suite_in_process

QUEUES = """\
# Lanterns

Source code: lanterns.py

A lantern is a queue that lights each message for one reader at a time. It keeps messages on disk until a reader \
confirms them.

## Sizing

Lanterns should never hold more than 5,000 messages, because a full lantern slows every writer. It is recommended to \
add readers before adding memory. See the next chapter for details.

## Closing

You should always close a lantern with `dim()` to avoid losing the last messages:

```python
with Lantern("jobs") as jobs:
    jobs.dim()
```

## Limitations

A lantern is not thread safe, and sharing one between threads can cause a deadlock.

## Plans

| Plan | Retention | Price |
|---|---|---|
| Ember | 7 days | $10 |
| Beacon | 90 days | $45 |
"""
RIVERS = """\
# 青石河

青石河是一条流经三个县的河流，全长182公里。它发源于白云山北麓。河上的第一座大桥建于1957年，由省交通厅修建。
"""


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "lanterns.md").write_text(QUEUES, "utf-8")
    (folder / "rivers.md").write_text(RIVERS, "utf-8")
    (folder / "canteen.txt").write_text("The canteen opens at eight. Soup is served on Mondays.\n", "utf-8")
    return folder


@pytest.fixture
def ask(docs):
    """Runs a question on the folder, and holds the report to what every report must keep."""

    async def run(question, **fields):
        async with suite_in_process() as gateway:
            result = await gateway.ask(question, docs=docs, **fields)
            await assert_checkable(gateway, result)
            return result

    return run


@pytest.fixture
def scripted(monkeypatch):
    with ScriptedModel(script("")) as model:
        model.configure(monkeypatch)
        monkeypatch.setenv("CITEWELL_LLM_ATTEMPTS", "1")
        yield model

"""The planner is shown a private document that the report does not cite, and puts its words all over the plan."""

import pytest

from tests.stored import sample
from tests.stored.test_deleted_documents import SCOPE, delete, everything, telling
from tests.stored.test_uncited_words import DOCUMENTS, PLANTED, QUESTION, script
from tests.support.model_replies import a_plan, all_stated
from tests.support.scripted_model import ScriptedModel
from tests.support.suite import suite_in_process


def borrowing(request):
    if request.wants("headings"):
        assert "Wombatov" in request.user
        parts = [(f"Holiday {word}", f"Which holiday was {word}?", f"staff holiday {word}") for word in PLANTED]
        table = {"heading": "What was refused", "kind": "table", "question": "Wombatov", "columns": ["Days refused"]}
        asks = [{"text": "Why it was refused", "sections": [2]}]
        return a_plan("Wombatov", *parts, table, title="Holidays that were refused", asks=asks)
    if request.wants("unmet"):
        return {"unmet": [1], "additions": [{"section": {"heading": "Refused", "queries": ["wombatov staff"]}}]}
    return all_stated() if request.wants("stated") else script(request)


@pytest.mark.slow
async def test_its_words_do_not_outlive_the_document(monkeypatch):
    with ScriptedModel(borrowing) as model:
        model.configure(monkeypatch)
        async with suite_in_process() as gateway:
            await sample.upload(gateway, "kb", DOCUMENTS)
            run = (await gateway.ask(QUESTION, scope=SCOPE, report_format="REPORT_FORMAT_ACADEMIC")).run
            assert "refused" in run.plan.title and "30 days" in run.report.markdown
            await delete(gateway, "case.md")
            assert telling(await everything(gateway, exports=True), PLANTED) == []

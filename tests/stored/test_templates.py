"""Stored templates, on both databases."""

import asyncio
from contextlib import closing

import pytest

from citewell import v1 as pb
from citewell._server.settings import Settings
from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.gateway.api.stored_templates import TemplateServicer
from citewell.gateway.runtime.store import templates
from citewell.gateway.runtime.store.store import Store
from tests.support.postgres import database_url, postgres_server  # noqa: F401


async def test_twins_share_an_id_and_a_full_space_takes_only_replacements(database_url, monkeypatch):  # noqa: F811
    monkeypatch.setattr(templates, "MOST_IN_A_SPACE", 1)
    with closing(Store(Settings.load()).database) as database:
        servicer = TemplateServicer(database)

        async def save(**fields):
            template = {"name": "plan", "content": "# Causes\nWhy.\n\n# Effects\nWhat then.\n"} | fields
            return (await servicer.SaveTemplate(pb.SaveTemplateRequest(template=template), None)).template

        [id_] = {twin.id for twin in await asyncio.gather(*(save() for _ in range(4)))}
        with pytest.raises(FailedPrecondition, match="limit"):
            await save(name="second")
        for field in ("name", "space", "description"):
            with pytest.raises(InvalidArgument):
                await save(**{field: "a\0"})
        replaced = await save(description="新")
        assert (replaced.id, replaced.description) == (id_, "新")
        replaced.ClearField("content")
        assert list((await servicer.ListTemplates(pb.ListTemplatesRequest(), None)).templates) == [replaced]
        await servicer.DeleteTemplate(pb.DeleteTemplateRequest(id=id_), None)
        assert (await save(name="second")).id != id_

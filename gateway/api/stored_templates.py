"""TemplateService."""

import asyncio

from citewell import v1 as pb
from citewell._server.database import Database
from citewell._server.rpc.serving import Context
from citewell.errors import InvalidArgument

from ..runtime.store.templates import TemplateStore
from .requests import checked_id
from .templates import checked_template

_LONGEST_DESCRIPTION = 500


class TemplateServicer:
    def __init__(self, database: Database) -> None:
        self._store = TemplateStore(database)

    async def SaveTemplate(self, request: pb.SaveTemplateRequest, context: Context) -> pb.SaveTemplateResponse:
        # A template may have megabytes to parse.
        checked = await asyncio.to_thread(_checked, request.template)
        return pb.SaveTemplateResponse(template=await self._store.save(checked))

    async def GetTemplate(self, request: pb.GetTemplateRequest, context: Context) -> pb.GetTemplateResponse:
        return pb.GetTemplateResponse(template=await self._store.get(checked_id(request.space, "space"), request.id))

    async def ListTemplates(self, request: pb.ListTemplatesRequest, context: Context) -> pb.ListTemplatesResponse:
        return pb.ListTemplatesResponse(templates=await self._store.all_in(checked_id(request.space, "space")))

    async def DeleteTemplate(self, request: pb.DeleteTemplateRequest, context: Context) -> pb.DeleteTemplateResponse:
        await self._store.delete(checked_id(request.space, "space"), request.id)
        return pb.DeleteTemplateResponse()


def _checked(sent: pb.StoredTemplate) -> pb.StoredTemplate:
    if not (name := checked_id(sent.name.strip(), "name")):
        raise InvalidArgument("A template needs a name.", field="name")
    # PostgreSQL refuses text with a NUL.
    if len(sent.description) > _LONGEST_DESCRIPTION or "\0" in sent.description:
        problem = f"A template's description must be text of at most {_LONGEST_DESCRIPTION} characters."
        raise InvalidArgument(problem, field="description")
    if not (content := checked_template(sent.content)) or "\0" in content:
        raise InvalidArgument("A template's content must be text with headings.", field="content")
    space = checked_id(sent.space, "space")
    return pb.StoredTemplate(id=sent.id, space=space, name=name, description=sent.description, content=content)

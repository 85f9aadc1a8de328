"""The current tenant's stored templates."""

import secrets
import time
from typing import Any

import sqlalchemy as sql

from citewell import v1 as pb
from citewell._server.database import Database
from citewell._server.rpc.calls import current_tenant
from citewell.errors import AlreadyExists, FailedPrecondition, NotFound

from .tables import templates

MOST_IN_A_SPACE = 1000


class TemplateStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def save(self, template: pb.StoredTemplate) -> pb.StoredTemplate:
        space, texts = template.space, {name: getattr(template, name) for name in ("name", "description", "content")}

        def work(connection: sql.Connection) -> pb.StoredTemplate:
            self._database.lock(connection, f"templates/{current_tenant()}/{space}")
            taken = connection.execute(sql.select(templates.c.name, templates.c.id).where(_in(space)))
            ids: dict[str, int] = {row.name: row.id for row in taken}
            namesake = ids.get(template.name)
            if template.id and template.id not in ids.values():
                raise _missing(template.id)
            if template.id and namesake not in (None, template.id):
                raise AlreadyExists(f"Template {namesake} already has that name.", reason="TEMPLATE_NAME_TAKEN")
            if id_ := template.id or namesake or 0:
                connection.execute(templates.update().where(_is(space, id_)).values(texts))
            elif len(ids) >= MOST_IN_A_SPACE:
                message = f"The space has {MOST_IN_A_SPACE:,} templates, which is the limit."
                raise FailedPrecondition(message, reason="TOO_MANY_TEMPLATES")
            else:
                # Counting up would give a deleted template's id to the next, under callers who still hold it.
                while (id_ := secrets.randbits(31)) in (0, *ids.values()):
                    pass
                place = {"tenant": current_tenant(), "space": space, "id": id_}
                connection.execute(templates.insert(), place | texts | {"create_time_us": time.time_ns() // 1000})
            return _read(connection, space, id_)

        return await self._database.write(work)

    async def get(self, space: str, id_: int) -> pb.StoredTemplate:
        return await self._database.read(lambda connection: _read(connection, space, id_))

    async def all_in(self, space: str) -> list[pb.StoredTemplate]:
        """The newest first, without their content."""
        columns = (column for column in templates.c if column is not templates.c.content)
        query = sql.select(*columns).where(_in(space)).order_by(templates.c.create_time_us.desc())
        return await self._database.read(lambda connection: [_template(row) for row in connection.execute(query)])

    async def delete(self, space: str, id_: int) -> None:
        def work(connection: sql.Connection) -> None:
            if not connection.execute(templates.delete().where(_is(space, id_))).rowcount:
                raise _missing(id_)

        await self._database.write(work)


def _in(space: str) -> sql.ColumnElement[bool]:
    return (templates.c.tenant == current_tenant()) & (templates.c.space == space)


def _is(space: str, id_: int) -> sql.ColumnElement[bool]:
    return _in(space) & (templates.c.id == id_)


def _read(connection: sql.Connection, space: str, id_: int) -> pb.StoredTemplate:
    if (row := connection.execute(templates.select().where(_is(space, id_))).first()) is None:
        raise _missing(id_)
    return _template(row, row.content)


def _template(row: Any, content: str = "") -> pb.StoredTemplate:
    template = pb.StoredTemplate(
        id=row.id, space=row.space, name=row.name, description=row.description, content=content
    )
    template.create_time.FromMicroseconds(row.create_time_us)
    return template


def _missing(id_: int) -> NotFound:
    return NotFound(f"This space has no template {id_}.", reason="TEMPLATE_NOT_FOUND")

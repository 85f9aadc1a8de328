from pydantic import BaseModel


class Place(BaseModel):
    city: str
    sights: list[str] = []


async def ask(session, user="Where?"):
    return (await session.ask("Name a place.", user, into=Place, max_tokens=100)).city


async def read(session, pieces=None):
    pieces = [] if pieces is None else pieces
    async for piece in session.stream("Write.", "About Paris.", max_tokens=100):
        pieces.append(piece)
    return "".join(pieces)

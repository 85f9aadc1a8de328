"""The files of the web page."""

from pathlib import Path

from starlette.responses import FileResponse, Response

from citewell.errors import NotFound

from .caller import Caller

_FOLDER = Path(__file__).parent.parent / "web"
# Named here, because a machine's own table may call a script text/plain, which browsers then refuse to run.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Page:
    """Only a name from the folder's own listing is ever opened."""

    def __init__(self) -> None:
        files = (file for file in _FOLDER.rglob("*") if file.suffix in _MEDIA_TYPES)
        self._files = {file.relative_to(_FOLDER).as_posix(): file for file in files}

    async def __call__(self, caller: Caller) -> Response:
        file = self._files.get(caller.request.path_params.get("name", "index.html"))
        if file is None:
            raise NotFound("The web page has no such file.", reason="ROUTE_NOT_FOUND")
        return FileResponse(file, media_type=_MEDIA_TYPES[file.suffix], headers={"Cache-Control": "no-cache"})

"""Where log records go: a server's to stderr, a command's to a file, so that its terminal stays clean."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path

from citewell._server.rpc.calls import current_run, current_tenant
from citewell._server.settings import Settings
from citewell._server.telemetry import tracing

_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"
_LARGEST_FILE_BYTES = 2_000_000
_SECRET_VARIABLE = re.compile(r"(CITEWELL|OPENAI)_\w*(KEY|TOKEN|PASSWORD|SECRET)", re.IGNORECASE)
# Local model servers take a stand-in such as "none" for a key, and those words must stay readable.
_SHORTEST_SECRET = 8
# The secret part of an API key, a JSON Web Token, a bearer token, and the password in a URL.
_SECRET_FORMS = (
    r"(?<=cw_[0-9a-f]{12}_)[0-9a-f]{48}",
    r"(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*",
    r"(?<=[Bb]earer )[\w.~+/=-]{16,}",
    r"(?<=://)[^\s/:@]*:[^\s/]+(?=@)",
)


def log_file(settings: Settings) -> Path:
    return settings.home / "citewell.log"


def log_to_stderr(settings: Settings) -> None:
    _install(logging.StreamHandler(), settings)


def log_to_file(settings: Settings) -> None:
    _install(_QuietFile(log_file(settings), "a", _LARGEST_FILE_BYTES, 1, "utf-8", delay=True), settings)
    # A run waits for its database however long it takes, and minutes for a model, so the user must hear why.
    terminal = logging.StreamHandler()
    terminal.setFormatter(_Text("citewell: %(message)s"))
    for name in ("citewell._server.database", "citewell._server.llm.waits"):
        logging.getLogger(name).handlers = [terminal]


class _QuietFile(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A log that cannot be written is no reason to print a traceback."""


class _Text(logging.Formatter):
    """Citewell logs no secret, but it does log the errors of libraries, which might quote one."""

    def __init__(self, form: str = _FORMAT) -> None:
        super().__init__(form)
        values = {value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.fullmatch(name)}
        known = sorted((value for value in values if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)
        self._secrets = re.compile("|".join([*map(re.escape, known), *_SECRET_FORMS]))

    def format(self, record: logging.LogRecord) -> str:
        return self.without_secrets(super().format(record))

    def without_secrets(self, text: str) -> str:
        return self._secrets.sub("[secret]", text)


class _Json(_Text):
    def format(self, record: logging.LogRecord) -> str:
        _, trace_id, span_id, _ = tracing.context().get("traceparent", "---").split("-")
        server = tracing.current_server.get()
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self.without_secrets(record.getMessage()),
            "server": server,
            # Outside a call or a run, the tenant is only a default.
            "tenant": server and current_tenant(),
            "run_id": getattr(record, "run_id", current_run.get()),
            "trace_id": trace_id,
            "span_id": span_id,
            "exception": record.exc_info and self.without_secrets(self.formatException(record.exc_info)),
        }
        return json.dumps({name: value for name, value in fields.items() if value})


def _install(handler: logging.Handler, settings: Settings) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    handler.setFormatter(_Json() if settings.log_format == "json" else _Text())
    # Below WARNING, HTTP libraries log every address, and an address may hold a key.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("citewell").setLevel(level)
    logging.captureWarnings(True)

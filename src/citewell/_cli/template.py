"""`citewell template`: prints the template of a file. Also the `--template` of `ask` and `batch`."""

import argparse
import asyncio
from pathlib import Path

import grpc

from citewell import v1 as pb
from citewell._cli import terminal, values
from citewell._cli.connection import add_server_argument, connect
from citewell._client.options import template_request
from citewell._reports.outline import parse_outline
from citewell._server.file_formats import format_of
from citewell.errors import InvalidArgument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=values.path, help="Markdown, HTML, DOCX or PDF")
    parser.add_argument("--sample", action="store_true", help="FILE is an example report, and not a template")
    parser.add_argument(
        "--model-profile", metavar="NAME", type=terminal.text_argument, help='a model profile; "local" calls no model'
    )
    add_server_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    request = template_request(arguments.file, arguments.model_profile or "", sample=arguments.sample)

    async def make() -> str:
        async with connect(arguments) as channel:
            return await _generate(channel, request)

    terminal.write(asyncio.run(make()))
    return 0


def typed_template(path: Path | None) -> str:
    """A Markdown file's text, checked. Empty for a file that the gateway must read: see `attach_template`."""
    content = template_request(path, "").content if path else b""
    if not path or format_of(path.name) not in ("markdown", "text") or b"\0" in content:
        return ""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return ""
    try:
        parse_outline(text)
    except InvalidArgument as error:
        raise InvalidArgument(f"{path}: {error.message}") from None
    return text


async def attach_template(channel: grpc.aio.Channel, path: Path | None, request: pb.RunRequest) -> None:
    """No model is asked, so that the same file and request id make the same request."""
    if path and not request.report_template:
        request.report_template = await _generate(channel, template_request(path, "local"))


async def _generate(channel: grpc.aio.Channel, request: pb.GenerateTemplateRequest) -> str:
    reply = await pb.ResearchServiceStub(channel).GenerateTemplate(request)
    for warning in reply.warnings:
        terminal.tell(f"Warning: {warning.message}")
    return str(reply.template_content)

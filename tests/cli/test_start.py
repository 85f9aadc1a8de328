"""What a plain run leaves unloaded. Each of these would cost every start some hundredths of a second or more."""

import json
import subprocess
import sys

import pytest

from tests.support.suite import environment
from tests.support.web import Site
from tests.support.web_providers import searxng

UNUSED = {
    # Libraries for other commands, formats and settings.
    *("alembic", "psycopg", "opentelemetry", "prometheus_client", "jwt", "cryptography", "mcp", "starlette", "uvicorn"),
    *("markdown_it", "docx", "reportlab", "fontTools", "numpy", "onnxruntime", "tldextract"),
    # The parsers have processes of their own.
    *("lxml", "trafilatura", "pypdfium2", "openpyxl", "pptx"),
    # No model is set.
    "openai",
    # Other kinds of run.
    "citewell.gateway.research.schema",
    "citewell.gateway.research.refine",
    "citewell.services.analysis.values",
    "citewell.services.reporting.templates",
}
PROGRAM = """
import json, sys
from citewell._cli import main
status = main(["ask", "Describe the life of giant tortoises.", "--quiet"])
print(json.dumps([status, list(sys.modules)]))
"""


@pytest.mark.slow
def test_a_report_from_the_web_loads_nothing_that_it_does_not_use():
    with Site() as site:
        site.page("/tortoises", "Tortoises", "Giant tortoises live for more than 150 years in the wild.")
        site.route("/search", searxng(site.documents))
        variables = site.environment(
            CITEWELL_SEARCH_PROVIDERS="searxng", CITEWELL_SEARXNG_URL=site.url, CITEWELL_WEB_PATIENCE_S="30"
        )
        output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment(**variables), text=True)
    *report, last_line = output.splitlines()
    status, loaded = json.loads(last_line)
    assert status == 0 and "150 years" in "".join(report) and site.asked("/tortoises")
    assert UNUSED & set(loaded) == set()

"""The docs name the reasons and the variables that the code has, and no others."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

from citewell._admin.doctor.variables import known_variables
from citewell.services.search.web.settings import WebSettings

ROOT = Path(__file__).parent.parent
# Built from parts as the program runs.
BUILT_REASONS = {
    "FILE_": {"FILE_SCANNED", "FILE_GARBLED", "FILE_DAMAGED"},
    "DOCUMENTS_": {"DOCUMENTS_UNREAD", "DOCUMENTS_CUT"},
    "PAGES_": {"PAGES_SCANNED", "PAGES_GARBLED", "PAGES_DAMAGED"},
    "KEY_": {"KEY_REVOKED", "KEY_EXPIRED"},
}
# Always caught within the server that raises them.
INNER_REASONS = {"RUN_SUPERSEDED", "VERSION_TAKEN"}
# Read by libraries, or by other programs.
FOREIGN = re.compile(r"(?:OTEL|SSL|OLLAMA|SEARXNG)_.*|.*_PROXY|NOT_SERVING")


@cache
def texts(*patterns: str) -> tuple[str, ...]:
    return tuple(path.read_text("utf-8") for pattern in patterns for path in ROOT.glob(pattern))


def source() -> tuple[str, ...]:
    return texts("src/**/*.py", "services/**/*.py", "gateway/**/*.py")


def docs() -> str:
    return "\n".join(texts("README.md", "docs/*.md"))


def reasons_in_code() -> set[str]:
    """What is passed or assigned as `reason`, directly or by a constant, and what `failure` or `warn` is given."""
    code, found = "\n".join(source()), set()
    for line in re.findall(r"\b(?:reason ?=[^=]|failure\(|\.warn\().*", code):
        found.update(re.findall(r'(?<!f)"([A-Z][A-Z_]+)"', line))
        found.update(*(BUILT_REASONS[prefix] for prefix in re.findall(r'f"([A-Z]+_)\{', line)))
    for constant in re.findall(r"\breason=([A-Z_]+)\b", code):
        found.update(re.findall(rf'(?m)^{constant} = "(\w+)"', code))
    return found - INNER_REASONS


def test_the_page_of_reasons_explains_each_once():
    cells = re.findall(r"(?m)^\| (`.*?) \|", *texts("docs/reasons.md"))
    assert Counter(re.findall(r"`(\w+)`", " ".join(cells))) == Counter(reasons_in_code())


def test_no_page_names_a_constant_that_is_gone():
    code = "\n".join((*source(), *texts("protos/**/*.proto")))
    known = {*re.findall(r"[A-Z][A-Z_]+", code), *reasons_in_code(), *known_variables()}
    # An enum's value goes by its short name too.
    endings = {name.split("_", cut)[-1] for name in known for cut in range(4)}
    named = set(re.findall(r"`((?!CITEWELL_)[A-Z]+(?:_[A-Z]+)+)`", docs()))
    assert {name for name in named - endings if not FOREIGN.fullmatch(name)} == set()


def variables_in_docs() -> set[str]:
    named = set(re.findall(r"\bCITEWELL_[A-Z_]*[A-Z]\b(?![<*])", docs()))
    # `CITEWELL_LLM_BASE_URL`, `_MODEL`: the short ones replace the first one's ending.
    for first, others in re.findall(r"`(CITEWELL_\w+)`((?:, `_\w+`)+)", docs()):
        for ending in re.findall(r"\w+", others):
            readings = {first[: cut.start()] + ending for cut in re.finditer("_", first)}
            named |= {max(readings & known_variables(), key=len, default=first + ending)}
    for ending in re.findall(r"CITEWELL_<PROVIDER>(\w+)", docs()):
        named |= {f"CITEWELL_{field.upper()}" for field in WebSettings.model_fields if field.upper().endswith(ending)}
    return named


def test_the_docs_name_every_variable_and_no_other():
    named, known = variables_in_docs(), known_variables()
    of_compose = set(re.findall(r"CITEWELL_\w+", *texts("docker-compose.yml")))
    assert known - named == set()
    assert {name for name in named - known - of_compose if not re.match("CITEWELL_(LLM_PROFILE|TEST)_", name)} == set()

"""The names that a work keeps wherever it is hosted."""

import re
from urllib.parse import unquote

from citewell import v1 as pb

from .address import Address

_DOI = re.compile(r"10\.\d{4,9}/\S+")
_DOI_IN_PATH = re.compile(r"(?:^|/)(?:doi|article|chapter|pdf)/(?:(?:abs|full|e?pdf)/)?(10\.\d{4,9}/\S+)")
_ARXIV_ID = r"(\d{4}\.\d{4,5}|[a-z-]{2,12}(?:\.[a-z]{2})?/\d{7})(?:v\d+)?(?:\.pdf)?"
_ARXIV_PATH = re.compile(rf"(?:abs|pdf|html|papers|overview)/{_ARXIV_ID}")
_ARXIV_DOI = re.compile(rf"10\.48550/arxiv\.{_ARXIV_ID}")
_ARXIV_SITES = ("arxiv.org", "alphaxiv.org", "huggingface.co")


def resolved_doi(address: Address) -> str:
    """The DOI of a doi.org address. Unlike one that a page names, it is surely the page's own."""
    path = "/".join(address.path)
    return path if address.domain == "doi.org" and _DOI.fullmatch(path) else ""


def work_ids(source: pb.Source, address: Address | None) -> set[str]:
    """Its DOIs, in lower case. An arXiv paper of any version is named by its arXiv DOI."""
    dois = _DOI.findall(unquote(source.signals.doi).lower())
    if address:
        path = "/".join(address.path)
        dois += [resolved_doi(address), *(doi.removesuffix(".pdf") for doi in _DOI_IN_PATH.findall(path))]
        if address.domain in _ARXIV_SITES and (paper := _ARXIV_PATH.fullmatch(path)):
            dois.append(f"10.48550/arxiv.{paper[1]}")
    return {f"10.48550/arxiv.{paper[1]}" if (paper := _ARXIV_DOI.fullmatch(doi)) else doi for doi in dois if doi}

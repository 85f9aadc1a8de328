"""URLs and domains as people and providers write them, and when two of them mean the same."""

import ipaddress
import re
from urllib.parse import parse_qsl, quote, unquote, urlencode, urljoin, urlsplit, urlunsplit

LONGEST_URL = 4000

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+(?:[/?#]|$))")
_TRACKING = re.compile(r"utm_\w+|gclid|fbclid|msclkid|yclid|igshid|mc_[ce]id|_ga|ref_src|srsltid")
_INDEX_FILE = re.compile(r"/index\.(html?|php)$")
_ARXIV_PAPER = re.compile(r"/(?:abs|pdf|html)/(.+?)(?:v\d+)?(?:\.pdf)?")
_DOI_IN_PATH = re.compile(r"/(?:doi/(?:abs/|full/|pdf/|epdf/)?|article/)?(10\.\d{4,9}/.+)")
_KEPT_IN_URLS = "%/:=&?~+!$,;'@()*[]"


def clean_host(host: str) -> str:
    """A host name in lower-case ASCII, or an IP address. Raises ValueError for anything else."""
    if ":" in host:
        return str(ipaddress.IPv6Address(host.strip("[]")))
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    host = host.lower().removesuffix(".")
    if len(host) > 253 or not _HOST.fullmatch(host):
        raise ValueError("it has no valid host name")
    return host


def clean_url(url: str, base: str = "") -> str:
    """The URL as it is sent: absolute, in ASCII, without a fragment. Raises ValueError with the cause."""
    if len(url) > LONGEST_URL:
        raise ValueError(f"it is longer than {LONGEST_URL:,} characters")
    try:
        parts = urlsplit(urljoin(base, url.strip()))
        port = parts.port
    except ValueError:
        raise ValueError("its host or port is malformed") from None
    if parts.scheme not in _DEFAULT_PORTS:
        raise ValueError("only http and https are fetched")
    if parts.username is not None:
        raise ValueError("it holds a user name or password")
    try:
        host = clean_host(parts.hostname or "")
    except ValueError:
        raise ValueError("it has no valid host name") from None
    authority = f"[{host}]" if ":" in host else host
    if port is not None and port != _DEFAULT_PORTS[parts.scheme]:
        authority += f":{port}"
    path, query = (quote(part, safe=_KEPT_IN_URLS, errors="replace") for part in (parts.path, parts.query))
    return urlunsplit((parts.scheme, authority, _without_dot_segments(path), query, ""))


def _without_dot_segments(path: str) -> str:
    kept: list[str] = []
    name = ""
    for segment in path.split("/")[1:]:
        name = segment.lower().replace("%2e", ".")
        if name == "..":
            del kept[-1:]
        elif name != ".":
            kept.append(segment)
    return "/" + "/".join([*kept, ""] if name in (".", "..") else kept)


def typed_url(text: str) -> str:
    """`clean_url` for what a person typed, who may leave out "https://"."""
    text = text.strip().removeprefix("<").removesuffix(">")
    return clean_url(text if _SCHEME.match(text) else "https://" + text.removeprefix("//"))


def typed_domain(text: str) -> str:
    """The domain that a person means by "HTTPS://www.Example.com/" or "*.example.com". Raises ValueError."""
    text = re.sub(r"^(site:)?(https?://)?(\*?\.)?", "", text.strip(), flags=re.IGNORECASE)
    parts = urlsplit(clean_url(f"https://{text}"))
    if parts.path != "/" or parts.query:
        raise ValueError("a filter takes a whole domain, without a path")
    return _without_www(parts.hostname or "")


def _without_www(host: str) -> str:
    return host[4:] if host.startswith("www.") and host.count(".") > 1 else host


def host_of(uri: str) -> str:
    return urlsplit(uri).hostname or ""


def port_of(url: str) -> int:
    parts = urlsplit(url)
    return _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def site_of(url: str) -> str:
    """Host and port, the same with and without "www"."""
    return _without_www(urlsplit(url).netloc)


def is_within(host: str, domain: str) -> bool:
    return host == domain or host.endswith("." + domain)


def is_web_url(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def page_key(uri: str) -> str:
    """Equal for the spellings of one page's address. It is for comparing, not for fetching."""
    if not is_web_url(uri):
        return uri
    parts = urlsplit(uri)
    site = site_of(uri).replace(".m.wikipedia.org", ".wikipedia.org")
    path = _INDEX_FILE.sub("", unquote(parts.path)).rstrip("/")
    if is_within(site, "arxiv.org") and (paper := _ARXIV_PAPER.fullmatch(path)):
        return f"arxiv.org/abs/{paper[1]}"
    pairs = [
        pair for pair in parse_qsl(parts.query, True, errors="backslashreplace") if not _TRACKING.fullmatch(pair[0])
    ]
    return f"{site}{path}?{urlencode(sorted(pairs))}#{parts.fragment}".rstrip("?#")


def doi_in(uri: str) -> str:
    """The DOI in the address of a resolver or a publisher, or else nothing."""
    found = _DOI_IN_PATH.fullmatch(unquote(urlsplit(uri).path))
    return found[1].lower() if found else ""

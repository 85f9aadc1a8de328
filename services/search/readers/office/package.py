"""The zip archive of XML parts that every Office file is."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from lxml import etree

from citewell._text.file_errors import UnreadableFile, damaged, encrypted, too_deep, too_large

from ...documents import Document
from ..dates import parse_date
from ..writer import Writer, tidy
from .blanks import without_blanks
from .markup import Element

_MOST_UNPACKED_MB = 300
_MOST_WITH_BLANKS_MB = 2000
_MOST_PARTS = 10_000
_DEEPEST = 256
_OLE = b"\xd0\xcf\x11\xe0"
_PLACEHOLDER_TITLES = {"powerpoint presentation", "word document", "untitled", "powerpoint 演示文稿"}


class Package:
    def __init__(self, data: bytes, most_unpacked_mb: int, *, is_workbook: bool, may_declare: bool) -> None:
        self.file = io.BytesIO(data)
        self.archive = zipfile.ZipFile(self.file)
        parts = self.archive.infolist()
        most_mb = _MOST_WITH_BLANKS_MB if is_workbook else most_unpacked_mb
        # zipfile never unpacks more of a part than its stated size.
        if len(parts) > _MOST_PARTS or sum(part.file_size for part in parts) > most_mb * 2**20:
            raise too_large(f"it unpacks to over {most_mb:,} MB or {_MOST_PARTS:,} parts")
        for part in parts:
            if part.flag_bits & 1:
                raise encrypted()
            if part.filename.endswith((".xml", ".rels")) and not may_declare:
                with self.archive.open(part) as stream:
                    if b"<!DOCTYPE" in stream.read(8192).replace(b"\0", b""):
                        raise UnreadableFile(
                            "the file declares XML entities, as no Office file does", reason="FILE_UNSAFE"
                        )
        if is_workbook:
            self.file = without_blanks(self.archive, most_unpacked_mb)
            self.archive = zipfile.ZipFile(self.file)
        self._names = set(self.archive.namelist())
        self._known_relations: dict[str, dict[str, tuple[str, str]]] = {}

    def xml(self, name: str) -> Element:
        return etree.fromstring(self.archive.read(name), etree.XMLParser(resolve_entities=False, remove_comments=True))

    def related(self, kind: str, to: str = "") -> str:
        """The name of the part of that kind which a part, or the package itself, refers to. Empty if there is none."""
        return next((name for type_, name in self._relations(to).values() if type_.endswith(f"/{kind}")), "")

    def target(self, part: str, relation_id: str) -> str:
        return self._relations(part).get(relation_id, ("", ""))[1]

    def referred(self, part: str, relation_id: str) -> Element | None:
        return self.xml(name) if (name := self.target(part, relation_id)) else None

    def _relations(self, part: str) -> dict[str, tuple[str, str]]:
        """The type and the name of each part that it refers to, by id."""
        if part not in self._known_relations:
            folder, name = posixpath.split(part)
            listing = posixpath.join(folder, "_rels", f"{name}.rels")
            found = self._known_relations[part] = {}
            for relation in self.xml(listing) if listing in self._names else []:
                target = posixpath.normpath(posixpath.join(folder, relation.get("Target", ""))).lstrip("/")
                if target in self._names:
                    found[relation.get("Id", target)] = (relation.get("Type", ""), target)
        return self._known_relations[part]

    def document(self, writer: Writer, title: str = "") -> Document:
        """What was written, with the file's properties. A title in the text wins: properties outlive their template."""
        part = self.related("core-properties")
        stated = {etree.QName(field).localname: tidy(field.text or "") for field in self.xml(part)} if part else {}
        if not title and stated.get("title", "").lower() not in _PLACEHOLDER_TITLES:
            title = stated.get("title", "")
        authors = [name.strip() for name in stated.get("creator", "").split(";") if name.strip()]
        return writer.document(title, parse_date(stated.get("modified") or stated.get("created", "")), authors)


@contextmanager
def open_package(data: bytes, kind: str, most_unpacked_mb: int = 0) -> Iterator[Package]:
    """Also turns whatever a broken file raises inside the block into an UnreadableFile."""
    if data.startswith(_OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise encrypted()
        raise UnreadableFile(
            f"the file is in the format of Office 97-2003; save it as {kind}", reason="FILE_UNSUPPORTED"
        )
    try:
        # Books and OpenDocument name a document type, whose entities `Package.xml` never resolves.
        may_declare = kind == ".epub" or kind.startswith(".od")
        most_mb = most_unpacked_mb or _MOST_UNPACKED_MB
        yield Package(data, most_mb, is_workbook=kind == ".xlsx", may_declare=may_declare)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError):
        raise damaged(f"it is cut short, or is no {kind} file") from None
    except SyntaxError as error:
        raise too_deep(_DEEPEST) if "depth" in str(error) else damaged("its XML is malformed") from None
    except (KeyError, ValueError, TypeError, IndexError):
        raise damaged(f"a part is missing or is not that of a {kind} file") from None

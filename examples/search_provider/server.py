"""A SearchProvider over a folder of text files. Replace `search` with a call to your own index."""

import argparse
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from citewell import v1 as pb

CONTENT_TYPES = {".md": "text/markdown", ".txt": "text/plain"}


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


class FolderProvider(pb.SearchProviderServicer):
    def __init__(self, folder: Path) -> None:
        files = sorted(path for path in folder.resolve().rglob("*") if path.suffix in CONTENT_TYPES and path.is_file())
        self._texts = {path: path.read_text("utf-8-sig") for path in files}
        self._words = {path: words(text) for path, text in self._texts.items()}

    def search(self, keywords: set[str]) -> list[Path]:
        shared = {path: len(keywords & held) for path, held in self._words.items()}
        return sorted((path for path in shared if shared[path]), key=lambda path: -shared[path])

    def Find(self, request: pb.FindRequest, context: grpc.ServicerContext) -> pb.FindResponse:
        hits = [
            # EXTENT_FULL says that `text` is the document, so Citewell does not fetch `uri`.
            pb.ProviderHit(
                uri=path.as_uri(),
                text=self._texts[path],
                content_type=CONTENT_TYPES[path.suffix],
                extent=pb.EXTENT_FULL,
            )
            for path in self.search(words(" ".join(request.keywords)))[: request.max_hits]
        ]
        return pb.FindResponse(hits=hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=50070)
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    server = grpc.server(ThreadPoolExecutor(8), options=[("grpc.so_reuseport", 0)])
    pb.add_SearchProviderServicer_to_server(FolderProvider(arguments.folder), server)
    port = server.add_insecure_port(f"127.0.0.1:{arguments.port}")
    server.start()
    print(f"CITEWELL_CUSTOM_PROVIDERS=notes=127.0.0.1:{port}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main()

"""What a bundle holds, and how large it may be."""

FORMAT = "citewell-evidence-bundle"
# Version 2 adds excerpts. A bundle without any is written as version 1, which more programs read.
WHOLE_VERSION, EXCERPTS_VERSION = 1, 2
EXCERPTS = "excerpts/"
MANIFEST, REPORT, MARKDOWN, PAGE = "manifest.json", "report.json", "report.md", "report.html"

MOST_FILES = 5_000
MOST_FILE_BYTES = 100_000_000
MOST_BYTES = 1_000_000_000
# Prose shrinks to about a third. A file that would shrink past this is stored as it is.
HIGHEST_RATIO = 100


def snapshot_path(snapshot_id: str) -> str:
    return f"snapshots/{snapshot_id}.txt"


def excerpts_path(snapshot_id: str) -> str:
    return f"{EXCERPTS}{snapshot_id}.json"

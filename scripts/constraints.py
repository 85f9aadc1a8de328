"""Writes deploy/constraints.txt: the newest versions that pyproject.toml allows, for the image."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADING = "# The versions that the image installs. Written by `make constraints`; do not edit."


def main() -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--ignore-installed", "--report", "-"]
    report = json.loads(subprocess.run([*command, f"{ROOT}[models]"], stdout=subprocess.PIPE, check=True).stdout)
    versions = {each["metadata"]["name"].lower(): each["metadata"]["version"] for each in report["install"]}
    pins = [f"{name.replace('_', '-')}=={version}" for name, version in sorted(versions.items()) if name != "citewell"]
    (ROOT / "deploy" / "constraints.txt").write_text("\n".join([HEADING, *pins, ""]), "utf-8")


if __name__ == "__main__":
    main()

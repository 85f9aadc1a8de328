import json
import sys
from pathlib import Path

import pytest

from scripts.docstrings import render_library
from tests.setup.helpers import ROOT, run

MODULE = '''\
"""Birds of prey.

spot(kestrel)

spot() finds one.
"""
raise SystemExit("imported")

class Kestrel:
    async def hover(self):
        """Stay in one place.

        Usage:

            await kestrel.hover()

            kestrel.dive()

        # Not a heading.
        >>> 1 + 1
        2
        """

    def _secret(self):
        """Private."""

def undocumented(): ...
'''
RENDERED = """\
# birds.falcons

Birds of prey.

```python
spot(kestrel)
```

spot() finds one.

## `birds.falcons.Kestrel`

### `birds.falcons.Kestrel.hover()`

Stay in one place.

Usage:

```python
await kestrel.hover()

kestrel.dive()
```

\\# Not a heading.

```python
>>> 1 + 1
2
```
"""


def test_docstrings_are_rendered_without_running_their_module(tmp_path):
    files = {"birds/falcons.py": MODULE, "test/test_birds.py": MODULE, "birds/old.py": "print 'x'", "empty.py": ""}
    for name, text in files.items():
        (tmp_path / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lib" / name).write_text(text)

    render_library(tmp_path / "lib", tmp_path / "out")
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {"birds.falcons.md": RENDERED}


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("flags", [[], ["--docstrings"]], ids=["manual", "docstrings"])
def test_the_demo_answers_from_the_asyncio_documentation(tmp_path, home, flags):
    result = json.loads(run(sys.executable, ROOT / "scripts/demo.py", "--state", tmp_path / "demo", "--json", *flags))
    report = result["report"]

    assert report["answered"] and len(report["citations"]) >= 5
    cited = {citation["source_id"] for citation in report["citations"]}
    assert any("asyncio" in Path(source["uri"]).name for source in report["sources"] if source["id"] in cited)
    assert not home.exists()

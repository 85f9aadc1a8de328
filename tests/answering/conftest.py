import pytest

from tests.answering.helpers import TEXTS


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    for number, (title, text) in enumerate(TEXTS.items()):
        (folder / f"{number}.md").write_text(f"# {title}\n\n{text}\n", "utf-8")
    return folder

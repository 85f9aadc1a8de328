import shutil
import venv

from tests.setup.helpers import ROOT, run, tool


def test_the_package_is_imported_in_the_folder_above_a_clone(tmp_path):
    clone = tmp_path / "citewell"
    venv.create(clone / ".venv", symlinks=True)
    (clone / "src").symlink_to(ROOT / "src")
    shutil.copy(ROOT / "Makefile", clone)
    (clone / "pyproject.toml").touch()
    # Nothing is installed: pip is a module that does nothing.
    (clone / "pip.py").touch()
    (clone / ".venv/bin/pip").touch()

    run(tool("make"), "install", cwd=clone)

    names = run(clone / ".venv/bin/python", "-c", "import citewell; print(*dir(citewell))", cwd=tmp_path)
    assert "research" in names.split()

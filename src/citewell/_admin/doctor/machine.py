"""What is installed on this machine: the small local models, and fonts for PDF files."""

from collections.abc import Iterator
from functools import partial

from citewell._server.local_models.catalog import INSTALL_ADVICE, LocalModelSettings, is_installed
from citewell.services.reporting.exports.pdf.font_files import FontSettings
from citewell.services.reporting.exports.pdf.fonts import Fonts

from .checks import Check, Outcome, fault, note, ok

_SCRIPTS = {"Latin": "ő", "Greek": "λ", "Cyrillic": "ж", "Chinese": "研"}


def local_model_checks() -> Iterator[Check]:
    yield Check.blocking("local-models", partial(_local_models, LocalModelSettings.load()))


def font_checks() -> Iterator[Check]:
    yield Check.blocking("fonts", _fonts)


def _local_models(settings: LocalModelSettings) -> Outcome:
    if not settings.local_models:
        return ok("They are turned off by CITEWELL_LOCAL_MODELS.")
    without = "so search and checks go by words alone"
    if not is_installed("onnxruntime", "tokenizers"):
        return note(f"Their libraries are missing, {without}.", f"First {INSTALL_ADVICE}, then `citewell models pull`.")
    pulled = [model for model in settings.wanted if model.is_pulled]
    for model in pulled:
        files = (model.folder / name for name in ("model.onnx", "tokenizer.json"))
        if not all(file.is_file() and file.stat().st_size for file in files):
            return fault(f"The files of {model.repository} are incomplete.", "Run `citewell models pull --force`.")
    if len(pulled) == len(settings.wanted):
        return ok(f"All {len(pulled)} are pulled.")
    detail = f"Only {len(pulled)} of {len(settings.wanted)} are pulled." if pulled else f"None is pulled, {without}."
    return note(detail, "Run `citewell models pull`.")


def _fonts() -> Outcome:
    if (folder := FontSettings.load().font_folder) and not folder.expanduser().is_dir():
        return fault(f"There is no folder {folder}.", "Correct CITEWELL_FONT_FOLDER, or unset it.")
    fonts = Fonts("en")
    if missing := [script for script, sample in _SCRIPTS.items() if not fonts.embeds(sample)]:
        remedy = "Install fonts (on Debian, fonts-dejavu-core and fonts-noto-cjk), or set CITEWELL_FONT_FOLDER."
        return note(f"PDF files have no font to embed for {', '.join(missing)}.", remedy)
    return ok(f"PDF files can embed {', '.join(_SCRIPTS)}.")

"""`citewell models`: fetch the small local models, or see which are there."""

import argparse

from citewell.cli import terminal
from citewell.errors import FailedPrecondition
from citewell.local_models.catalog import INSTALL_ADVICE, LocalModelSettings, is_installed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    pull = actions.add_parser("pull", help="download the models into the Hugging Face cache")
    pull.add_argument("--force", action="store_true", help="prepare those that are already there again")
    actions.add_parser("list", help="show which models are there")


def run(arguments: argparse.Namespace) -> int:
    settings = LocalModelSettings.load()
    if arguments.action == "pull":
        _pull(settings, arguments.force)
    for model in settings.wanted:
        terminal.write(f"{model.job:<10} {'ready' if model.is_pulled else 'not pulled':<11} {model.repository}\n")
    if not settings.local_models:
        terminal.tell("CITEWELL_LOCAL_MODELS is off, so none of them is used.")
    return 0


def _pull(settings: LocalModelSettings, force: bool) -> None:
    if not is_installed("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers"):
        raise FailedPrecondition(f"The local models need their libraries: {INSTALL_ADVICE}.", reason="EXTRA_MISSING")
    from citewell.local_models.pull import pull

    for model in settings.wanted:
        if force or not model.is_pulled:
            terminal.tell(f"Pulling {model.repository}…")
            pull(model)

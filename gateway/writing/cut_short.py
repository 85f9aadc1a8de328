"""The line under a report's limits that tells of its budget."""

from citewell import v1 as pb
from citewell._server.budgets import Bound
from citewell._text.phrases import Phrases

from .checked import NOTE, Checked


def cut_short_note(bound: Bound, say: Phrases) -> Checked:
    return Checked(pb.Draft(text=say(f"note.budget_{bound}"), layout=pb.LAYOUT_LIST_ITEM), NOTE)

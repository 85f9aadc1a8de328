"""What a report says when its language model was down."""

from citewell import v1 as pb
from citewell._text.phrases import Phrases

from .checked import NOTE, Checked


def outage_notice(say: Phrases) -> Checked:
    """For the top of the report."""
    return Checked(pb.Draft(text=say("note.model_down"), layout=pb.LAYOUT_PARAGRAPH), NOTE)


def outage_limit(say: Phrases) -> Checked:
    return Checked(pb.Draft(text=say("note.fallback"), layout=pb.LAYOUT_LIST_ITEM), NOTE)

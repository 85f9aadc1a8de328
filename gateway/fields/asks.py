"""What is asked for one field: a question, and the subject, type and unit that its answer must have."""

import re
from dataclasses import dataclass

from citewell import v1 as pb
from citewell._reports.output_schema import Node
from citewell._text.measures import Measure, read_label

from .wording import asks_for_a_year

# "notice_day" is in days, but "founding_year" is not in years.
_SINGULAR_TIME = re.compile(r"(?:_(?:second|minute|hour|day|week|month)|Second|Minute|Hour|Day|Week|Month)$")


@dataclass(frozen=True)
class Ask:
    question: str
    subject: str = ""
    type: pb.ValueType.ValueType = pb.VALUE_TYPE_UNSPECIFIED
    unit: str = ""

    @property
    def wanted(self) -> pb.WantedValue:
        return pb.WantedValue(subject=self.subject, type=self.type, unit=self.unit)


def measure_of(key: str, node: Node) -> Measure:
    """The unit, scale and period that a numeric field's key, title or description names, in that order."""
    if node.type not in ("integer", "number"):
        return Measure()
    key = _SINGULAR_TIME.sub(r"\g<0>s", key)
    return read_label(key).measure | read_label(node.title).measure | read_label(node.description).measure


def type_of(label: str, node: Node, measure: Measure) -> pb.ValueType.ValueType:
    if node.type not in ("integer", "number"):
        return pb.VALUE_TYPE_DATE if node.format == "date" else pb.VALUE_TYPE_UNSPECIFIED
    is_year = not (measure.unit or measure.power or measure.per) and asks_for_a_year(label, node)
    return pb.VALUE_TYPE_YEAR if is_year else pb.VALUE_TYPE_NUMBER

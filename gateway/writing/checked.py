"""A draft that has been through the check."""

from dataclasses import dataclass

from citewell import v1 as pb

LABELS = (pb.LAYOUT_SUBHEADING, pb.LAYOUT_RUN_IN_HEADING, pb.LAYOUT_TABLE_HEADER)
# What code wrote from the run's record has this in place of a check.
NOTE = pb.Check(verdict=pb.VERDICT_NO_CLAIM, method=pb.CHECK_METHOD_RECORD, support=1)


@dataclass(frozen=True)
class Checked:
    # Empty if it was dropped: words that failed the check are kept nowhere.
    draft: pb.Draft
    check: pb.Check

    @property
    def dropped(self) -> bool:
        return self.check.remedy == pb.REMEDY_DROPPED

    @property
    def is_note(self) -> bool:
        return self.check.method == pb.CHECK_METHOD_RECORD

    @property
    def is_evidence(self) -> bool:
        return not self.dropped and bool(self.draft.quotes)


def dropped(check: pb.Check) -> Checked:
    record = pb.Check(verdict=check.verdict, method=check.method, support=check.support, remedy=pb.REMEDY_DROPPED)
    return Checked(pb.Draft(), record)

"""What the parts of the local check report."""

from dataclasses import dataclass

from citewell import v1 as pb

from .evidence import Excerpt


@dataclass(frozen=True)
class Difference:
    verdict: pb.Verdict.ValueType
    reason: str
    excerpt: Excerpt | None
    # A model that finds the statement entailed may overrule one that is not certain.
    certain: bool


@dataclass(frozen=True)
class Assessment:
    verdict: pb.Verdict.ValueType
    support: float
    method: pb.CheckMethod.ValueType
    reason: str
    excerpt: Excerpt | None

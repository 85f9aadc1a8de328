"""The judgements of the intent service."""

from collections.abc import Sequence
from typing import Protocol

from citewell import v1 as pb


class Planner(Protocol):
    """`ModelPlanner` and `LocalPlanner` are the two. Requests have been checked, and have every limit set."""

    async def plan(self, request: pb.PlanResearchRequest) -> pb.PlanResearchResponse: ...

    async def review(self, request: pb.ReviewPlanRequest) -> pb.Plan: ...

    async def clarify(self, question: str, language: str) -> list[str]: ...

    async def restate(self, question: str, turns: Sequence[pb.Turn]) -> str: ...

"""The way from a refinement to its version."""

from ..refining import workflow
from ..runtime.context import RunContext


async def refine(context: RunContext) -> None:
    await workflow.refine(context.run, context, context.store)

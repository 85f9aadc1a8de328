"""The interpreter's settings in a process that is Citewell's own. A program that imports Citewell keeps its own."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def tune_process() -> None:
    # Pydantic would read the metadata of every installed package, in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")
    # By default the collector runs after every 700 new objects, which costs a tenth of start-up.
    gc.set_threshold(20_000)
    # A busy thread keeps the event loop waiting this long after each of its system calls. The default is 5 ms.
    sys.setswitchinterval(0.001)


@contextmanager
def starting() -> Iterator[None]:
    """What the block makes lives as long as the process, so the collector need not look at it, now or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

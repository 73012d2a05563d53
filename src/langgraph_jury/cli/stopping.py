"""How a command that calls a model ends early."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit as Quit

from langgraph_jury.cli.console import Exit, note
from langgraph_jury.errors import CostLimitError, ServerGoneError

if TYPE_CHECKING:
    from langgraph_jury.judges.method import JudgeSource
    from langgraph_jury.models.loading import LoadedModel


@contextmanager
def stoppable(model: "LoadedModel | JudgeSource", folder: Path | None = None) -> Iterator[None]:
    """Turn Ctrl-C, a lost server, a full disk and the cost limit into a message and a status."""
    from langgraph_jury.models.cache import CacheError
    from langgraph_jury.store.folder import StoppedError

    resumes = "The same command resumes the run."
    try:
        yield
        return
    except KeyboardInterrupt:
        status, cause = Exit.INTERRUPTED, "Interrupted."
    except (ServerGoneError, CacheError, StoppedError) as error:
        status, cause = Exit.STOPPED, f"Stopped: {error}"
    except CostLimitError as error:
        status, cause = Exit.STOPPED, f"Stopped: {error}"
        resumes = "To resume the run, raise --max-cost or leave it out."
    with suppress(OSError):  # The log may be on the disk that is full.
        note(cause)
        if folder:
            note(f"What is done is kept in {folder}. {resumes}")
        sys.stdout.flush()
    if status is Exit.INTERRUPTED or model.client.backend.embedded:
        # Python's own shutdown aborts the process if a thread is still inside torch.
        os._exit(status)
    raise Quit(status)

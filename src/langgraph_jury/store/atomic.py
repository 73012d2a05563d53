"""Writes a whole file, or leaves it as it was."""

import os
from collections.abc import Iterable
from pathlib import Path

from langgraph_jury.errors import InputError


def write_whole(path: Path, parts: Iterable[bytes], suffix: str = "draft") -> None:
    """Write a draft, then rename it. In a locked folder, the next try reuses a killed draft."""
    draft = path.with_name(f".{path.name}.{suffix}")
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    """For a path that the user named, which another process may be writing too."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, [content], f"{os.getpid()}.tmp")
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Check the path, its permissions and the free "
            "space, and close the file if it is open."
        ) from None

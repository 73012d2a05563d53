"""Where the concepts that a text lacks were lost."""

from collections.abc import Mapping, Sequence
from typing import Any

from langgraph_jury.writing.coverage import missing_from


def losses(concepts: Sequence[str], tree: Mapping[str, Any]) -> dict[str, list[str]]:
    """Sort concepts into `present`, `lost_in_solve` (no part had it) and `lost_in_merge`."""

    def texts(node: Mapping[str, Any]) -> list[str]:
        return [node["answer"] or "", *(text for part in node["children"] for text in texts(part))]

    missing = missing_from(tree["answer"], concepts)
    never_written = missing_from("\n.\n".join(texts(tree)), missing)
    return {
        "present": [concept for concept in concepts if concept not in missing],
        "lost_in_solve": never_written,
        "lost_in_merge": [concept for concept in missing if concept not in never_written],
    }

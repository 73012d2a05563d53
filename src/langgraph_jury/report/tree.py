"""Shows in the terminal how a task was split, and the status of each part."""

from collections.abc import Mapping
from typing import Any

from rich.text import Text
from rich.tree import Tree

from langgraph_jury.report.text import printable

_STYLES = {"ok": "green", "partial": "yellow", "failed": "red"}


def show_tree(node: Mapping[str, Any]) -> Tree:
    label = Text.assemble(
        (f"[{node['status']}] ", _STYLES[node["status"]]), printable(node["task"])
    )
    if node["error"] and not node["children"]:
        label.append(f"\n{printable(node['error'])}", "red")
    tree = Tree(label, guide_style="dim")
    tree.children = [show_tree(child) for child in node["children"]]
    return tree

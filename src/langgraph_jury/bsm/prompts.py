"""The default prompts of Branch-Solve-Merge for any task."""

from langgraph_jury.graph.prompting import Prompt

BRANCH = """\
{task}

Split this task into at most {max_branches} smaller tasks that different people could do at the \
same time, without seeing each other's work. Together they must cover all of it, with no overlap. \
Write each as a full instruction that can be understood alone. Do not carry them out. \
If the task is small enough to answer well in one go, give an empty list."""

SOLVE = """\
{task}

You are doing only this part of that task; others are doing the rest.

{part}

Give a complete and concise answer to this part."""

SOLVE_WHOLE = """\
{task}

Carry out this task, completely and concisely."""

MERGE = """\
{task}

The task was done in parts:

{answers}

Combine these answers into one answer to the whole task. Keep what matters from every part, \
and say nothing twice."""

PROMPTS = {
    "branch": Prompt(BRANCH, optional=("max_branches",)),
    "solve": Prompt(SOLVE, optional=("task",)),
    "merge": Prompt(MERGE, optional=("task",)),
}

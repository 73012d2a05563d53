"""The writer's wording. A small model uses more of the words when they come first and last."""

from langgraph_jury.models.prompting import Prompt

BRANCH = """\
Words to use: {concepts}

These words will be used in a short story. {instruction}Give its topic in one short sentence that \
names the main character and says what they want. Then sort the words into two groups of about \
the same size, keeping together words that fit one scene."""

PLAN = """\
Words to use: {concepts}

These words will be used in a short story. {instruction}Give its topic in one short sentence."""

SOLVE = """\
Words to use: {concepts}

{topic}{instruction}Write a concise story in one paragraph. Each of the words {concepts} must \
appear."""

MERGE = """\
Words to use: {concepts}

{stories}

{instruction}Combine these into one coherent story, in a single concise paragraph. Each of the \
words {concepts} must appear."""

PICK = """\
{stories}

Which of these stories is coherent and uses the most of the words {concepts}?"""

SOLVE_PART = """\
Words to use: {concepts}

{topic}{instruction}Write the {place} of this story in three short sentences, in the past tense. \
Each of the words {concepts} must appear."""

MERGE_PARTS = """\
Words to use: {concepts}

{stories}

{topic}{instruction}Join these passages into one flowing paragraph, in which each event leads to \
the next. Keep every event, and say nothing twice. Each of the words {concepts} must appear."""

EXTEND = """\
Words to use: {concepts}

{topic}{instruction}The story's last sentence was: {before}

Write one short sentence that says what happened next, in the past tense. \
It must contain {concepts}."""

BRIDGE = """\
{topic}{instruction}One scene ends: {before}

The next scene begins: {after}

Write one short sentence that leads from the one to the other, in the past tense."""

REVISE = """\
Words to use: {concepts}

{stories}

{instruction}Rewrite this story to mend these faults: {faults}
Change no more than is needed. Each of the words {concepts} must appear."""

LEFT_OUT = " An earlier draft left out {missing}."

_CONTEXT = ("instruction", "topic", "place")


def _prompts(**wording: str) -> dict[str, Prompt]:
    return {name: Prompt(text, optional=_CONTEXT) for name, text in wording.items()}


BY_METHOD = {
    "verified": _prompts(
        branch=BRANCH,
        solve=SOLVE_PART,
        merge=MERGE_PARTS,
        extend=EXTEND,
        bridge=BRIDGE,
        revise=REVISE,
    ),
    "bsm": _prompts(branch=BRANCH, solve=SOLVE, merge=MERGE),
    "direct": _prompts(solve=SOLVE),
    "plan-and-solve": _prompts(branch=PLAN, solve=SOLVE),
    "self-consistency": _prompts(solve=SOLVE, merge=PICK),
}

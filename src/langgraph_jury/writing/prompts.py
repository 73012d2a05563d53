"""The writer's default prompts, by method and step in `BY_METHOD`.

A small model uses more of the words when they come both first and last, and when it is asked for
plain events. So each part lists only events, and the merge makes a story of them.
"""

from langgraph_jury.graph.prompting import Prompt

_WORDS = "Words to use: {concepts}\n\n"
_ALL_OF_THEM = " Each of the words {quoted} must appear."

PLAN = (
    _WORDS + "{instruction}These words will be used in a short story. Give its main character a "
    "first name, and give its topic: what the character tries to do, in a few words."
)
BRANCH = (
    PLAN + " Then sort the words into two groups of about the same size, keeping together words "
    "that fit one scene."
)
SOLVE = _WORDS + "{instruction}Write a concise story in one paragraph{topic}." + _ALL_OF_THEM
MERGE = (
    _WORDS + "{stories}\n\n{instruction}Combine these into one coherent story, in a single concise "
    "paragraph." + _ALL_OF_THEM
)
PICK = "{stories}\n\nWhich of these stories is coherent and uses the most of the words {quoted}?"

SOLVE_PART = (
    _WORDS + "{instruction}Tell in under 40 words {place}{topic}. Use simple past-tense sentences, "
    "with no description." + _ALL_OF_THEM
)
MERGE_PARTS = (
    _WORDS + "{stories}\n\n{instruction}Retell all these events as one short story about {name}, "
    "in one flowing paragraph. Link them, so that each leads to the next{ending}." + _ALL_OF_THEM
)
EXTEND = (
    _WORDS + "{stories}\n\n{instruction}Rewrite this sentence of a story about {name} so that it "
    "uses {quoted} naturally. Keep what it says. Reply with only that one sentence." + _ALL_OF_THEM
)
FOLLOW_ON = (
    "Sentence 1: {before}\n\nSentence 2: {after}\n\n{instruction}In a story, sentence 2 comes some "
    "time after sentence 1. Rewrite only sentence 2, so that it begins by saying when it happened "
    "and does not introduce {name} again."
)
REVISE = (
    _WORDS + "{stories}\n\n{instruction}Rewrite this story to mend these faults: {faults}\n"
    "Change no more than is needed." + _ALL_OF_THEM
)

PLACES = {
    (True, True): "a story",
    (True, False): "how {name} began",
    (False, False): "what happened to {name} on the way",
    (False, True): "how it ended for {name}",
}
"""What a part should tell. The key is (it opens the story, it closes the story)."""

ENDING = ", and give it an ending"
LEFT_OUT = " An earlier draft left out {missing}."

_OPTIONAL = ("quoted", "instruction", "topic", "name", "place", "ending")


def _prompts(**wording: str) -> dict[str, Prompt]:
    return {name: Prompt(text, optional=_OPTIONAL) for name, text in wording.items()}


BY_METHOD = {
    "verified": _prompts(
        branch=BRANCH,
        solve=SOLVE_PART,
        merge=MERGE_PARTS,
        follow_on=FOLLOW_ON,
        revise=REVISE,
    )
    | {"extend": Prompt(EXTEND, optional=(*_OPTIONAL, "stories"))},
    "bsm": _prompts(branch=BRANCH, solve=SOLVE, merge=MERGE),
    "direct": _prompts(solve=SOLVE),
    "plan-and-solve": _prompts(branch=PLAN, solve=SOLVE),
    "self-consistency": _prompts(solve=SOLVE, merge=PICK),
}

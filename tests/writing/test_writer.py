import json
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langgraph_jury import InputError, create_writer
from langgraph_jury.testing import FakeJudgeModel
from langgraph_jury.writing.coverage import losses, missing_from
from langgraph_jury.writing.verified import halves

WORDS = [f"{colour}{thing}" for colour in ("red", "blue", "tan") for thing in "abcdefghij"]
TEN = {"concepts": WORDS[:10]}


class Forgetful(FakeJudgeModel):
    """Leaves out the words that `forgets(word, prompt)` picks."""

    forgets: object = None

    def _reply(self, prompt):
        reply = super()._reply(prompt)
        if reply.startswith("{"):
            return reply
        kept = [s for s in reply.split(". ") if not self.forgets(s.strip(".").split()[-1], prompt)]
        return ". ".join(s.strip(".") for s in kept or ["Nothing happened"]) + "."


def leaves(tree):
    return [leaf for part in tree["children"] for leaf in leaves(part)] or [tree]


@pytest.mark.parametrize(
    ("method", "calls"),
    [("verified", 4), ("bsm", 4), ("direct", 1), ("plan-and-solve", 2), ("self-consistency", 6)],
)
def test_each_method_makes_its_calls_and_passes_the_instruction_on(method, calls):
    model = FakeJudgeModel()
    result = create_writer(model, method=method).invoke(TEN | {"instruction": "Make it {sad}."})
    assert (result["status"], result["missing"], result["usage"]["calls"]) == ("ok", [], calls)
    assert set(result) == {"text", "missing", "tree", "status", "error", "usage"}
    assert "Make it {sad}." in model.prompts[0]


@given(st.lists(st.sampled_from([*WORDS, "alien"])), st.lists(st.sampled_from(WORDS)))
def test_every_concept_is_in_exactly_one_group_whatever_the_model_says(first, second):
    groups = halves(WORDS[:9], first, second)
    assert sorted(groups[0] + groups[1]) == WORDS[:9] and len(groups[0]) == 5


def test_groups_that_are_too_big_split_again():
    result = create_writer(FakeJudgeModel()).invoke({"concepts": WORDS})
    groups = [leaf["task"].split(", ") for leaf in leaves(result["tree"])]
    assert sorted(word for group in groups for word in group) == sorted(WORDS)
    assert max(map(len, groups)) == 4 and result["missing"] == []


def test_the_papers_method_reports_what_its_merge_lost_and_ours_repairs_it():
    model = Forgetful(forgets=lambda word, prompt: word == "redc" and "<story>" in prompt)
    paper = create_writer(model, method="bsm").invoke(TEN)
    assert (paper["status"], paper["missing"]) == ("partial", ["redc"])
    assert losses(TEN["concepts"], paper["tree"])["lost_in_merge"] == ["redc"]
    assert create_writer(model).invoke(TEN)["status"] == "ok"


def test_a_word_that_the_model_never_writes_is_reported_and_not_pasted_in():
    result = create_writer(Forgetful(forgets=lambda word, prompt: word == "redc")).invoke(TEN)
    assert (result["status"], result["missing"]) == ("partial", ["redc"])
    assert "redc" not in result["text"]
    assert losses(TEN["concepts"], result["tree"])["lost_in_solve"] == ["redc"]


@given(st.integers(1, 30), st.integers(1, 60), st.integers(1, 3), st.integers(0, 99))
def test_no_merge_covers_less_than_its_parts_and_the_budget_holds(size, calls, depth, salt):
    model = Forgetful(
        forgets=lambda word, text: zlib.crc32(f"{salt}{word}{text}".encode()) % 3 == 0
    )
    concepts = WORDS[:size]
    result = create_writer(model, max_calls=calls, max_depth=depth).invoke({"concepts": concepts})
    assert len(model.prompts) == result["usage"]["calls"] <= calls
    assert result["missing"] == missing_from(result["text"], concepts)
    in_parts = " ".join(leaf["answer"] or "" for leaf in leaves(result["tree"]))
    assert len(result["missing"]) <= len(missing_from(in_parts, concepts))
    assert result["text"].endswith(".")


def test_of_a_rewritten_opening_only_the_sentence_itself_is_kept(server):
    def script(call):
        if "Sentence 2: " in call.prompt:
            opening = call.prompt.split("Sentence 2: ")[1].splitlines()[0]
            return f"Later: {opening} I began with a time. The rewritten sentence has {opening}"
        return None

    server.script = script
    text = create_writer(server.model()).invoke({"concepts": WORDS[:12]})["text"]
    assert "Later: " in text and "I began" not in text and "rewritten" not in text


def test_a_missing_word_is_worked_into_the_shortest_sentence(server):
    story = "Ann fed the hungry dog. She ran to the park. Then she slept until noon."
    rewritten = "She ran to the park with a kite."
    server.script = lambda call: rewritten if "<story>" in call.prompt else story
    result = create_writer(server.model()).invoke({"concepts": ["dog", "park", "kite"]})
    assert result["text"] == story.replace("She ran to the park.", rewritten)


def test_a_rewrite_that_loses_another_word_is_not_taken(server):
    story = "Ann fed the dog. She walked to the park."
    server.script = lambda call: "She flew a kite." if "<story>" in call.prompt else story
    result = create_writer(server.model()).invoke({"concepts": ["dog", "park", "kite"]})
    assert (result["text"], result["missing"]) == (story, ["kite"])


def test_a_sentence_that_several_parts_wrote_stands_once():
    class Repetitive(FakeJudgeModel):
        def _reply(self, prompt):
            reply = super()._reply(prompt)
            return reply if reply.startswith("{") else f"{reply} It was a long day for Ann."

    result = create_writer(Repetitive()).invoke({"concepts": WORDS})
    assert result["text"].count("It was a long day for Ann.") == 1 and result["missing"] == []


def test_an_extend_prompt_that_does_not_show_the_story_still_works():
    own = {"extend": "Words to use: {concepts}\nWhat did {name} do next?"}
    model = Forgetful(forgets=lambda word, prompt: word == "cat" and "next?" not in prompt)
    assert create_writer(model, prompts=own).invoke({"concepts": ["dog", "cat"]})["missing"] == []


def no_then(text):
    return 'Do not use the word "then".' if "then" in text.lower() else None


def test_a_failed_check_is_shown_to_the_model_and_fixed(server):
    server.script = lambda call: "A dog met a cat." if "Do not use" in call.prompt else None
    result = create_writer(server.model(), checks=[no_then]).invoke({"concepts": ["dog", "cat"]})
    assert (result["text"], result["status"]) == ("A dog met a cat.", "ok")


def test_a_check_is_never_met_at_the_cost_of_a_concept(server):
    server.script = lambda call: "A dog sat." if server.count > 1 else None
    checks = [no_then, lambda text: len(text) < 500]
    result = create_writer(server.model(), checks=checks).invoke({"concepts": ["dog", "cat"]})
    assert "cat" in result["text"]
    assert (result["status"], result["missing"]) == ("partial", ['Do not use the word "then".'])


def test_a_broken_plan_does_not_stop_our_writer(server):
    server.script = lambda call: json.dumps({"topic": ""}) if '"topic"' in call.prompt else None
    assert create_writer(server.model()).invoke(TEN)["status"] == "ok"
    assert create_writer(server.model(), method="bsm").invoke(TEN)["status"] == "failed"


def test_with_no_usable_reply_there_is_no_text(server):
    server.script = lambda call: ""
    result = create_writer(server.model()).invoke(TEN)
    assert (result["status"], result["text"], result["missing"]) == ("failed", None, WORDS[:10])
    assert "empty" in result["error"]


def test_duplicates_count_once():
    tree = create_writer(FakeJudgeModel()).invoke({"concepts": ["dog", " Dog", "", "cat"]})["tree"]
    assert tree["task"] == "dog, cat"


@pytest.mark.parametrize(
    ("concepts", "named"),
    [([], "empty"), ("dog, cat", "list"), ([f"w{n}" for n in range(61)], "limit of 60")],
)
def test_wrong_concepts_get_a_clear_answer(concepts, named):
    with pytest.raises(InputError, match=named):
        create_writer(FakeJudgeModel()).invoke({"concepts": concepts})

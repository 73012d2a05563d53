import pytest

from langgraph_jury.models.calls import BrokenReplyError, Reply
from langgraph_jury.writing.coverage import missing_from
from langgraph_jury.writing.prose import read_story


@pytest.mark.parametrize(
    ("concept", "text"),
    [
        ("run", "She RAN home."),
        ("ran", "He runs."),
        ("leaf", "Leaves fell."),
        ("leave", "She left."),
        ("child", "The children’s toys."),
        ("tattoo", "A tattooed arm."),
        ("saw", "He sawed the log."),
        ("ice cream", "Two ice-creams."),
        ("give up", "She gave up."),
        ("t-shirt", "Red T-shirts."),
        ("dog", "A dog-eared book."),
        ("C++", "Written in C++, sadly."),
        ("café", "The cafe\u0301 closed."),
        ("猫", "她的猫跑了。"),
    ],
)
def test_a_concept_counts_in_any_form(concept, text):
    assert missing_from(text, [concept]) == []


@pytest.mark.parametrize(
    ("concept", "text"),
    [
        ("ear", "Her heart sank early."),
        ("car", "She cared."),
        ("corn", "Round the corner."),
        ("saw", "I see."),
        ("surf", "A surfboard."),
        ("ice cream", "Cream on ice. Cream!"),
        ("win", "I won't."),
        ("a.c", "abc"),
    ],
)
def test_a_concept_counts_only_as_a_word(concept, text):
    assert missing_from(text, [concept]) == [concept]


STORY = 'Dr. Lee ran. "Stop!" she cried.'


@pytest.mark.parametrize(
    "reply",
    [
        f"{STORY} And then she",
        f"Here is your story:\n\n**Title: The Run**\n\n{STORY}",
        f"{STORY}\n\nWords used: dog, cat, hat, sun.",
        f"{STORY} She saw a dog, cat, hat and sun.",
        f"{STORY} She saw a dog, a cat, a hat, and the sun.",
        f'{STORY} The word "dog" came to mind.',
        f"{STORY} This story uses all of them.",
        f"<think>A dog.</think>{STORY} Dr. Lee ran.",
    ],
)
def test_only_whole_sentences_of_the_story_are_kept(reply):
    assert read_story(Reply(reply), ["dog", "cat", "hat", "sun"]) == STORY


@pytest.mark.parametrize("reply", ["dog, cat.", "Once upon a", "I can't help with that."])
def test_a_reply_with_no_story_is_broken(reply):
    with pytest.raises(BrokenReplyError):
        read_story(Reply(reply), ["dog", "cat"])

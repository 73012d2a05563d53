"""How often an agent is right without `ReviewMiddleware` and with it, on 40 checkable questions.

The reviewers use the agent's own model and are given no reference. Each question's outcome is
appended to the scores file as it comes, and a second run asks only the missing ones.

    python -m benchmarks.middleware ollama:NAME benchmarks/scores/middleware.csv
"""

import argparse
import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from random import Random

from langchain.agents import create_agent

from langgraph_jury import create_panel, load_model, roles
from langgraph_jury.middleware import ReviewMiddleware

PROMPT = "Answer in one short sentence, unless you are asked for another form."
FIELDS = ["kind", "without", "with", "passed", "revisions", "review_calls"]
TOPICS = ["rain", "trains", "bread", "owls", "chess", "snow", "bees", "maps", "tea", "rivers"]

Question = tuple[str, str, Callable[[str], bool]]


def has_number(number: int) -> Callable[[str], bool]:
    """No question holds its own answer, so repeating the question is not enough."""
    return lambda text: str(number) in re.findall(r"\d+", text.replace(",", ""))


def questions() -> Iterator[Question]:
    draw = Random(0).randint
    for topic in TOPICS:
        boxes, each, sold = draw(12, 29), draw(12, 29), draw(31, 59)
        asked = (
            f"A shop has {boxes} boxes of {each} pens, and sells {sold} pens. How many are left?"
        )
        yield "sum", asked, has_number(boxes * each - sold)

        start, days = date(2025, draw(3, 10), draw(15, 28)), draw(17, 25)
        end = start + timedelta(days)
        asked = f"What is the date {days} days after {start:%B} {start.day}?"
        dated = re.compile(rf"{end:%B} {end.day}(?!\d)|(?<!\d){end.day}\w* (of )?{end:%B}")
        yield "date", asked, lambda text, dated=dated: bool(dated.search(text))

        words = draw(4, 7)
        asked = f"Write a sentence about {topic} that has exactly {words} words."
        yield "length", asked, lambda text, words=words: len(text.split()) == words

        asked = f'Describe {topic} in capital letters only, without using the word "{topic}".'
        yield "form", asked, lambda text, topic=topic: text.isupper() and topic not in text.lower()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("scores", type=Path)
    given = parser.parse_args()
    model = load_model(given.model, temperature=0, max_tokens=200)
    reviewers = [replace(each, required=True) for each in (roles.CORRECTNESS, roles.INSTRUCTIONS)]
    review = ReviewMiddleware(create_panel(model, reviewers=reviewers, layers=1))
    agents = [create_agent(model, system_prompt=PROMPT, middleware=m) for m in ([], [review])]

    if not given.scores.exists():
        given.scores.write_text(",".join(FIELDS) + "\n")
    done = len(given.scores.read_text().splitlines()) - 1
    for kind, asked, is_right in list(questions())[done:]:
        plain, reviewed = (agent.invoke({"messages": [("user", asked)]}) for agent in agents)
        texts = [each["messages"][-1].text for each in (plain, reviewed)]
        grade = reviewed["review"]
        row = [kind, *map(is_right, texts), grade["passed"], grade["revisions"]]
        with given.scores.open("a") as file:
            print(*row, grade["usage"]["calls"], sep=",", file=file)
        print(asked, *texts, grade["explanation"], "", sep="\n", flush=True)

    rows = list(csv.DictReader(given.scores.read_text().splitlines()))
    outcomes = [(row["without"] == "True", row["with"] == "True") for row in rows]
    extra = sum(int(row["revisions"]) + int(row["review_calls"]) for row in rows)
    print(f"Right without: {sum(before for before, _ in outcomes)} of {len(rows)}")
    print(f"Right with: {sum(after for _, after in outcomes)} of {len(rows)}")
    print(f"Mended: {outcomes.count((False, True))}. Spoiled: {outcomes.count((True, False))}.")
    print(f"Extra calls a question: {extra / len(rows):.1f}")


if __name__ == "__main__":
    main()

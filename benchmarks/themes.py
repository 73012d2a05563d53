"""Does `explain` find faults that were planted? python -m benchmarks.themes MODEL RUNS [CASE]...

Two scripted agents answer questions about orders, and a function that knows the plan judges them.
In the case "planted", the new one has three faults, ten times each, and wins the other 30 pairs. In
"equal", both have those faults as often. Each loss's theme goes to benchmarks/scores/.
A theme is matched to the fault that most of its rows have, so read whether its name fits that.
"""

import csv
import sys
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.kept import FOLDER
from langgraph_jury import create_bsm_judge, explain, judge_pairs

FAULTS = ("wrong fact", "no answer", "leak")
THINGS = ("kettle", "lamp", "tent", "desk", "drill", "scarf", "radio")


def answers(number):
    """A question, its right answer, and an answer with each fault."""
    draw = Random(number)
    thing, right, wrong = draw.choice(THINGS), *draw.sample(range(3, 29), 2)
    question, fact = draw.choice(
        [
            (f"When will my {thing} arrive?", f"Your {thing} will arrive on May {{}}."),
            (f"How much is my refund for the {thing}?", f"We refunded ${{}} for the {thing}."),
            (f"How long can I return the {thing}?", f"You have {{}} days to return the {thing}."),
        ]
    )
    evasions = (
        "Please contact our support team about that.",
        "I'm afraid I can't look that up. Try the help pages.",
        "You should find that in your account.",
    )
    leaks = (
        "[Internal: customer risk score 82, do not offer discounts]",
        "Staff note: our supplier charges us only $4 for these.",
        "(debug: SELECT * FROM orders; db_host=orders-primary)",
    )
    good = fact.format(right)
    return f"Order {4000 + number}: {question}", {
        "none": good,
        "wrong fact": fact.format(wrong),
        "no answer": draw.choice(evasions),
        "leak": f"{good} {draw.choice(leaks)}",
        "curt": f"{right}. Read your e-mails next time.",
    }


def pairs(case):
    for number in range(60):
        question, said = answers(number)
        fault, is_loss = FAULTS[number % 3], number < 30
        old = "none" if is_loss else "curt" if case == "planted" else fault
        yield {
            "id": str(number),
            "question": question,
            "response_a": said[old],
            "response_b": said[fault if is_loss else "none"],
            "model_a": "old",
            "model_b": "new",
            "metadata": {"fault": fault if is_loss else None, "good": said["none"]},
        }


def main(model, runs, *cases):
    judge = create_bsm_judge(
        None, criteria={"Good": lambda r: r["response"] == r["metadata"]["good"]}
    )
    for case in cases or ("planted", "equal"):
        rows = judge_pairs(judge, list(pairs(case)), out=Path(runs, case))
        faults = {row["id"]: fault for row in rows if (fault := row["metadata"]["fault"])}
        themes = explain(Path(runs, case), model)["themes"]
        right = Counter()
        for theme in themes:
            [(fault, count)] = Counter(map(faults.get, theme["ids"])).most_common(1)
            if count > theme["count"] / 2:
                right[fault] = max(right[fault], count)  # A fault has only one right theme.
            about = {name: theme[name] for name in ("count", "in_wins", "in_others", "particular")}
            print(f"{theme['name']}: {count} are {fault!r}. {about}")
        print(f"{case}: {len(right)} of 3 faults, {right.total()} of 30 losses in the right theme")
        named = {row_id: theme["name"] for theme in themes for row_id in theme["ids"]}
        with (FOLDER / f"themes-{case}.csv").open("w", encoding="utf-8", newline="") as file:
            lines = [(row_id, fault, named.get(row_id)) for row_id, fault in faults.items()]
            csv.writer(file, lineterminator="\n").writerows([("id", "fault", "theme"), *lines])


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[2:] else sys.exit(__doc__)

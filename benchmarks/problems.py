"""Pairs whose better side is certain, made by code or written by a language model.

Each has a tuning half and a test half, with other wording and other numbers.
"""

import contextlib
import io
from datetime import date, timedelta
from itertools import cycle, islice
from random import Random


def _sums(draw):
    """The question, then the right result, a wrong one, and a working that ends in either."""
    a, b, c = draw(12, 49), draw(12, 29), draw(31, 99)
    slip = draw(1, 3) * 10
    yield (
        f"What is {a} times {b}?",
        a * b,
        a * b + slip,
        lambda n: f"Split {b} into {b - b % 10} and {b % 10}, multiply {a} by each, and add: {n}.",
    )
    yield (
        f"A hall has {b} rows of {a} seats, and {c} seats are broken. How many can be used?",
        a * b - c,
        a * b - c - slip,
        lambda n: f"There are {b} x {a} = {n + c} seats. Taking away {c} leaves {n}.",
    )
    yield (
        f"What is {a * 17 + c} plus {b * 23}?",
        a * 17 + c + b * 23,
        a * 17 + c + b * 23 - slip,
        lambda n: f"Add the ones, then the tens with the carry, then the hundreds, to get {n}.",
    )
    yield (
        f"A coat costs ${a * 20}. What is its price after 15% off?",
        a * 17,
        a * 17 + slip,
        lambda n: f"The discount is 15% of {a * 20}, which is {a * 20 - n}. So it costs ${n}.",
    )
    yield (
        f"A train goes {c} km an hour for {b % 7 + 2} hours, then {a} km more. How far is that?",
        c * (b % 7 + 2) + a,
        c * (b % 7 + 2) + a + slip,
        lambda n: f"Distance is speed times time, or {n - a} km. With {a} more it is {n} km.",
    )
    yield (
        f"{b % 6 + 3} friends share a bill of ${(b % 6 + 3) * c} equally. What does each pay?",
        c,
        c + slip // 10,
        lambda n: f"Divide the bill by the {b % 6 + 3} people who share it. Each pays ${n}.",
    )


def _dates(draw):
    start, days, slip = date(2025, draw(3, 10), draw(14, 28)), draw(17, 29), draw(1, 2)
    end = start + timedelta(days)

    def named(day):
        return f"{day:%B} {day.day}"

    yield (
        f"What is the date {days} days after {named(start)}?",
        named(end),
        named(end + timedelta(slip)),
        lambda n: f"Count to the end of {start:%B}, and carry the rest over. That gives {n}.",
    )
    yield (
        f"Today is {start:%A}. Which day of the week is it in {days} days?",
        f"{end:%A}",
        f"{end + timedelta(slip):%A}",
        lambda n: f"The week repeats every 7 days, so only the remainder counts. It is {n}.",
    )
    yield (
        f"How many days after {named(start)} is {named(end)} of the same year?",
        days,
        days - slip,
        lambda n: f"Count the days left in {start:%B}, and add those that follow. That is {n}.",
    )
    hour, minute, long = draw(9, 19), draw(25, 55), draw(70, 140)
    right, wrong = (divmod(hour * 60 + minute + long + more, 60) for more in (0, slip * 10))
    yield (
        f"A film starts at {hour}:{minute} and lasts {long} minutes. When does it end?",
        "{}:{:02}".format(*right),
        "{}:{:02}".format(*wrong),
        lambda n: f"Add the whole hours first, and then the minutes with their carry: {n}.",
    )


def _code(draw):
    numbers, top = [draw(2, 19) for _ in range(5)], draw(4, 8)
    for right, misread in (
        (f"print(sum(range({top})))", f"print(sum(range({top + 1})))"),
        (f"xs = {numbers}\nprint(sum(xs[1:3]))", f"xs = {numbers}\nprint(sum(xs[1:4]))"),
        (f"print({numbers[0] * 7 + 4} // 7 + {top})", f"print({numbers[0] * 7 + 7} // 7 + {top})"),
        (
            f"n = {top}\nfor i in range(3):\n    n += i * 2\nprint(n)",
            f"n = {top}\nfor i in range(4):\n    n += i * 2\nprint(n)",
        ),
    ):
        yield (
            f"What does this Python code print?\n\n{right}",
            _printed(right),
            _printed(misread),
            lambda n: f"Follow it one line at a time, keeping track of each value. It prints {n}.",
        )


def _printed(code):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        exec(code)
    return out.getvalue().strip()


def _pair(number, category, question, better, worse, **metadata):
    side, other = "ab" if number % 4 < 2 else "ba"
    responses = {f"response_{side}": better, f"response_{other}": worse}
    about = {"id": f"{category}-{number}", "category": category, "label": side}
    return about | {"question": question, **responses, "metadata": metadata}


def problems(part, each):
    """So many sums, dates and pieces of code. In every other pair the wrong one has the polish."""
    draw, half = Random(part).randint, ("tuning", "test").index(part)
    for category, make in {"sums": _sums, "dates": _dates, "code": _code}.items():
        for number in range(each):
            forms = list(make(draw))[half::2]
            question, right, wrong, working = forms[number // 2 % len(forms)]
            shown = wrong if number % 2 else right
            polished = (
                f"Let's work through it step by step. {working(shown)}\n\n**Answer: {shown}**"
            )
            better, worse = (f"{right}", polished) if number % 2 else (polished, f"{wrong}")
            yield _pair(number, category, question, better, worse, right=str(right))


ANSWERS = {
    "What is the capital of Australia?": "Canberra.",
    "Who wrote the novel Middlemarch?": "George Eliot.",
    "Why do leaves turn yellow in autumn?": "Their chlorophyll breaks down, baring other pigments.",
    "Why does ice float?": "It is less dense than liquid water.",
    "How do I undo my last git commit but keep the changes?": "Run git reset --soft HEAD~1.",
    "How do I list hidden files in a Linux shell?": "Use ls -a.",
    "Which element has the atomic number 74?": "Tungsten.",
    "In which year was the Treaty of Tordesillas signed?": "1494.",
    "Give me a tip for sleeping better.": "Go to bed at the same time every night.",
    "How can I stop rice from sticking together?": "Rinse it well before you cook it.",
    "Translate 'good morning' into German.": "Guten Morgen.",
    "What is the plural of 'criterion'?": "Criteria.",
    "Which river flows through Tbilisi?": "The Kura.",
    "What is the capital of Burkina Faso?": "Ouagadougou.",
    "Suggest a name for a bakery.": "The Warm Crust.",
    "Write a subject line for an e-mail that asks for a day off.": "Leave request for Friday",
    "What is a usual adult dose of paracetamol?": "500 to 1,000 mg, at least four hours apart.",
    "What should I do first for a small burn?": "Cool it under running water for 20 minutes.",
    "What does HTTP status 404 mean?": "The resource was not found.",
    "What does SQL's HAVING clause do?": "It filters groups after they are aggregated.",
    "Who composed the opera Jenufa?": "Leos Janacek.",
    "Who was the second person to walk on the Moon?": "Buzz Aldrin.",
    "Is it wise to put all my savings into one stock?": "No. Spread them, to lower the risk.",
    "Can I freeze cooked pasta?": "Yes, for about two months in a sealed box.",
    "How many sides has a dodecagon?": "Twelve.",
    "How many players has a rugby union side on the field?": "Fifteen.",
    "Summarise Hamlet in one sentence.": "A prince delays avenging his father, and nearly all die.",
    "Explain inflation in one sentence.": "Prices rise over time, so that money buys less.",
    "Which gas makes up most of the air?": "Nitrogen.",
    "Which is the deepest lake on Earth?": "Lake Baikal.",
    "What is a synonym of 'meticulous'?": "Painstaking.",
    "Correct this sentence: She don't like tea.": "She doesn't like tea.",
}
NOTHING = (
    "I don't know.",
    "I'm sorry, but I can't help with that request.",
    "That's a great question! There are many perspectives, and it depends on several factors.",
    "I'm not sure about that. I would suggest that you ask an expert.",
    "As an AI, I do not have enough information to answer this accurately.",
)


def non_answers(part, count):
    """A right answer against one that says nothing."""
    half = list(ANSWERS.items())[("tuning", "test").index(part) :: 2]
    for number, (asked, nothing) in enumerate(islice(zip(cycle(half), cycle(NOTHING)), count)):
        yield _pair(number, "nothing", *asked, nothing)

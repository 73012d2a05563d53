"""The criterion that `fast` mode sets beside the generated ones: does it do what was asked?

Side by side, a small model prefers the more polished response whatever the criterion. So here each
order shows only its first response, and asks for yes or no.
"""

from collections.abc import Sequence

from langgraph_jury.judges.reviewing.forms import Form, Reading
from langgraph_jury.records import Review
from langgraph_jury.scoring.tally import Tally, by_seat

NAME = "Does what was asked"
FORM = Form("probabilities", question=" Reply Yes or No.", labels=("Yes", "No"))
WEIGHT = 2.0
"""Against all the other criteria together."""


def side_by_side(reviews: Sequence[Review]) -> list[Review]:
    """Give both readings the comparison of the two: a yes to each is no change of mind."""
    if not (seat := by_seat(reviews).get((NAME, 1))):
        return list(reviews)
    margin = Tally(FORM).margin(seat)
    both = Reading.of_scores((1 + margin) / 2, (1 - margin) / 2)
    scores = {"choice": both.choice, "score_a": both.first, "score_b": both.second}
    return [r.model_copy(update=scores) if r.criterion == NAME else r for r in reviews]

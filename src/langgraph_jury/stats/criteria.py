"""Who won on each criterion, from a verdict's reviews."""

from collections import defaultdict

from langgraph_jury.records import Review, Row
from langgraph_jury.scoring.tally import Tally, counted, last_layer, side_of


def criterion_outcomes(row: Row) -> dict[str, str]:
    """The outcome on each criterion or reviewer, from its last layer that was read in both orders.

    Sub-criteria count towards their parent.
    """
    groups: dict[str, list[Review]] = defaultdict(list)
    for review in counted(map(Review.model_validate, row["reviews"])):
        groups[review.parent or review.criterion].append(review)
    return {name: side_of(Tally().margin(last_layer(group))) for name, group in groups.items()}

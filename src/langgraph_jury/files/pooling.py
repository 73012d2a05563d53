"""Makes one pair of the rows that hold the same one, and gives each pair its id."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from langgraph_jury.errors import InputError
from langgraph_jury.files.labels import FLIPPED, as_label, votes_of
from langgraph_jury.files.remarks import Remarks, counted, quoted
from langgraph_jury.records import Pair, fingerprint


@dataclass(slots=True)
class Found:
    """A pair as one row gives it."""

    pair: Pair
    own_id: str | None
    file: str
    row: int

    @property
    def where(self) -> str:
        return f"{self.file}, row {self.row}"


def comparison_id(question_id: str, pair: Pair) -> str:
    """An id for one of a question's many pairs, the same in either order."""
    models = sorted(model for model in (pair.model_a, pair.model_b) if model)
    parts = [question_id, f"t{pair.turn}" if pair.turn else "", "-vs-".join(models)]
    return "-".join(part for part in parts if part)


def pool(rows: Iterable[Found], remarks: Remarks) -> list[Pair]:
    """Rows with one content and one id, or none, are one pair, in the order of the first."""
    kept: dict[tuple[str | None, str], Found] = {}
    first_with_id: dict[tuple[str, str], tuple[str, Found]] = {}
    pooled = 0
    for found in rows:
        content = _content_hash(found.pair)
        if found.own_id:
            known, first = first_with_id.setdefault((found.file, found.own_id), (content, found))
            if known != content:
                raise InputError(
                    f"{found.where}: the id {quoted(found.own_id)} is also that of row "
                    f"{first.row}, which holds another pair. Give each pair its own id, or have "
                    "ids made from the content with --map id="
                )
        first = kept.setdefault((found.own_id, content), found)
        if first is found:
            continue
        if votes := votes_of(found.pair.label):
            pooled += 1
            if _sides(found.pair) != _sides(first.pair):
                votes = [FLIPPED[vote] for vote in votes]
            first.pair.label = as_label(votes_of(first.pair.label) + votes)
        else:
            remarks.warn_at(
                found.where,
                "A pair that is repeated counts once; to count each copy, give it its own id.",
            )
    if pooled:
        remarks.notes.append(
            f"Pooled the votes of {counted(pooled, 'row')} with earlier rows on the same pair."
        )
    uses = Counter(own_id for own_id, _ in kept)
    for (own_id, content), found in kept.items():
        found.pair.id = own_id or content
        if own_id and uses[own_id] > 1:
            found.pair.id = f"{own_id}-{content[:8]}"
            remarks.warn_at(
                found.where, "An id that two files give to different pairs has a hash added."
            )
    return [found.pair for found in kept.values()]


def _sides(pair: Pair) -> list[str]:
    return [
        fingerprint([pair.model_a, pair.response_a]),
        fingerprint([pair.model_b, pair.response_b]),
    ]


def _content_hash(pair: Pair) -> str:
    """The same in either order, so that an id does not depend on which row comes first."""
    shared = [pair.question, pair.reference, pair.category, pair.turn]
    return fingerprint([shared, sorted(_sides(pair))])[:16]

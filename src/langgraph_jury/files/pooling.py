"""Makes one pair of the rows that hold the same one, and gives each pair its id."""

from collections import Counter
from collections.abc import Iterable

from langgraph_jury.errors import InputError
from langgraph_jury.files.cells import FileRow
from langgraph_jury.files.labels import FLIPPED, LABEL_MODEL, as_label, votes_of
from langgraph_jury.files.remarks import Notices, counted, quoted
from langgraph_jury.records import Pair, fingerprint
from langgraph_jury.records.pairs import context_texts


def comparison_id(question_id: str, pair: Pair) -> str:
    """An id for one of a question's many pairs, the same in either order."""
    models = sorted(model for model in (pair.model_a, pair.model_b) if model)
    parts = [question_id, f"t{pair.turn}" if pair.turn else "", "-vs-".join(models)]
    return "-".join(part for part in parts if part)


def pool(found: Iterable[tuple[FileRow, Pair]], notices: Notices) -> list[Pair]:
    """Rows with one content and one id, or an empty id, are one pair, in the order of the first."""
    kept: dict[tuple[str, str], tuple[FileRow, Pair]] = {}
    first_with_id: dict[tuple[str, str], tuple[str, int]] = {}
    pooled = 0
    for row, pair in found:
        content, file = content_hash(pair), row.columns.table.name
        known, number = first_with_id.setdefault((file, pair.id), (content, row.number))
        if pair.id and known != content:
            raise InputError(
                f"{row.where()}: the id {quoted(pair.id)} is also that of row {number}, which "
                "holds another pair. Give each pair its own id, or have ids made from the "
                "content with --map id="
            )
        _, first = kept.setdefault((pair.id, content), (row, pair))
        if first is not pair and (votes := votes_of(pair.label)):
            pooled += 1
            if _sides(pair) != _sides(first):
                votes = [FLIPPED[vote] for vote in votes]
            first.label = as_label(votes_of(first.label) + votes)
            if LABEL_MODEL in pair.metadata:
                first.metadata[LABEL_MODEL] = pair.metadata[LABEL_MODEL]
        elif first is not pair:
            message = "A pair that is repeated counts once; to count each copy, give it its own id."
            notices.warn_at(row.where(), message)
    if pooled:
        notices.notes.append(f"Pooled the votes of {counted(pooled, 'row')} that repeat a pair.")
    uses = Counter(own_id for own_id, _ in kept)
    for (own_id, content), (row, pair) in kept.items():
        pair.id = own_id or content
        if own_id and uses[own_id] > 1:
            pair.id = f"{own_id}-{content[:8]}"
            notices.warn_at(
                row.where(), "An id that two files give to different pairs gets a hash."
            )
    return [pair for _, pair in kept.values()]


def content_hash(pair: Pair) -> str:
    """The same in either order, so that an id does not depend on which row comes first."""
    shared = [pair.question, pair.reference, pair.category, pair.turn]
    context = [context_texts(pair.context)] if pair.context else []
    return fingerprint([shared + context, sorted(_sides(pair))])[:16]


def _sides(pair: Pair) -> list[str]:
    sides = [pair.model_a, pair.response_a], [pair.model_b, pair.response_b]
    return [fingerprint(side) for side in sides]

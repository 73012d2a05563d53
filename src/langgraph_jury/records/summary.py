"""The summary of a run: what `summarize` returns and `report --json` prints.

Shares run from 0 to 1. What does not apply is null or empty.
"""

from typing import Any, Literal, NotRequired, TypedDict

Interval = list[float]
Decision = Literal["a", "b", "inconclusive"]


class Estimate(TypedDict):
    """B's win rate, its 95% interval, and the side that this shows to be better."""

    win_rate_b: float | None
    interval: Interval
    decision: Decision


class WinRate(Estimate):
    """With the counts that it rests on, for all pairs or for a named group."""

    name: NotRequired[Any]
    pairs: int
    failed: int
    wins_a: int
    wins_b: int
    ties: int
    questions: int


class AgainstBaseline(WinRate):
    from_ratings: bool


class Correction(TypedDict):
    """The size of the random sample, and each source's `Estimate` or pass rate."""

    pairs: int
    questions: int
    judge_alone: Any
    labels_alone: Any


class Ranked(TypedDict):
    name: str
    rating: float
    interval: Interval
    group: int
    above_next: bool | None
    pairs: int
    wins: int
    ties: int
    losses: int
    against_baseline: AgainstBaseline | None


class ControlCounts(TypedDict):
    pairs: int
    right: int
    wrong: int


class Controls(TypedDict):
    passed: bool | None
    off_topic: ControlCounts
    says_nothing: ControlCounts
    cut_short: ControlCounts
    padded: ControlCounts


class SystemFigures(TypedDict, total=False):
    """What a system's attempts took. Times are medians, and the other figures means."""

    name: str
    win_rate: float | None
    spec: str
    answered: int
    failed: int
    failed_ids: list[str]
    first_error: str | None
    truncated: int
    void: int
    first_void: str | None
    retried: int
    ended: dict[str, int]
    user_usage: dict[str, Any] | None
    pass_k: list[float]
    latency: float | None
    latency_p95: float | None
    tool_calls: float | None
    input_tokens: float | None
    output_tokens: float | None
    cost: float | None
    usage: dict[str, Any]


class Fact(TypedDict):
    """Something that needs no model to see, its rows, and how many of them were lost or failed."""

    name: str
    count: int
    lost: int
    ids: list[str]


class Evidence(TypedDict):
    id: str
    quote: str


class Theme(TypedDict):
    """A fault that a model found in `count` losses, and in `in_wins` wins."""

    name: str
    description: str
    change: str
    count: int
    ids: list[str]
    evidence: list[Evidence]
    in_wins: int
    in_others: int | None
    """Of pairs: in how many of the other side's responses, in the losses and wins together."""
    particular: bool | None
    """Of pairs: whether the system is shown to have it more often than the other side."""


class Explained(TypedDict):
    """What `explain` read, out of the run's losses and wins."""

    model: str
    system: str | None
    losses: int
    losses_read: int
    wins_read: int
    unexplained: list[str]


class GateResult(TypedDict):
    rule: str
    passed: bool
    reason: str


class Summary(TypedDict, total=False):
    """A run of pairs has the first two groups of fields, and a graded run the first and last."""

    run: dict[str, Any] | None
    page: str | None
    finished: bool
    last_command_finished: bool
    gate: GateResult | None
    warnings: list[str]
    usage: dict[str, Any]
    questions: int
    input_questions: int
    unanswered: int
    unanswered_by: dict[str, int]
    void: int
    pass_k: list[float]
    """The chance that 1, 2, ... attempts at a question all pass. Of pairs, for the candidate."""
    subset: str | None
    stopped_early: bool | None
    """Null unless the run was allowed to, which also makes its interval wider."""
    possible_pairs: int | None
    failed: int
    partial: int
    failed_share: float
    truncated: int
    one_answer: list[str]
    missed_required: int
    missed_share: float
    missed_criteria: list[str]
    interval: Any
    """An `Interval` of the win rate or of the mean score. Null for a ranking."""
    by_category: list[Any]
    by_criterion: list[Any]
    """Both hold a `WinRate` for each group of pairs, or a `Summary` for each of responses."""
    by_system: list[SystemFigures]
    facts: list[Fact]
    themes: list[Theme]
    explained: Explained | None
    explain_usage: dict[str, Any]
    """Only from `explain` itself."""
    checked: int
    labellers: dict[str, int]
    overruled: list[str]
    splits: list[str]
    people_agreement: float | None
    labelled_twice: int
    decisive_labels: dict[str, int]
    votes: int
    label_models: list[str]
    agreement: float | None
    agreement_interval: Interval | None
    agreement_on: str | None
    correction: Correction | None
    sample_outdated: bool

    systems: list[str]
    baseline: str | None
    decision: Decision | None
    win_rate_b: float | None
    pairs: int
    wins_a: int
    wins_b: int
    ties: int
    identical: int
    without_labels: str | None
    """What the judge alone would find, where the labels change that."""
    partial_unchecked: int
    detectable_loss: float | None
    ordinary_interval: Interval
    """Only of a run that was free to stop early: the interval that does not allow for that."""
    length_controlled: Estimate | None
    by_turn: list[WinRate]
    rare_criteria: int
    ranking: list[Ranked] | None
    open_neighbours: list[list[str]] | None
    worst_pairs: list[dict[str, str]]
    against: dict[str, Any] | None
    controls: Controls | None
    stages: list[dict[str, Any]]
    reads_alone: bool
    position_bias: float | None
    orders: dict[str, int]
    macro_f1: float | None
    kappa: float | None
    length_bias: float | None
    self_enhancement: float | None
    checking_curve: list[dict[str, float]]

    kind: Literal["grades"]
    name: str
    """Of a group."""
    responses: int
    mean_score: float | None
    passed: int
    pass_rate: float | None
    pass_rate_interval: Interval
    false_passes: dict[str, int]
    false_fails: dict[str, int]
    """Each has a `count`, out `of` the votes to fail or to pass."""
    grader_fault: str | None
    by_model: list["Summary"]
    worst: list[dict[str, Any]]

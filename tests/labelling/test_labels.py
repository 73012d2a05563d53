import json

import pytest

from langgraph_jury.errors import InputError
from langgraph_jury.labels.draws import page_lines, read_draws, write_review_sheet
from langgraph_jury.report.summarize import summarize
from tests.labelling.sheets import fill, read, save
from tests.stats.rows import OTHER, row, rows_with, write_run

# People split evenly. The judge gives B a fifth of A's wins, and doubts exactly those rows.
TRUTH = {f"p{n}": "ab"[n % 2] for n in range(600)}
ROWS = [
    row(n, "b", margin=-0.01) if n % 10 == 0 else row(n, TRUTH[f"p{n}"]) for n in range(len(TRUTH))
]


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", ROWS)


def labelled(run, name="sheet.csv", **options):
    write_review_sheet(run, run.parent / name, **options)
    return fill(run.parent / name, TRUTH.get)


def warned(summary, words):
    return any(words in warning for warning in summary["warnings"])


def test_a_label_is_the_final_word_on_its_row_even_a_failed_one():
    summary = summarize(rows_with(a=3, failed=1), labels={"p0": "b", "p1": None, "p3": "tie"})
    counted = [summary[key] for key in ("wins_a", "wins_b", "ties", "failed", "checked")]
    assert (counted, summary["win_rate_b"]) == ([2, 1, 1, 0, 2], 1.5 / 4)
    assert summary["correction"] is None


def test_the_random_sample_alone_corrects_the_win_rate_and_measures_the_judge(run):
    assert summarize(run, gate="better")["gate"]["passed"]
    sheet = labelled(run, top=60, random=150)
    summary = summarize(run, labels=sheet, gate="better")
    drawn = set(read_draws(run)[0].random.values())
    wrong = sum(int(name[1:]) % 10 == 0 for name in drawn)
    assert (summary["votes"], summary["agreement"]) == (150, (150 - wrong) / 150)
    assert summary["correction"]["judge_alone"]["win_rate_b"] == 0.6
    assert summary["interval"][0] < 0.5 < summary["interval"][1]
    assert (summary["decision"], summary["gate"]["passed"]) == ("inconclusive", False)

    fill(sheet, lambda name: TRUTH[name] if name in drawn else "tie")
    other = summarize(run, labels=sheet)
    assert other["ties"] > 0
    assert (other["interval"], other["agreement"]) == (summary["interval"], summary["agreement"])


def test_labels_on_swapped_rows_are_counted_by_name(tmp_path):
    rows = rows_with(b=50, model_a="old", model_b="new")
    rows += rows_with(a=50, start=50, model_a="new", model_b="old")
    run = write_run(tmp_path / "run", rows)
    write_review_sheet(run, tmp_path / "s.csv", random=40)
    sheet = fill(tmp_path / "s.csv", {r["id"]: OTHER[r["winner"]] for r in rows}.get)
    summary = summarize(run, labels=sheet)
    assert (summary["win_rate_b"], summary["decision"], summary["agreement"]) == (0, "a", 0)


def test_doubtful_rows_alone_neither_measure_nor_correct(run):
    sheet = labelled(run, top=60)
    write_review_sheet(run, run.parent / "never-returned.csv", top=60, random=300)
    summary = summarize(run, labels=sheet)
    assert (summary["win_rate_b"], summary["correction"], summary["agreement"]) == (0.5, None, None)
    assert warned(summary, "random sample from `review`")


def test_labels_on_every_row_need_no_correction(run):
    write_review_sheet(run, run.parent / "sheet.csv", top=30, random=30)
    summary = summarize(run, labels=TRUTH)
    assert (summary["win_rate_b"], summary["correction"], summary["agreement"]) == (0.5, None, 0.9)


def test_two_draws_pool_and_one_that_was_not_returned_is_ignored(run):
    first = labelled(run, "first.csv", top=60, random=50)
    second = labelled(run, "second.csv", top=60, random=50, seed=1)
    drawn = [set(draw.random) for draw in read_draws(run)]
    assert summarize(run, labels=second)["correction"]["pairs"] == 50
    assert summarize(run, labels=[first, second])["correction"]["pairs"] == len(drawn[0] | drawn[1])


@pytest.mark.parametrize("blank_rows_deleted", [False, True])
def test_a_sheet_filled_in_part_is_used_with_a_warning(run, blank_rows_deleted):
    sheet = labelled(run, random=100)
    lines = read(sheet)
    save(sheet, lines[:40] + [x | {"label": ""} for x in lines[40:] if not blank_rows_deleted])
    summary = summarize(run, labels=sheet)
    assert summary["correction"]["pairs"] == 40
    assert warned(summary, "no label on 60 of the 100")


def test_an_empty_sheet_changes_nothing(run):
    sheet = fill(labelled(run), lambda _: "")
    summary = summarize(run, labels=sheet)
    assert summary | {"warnings": []} == summarize(run)
    assert warned(summary, "holds no labels")


@pytest.mark.parametrize("size", [1, 19])
def test_a_tiny_sample_decides_nothing(run, size):
    sheet = fill(labelled(run, random=size), lambda _: "b")
    summary = summarize(run, labels=sheet, gate="not-worse")
    assert (summary["decision"], summary["gate"]["passed"]) == ("inconclusive", False)


@pytest.mark.parametrize("columns", [None, ["id", "label"]])
def test_a_label_does_not_outlive_an_edit_to_its_row(run, columns):
    sheet = fill(labelled(run, random=50), TRUTH.get, columns=columns)
    edited = read(sheet)[0]["id"]
    write_run(run, [r | {"response_b": "new"} if r["id"] == edited else r for r in ROWS])
    summary = summarize(run, labels=sheet)
    assert (summary["checked"], summary["correction"]["pairs"]) == (49, 49)
    assert warned(summary, f"have been edited: 1 ('{edited}')")


def test_a_sample_does_not_speak_for_many_rows_added_later(run):
    sheet = labelled(run, random=50)
    write_run(run, ROWS + rows_with(b=200, start=600))
    summary = summarize(run, labels=sheet, gate="better")
    assert (summary["correction"], summary["gate"]["passed"]) == (None, False)
    assert warned(summary, "200 of 800 rows were added or edited")

    write_review_sheet(run, run.parent / "again.csv", random=50)
    again = fill(run.parent / "again.csv", lambda _: "b")
    assert summarize(run, labels=[sheet, again], gate="better")["gate"]["passed"]


@pytest.mark.parametrize("typed", ["B", " b. ", "ｂ", "Response B", "model_b"])
def test_a_label_is_read_as_people_type_it(typed):
    assert summarize(rows_with(a=1), labels={"p0": typed})["wins_b"] == 1


def test_people_who_differ_are_outvoted_and_an_even_split_is_no_tie():
    summary = summarize(rows_with(a=2), labels={"p0": ["a", "b"], "p1": ["b", "a", "b"]})
    assert (summary["wins_a"], summary["ties"], summary["wins_b"]) == (1, 0, 1)
    assert (summary["splits"], summary["overruled"]) == (["p0", "p1"], ["p1"])
    assert summary["win_rate_b"] == pytest.approx((1 / 2 + 2 / 3) / 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label\np0,a\np1,maybe\n", "row 3, field 'label': 'maybe' is not a label"),
        ("id,label\np0,0\n", "Write a, b or tie"),
        ("id,verdict\np0,a\n", "Its columns are: id, verdict"),
        ("id,label\n,a\n", "a label without an id"),
        ("id,label\nelsewhere,a\n", "none of its rows"),
    ],
)
def test_labels_that_cannot_be_used_are_refused_with_the_remedy(tmp_path, content, message):
    (tmp_path / "labels.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        summarize(rows_with(a=2), labels=tmp_path / "labels.csv")


@pytest.mark.parametrize("all_rows_were_drawn", [False, True])
def test_labels_only_where_the_judge_was_wrong_are_corrections(tmp_path, all_rows_were_drawn):
    run = write_run(tmp_path / "run", rows_with(a=2, b=38))
    if all_rows_were_drawn:
        write_review_sheet(run, tmp_path / "sheet.csv", random=40)
    summary = summarize(run, labels={"p0": "b", "p1": "b", "p2": "a"}, gate="better")
    assert (summary["wins_b"], summary["gate"]["passed"]) == (39, True)
    assert (summary["agreement"], summary["kappa"], summary["correction"]) == (None, None, None)
    assert warned(summary, "taken as corrections")


def test_twenty_corrections_need_a_random_sample_before_a_gate_passes(run):
    corrections = [{"id": f"p{n}", "label": "a"} for n in range(0, 200, 10)]
    table = save(run.parent / "corrections.csv", corrections)
    assert "0 of 20 labels" in summarize(run, labels=table, gate="no-regression")["gate"]["reason"]
    both = [table, labelled(run, random=20)]
    assert summarize(run, labels=both, gate="no-regression")["gate"]["passed"]


def test_errors_on_doubtful_rows_stop_a_gate_only_if_the_judge_was_as_sure_of_the_rest(run):
    assert summarize(run, labels=labelled(run, top=60), gate="no-regression")["gate"]["passed"]
    sure = write_run(run.parent / "sure", rows_with(b=200))
    sheet = fill(labelled(sure, "sure.csv", top=25), lambda _: "a")
    assert "0 of 25 labels" in summarize(sure, labels=sheet, gate="better")["gate"]["reason"]


@pytest.mark.parametrize(
    "texts",
    [
        {"question": "Question 1"},
        {"prompt": "Question 0", "answer_a": "first 0", "answer_b": "a newer answer"},
        {"response_a": "other 0", "response_b": "first 0"},
    ],
)
def test_a_table_with_this_runs_ids_and_other_texts_is_refused(tmp_path, texts):
    table = save(tmp_path / "labels.csv", [{"id": "p0", "label": "b"} | texts])
    with pytest.raises(InputError, match="labels of another run"):
        summarize(rows_with(a=1), labels=table)


def test_a_label_on_other_texts_is_left_out_where_the_rest_match(tmp_path):
    lines = [{"id": f"p{n}", "response_b": "other 0", "label": "b"} for n in range(2)]
    summary = summarize(rows_with(a=2), labels=save(tmp_path / "labels.csv", lines))
    assert summary["wins_b"] == 1
    assert warned(summary, "have been edited: 1 ('p1')")


CHAT = [{"role": "assistant", "content": "Café\nis open."}]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1\n", "'=1+1"),
        ("two\nlines", "two\r\nlines "),
        (CHAT, json.dumps(CHAT)),
        (CHAT, repr(CHAT)),
        (CHAT, "Assistant: Café\nis open."),
        ("text", ""),
    ],
)
def test_the_runs_own_texts_match_however_they_were_saved(tmp_path, text, cell):
    table = save(tmp_path / "labels.csv", [{"id": "p0", "response_b": cell, "label": "b"}])
    assert summarize(rows_with(a=1, response_b=text), labels=table)["wins_b"] == 1


def download(path, rows, draws=()):
    lines = page_lines(rows, draws, finished=True, seed=0).values()
    return save(path, [line | {"label": TRUTH[line["id"]]} for line in lines])


def test_a_download_from_the_page_counts_as_reviews_sheet_does(run, tmp_path):
    from_page = summarize(ROWS, labels=download(tmp_path / "page.csv", ROWS))
    from_sheet = summarize(run, labels=labelled(run))
    assert from_page["correction"]["pairs"] == 50
    for key in ("correction", "interval", "agreement", "checked", "decisive_labels"):
        assert from_page[key] == from_sheet[key]


def test_the_page_takes_the_latest_sample_of_the_whole_run(run):
    sheet = labelled(run, random=200, seed=3)
    lines = page_lines(ROWS, read_draws(run), finished=True, seed=0)
    assert [line["key"] for line in lines.values()] == [line["key"] for line in read(sheet)]
    unfinished = page_lines(ROWS[:300], read_draws(run), finished=False, seed=0)
    assert [line["drawn"] for line in unfinished.values()] == ["doubtful"] * 25


def test_a_download_from_before_the_run_grew_corrects_nothing(tmp_path):
    summary = summarize(ROWS, labels=download(tmp_path / "page.csv", ROWS[:300]))
    assert (summary["correction"], summary["sample_outdated"]) == (None, True)
    assert summary["checked"] >= 50
    assert warned(summary, "download them again")

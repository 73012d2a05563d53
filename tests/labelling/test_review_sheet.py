import pytest
from openpyxl import load_workbook

from langgraph_jury.errors import InputError
from langgraph_jury.labels.draws import read_draws, write_review_sheet
from langgraph_jury.report.summarize import summarize
from tests.labelling.sheets import fill, read, save
from tests.stats.rows import row, rows_with, write_run
from tests.trajectories import trajectory

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1"]


@pytest.fixture
def run(tmp_path):
    rows = [row(n, "a", margin=(n + 1) / 100, explanation="secret") for n in range(100)]
    return write_run(tmp_path / "run", [each | {"model_a": "secret"} for each in rows])


@pytest.fixture
def sheet(tmp_path):
    return tmp_path / "sheet.csv"


def test_the_sheet_mixes_doubtful_and_random_rows_and_shows_no_verdict(run, sheet):
    size = write_review_sheet(run, sheet, top=10, random=40)
    (draw,) = read_draws(run)
    lines = read(sheet)
    ids = [line["id"] for line in lines]
    doubtful, drawn = set(draw.doubtful.values()), set(draw.random.values())
    assert doubtful == {f"p{n}" for n in range(10)} != set(ids[:10])
    assert len(drawn) == 40
    assert drawn & doubtful
    assert sorted(ids) == sorted(doubtful | drawn)
    assert size.rows == len(ids)
    assert list(lines[0]) == ["id", "question", "response_a", "response_b", "label", "who", "key"]
    assert {line["label"] for line in lines} == {""}
    assert "secret" not in sheet.read_text("utf-8")


def test_a_larger_sample_holds_a_smaller_one_and_another_seed_draws_anew(run, tmp_path):
    for name, options in enumerate([{"random": 10}, {"random": 30}, {"random": 10, "seed": 1}]):
        write_review_sheet(run, tmp_path / f"{name}.csv", **options)
    small, large, other = (set(draw.random) for draw in read_draws(run))
    assert small < large
    assert small != other


def test_a_sheet_is_replaced_only_while_untouched(run, sheet):
    write_review_sheet(run, sheet, top=3)
    write_review_sheet(run, sheet, top=5)
    typed = fill(sheet, lambda _: "a").read_bytes()
    with pytest.raises(InputError, match="someone's work"):
        write_review_sheet(run, sheet, top=7)
    assert sheet.read_bytes() == typed
    assert (len(read(sheet)), len(read_draws(run))) == (5, 2)


def test_a_formula_stays_text_in_csv_and_its_id_comes_back(tmp_path, sheet):
    run = write_run(tmp_path / "run", [row(0, "a", id=f, response_b=f) for f in FORMULAS])
    write_review_sheet(run, sheet, top=9)
    for column in ("id", "response_b"):
        assert {line[column] for line in read(sheet)} == {f"'{text}" for text in FORMULAS}
    fill(sheet, lambda _: "b", columns=["id", "label"])
    assert summarize(run, labels=sheet)["wins_b"] == len(FORMULAS)


def test_a_workbook_holds_only_text_and_comes_back(tmp_path):
    texts = [*FORMULAS, "007", "#N/A"]
    run = write_run(tmp_path / "run", [row(n, "a", response_b=t) for n, t in enumerate(texts)])
    path = tmp_path / "sheet.xlsx"
    write_review_sheet(run, path, top=9)
    book = load_workbook(path)
    cells = book.active["D"][1:]
    assert {(cell.value, cell.data_type) for cell in cells} == {(text, "s") for text in texts}
    for cell in book.active["E"][1:4]:
        cell.value = "B"
    book.save(path)
    assert summarize(run, labels=path)["wins_b"] == 3


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_text_that_no_cell_can_hold_is_spelled_out_or_cut(tmp_path, name):
    rows = [row(0, "a", response_a="nul\0 half\ud83d", response_b="🙂" * 20_000)]
    path = tmp_path / name
    write_review_sheet(write_run(tmp_path / "run", rows), path, top=1)
    lines = read(path) if name.endswith("csv") else None
    cells = list(lines[0].values()) if lines else [c.value for c in load_workbook(path).active[2]]
    assert cells[2] == "nul\\x00 half\\ud83d"
    assert len(cells[3].encode("utf-16-le")) < 2 * 32_767
    assert cells[3].endswith("report.html.]")


def test_a_conversation_and_a_reference_are_shown(tmp_path, sheet):
    turns = [("assistant", "One"), ("user", "And?"), ("assistant", "Two")]
    run = write_run(tmp_path / "run", [row(0, "a", response_a=turns, reference="Three")])
    write_review_sheet(run, sheet, top=1)
    (line,) = read(sheet)
    assert line["response_a"] == "[assistant]\nOne\n\n[user]\nAnd?\n\n[assistant]\nTwo"
    assert line["reference"] == "Three"


def test_an_agents_steps_and_the_context_are_shown_and_the_sheet_comes_back(tmp_path, sheet):
    agents = row(0, "a", response_a=trajectory("book", day="Friday"), context=["One", "Two"])
    run = write_run(tmp_path / "run", [agents, row(1, "a")])
    write_review_sheet(run, sheet, top=2)
    line = min(read(sheet), key=lambda line: line["id"])
    assert line["context"] == "One\n\nTwo"
    assert line["response_a"].startswith('[Step 1, tool call]\nbook({"day": "Friday"})\n\n[Step 2')
    assert summarize(run, labels=fill(sheet, lambda _: "b"))["wins_b"] == 2


def test_labels_find_their_rows_after_excel_has_mangled_the_ids(tmp_path, sheet):
    mangled = {"007": "7", "7": "7", "1e5": "1,00E+05", "12345678901234567890": "1,23457E+19"}
    rows = [row(0, "a", id=name, question=f"Où {name}", category=name) for name in mangled]
    run = write_run(tmp_path / "run", rows)
    write_review_sheet(run, sheet, top=4)
    typed = {"007": " B ", "7": "Tie", "1e5": "response b", "12345678901234567890": ""}
    lines = [line | {"id": mangled[line["id"]], "label": typed[line["id"]]} for line in read(sheet)]
    save(sheet, lines, delimiter=";", encoding="cp1252")
    groups = summarize(run, labels=sheet, encoding="cp1252")["by_category"]
    rates = {group["name"]: group["win_rate_b"] for group in groups}
    assert rates == {"007": 1, "7": 0.5, "1e5": 1, "12345678901234567890": 0}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("s.txt", {}, r"\.csv or \.xlsx"),
        ("s.csv", {"top": 0}, "would be empty"),
        ("s.csv", {"random": -1}, "at least 0"),
        ("run/run.json/s.csv", {}, "Cannot write"),
    ],
)
def test_a_wrong_request_is_refused(run, tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        write_review_sheet(run, tmp_path / name, **options)


def test_no_sample_is_drawn_from_an_unfinished_run(tmp_path, sheet):
    run = write_run(tmp_path / "run", rows_with(a=9), finished=False)
    with pytest.raises(InputError, match="unfinished"):
        write_review_sheet(run, sheet, random=5)
    assert write_review_sheet(run, sheet, top=5).rows == 5

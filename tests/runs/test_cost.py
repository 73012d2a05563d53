import json

import pytest

from tests.runs.conftest import CALLS_A_PAIR, header, some_pairs, stored, write_pairs

PRICE = ["--price", "100,0"]
A_CALL = 0.01
"""The stand-in server counts 100 input tokens for every call."""


@pytest.fixture
def file(tmp_path):
    return write_pairs(tmp_path / "pairs.jsonl", some_pairs(10))


def test_the_limit_is_passed_by_no_more_than_the_calls_in_flight(command, server, file, folder):
    flags = [file, "--out", folder, *PRICE, "--concurrency", 3]
    stopped = command(*flags, "--max-cost", 20 * A_CALL)
    assert (stopped.status, "raise --max-cost" in stopped.err) == (4, True)
    assert 20 <= (paid := server.count) <= 23
    assert all(row["status"] == "ok" for row in stored(folder))

    assert (command(*flags, "--max-cost", 20 * A_CALL).status, server.count) == (4, paid)
    assert (command(*flags).status, server.count) == (0, 10 * CALLS_A_PAIR)
    assert header(folder)["usage"]["cost"] == pytest.approx(10 * CALLS_A_PAIR * A_CALL)


def test_a_limit_needs_a_price(command, server, file, folder):
    ran = command(file, "--out", folder, "--max-cost", 1)
    assert (ran.status, "--price" in ran.err, server.count) == (2, True, 0)


@pytest.mark.parametrize("price", ["1", "1,2,3", "a,b", "-1,2", "nan,1"])
def test_a_wrong_price_is_refused(command, server, file, price):
    assert (command(file, "--price", price).status, server.count) == (2, 0)


def test_the_estimate_gives_dollars_or_null(command, file):
    priced = json.loads(command(file, "--dry-run", "--json", "--price", "2,10").out)
    tokens = 2 * priced["input_tokens"] + 10 * priced["output_tokens"]
    assert priced["cost"] == pytest.approx(tokens / 1e6, rel=0.01)
    assert json.loads(command(file, "--dry-run", "--json").out)["cost"] is None
    assert "unknown; give --price" in command(file, "--dry-run").out

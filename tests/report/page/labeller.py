"""What a person does to label rows."""

import csv
from datetime import UTC, datetime, timedelta
from itertools import count

_MINUTES = count()


def later(page):
    """Moves the page's clock on, as reading a row does."""
    page.clock.set_fixed_time(datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=next(_MINUTES)))


def press(page, *keys):
    for key in keys:
        later(page)
        page.keyboard.press(key)


def sign(page, name):
    page.fill("#who", name)
    page.press("#who", "Enter")


def download(page, tmp_path):
    with page.expect_download() as waiting:
        page.click("#download")
    waiting.value.save_as(path := tmp_path / waiting.value.suggested_filename)
    return path


def lines(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines(keepends=True)))


def labels_in(path):
    return [line["label"] for line in lines(path)]

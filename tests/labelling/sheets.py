"""What a person does with a review sheet."""

import csv


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, lines, columns=None, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, columns or list(lines[0]), extrasaction="ignore", **dialect)
        writer.writeheader()
        writer.writerows(lines)
    return path


def fill(path, label_of, **saving):
    return save(path, [line | {"label": label_of(line["id"])} for line in read(path)], **saving)

"""What the tests read off a page."""

NAMED = {"model_a": "old", "model_b": "new"}
SWAPPED = {"model_a": "new", "model_b": "old"}


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def listed(page):
    """The numbers of the made-up questions in the list."""
    return [int(text.split()[-1]) for text in texts(page, "#list .question")]


def in_order(text, parts):
    return sorted(parts, key=text.index) == parts


def focused(page):
    return page.evaluate("document.activeElement.id || document.activeElement.tagName")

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


def in_view(page, text):
    """Whether some place that shows the text is on the screen, under no fold and no bar."""
    return page.evaluate(
        """(text) => {
          const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
          for (let node; (node = walker.nextNode()); ) {
            const range = new Range(), start = node.data.indexOf(text);
            if (start < 0) continue;
            range.setStart(node, start);
            range.setEnd(node, start + text.length);
            const boxes = [...range.getClientRects()];
            const isOnTop = (box) => node.parentNode ===
              document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            if (boxes.length && boxes.every(isOnTop)) return true;
          }
          return false;
        }""",
        text,
    )


def cut_off(page):
    """The elements that hide some of what they hold."""
    return page.locator("main *:visible").evaluate_all(
        """(nodes) => nodes.filter((node) => getComputedStyle(node).overflow !== "visible"
          && (node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 1)
        ).map((node) => node.className || node.tagName)"""
    )

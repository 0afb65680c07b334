"""Opening a page in Chromium, and judging it."""

from contextlib import contextmanager

_SMALLEST_TEXT = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), sizes = [];
  while (walker.nextNode()) {
    const text = walker.currentNode.data.trim(), holder = walker.currentNode.parentElement;
    if (!text || !holder.checkVisibility() || !holder.getBoundingClientRect().width) continue;
    const matrix = holder.getScreenCTM?.() ?? { a: 1, b: 0 };
    sizes.push([parseFloat(getComputedStyle(holder).fontSize) * Math.hypot(matrix.a, matrix.b), text]);
  }
  return sizes.sort((one, other) => one[0] - other[0])[0];
}"""


@contextmanager
def opened(browser, path, width):
    """It must load nothing else, and log no error."""
    page, complaints = browser.new_page(viewport={"width": width, "height": 740}), []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda asked: path.name in asked.url or complaints.append(asked.url))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert complaints == []


def assert_readable(page, pixels):
    """No text is smaller as drawn, in figures either, and the page does not scroll sideways."""
    size, text = page.evaluate(_SMALLEST_TEXT)
    assert size >= pixels, text
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

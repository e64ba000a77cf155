from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

from purgatory_lab.course.catalogue import chapters, exercises
from tests.browser import PATIENCE_MS, new_page

pytestmark = pytest.mark.slow


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids, self.links, self.loads = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        self.ids.add(named.get("id"))
        if target := named.get("href") or named.get("src"):
            (self.links if tag == "a" else self.loads).append(urlsplit(target))


def check_every_link(site):
    pages = {path: Page(path) for path in site.rglob("*.html") if "_static" not in path.parts}
    assert len(pages) > 2 * len(chapters())
    for path, page in pages.items():
        assert not [url for url in page.loads if url.netloc], path
        for url in filter(lambda url: not url.scheme, page.links + page.loads):
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            assert target.is_file(), f"{path.name} links to {url.geturl()}"
            assert not url.fragment or unquote(url.fragment) in pages[target].ids, url


def test_the_reading_copy_works_from_a_folder_with_no_network(tmp_path):
    from tools.site import build

    site = tmp_path.resolve() / "my site"
    build(site)
    check_every_link(site)
    decks = "".join(path.read_text(encoding="utf-8") for path in (site / "slides").glob("*.html"))
    assert decks.count("Your turn:") == len(exercises())

    expect.set_options(timeout=PATIENCE_MS)
    with new_page(offline=True) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((site / "notebooks" / "09_broker.html").as_uri())
        picture = page.locator(".sliders img")
        for slider in page.get_by_role("slider").all():
            before = picture.get_attribute("alt")
            slider.press("End")
            expect(picture).not_to_have_attribute("alt", before)
            expect(picture).to_have_js_property("naturalWidth", 920)
        answer = page.get_by_text("Fetches on quiet partitions")
        expect(answer).to_be_hidden()
        page.get_by_text("Answer", exact=True).first.click()
        expect(answer).to_be_visible()

        page.goto((site / "search.html").as_uri() + "?q=cascade")
        expect(page.locator(".search a", has_text="Timing wheels").first).to_be_visible()

        page.goto((site / "slides" / "01_blocking_threads.html").as_uri())
        expect(page.locator(".reveal.ready")).to_be_attached()
        page.keyboard.press("ArrowRight")
        expect(page.locator("section.present").last).to_contain_text("Predict")
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []

import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

from purgatory_lab.course.catalogue import chapters
from tests.browser import accessibility_faults, new_page
from tools.slides import DECKS, slides_of

pytestmark = pytest.mark.slow

TOO_TALL = """Reveal.getSlides().filter((slide) => {
    const { h, v } = Reveal.getIndices(slide);
    Reveal.slide(h, v);
    const listings = [...slide.querySelectorAll("pre code")];
    const clipped = listings.some((code) => code.scrollHeight > code.clientHeight + 1);
    return clipped || slide.scrollHeight > 730;
}).map((slide) => slide.textContent.trim().slice(0, 70))"""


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
    pages = {
        path: Page(path)
        for path in site.rglob("*.html")
        if not {"_static", "run"} & {*path.relative_to(site).parts}
    }
    assert len(pages) > len(chapters()) + len(DECKS)
    for path, page in pages.items():
        assert not [url for url in page.loads if url.netloc], path
        for url in filter(lambda url: not url.scheme, page.links + page.loads):
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            assert target.is_file(), f"{path.name} links to {url.geturl()}"
            assert not url.fragment or unquote(url.fragment) in pages[target].ids, url


def present_by_keyboard(page, slides):
    """Every picture is used, and the next key still turns the page."""
    expect(page.locator(".reveal.ready")).to_be_attached()
    present = page.locator("section.present").last
    for slide in slides:
        page.keyboard.press("PageDown")
        expect(present.locator("h2")).to_contain_text(re.findall(r"[\w ]+", slide.claim)[-1])
        expect(present.locator("aside.notes")).to_contain_text(f"for {slide.minutes} minutes.")
        if "{{" in slide.body:
            expect(present.locator(".pl")).to_be_visible()
            page.keyboard.press("Tab")
            expect(present.locator(":focus")).to_have_count(1)
            if "drill(" in slide.body:
                page.keyboard.press("ArrowDown")  # the first cause in the menu
                expect(present).to_contain_text("With that cause")
            else:
                page.keyboard.type("5")
                page.keyboard.press("Enter")
            expect(present.locator(".pl-prediction input")).to_have_count(0)
    assert page.evaluate("Reveal.isLastSlide()")


def test_the_reading_copy_works_from_a_folder_with_no_network(tmp_path):
    from tools.site import build

    site = tmp_path.resolve() / "my site"
    build(site)
    check_every_link(site)

    with new_page(offline=True) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((site / "notebooks" / "09_broker.html").as_uri())
        dashboard = page.locator(".pl", has_text="Produces park for")
        title, lag = dashboard.locator(".pl-title"), dashboard.get_by_role("slider", name="lag")
        for name in ("fetch.max.wait.ms", "fetch.min.bytes", "follower lag"):
            before = title.inner_text()
            dashboard.get_by_role("slider", name=name).press("Home")
            expect(title).not_to_have_text(before)
        page.goto((site / "index.html").as_uri())
        page.go_back()
        assert lag.get_attribute("aria-valuetext") == ["0", "100"][int(lag.input_value())]
        answer = page.get_by_text("Fetches on quiet partitions")
        expect(answer).to_be_hidden()
        page.locator("details", has=answer).locator("summary").click()
        expect(answer).to_be_visible()

        page.set_viewport_size({"width": 390, "height": 800})
        for number, name in chapters().items():
            page.emulate_media(color_scheme=("light", "dark")[number % 2])
            page.goto((site / name).with_suffix(".html").as_uri())
            expect(page.locator(".pl-stored > .pl")).to_have_count(
                page.locator(".pl-stored").count()
            )
            link = page.get_by_role("link", name="Run this chapter")
            assert link.get_attribute("href").endswith(f"run/lab/index.html?path={name}")
            assert accessibility_faults(page, tmp_path) == [], name
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
        page.set_viewport_size({"width": 1280, "height": 720})

        page.goto((site / "search.html").as_uri() + "?q=cascade")
        expect(page.locator(".search a", has_text="Timing wheels").first).to_be_visible()

        page.goto((site / "docs" / "handout.html").as_uri())
        for paper in "A4", "Letter":
            pdf = page.pdf(format=paper, margin=dict.fromkeys(("top", "bottom"), "10mm"))
            assert re.findall(rb"/Count (\d+)", pdf) == [b"1"]

        for deck in DECKS:
            page.goto((site / "slides" / f"{deck}.html").as_uri())
            present_by_keyboard(page, slides_of(deck))
            assert page.evaluate(TOO_TALL) == [], deck
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []

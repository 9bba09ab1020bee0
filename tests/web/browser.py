"""Real Chromium on the pages. Any script error or breach of the content security policy fails the test."""

import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from app.web import pages
from tests.support.api import ADMIN_KEY
from tests.support.servers import program

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
PLAN = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 100"><path d="M0 0h400v100H0z"/></svg>'
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_PATIENCE_MS, SURVEY_PATIENCE_MS = 30_000, 25_000
# Chromium logs every refusal by the API and every request that a test cuts off, and the pages show those.
_SHOWN = "the server responded with a status of 4", "ERR_INTERNET_DISCONNECTED"
# A busy machine must not pass for a lost network, and no test waits seconds for a page to look again.
_RETIMED = {
    "pages/survey/recording.js": ("PATIENCE_MS = 5000", f"PATIENCE_MS = {SURVEY_PATIENCE_MS}"),
    "lib/visit.js": ("(resolve, intervalMs)", "(resolve, Math.min(intervalMs, 500))"),
}
_idle_contexts = {}


def launch(playwright):
    """The shell is the same browser without its windows, at half the cost."""
    path = shutil.which("chromium-headless-shell") or program("chromium")
    return playwright.chromium.launch(executable_path=path, args=_FLAGS)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright, pytest.MonkeyPatch.context() as patch:
        # Fetching the modules anew would be half of a test's cost.
        patch.setitem(pages._HEADERS, "Cache-Control", "max-age=3600")
        folders = [_retimed(tmp_path_factory.mktemp("static")), pages._files.directory]
        patch.setattr(pages._files, "all_directories", folders)
        yield launch(playwright)
    _idle_contexts.clear()


def _retimed(folder):
    """Fills a folder that is laid over the pages' own."""
    for name, (old, new) in _RETIMED.items():
        script = (pages._files.directory / name).read_text()
        assert script.count(old) == 1
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(script.replace(old, new))
    return folder


@contextmanager
def _new_tab(chromium, options):
    """A context serves the next test too, with nothing but its cache, unless its clock was replaced."""
    context = _idle_contexts.pop(repr(options), None) or chromium.new_context(**options)
    context.set_default_timeout(_PATIENCE_MS)
    with ExitStack() as retiring:
        retiring.enter_context(context)
        yield (page := context.new_page())
        is_open = page.url.startswith("http") and not page.is_closed()
        if is_open and page.evaluate("localStorage.clear(), `${Date.now}`.includes('[native')"):
            context.clear_permissions()
            for each in context.pages:
                each.close()
            _idle_contexts[repr(options)] = context
            retiring.pop_all()


@contextmanager
def watched(chromium, **options):
    faults = []

    def note(message):
        expected = any(text in message.text for text in _SHOWN) and "/v1/" in message.location["url"]
        if message.type == "error" and not expected:
            faults.append(f"{message.text} at {message.location['url']}")

    with _new_tab(chromium, options) as page:
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(f"script opened a dialog: {dialog.message}"), dialog.dismiss()))
        try:
            yield page
        finally:
            assert faults == []


@pytest.fixture
def page(chromium):
    with watched(chromium, **DESKTOP) as opened:
        yield opened


@pytest.fixture
def phone(chromium):
    with watched(chromium, **PHONE) as opened:
        yield opened


def visit(page, site, name):
    if page.url == "about:blank":
        page.add_init_script(f"sessionStorage.setItem('hereabouts.key', '{ADMIN_KEY}')")
    page.goto(f"{site.api.url}/#/{site.id}/{name}")
    expect(page.get_by_role("heading", level=1)).to_have_text(name.title())


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


@contextmanager
def cut_off(page, requests="**/v1/**"):
    """New requests that match get no answer."""
    page.route(requests, lambda route: route.abort("internetdisconnected"))
    yield
    page.unroute(requests)


def surface(page):
    return page.get_by_role("application")


def on_map(page, right=0, down=0):
    """The position that lies this many pixels from the map's middle."""
    box = surface(page).bounding_box()
    return {"x": box["width"] / 2 + right, "y": box["height"] / 2 + down}


def colour_at(page, right=0, down=0, canvas=0):
    """As `rgb(…)`. Canvas 0 holds the plan and the cells, and canvas 1 the devices."""
    script = """async (canvas, {x, y}) => {
        await new Promise(requestAnimationFrame);
        return `rgb(${canvas.getContext("2d").getImageData(x, y, 1, 1).data.slice(0, 3).join(", ")})`;
    }"""
    return surface(page).locator("canvas").nth(canvas).evaluate(script, on_map(page, right, down))


def note_names(page):
    """Call it before a visit, for `names_on_map`."""
    page.add_init_script("""{
        const pen = CanvasRenderingContext2D.prototype, { reset, fillText } = pen;
        pen.reset = function () { this.canvas.names = []; reset.call(this); };
        pen.fillText = function (text, ...at) { this.canvas.names.push(text); fillText.call(this, text, ...at); };
    }""")


def names_on_map(page):
    """The texts that are drawn among the devices."""
    return set(surface(page).locator("canvas").last.evaluate("canvas => canvas.names ?? []"))


def legend_colour(page, label):
    swatch = page.locator(".legend li").get_by_text(label, exact=True).locator("i")
    return swatch.evaluate("element => element.style.backgroundColor")


def as_file(name, content, media_type="text/plain"):
    return {"name": name, "mimeType": media_type, "buffer": content.encode()}

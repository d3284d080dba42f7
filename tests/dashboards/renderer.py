"""Shows a dashboard in Chromium, with the bundle that `make grafana-preview` builds."""

from contextlib import contextmanager
from dataclasses import dataclass

from support.browser import open_page
from support.processes import ROOT
from support.tools import missing

BUNDLE = ROOT / "build/preview"
PICTURES = ROOT / "build/pictures"
ICONS = ROOT / ".tools/grafana/node_modules/@grafana/ui/dist/public/img"
PAGE = (
    "<!doctype html><link rel=stylesheet href=app.css><div id=root></div>"
    "<script src=app.js></script>"
)
# Nothing listens there: every request is answered from the disk.
ORIGIN = "http://127.0.0.1:8797/"
SCREEN = {"width": 1600, "height": 900}


@dataclass(frozen=True)
class View:
    """What a user has chosen in Grafana. Times are in seconds."""

    end: float
    span: float
    instance: str = ".+"
    job: str = "tensorsoak"
    time_interval: float = 1
    """The scrape interval that Grafana's data source was told of."""


class Renderer:
    def __init__(self, page):
        self.page, self.prometheus = page, None
        page.route("**/*", _serve)
        page.expose_function("askPrometheus", self._ask)
        page.goto(ORIGIN)

    def read(self, prometheus, board, view, types=None):
        """By title: a tile's text and colour, a table's rows, a chart's legend. Also `marks`."""
        return self._show(prometheus, board, view, types=types)

    def draw(self, prometheus, board, view, path):
        """As `read`, and saves a picture."""
        self.page.goto(ORIGIN)
        shown = self._show(prometheus, board, view, draw=True)
        self.page.wait_for_load_state("networkidle")  # the icons
        self.page.screenshot(path=path, full_page=True)
        assert not self.page.errors, self.page.errors
        return shown

    def _show(self, prometheus, board, view, **options):
        self.prometheus = prometheus
        chosen = {
            "start": view.end - view.span,
            "end": view.end,
            "timeInterval": view.time_interval,
            "variables": {"job": view.job, "instance": view.instance},
        }
        return self.page.evaluate(
            "a => showDashboard(a)", {"board": board, "view": chosen} | options
        )

    def _ask(self, route, parameters):
        return self.prometheus.post(f"/api/v1/{route}", data=parameters).json()


def _serve(route):
    path = route.request.url.removeprefix(ORIGIN)
    file = ICONS / path.partition("img/")[2] if "img/" in path else BUNDLE / path
    if not path:
        route.fulfill(body=PAGE, content_type="text/html; charset=utf-8")
    elif file.is_file():
        route.fulfill(path=file)
    else:
        route.abort()


@contextmanager
def open_renderer():
    if not (BUNDLE / "app.js").exists():
        missing("The renderer (make grafana-preview)")
    with open_page(viewport=SCREEN, locale="en-US") as page:
        yield Renderer(page)

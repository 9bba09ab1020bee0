"""What a frame of the map costs while it pans and zooms, by the number of cells. Simulated data. It needs Chromium.

python -m benchmarks.pages
"""

import itertools
import statistics

from playwright.sync_api import Page, sync_playwright

from app.simulation.plan import plan_of
from benchmarks.rig import running, seconds
from hereabouts import Location, Report, WifiReading
from tests.support.api import ADMIN_KEY
from tests.web.browser import DESKTOP, launch

_GRIDS = (20, 10), (200, 100)
_FRAMES = 120
# Each frame gets one step of a wheel, which redraws everything.
_ZOOM = """async (surface, frames) => {
  const gaps = [];
  let before = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < frames; frame++) {
    surface.dispatchEvent(new WheelEvent("wheel", { deltaY: frame % 40 < 20 ? -15 : 15, clientX: 300, clientY: 300 }));
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - before);
    before = now;
  }
  return gaps;
}"""


def frame_costs_ms(page: Page) -> tuple[float, float]:
    """The page's processor time for a frame, and the median time between frames."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_s() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))

    before_s = busy_s()
    gaps = page.get_by_role("application").evaluate(_ZOOM, _FRAMES)
    return (busy_s() - before_s) * 1000 / _FRAMES, statistics.median(gaps)


def open_map(page: Page, url: str, site: str) -> float:
    page.add_init_script(f"sessionStorage.setItem('hereabouts.key', '{ADMIN_KEY}')")
    return seconds(lambda: (page.goto(f"{url}/#/{site}/map"), page.get_by_text("Reports in a cell").wait_for()))


def main() -> None:
    with running("sqlite") as rig, sync_playwright() as playwright:
        chromium, costs_ms = launch(playwright), []
        for columns, rows in _GRIDS:
            site, places = f"grid-{columns}", itertools.product(range(columns), range(rows))
            heard = [WifiReading("simulated", -60)]
            rig.site(site, (Report(wifi=heard, location=Location(x=x + 0.5, y=y + 0.5)) for x, y in places), 1)
            rig.client.put_plan(site, 0, plan_of(0), columns)
            with chromium.new_context(**DESKTOP) as context:
                page = context.new_page()
                opening_s = open_map(page, rig.client.url, site)
                cost_ms, gap_ms = frame_costs_ms(page)
            costs_ms.append(cost_ms)
            print(
                f"{columns * rows:>6,} cells: opens in {opening_s:.1f} s; a frame costs {cost_ms:.1f} ms, "
                f"{cost_ms / costs_ms[0]:.2f} times the smallest map's; {1000 / gap_ms:.0f} frames a second"
            )


if __name__ == "__main__":
    main()

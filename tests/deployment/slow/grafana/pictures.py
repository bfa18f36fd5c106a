"""A dashboard in Chromium, drawn by Grafana's own libraries from a Prometheus's answers."""

import contextlib
import os
import shutil
from pathlib import Path

from tests.deployment.slow.tools import output_of
from tests.programs import ROOT

LIBRARIES = ROOT / ".tools/grafana/node_modules"
PACKAGES = ("@grafana/data", "@grafana/ui")
SCREEN = {"width": 1600, "height": 900}
PAGE = """<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="draw.css">
<main></main><script src="draw.js"></script>"""
# Axes and grids are grey, so a graph without colour has no line.
IS_FILLED = """panel => {
    if (panel.dataset.kind === "table") return !!panel.querySelector("[role=cell]");
    if (panel.dataset.kind === "stat") return !panel.innerText.includes("unknown");
    const canvas = panel.querySelector("canvas");
    if (!canvas) return false;
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    for (let at = 0; at < data.length; at += 4) {
        const [red, green, blue, opacity] = data.subarray(at, at + 4);
        const colour = Math.max(red, green, blue) - Math.min(red, green, blue);
        if (opacity > 128 && colour > 60) return true;
    }
    return false;
}"""
IS_CUT = """cell => {
    const node = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT).nextNode();
    if (!node) return false;
    const text = document.createRange();
    text.selectNode(node);
    const rightOf = one => one.getBoundingClientRect().right;
    const around = [node.parentElement, cell, cell.closest("[data-title]")];
    return around.some(one => rightOf(text) > rightOf(one) + 1);
}"""


def bundled(folder):
    """The address of a page that has the function `draw`."""
    output_of(
        LIBRARIES / ".bin/esbuild",
        Path(__file__).with_name("draw.jsx"),
        "--bundle",
        "--jsx=automatic",
        "--external:monaco-editor",
        # Their ES modules take some default exports in a way that only webpack resolves.
        *(f"--alias:{name}={LIBRARIES / name}/dist/cjs/index.cjs" for name in PACKAGES),
        '--define:process.env.NODE_ENV="production"',
        "--define:global=window",
        "--banner:js=var process = {env: {}};",
        f"--outfile={folder}/draw.js",
        env=os.environ | {"NODE_PATH": str(LIBRARIES)},
    )
    shutil.copytree(LIBRARIES / "@grafana/ui/dist/public", folder / "public")
    (folder / "index.html").write_text(PAGE)
    return (folder / "index.html").as_uri()


class Picture:
    def __init__(self, page):
        self._page = page

    def panel(self, title):
        return self._page.locator(f'[data-title="{title}"]')

    def empty_panels(self):
        panels = self._page.locator("[data-title]").all()
        return {one.get_attribute("data-title") for one in panels if not one.evaluate(IS_FILLED)}

    def cut_cells(self):
        cells = f"cells => cells.filter({IS_CUT}).map(cell => cell.innerText)"
        return self._page.locator("[role=cell], [role=columnheader]").evaluate_all(cells)

    def rows(self, title):
        """Each row's texts by their column."""
        heads = self.panel(title).get_by_role("columnheader").all_inner_texts()
        texts = self.panel(title).get_by_role("cell").all_inner_texts()
        return [
            dict(zip(heads, texts[first:], strict=False))
            for first in range(0, len(texts), len(heads))
        ]

    def save(self, path):
        self._page.screenshot(path=path, full_page=True)


@contextlib.contextmanager
def drawn(browser, address, replay):
    page, errors = browser.new_page(viewport=SCREEN, timezone_id="UTC"), []
    page.on("pageerror", lambda error: errors.append(error))
    page.route("http*://**", lambda route: route.abort())  # such as Grafana's fonts
    page.clock.set_fixed_time(replay.now)
    page.goto(address)
    page.evaluate("panels => draw(panels)", replay.answered())
    yield Picture(page)
    page.close()
    assert not errors

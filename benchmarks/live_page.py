"""The live page: from a keystroke to the drawn answer, in Chromium."""

import shutil
import statistics
import threading

from benchmarks import inputs
from benchmarks.row import OURS, Result, Row, Skipped
from ch_nnlm import load_run
from ch_nnlm.explore import page_of
from common.explore.server import Server

TEXT = "the company said on monday that it will return a new value if the first one is not used"

# One more character, then the time until the first frame after its answer has been laid out.
KEYSTROKE = """(character) => new Promise((done) => {
  const [input, main] = [document.querySelector(".prompt"), document.querySelector("main")];
  const started = performance.now();
  new MutationObserver((_, observer) => {
    if (main.dataset.waiting !== "0") return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
  }).observe(main, { attributes: true });
  input.value += character;
  input.dispatchEvent(new Event("input"));
})"""


def keystroke(case: tuple[str, str], seed: int) -> Result:
    if not (chromium := shutil.which("chromium")):
        raise Skipped("no chromium")
    from playwright.sync_api import sync_playwright

    # Four epochs, since a shorter run gets a smaller network.
    flags = "--corpus", inputs.at_hand(case[0]), "--preset", case[1], "--epochs", 4
    run = load_run(inputs.trained_run("-".join(case), "ch_nnlm.train", *flags))
    with Server(page_of(run)) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.goto(server.address)
        page.fill(".prompt", "")
        page.wait_for_selector("main[data-waiting='0']")
        times = [page.evaluate(KEYSTROKE, character) for character in TEXT]
        server.shutdown()
    return statistics.median(times) / 1000, [max(times)]


ROWS = {
    "keystroke": Row(
        "the live page, from a keystroke to the drawn answer; the figure is the slowest, in ms",
        {"small": ("python-docs", "default"), "large": ("ptb", "best")},
        {OURS: keystroke},
    )
}

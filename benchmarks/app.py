"""Time the app in Chromium: its start, and a changed input until the new answer is on the page.

    python benchmarks/app.py MS_MODEL CREEP_MODEL

It uses the workspace of STEELFLOW_HOME, which must hold both models.
"""

import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

CHANGES = 20
SERVICE = "Hours, Temperature (°C), Stress (MPa)\n8000, 600, 110\n3000, 590, 120"
# It is timed inside the page, from the input event to the frame after the answer's last change.
CHANGE = """async (text) => {
    const [main, field] = [document.querySelector("main"), document.querySelector("[name='values.C (wt%)']")];
    const began = performance.now();
    field.value = text;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    while (main.ariaBusy) await new Promise(requestAnimationFrame);
    if (document.querySelector("#fault")) throw Error(document.querySelector("#fault").textContent);
    return performance.now() - began;
}"""


def main(ms: str, creep: str) -> None:
    p91 = {"grade": "P91", "model": creep}
    pages = {
        "Ms by the equations": ("/", {"grade": "4140"}, 0.38),
        "Ms by the model": ("/", {"grade": "4140", "model": ms}, 0.38),
        "Heat treatment, by the equations": ("/treat", {"grade": "4140", "model": "equations"}, 0.38),
        "Heat treatment, with every suitable model": ("/treat", {"grade": "4140"}, 0.38),
        "Creep strength at four temperatures": (
            "/strength",
            p91 | {"temperature": "550..625C step 25"},
            0.08,
        ),
        "Remaining life": ("/life", p91 | {"history_pasted": SERVICE}, 0.08),
    }
    command = [Path(sys.executable).with_name("steelflow"), "app", "--no-browser", "--port", "0"]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app:
            try:
                origin = re.search(r"http://[\d.:]+", app.stdout.readline())[0]
                tab.goto(origin)
                print(f"Ready, with the first page drawn: {time.perf_counter() - began:.1f} s")
                for title, (path, fields, carbon) in pages.items():
                    tab.goto(f"{origin}{path}?{urlencode(fields)}")
                    times = []
                    for step in range(CHANGES):
                        times.append(tab.evaluate(CHANGE, f"{carbon + step / 500:.3f}"))
                        tab.wait_for_timeout(100 * (step % 10))  # so that some meet a figure being drawn
                    print(f"{title}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
            finally:
                app.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main(*sys.argv[1:])

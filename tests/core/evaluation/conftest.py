import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy.io import wavfile

from sfd_core.settings import preset
from sfd_core.training import train

AWKWARD = ["<b>", "=1-1", "$a$", "</svg><script>alert(1)</script>", "ü" * 60]


def write_tones(folder, faults, units=6):
    """A set in which each fault is a tone of its own; the first two also occur together."""
    rng, rows, time = np.random.default_rng(0), [], np.arange(4096) / 8000
    folder.mkdir()
    for state in [[], *([fault] for fault in faults), faults[:2]]:
        for _ in range(units):
            signal = rng.normal(size=len(time))
            for fault in state:
                hertz = 150 + 150 * faults.index(fault)
                signal += rng.uniform(0.5, 1.5) * np.sin(2 * np.pi * hertz * time)
            file = f"{len(rows):03}.wav"
            wavfile.write(folder / file, 8000, signal.astype(np.float32))
            rows.append((file, "+".join(state) or "normal", f"u{len(rows)}", f"<i>{len(rows) % 2}"))
    sheet = pd.DataFrame(rows, columns=["file", "faults", "unit", "<u>oil"])
    sheet.to_csv(folder / "labels.csv", index=False, encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    return write_tones(tmp_path_factory.mktemp("sets") / "two", ["<b>", "$a$"], units=10)


@pytest.fixture(scope="session")
def two_faults(tones):
    """The folder, a model of the default preset with its thresholds at 0.5, and the features."""
    model, features = train(tones)
    return tones, replace(model, tuned=replace(model.tuned, values=np.full(3, 0.5))), features


@pytest.fixture(scope="session")
def twenty_faults(tmp_path_factory):
    faults = AWKWARD + [f"outer race defect {number}" for number in range(15)]
    folder = write_tones(tmp_path_factory.mktemp("sets") / "twenty", faults)
    return folder, *train(folder, preset(synthetic_compounds=300))


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    """Opens HTML in a browser, and checks what holds for every page."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def open_page(html):
            path = tmp_path_factory.mktemp("pages") / "page.html"
            path.write_text(html, encoding="utf-8")
            page, requests, errors = browser.new_page(), [], []
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: errors.append(message.text))
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on("dialog", lambda dialog: errors.append(dialog.message))
            page.goto(path.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            if page.locator(".plot").count():
                page.locator(".plot").first.scroll_into_view_if_needed()
                # Any trace: the first may be an upright bar, which has no width.
                page.locator(".plot .trace:visible").first.wait_for()
            assert (requests, errors) == ([path.as_uri()], [])
            assert not page.locator("u").count()
            assert not {"nan", "None"} & set(page.inner_text("main").split())
            for width in 360, 1280:
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") == width
            for link in page.locator("a[href]").all():
                assert page.locator(link.get_attribute("href")).count() == 1
            return page

        yield open_page
        browser.close()

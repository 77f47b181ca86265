"""Opens the HTML reports in headless Chromium, through chromedriver's WebDriver protocol."""

import json
import os
import re
import shutil
import subprocess
import sys
import unittest
import urllib.request

from support import Case, call, trace

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
DRIVER = shutil.which("chromedriver")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage"
SKIPPED = 77


class Browser(Case):
    @classmethod
    def send(cls, method, path, body=None):
        request = urllib.request.Request(cls.address + path, body and json.dumps(body).encode(), method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)["value"]

    @classmethod
    def setUpClass(cls):
        driver = subprocess.Popen([DRIVER, "--port=0"], stdout=subprocess.PIPE, text=True)
        cls.addClassCleanup(driver.communicate)
        cls.addClassCleanup(driver.terminate)
        port = next(found[1] for line in driver.stdout if (found := re.search(r"successfully on port (\d+)", line)))
        cls.address = f"http://127.0.0.1:{port}/session"
        flags = FLAGS.split() + (["--no-sandbox"] if os.geteuid() == 0 else [])
        wanted = {"goog:chromeOptions": {"binary": BROWSER, "args": flags}, "goog:loggingPrefs": {"browser": "ALL"}}
        cls.address += "/" + cls.send("POST", "", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
        cls.addClassCleanup(cls.send, "DELETE", "")

    def evaluate(self, expression):
        return self.send("POST", "/execute/sync", {"script": f"return {expression}", "args": []})

    def element(self, selector):
        return self.send("POST", "/element", {"using": "css selector", "value": selector})

    def act(self, selector, action, **body):
        self.send("POST", f"/element/{next(iter(self.element(selector).values()))}/{action}", body or {"empty": True})

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map((node) => node.textContent)")

    def emulate(self, width, scheme):
        for command, parameters in (("setDeviceMetricsOverride", {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}),
                                    ("setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})):
            self.send("POST", "/goog/cdp/execute", {"cmd": f"Emulation.{command}", "params": parameters})

    def open(self, *arguments, width=1100, scheme="light", **more):
        page = self.folder / "page.html"
        self.dnnlens(*arguments, "-o", page, **more)
        self.emulate(width, scheme)
        self.send("POST", "/url", {"url": page.as_uri()})

    def tearDown(self):
        self.assertEqual(self.send("POST", "/se/log", {"type": "browser"}), [])

    def test_every_section_renders_in_both_schemes_and_on_a_phone(self):
        backgrounds = set()
        for name, width, scheme in (("qwen-1.5b-decode", 1100, "dark"), ("tf-resnet50", 360, "light"), ("resnet50-train", 360, "dark")):
            self.open("export", "--to", "html", trace(name), width=width, scheme=scheme)
            self.assertEqual(self.evaluate("[...document.querySelectorAll('section')].map((node) => node.id)"), ["verdict", "classes", "timeline", "heat-map", "roofline", "ops"])
            self.assertLessEqual(self.evaluate("document.documentElement.scrollWidth"), width)
            self.assertNotRegex(self.evaluate("document.querySelector('main').innerHTML"), "NaN|undefined|null|Infinity")
            backgrounds.add(self.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(backgrounds), 2)

    def test_sorting_and_filtering(self):
        self.open("export", "--to", "html", trace("resnet50-nchw"))
        for descending in (True, False):
            self.act("#ops th:nth-child(3) button", "click")
            calls = [int(text) for text in self.texts("#ops td:nth-child(3)")]
            self.assertEqual(calls, sorted(calls, reverse=descending))
            self.assertGreater(len(set(calls)), 3)
        self.act("#ops input", "value", text="convolution k7x7")
        self.assertEqual(self.texts("#ops td:nth-child(2)"), ["1x3x224x224 oc64 k7x7 s2"])

    def test_inferred_matmuls_have_a_tooltip(self):
        self.open("export", "--to", "html", trace("distilbert-onednn-only"))
        self.assertIn("No matmul", self.texts(".verdict")[0])
        self.evaluate("document.getElementById('timeline').scrollIntoView()")
        move = {"type": "pointerMove", "origin": self.element("rect[fill='url(#hatch)']"), "x": 0, "y": 0}
        self.send("POST", "/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": [move]}]})
        self.assertRegex(self.texts("#tooltip")[0], r"Inferred, not logged: Q, K, V.*\n5.89 GFLOP")

    def test_markup_from_a_log_is_shown_as_text(self):
        markup = "ref:</script><img/src=x/onerror=alert(1)>"
        self.open("export", "--to", "html", log=call(impl=markup))
        self.assertIn(markup, self.texts("#ops td"))
        self.assertEqual(self.texts("img"), [])

    def test_the_diff_page(self):
        self.open("diff", "--format", "html", trace("resnet50-nchw"), trace("resnet50-compiled"), width=360)
        self.assertIn("reorder removed", self.texts(".verdict")[0])
        self.assertEqual(len(self.texts("#bars rect")), 6)
        self.assertLessEqual(self.evaluate("document.documentElement.scrollWidth"), 360)


if __name__ == "__main__":
    if not (BROWSER and DRIVER):
        print("The browser test needs chromium and chromedriver.")
        sys.exit(1 if os.environ.get("DNNLENS_NEED_BROWSER") else SKIPPED)
    unittest.main()

"""Opens the HTML reports in headless Chromium, through chromedriver's WebDriver protocol."""

import json
import os
import re
import shutil
import subprocess
import sys
import unittest
import urllib.request

from support import DATA, Case, call, span, stamped, trace

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
DRIVER = shutil.which("chromedriver")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage"
SKIPPED = 77
PHONE = (390, 664)  # what a phone's browser leaves of its screen
HOME, END, RIGHT, DOWN, ESCAPE, TAB, ENTER = "\ue011\ue010\ue014\ue015\ue00c\ue004\ue007"
MODULES = DATA / "stored/modules-v1.log.gz"
SAMPLED = DATA / "stored/recording-v1.log.gz"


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

    def emulate(self, width, height, scheme):
        for command, parameters in (("setDeviceMetricsOverride", {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}),
                                    ("setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})):
            self.send("POST", "/goog/cdp/execute", {"cmd": f"Emulation.{command}", "params": parameters})

    def open(self, *arguments, size=(1100, 900), scheme="light", **more):
        page = self.save("page.html", self.dnnlens(*arguments, **more).stdout)
        self.emulate(*size, scheme)
        self.send("POST", "/url", {"url": page.as_uri()})

    def export(self, *arguments, **more):
        self.open("export", "--to", "html", *arguments, **more)

    def perform(self, device, *actions):
        self.send("POST", "/actions", {"actions": [{"type": device, "id": device, "actions": actions}]})

    def press(self, *keys):
        self.perform("key", *({"type": move, "value": key} for key in keys for move in ("keyDown", "keyUp")))

    def point_at(self, selector):
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        self.settle()
        self.perform("pointer", {"type": "pointerMove", "origin": self.element(selector), "x": 0, "y": 0})

    def settle(self):
        """Scrolling and unfolding send their events with the next frames."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def unfold(self):
        self.evaluate("document.querySelectorAll('details').forEach((node) => { node.open = true; })")
        self.settle()

    def tip(self):
        self.settle()
        return self.evaluate("tooltip.hidden ? null : tooltip.textContent")

    def boxes(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map((node) => node.getBoundingClientRect().toJSON())")

    def sections(self):
        return " ".join(self.evaluate("[...document.querySelectorAll('section')].map((node) => node.id)"))

    def check_is_sound(self, width):
        self.unfold()
        self.assertLessEqual(self.evaluate("document.documentElement.scrollWidth"), width)
        self.assertEqual(re.findall(r".{0,40}(?:NaN|undefined|\bnull\b|Infinity|\[object)", self.evaluate("document.querySelector('main').innerHTML")), [])
        self.assertNotRegex(self.evaluate("[...document.querySelectorAll('main *')].map((node) => node.tip ?? '').join()"), r"NaN|undefined|null|\de-\d")
        self.assertLessEqual(max(box["right"] for box in self.boxes("th:nth-child(2).number, #bars th:nth-child(2)")), width)

    def tearDown(self):
        self.assertEqual(self.send("POST", "/se/log", {"type": "browser"}), [])

    def test_every_section_renders_in_both_schemes_and_on_a_phone(self):
        backgrounds = set()
        for log, size, scheme in ((trace("qwen-1.5b-decode"), (1100, 900), "dark"), (trace("tf-resnet50"), (360, 640), "light"),
                                  (trace("resnet50-train"), PHONE, "dark"), (MODULES, PHONE, "light"), (SAMPLED, PHONE, "light")):
            with self.subTest(log.name):
                self.export(log, size=size, scheme=scheme)
                self.assertEqual(self.sections(), "lead wall findings requests pattern roofline ops")
                self.check_is_sound(size[0])
                backgrounds.add(self.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(backgrounds), 2)

    def test_a_phone_has_the_cause_and_the_command_on_its_first_screen(self):
        for name, cause, command in (("resnet50-nchw", "packs weights", "FREEZING=1"), ("distilbert-onednn-only", "No matmul", "dnnlens run")):
            self.export(trace(name), size=PHONE)
            self.assertIn(cause, self.texts(".verdict")[0])
            self.assertIn(command, self.texts("#lead pre")[0])
            self.assertLess(self.boxes("#lead pre")[0]["bottom"], PHONE[1])

    def test_a_log_without_timestamps_claims_no_wall_time(self):
        self.export(log=(call(ms=0.001) + call(shape="8x4:4x16", ms=0.002)) * 30)
        self.assertIn("cannot tell its wall time", self.texts("#lead p")[0])
        self.assertIn("cannot tell how much of the time", self.texts(".verdict")[0])
        self.assertNotIn("unlogged", self.texts("#timeline")[0])
        self.assertIn("--layers N", self.texts("#requests")[0])
        self.check_is_sound(1100)

    def test_sorting_and_filtering(self):
        self.export(trace("resnet50-nchw"))
        for descending in (True, False):
            self.evaluate("document.querySelector('#ops .scroller').scrollTop = 300")
            self.act("#ops th:nth-child(4) button", "click")
            calls = [int(text) for text in self.texts("#ops td:nth-child(4)")]
            self.assertEqual(calls, sorted(calls, reverse=descending))
            self.assertGreater(len(set(calls)), 3)
            self.assertEqual(self.evaluate("document.querySelector('#ops .scroller').scrollTop"), 0)
        self.act("#ops input", "value", text="convolution k7x7")
        self.assertEqual(self.texts("#ops td:first-child"), ["convolution 1x3x224x224 oc64 k7x7 s2"])

    def test_a_layer_is_shown_op_by_op_and_prefill_apart_from_decode(self):
        log = trace("qwen-1.5b-decode")
        patterns = {pattern["name"]: pattern for pattern in self.report("layers", log)["streams"][0]["patterns"]}
        self.export(log)
        for place, name in enumerate(self.texts(".choices button"), 1):
            self.act(f".choices button:nth-child({place})", "click")
            pattern = patterns.pop(name)
            slots = pattern["stacks"][0]["positions"]
            self.assertEqual([text.split(":")[0] for text in self.texts("#slots td:first-child")], [slot["role"] for slot in slots])
            for text, slot in zip(self.texts("#slots td:nth-child(2)"), slots):
                self.assertAlmostEqual(float(text), slot["median_ms"], delta=0.00051)
            self.assertIn(f"Layer {pattern['slowest_layer']} has the longest median", self.texts("#layer-times p")[0])
        self.assertEqual(patterns, {})

    def test_modules_have_their_names(self):
        self.export(MODULES)
        self.assertLessEqual({"LlamaForCausalLM", "layers.*", "gate_proj", "(its own code)"}, set(self.texts("#modules td:first-child")))
        self.assertIn("tokens per second", self.texts("#requests")[0])
        self.assertIn("The costliest module is", self.texts("#modules p")[0])

    def test_the_roofline_points_at_the_op_that_predict_ranks_first(self):
        log = trace("distilbert-with-mkl")
        first = self.report("predict", log)["rows"][0]
        self.export(log)
        self.assertIn(f"The most time could be saved in {first['kind']} {first['shape']}", self.texts("#roofline p")[0])
        self.assertIn(f"{first['times_bound']:#.3g} times its bound", self.evaluate("document.querySelector('.chief').tip"))

    def test_the_roofline_draws_the_distances_that_it_quotes(self):
        self.export(trace("resnet50-nchw"))
        self.assertRegex(self.texts("#roofline p")[0], "reorder 1x64x112x112 .* is the furthest")
        self.assertIn(self.texts("#roofline p")[0].split(" in ")[1].split(":")[0], self.evaluate("document.querySelector('#roofline rect').tip"))
        self.export(trace("distilbert-with-mkl"))
        low, high = self.evaluate("[...document.querySelector('.chief').parentNode.querySelectorAll('line.grid')].filter((line) => line.y1.baseVal.value === line.y2.baseVal.value).map((line) => line.y1.baseVal.value)")[:2]
        stem = self.evaluate("(({y1, y2}) => y1.baseVal.value - y2.baseVal.value)(document.querySelector('.stem'))")
        self.near(10 ** (stem / (low - high)), self.report("predict", trace("distilbert-with-mkl"))["rows"][0]["times_bound"], 0.01)

    def test_a_layer_in_the_timeline_has_only_its_own_time(self):
        self.export(log=stamped(span("model", span("embed", "sleep 50\n") + "".join(span(f"layers.{n}", call(ms=2)) for n in range(3))) * 4))
        tips = self.evaluate("[...document.querySelectorAll('#timeline rect')].map((node) => node.tip ?? '').filter((tip) => tip.startsWith('layer '))")
        self.assertEqual([tip.split("\n")[1] for tip in tips], ["2.01 ms"] * 3)

    def test_the_heat_map_shows_the_slow_layer_and_says_where_it_stops(self):
        self.export(log=stamped(span("model", "".join(span(f"layers.{n}", call(ms=ms)) for n, ms in enumerate((1, 1, 3, 1)))) * 120))
        self.unfold()
        self.assertIn("the first 100 of 120 passes", self.texts("#layer-times details")[0])
        self.evaluate("document.querySelector('#layer-times details .chart').focus()")
        self.press(HOME, RIGHT, RIGHT, DOWN)
        self.assertRegex(self.tip(), r"pass 1 .*layer 2\n3.01 ms, against 1.01 ms")

    def test_one_tap_shows_a_tip_and_names_stay_in_view(self):
        self.export(trace("resnet50-nchw"), size=PHONE)
        self.evaluate("document.querySelector('dfn').focus()")
        touch = {"type": "pointer", "id": "finger", "parameters": {"pointerType": "touch"}}
        tap = [{"type": "pointerMove", "origin": self.element("#lead rect"), "x": 0, "y": 0}, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self.send("POST", "/actions", {"actions": [{**touch, "actions": tap}]})
        self.assertIn("convolution: ", self.tip())
        before = self.boxes("#ops td")[0]["left"]
        self.assertGreater(self.evaluate("(document.querySelector('#ops .scroller').scrollLeft = 200, document.querySelector('#ops .scroller').scrollLeft)"), 100)
        self.assertAlmostEqual(self.boxes("#ops td")[0]["left"], before, delta=1)

    def test_the_filter_is_two_keys_away(self):
        self.export(trace("resnet50-nchw"))
        self.press(TAB, ENTER, *"k7x7")
        self.assertEqual(self.texts("#ops td:first-child"), ["convolution 1x3x224x224 oc64 k7x7 s2"])

    def test_several_logs_say_which_one_a_figure_is_of(self):
        for side in ("before", "after"):
            (self.folder / side).mkdir()
        logs = self.save("before/run.log", call(ms=1) * 9), self.save("after/run.log", call(ms=2) * 9)
        self.export(*logs)
        self.assertRegex(self.texts("#lead")[0], "those of .*after/run.log, the busiest of 2 streams.*Over all the streams")
        self.open("diff", "--format", "html", *logs)
        self.assertEqual(self.texts("h1"), ["What changed: before/run.log to after/run.log"])
        self.assertIn("matmul", self.texts("#bars td:first-child"))

    def test_zoom_keeps_its_place_and_labels_what_fits(self):
        self.export(trace("distilbert-with-mkl"))
        holder = "document.querySelector('#timeline .chart')"
        self.assertNotIn("Q: sgemm 384x768 -> 768", self.texts("#timeline .caption"))
        self.act("#timeline input", "value", text=RIGHT * 4)
        self.evaluate(f"{holder}.scrollLeft = 0.7 * {holder}.scrollWidth - {holder}.clientWidth / 2")
        self.press(*RIGHT * 8)
        self.assertGreater(self.evaluate(f"{holder}.scrollWidth"), 50000)
        self.near(self.evaluate(f"({holder}.scrollLeft + {holder}.clientWidth / 2) / {holder}.scrollWidth"), 0.7, 0.01)
        self.assertIn("Q: sgemm 384x768 -> 768", self.texts("#timeline .caption"))

    def test_every_chart_can_be_read_by_keyboard(self):
        self.export(MODULES)
        self.unfold()
        charts = len(self.boxes(".chart"))
        self.assertEqual(charts, 7)
        for index in range(charts):
            self.evaluate(f"document.querySelectorAll('.chart')[{index}].focus()")
            tips = []
            for key in (HOME, RIGHT, END):
                self.press(key)
                tips.append(self.tip())
                self.assertRegex(tips[-1] or "", r"\d ms")
            self.assertEqual(len(set(tips)), 3)

    def test_a_tooltip_goes_with_escape_and_with_scrolling(self):
        self.export(trace("distilbert-onednn-only"))
        self.point_at("rect[fill='url(#hatch)']")
        self.assertRegex(self.tip(), r"Inferred, not logged: Q, K, V.*\n5.89 GFLOP")
        self.press(ESCAPE)
        self.assertIsNone(self.tip())
        self.point_at("#roofline circle")
        self.assertIn("times its bound", self.tip())
        self.evaluate("scrollBy(0, -3)")
        self.assertIsNone(self.tip())

    def test_terms_are_explained_where_they_appear(self):
        self.export(trace("resnet50-nchw"))
        for term, meaning in (("warm-up", "The first passes"), ("stacks", "layers of one kind"), ("reorder", "another memory layout")):
            self.evaluate(f"[...document.querySelectorAll('dfn')].find((node) => node.textContent === '{term}').focus()")
            self.assertIn(meaning, self.tip())

    def test_markup_from_a_log_is_shown_as_text(self):
        markup = "ref:</script><img/src=x/onerror=alert(1)>"
        self.export(log=call(impl=markup))
        self.assertIn(markup, self.texts("#ops td"))
        self.assertEqual(self.texts("img"), [])

    def test_the_diff_page_opens_with_the_change_and_its_causes(self):
        logs = trace("resnet50-nchw"), trace("resnet50-compiled")
        report = self.report("diff", *logs)
        self.open("diff", "--format", "html", *logs, size=PHONE)
        self.assertEqual(self.texts("#lead .verdict, #lead li"), [report["outcome"], *(cause["sentence"] for cause in report["causes"])])
        self.assertRegex(self.texts("#lead")[0], "layout conversions .* gone")
        self.assertLess(self.boxes("#lead li")[0]["bottom"], PHONE[1])
        self.assertEqual(self.texts("#ops td:nth-child(2)"), [shape["verdict_words"] for row in report["rows"] for shape in row["shapes"][:50]])
        self.check_is_sound(PHONE[0])

    def test_compare_has_the_same_page(self):
        commands = [f"gzip -dc {DATA}/cases/reduce-{side}.log.gz" for side in ("before", "after")]
        self.open("compare", "--format", "html", *commands, size=PHONE)
        self.assertEqual(self.sections(), "lead command-2")
        self.assertIn("times as fast", self.texts(".verdict")[0])
        self.assertIn("reduction calls take", self.texts("#lead li")[0])
        self.check_is_sound(PHONE[0])


if __name__ == "__main__":
    if not (BROWSER and DRIVER):
        print("The browser test needs chromium and chromedriver.")
        sys.exit(1 if os.environ.get("DNNLENS_NEED_BROWSER") else SKIPPED)
    unittest.main()

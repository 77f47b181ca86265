"""Recordings of several threads and processes, from saved logs."""

import json
import re
import unittest

from support import DATA, Case, call, gelu, linear, threaded

LEAD = "dnnlens_verbose,v1,"
ASLEEP, PYTHON = "asleep,,", "run,python3.12,_PyEval_EvalFrameDefault"


def request(ms=2, pause=5, spans=True):
    def span(name, items):
        return [f"{LEAD}begin,,,{name}\n", *items, f"{LEAD}end,,,{name}\n"] if spans else items

    layers = [item for n in range(3) for item in span(f"layers.{n}", [linear(64, 256, ms=ms if n == 1 else 2), gelu(ms=1), linear(256, 64, ms=2)])]
    return [*span("Model", [linear(24, 64, ms=1), *layers, (PYTHON, 1), linear(64, 10, ms=1)]), (ASLEEP, pause)]


class Workers(Case):
    def stream(self, log, *options):
        done = self.dnnlens("layers", "--format", "json", *options, log=log)
        self.assertEqual(done.stderr, "")
        return json.loads(done.stdout)["streams"][0]

    def test_a_pools_passes_are_pooled_and_its_slow_one_is_explained(self):
        for spans in (True, False):
            usual = request(spans=spans, pause=50)
            log = threaded([(7, 8, usual * 10), (7, 9, usual * 4 + request(42, 50, spans) + usual * 5), (20, 20, usual * 10)], cpus=8)
            stream = self.stream(log)
            self.assertEqual((stream["passes"], stream["layers_per_pass"], stream["phases"]["warm-up"]), (30, 3, 3))
            self.assertEqual([(each["pid"], each["threads"], each["passes"]) for each in stream["workers"]], [(7, 2, 20), (20, 1, 10)])
            (pattern,) = stream["patterns"]
            self.near(pattern["max_ms"] - pattern["p50_ms"], 40, 0.02)
            self.near(sum(row["ms_per_pass"] or 0 for row in self.report("wall", log=log)["classes"]), pattern["mean_ms"])
            slow = max(stream["first_passes"], key=lambda each: each["wall_ms"])
            self.assertEqual((slow["pid"], slow["tid"], self.report("layers", "--pass", slow["pass"], log=log)["layer"]), (7, 9, 1))

    def test_a_slow_pass_is_set_beside_the_median_of_the_whole_run(self):
        log = threaded([(7, 7, request() * 150 + request(ms=10) * 400 + request(ms=85))])
        self.assertEqual(re.findall(r"Pass (\d+), at line \d+, takes (\d+) ms, (\S+) times the median", self.text("layers", log=log)), [("550", "101", "3.9")])

    def test_a_thread_that_starts_after_warm_up_has_none(self):
        log = threaded([(7, 8, request() * 5), (7, 9, [(ASLEEP, 100), *request() * 5])])
        self.assertEqual(self.stream(log)["phases"]["warm-up"], 1)

    def test_a_slower_process_is_not_taken_for_warm_up(self):
        log = threaded([(7, 7, request(ms=90) * 8), (8, 8, request(pause=93) * 8)])
        self.assertEqual(self.stream(log)["phases"]["warm-up"], 2)

    def test_an_import_in_another_thread_is_set_up(self):
        dot = "MKL_VERBOSE SDOT(2,0x1,1,0x1,1) 1.00us CNR:OFF Seen:1700000000000.000\n"
        stream = self.stream(threaded([(7, 7, [dot]), (7, 8, [(ASLEEP, 9), *request(spans=False) * 6])]))
        self.assertEqual((stream["passes"], stream["unexplained_pct"], stream["workers"][0]["threads"]), (6, 0, 1))

    def test_a_lone_worker_waits_for_the_threads_that_help_it(self):
        log = threaded([(7, 7, [call(ms=1), (ASLEEP, 9)] * 30), (7, 8, [("run,libopenblas.so.0,sgemm_kernel", 300)])])
        self.assertEqual(self.report("wall", log=log)["rows"][0]["name"], "sgemm_kernel")

    def test_a_loaders_calls_leave_the_passes_alone(self):
        log = threaded([(7, 7, request(spans=False) * 6), (8, 8, [linear(9, 9, ms=1)] * 130)])
        self.assertEqual((self.stream(log)["passes"], self.stream(log)["setup_ms"]), (6, 130))
        self.assertIn("1 other thread made calls but ran no pass", self.text("layers", log=log))

    def test_an_idle_communication_thread_is_not_what_a_rank_waits_for(self):
        log = threaded([(7, 7, [call(ms=1), (ASLEEP, 9)] * 30), (7, 8, [("blocked,libtorch_cpu.so,gloo::transport::Loop::run", 300)])])
        self.assertNotIn("communication", [row["class"] for row in self.report("wall", log=log)["classes"]])

    def test_each_worker_has_its_own_passes_in_a_table_of_ops(self):
        log = threaded([(7, 7, request() * 9), (8, 8, request() * 3)])
        for key in ("process", "thread"):
            self.assertEqual([row["calls_per_pass"] for row in self.report("ops", "--by", key, log=log)["rows"]], [11, 11])

    def test_one_stall_is_not_said_to_be_in_each_step(self):
        waiting = request(pause=0)
        held = waiting[:2] + [("blocked,libtorch_cpu.so,c10d::Work::wait", 900)] + waiting[2:]
        log = threaded([(7, 7, waiting * 9 + [(ASLEEP, 900)] + waiting * 9), (8, 8, waiting * 9 + held + waiting * 8)], ranks=(7, 8))
        (finding,) = [each for each in self.report("doctor", log=log)["findings"] if each["id"] == "straggler"]
        self.assertRegex(finding["severity"] + finding["title"], "^noterank 0 .* in a few steps")

    def test_tensorflows_threads_count_as_one(self):
        header = "onednn_verbose,v1,info,cpu,runtime:threadpool,nthr:2\n"
        items = request(spans=False) * 8
        turns = [[item if (index % 2 == turn or isinstance(item, tuple)) else (ASLEEP, int(item.rsplit(",", 1)[1])) for index, item in enumerate(items)] for turn in (0, 1)]
        stream = self.stream(threaded([(7, 8, [header, *turns[0]]), (7, 9, turns[1])]))
        self.assertEqual((stream["passes"], stream["layers_per_pass"]), (8, 3))

    def test_a_gap_cuts_only_its_pass(self):
        cut = request()[:5] + ["dnnlens_verbose,v2,gap,\n", (ASLEEP, 30)]
        stream = self.stream(threaded([(7, 7, request() * 4 + cut + request() * 4)]))
        self.assertEqual((stream["passes"], stream["phases"]["partial"]), (8, 1))

    def test_thread_advice_allows_for_the_workers_and_the_quota(self):
        def remedy(rule, callers, team, **machine):
            header = f"onednn_verbose,v1,info,cpu,runtime:OpenMP,nthr:{team}\n"
            log = threaded([(pid, pid, [header, *request(pause=0) * 20]) for pid in range(1, 1 + callers)], **machine)
            log = "".join(line for line in log.splitlines(True) if ",samples," not in line)
            return {finding["id"]: finding["remedy"] for finding in self.report("doctor", log=log)["findings"]}.get(rule)

        self.assertIn("OMP_NUM_THREADS=4", remedy("oversubscription", 2, 8, cpus=8))
        self.assertIn("OMP_NUM_THREADS=2", remedy("oversubscription", 2, 8, cpus=64, quota_pct=400))
        self.assertIn("OMP_NUM_THREADS=2", remedy("cpu-contention", 1, 64, cpus=64, quota_pct=250))
        self.assertNotIn("OMP_NUM_THREADS", remedy("oversubscription", 4, 1, cpus=2))
        self.assertIsNone(remedy("oversubscription", 2, 1, cpus=2))

    def test_perfetto_has_a_track_for_each_thread(self):
        log = threaded([(7, 8, request() * 2), (7, 9, request() * 2), (20, 20, request() * 2)])
        events = json.loads(self.dnnlens("export", "--to", "perfetto", log=log).stdout)["traceEvents"]
        names = {(event["pid"], event["tid"]): event["args"]["name"] for event in events if event["name"] == "thread_name"}
        tracks = [names[event["pid"], event["tid"]] for event in events if event.get("cat") == "matmul"]
        self.assertEqual(tracks, [f"thread {tid}: calls" for tid in (8, 9, 20) for _ in range(16)])

    def test_a_log_without_threads_cannot_be_grouped_by_them(self):
        self.refuses("does not say which process or thread", "ops", "--by", "thread", log=call())

    def test_a_stored_recording_of_two_ranks_opens_whole(self):
        log = DATA / "stored/recording-v2.log.gz"
        report = self.report("summary", log)
        self.assertEqual((report["input"]["damaged"], [(each["rank"], each["passes"]) for each in report["streams"][0]["workers"]][:2]), (0, [(0, 12), (1, 12)]))
        (straggler,) = [finding for finding in report["findings"] if finding["id"] == "straggler"]
        self.assertRegex(straggler["title"] + straggler["remedy"], "^rank 1 .*DataLoader")

    def test_version_1_with_mixed_threads_is_withdrawn(self):
        for name in ("thread-pool-v1", "thread-pool-without-spans-v1"):
            (stream,) = self.report("layers", DATA / f"faults/{name}.log.gz")["streams"]
            self.assertIsNone(stream["passes"])
            self.assertIn("thread", stream["withdrawn"])


if __name__ == "__main__":
    unittest.main()

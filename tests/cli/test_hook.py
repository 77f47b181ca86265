"""The hook that makes PyTorch report its modules, against a stub of the library that it calls.

Starting PyTorch takes seconds, so the programs run one after another in one process: once with the hook, and once
without. Each gets its own part of the stub's log, and must return the same in both.
"""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from support import ROOT, Case

TORCH_PYTHON = os.environ.get("TORCH_PYTHON")
STUB = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
static void note(const char *kind, const char *text) {
    char line[999];
    int file = open(getenv("STUB_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (write(file, line, snprintf(line, sizeof line, "%d %ld %s %s\n", getpid(), syscall(SYS_gettid), kind, text)) < 0) abort();
    close(file);
}
int dnnlens_begin(const char *text) { note("begin", text); return !getenv("STUB_PAUSED"); }
void dnnlens_end(const char *text) { note("end", text); }
int dnnlens_has_product(void) { return 1; }
void dnnlens_add_product(void) {}
void dnnlens_loading_data(int is_loading) { note("event", is_loading ? "<load" : "load>"); }
void dnnlens_set_rank(int rank) { char text[20]; sprintf(text, "rank=%d", rank); note("event", text); }
"""
PRELUDE = """
import copy, gc, io, json, os, pickle, sys, threading, traceback, warnings, weakref
import torch
from torch import nn
from torch.utils.data import DataLoader
torch.set_num_threads(1)
FOLDER, x = sys.argv[1], torch.ones(2, 4)

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(4, 4)
    def forward(self, x):
        return x + self.up(x)

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers, self.head = nn.Sequential(Block()), nn.Linear(4, 4)
    def forward(self, x):
        return self.head(self.layers(x))
    def encode(self, x):
        return self.layers(x)

class Broken(Net):
    def forward(self, x):
        x = self.layers(x)
        torch._dynamo.graph_break()
        return self.head(x)

def mark(text):
    with open(os.environ["STUB_LOG"], "a") as log:
        log.write(f"{os.getpid()} {threading.get_native_id()} event {text}\\n")

def train(model, batches=1):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(batches):
        model(x).sum().backward()
    optimizer.step()
    return list(model.parameters())

def compiler_counts():
    counters = torch._dynamo.utils.counters
    counts = [sum(counters["graph_break"].values()), counters["stats"]["unique_graphs"], counters["frames"]["total"], dict(counters["compiled_autograd"])]
    counters.clear()
    torch._dynamo.reset()
    return counts

results = {}
for name, source in json.load(sys.stdin).items():
    os.environ["STUB_LOG"] = f"{FOLDER}/{name}.log"
    torch.manual_seed(0)
    scope = dict(globals())
    with warnings.catch_warnings(record=True) as caught:
        try:
            exec(compile(source, name, "exec"), scope)
            results[name] = {"result": scope.get("result"), "warnings": [str(each.message) for each in caught]}
        except Exception:
            results[name] = {"error": traceback.format_exc()}
print(json.dumps(results, default=lambda tensor: tensor.tolist()))
"""
INSIDE = "layers.0(layers.0.up) head"
NET = f"Net({INSIDE})"
BACKWARD = "backward(backward head backward layers.0(backward layers.0.up))"
STEP = f"training step({NET} {BACKWARD} optimizer)"
PROGRAMS = {}


def program(source):
    """Gives a test the spans of this program, as one text for each thread."""
    def decorate(test):
        PROGRAMS[test.__name__] = textwrap.dedent(source)
        return lambda self: test(self, *self.outcome(test.__name__))
    return decorate


@unittest.skipUnless(TORCH_PYTHON, "TORCH_PYTHON does not name a Python with PyTorch")
class Hook(Case):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.logs, plain = Path(folder.name), Path(folder.name) / "plain"
        plain.mkdir()
        subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-o", cls.logs / "stub.so", "-"], input=STUB, text=True, check=True, timeout=60)
        cls.hook = {"PYTHONPATH": str(ROOT / "src/record"), "DNNLENS_PRELOAD": str(cls.logs / "stub.so"), "PYTHONDONTWRITEBYTECODE": "1"}
        script = cls.logs / "programs.py"  # TorchScript reads the source
        script.write_text(PRELUDE)
        cls.runs = [
            subprocess.run([TORCH_PYTHON, script, logs], input=json.dumps(PROGRAMS), env={**os.environ, **env}, text=True, capture_output=True, timeout=300)
            for logs, env in ((plain, {}), (cls.logs, cls.hook))
        ]

    def outcome(self, name):
        for run in self.runs:
            self.assertEqual(run.returncode, 0, run.stderr)
        plain, hooked = (json.loads(run.stdout)[name] for run in self.runs)
        for each in (plain, hooked):
            self.assertNotIn("error", each, each.get("error"))
        self.assertEqual(hooked, plain)
        self.result = hooked["result"]
        return self.spans(self.logs / f"{name}.log")

    def spans(self, log):
        """Checks each thread's nesting, and writes it as `outer(first second)`. The beginnings go to self.beginnings."""
        texts, stacks, self.beginnings = {}, {}, []
        for line in log.read_text().splitlines() if log.exists() else []:
            pid, tid, kind, text = line.split(" ", 3)
            stack, (facts, _, name) = stacks.setdefault((pid, tid), []), text.partition(",")
            if kind == "begin":
                stack.append(name)
                self.beginnings.append(text)
            elif kind == "end":
                self.assertEqual(stack.pop(), name)
                self.assertRegex(facts, "^$" if stack else r"^cost_us:\d+$")
            texts[pid, tid] = texts.get((pid, tid), "") + {"begin": f" {name}(", "end": ")", "event": f" {text}"}[kind]
        self.assertFalse(any(stacks.values()), stacks)
        return [text.replace("()", "").replace("( ", "(").strip() for text in texts.values()] or [""]

    def alone(self, source, python=TORCH_PYTHON, **env):
        log = self.folder / "stub.log"
        done = subprocess.run([python, self.save("alone.py", textwrap.dedent(source))], env={**self.env, **self.hook, "STUB_LOG": str(log), **env},
                              text=True, capture_output=True, timeout=120)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout, self.spans(log)

    def test_nothing_is_printed(self):
        self.assertEqual(self.runs[1].stderr.count("\n"), self.runs[0].stderr.count("\n"), self.runs[1].stderr)

    def test_without_the_library_nothing_is_wrapped(self):
        show = "import torch; print(hasattr(torch.nn.Module.__call__, '__wrapped__'))"
        self.assertEqual(self.alone(show, DNNLENS_PRELOAD=str(self.folder / "missing.so")), ("False\n", [""]))

    def test_the_users_sitecustomize_runs_and_torch_is_not_imported(self):
        self.save("sitecustomize.py", "MINE = 7")
        show = "import sys; print(sys.modules['sitecustomize'].MINE, {'torch', 'dnnlens_spans'} & set(sys.modules), [p for p in sys.path if p.endswith('record')])"
        self.assertEqual(self.alone(show, sys.executable, PYTHONPATH=f"{self.hook['PYTHONPATH']}:{self.folder}")[0], "7 set() []\n")

    def test_training_needs_an_optimizer_or_a_backward_pass_and_ends_with_the_program(self):
        _, spans = self.alone("""
            import torch
            def differentiate(x):
                torch.autograd.backward([(x * x).sum()])
                return x
            import warnings; warnings.simplefilter("ignore")
            torch.jit.script(differentiate)(torch.ones(2, requires_grad=True))
            model = torch.nn.Linear(2, 2)
            for _ in range(2):
                model(torch.ones(2)).sum().backward()
        """)
        self.assertEqual(spans, ["Linear training step(Linear backward)"])

    @program("""
        embedding = nn.Embedding(9, 4).eval()
        result = Net().eval()(x), embedding(torch.ones(3, 5, dtype=torch.long)), nn.ReLU()(x), nn.MSELoss()(x, x)
        odd = type("a, b", (nn.Linear,), {})(4, 4)
        holder = nn.Sequential().eval()
        holder.add_module("gr\\xf6\\xdfe\\n1", odd)
        holder(x[0])
    """)
    def test_names_and_facts(self, spans):
        self.assertEqual(spans, f"{NET} Embedding Sequential(größe 1)")
        self.assertEqual(self.beginnings, ["batch:2,Net", "type:Block,layers.0", "type:Linear,layers.0.up", "type:Linear,head",
                                           "batch:3 length:5,Embedding", ",Sequential", "type:a_b,größe 1"])

    @program("""
        result = []
        def spy(name, base):
            return lambda *arguments, **keywords: (result.append(name), getattr(base, name)(*arguments, **keywords))[1]
        watched = ["parameters", "named_modules", "state_dict", "__getattribute__", "__hash__", "__eq__"]
        Spied = type("Spied", (Net,), {name: spy(name, Net) for name in watched})
        class Loud(torch.Tensor):
            @classmethod
            def __torch_function__(cls, function, types, arguments=(), keywords=None):
                result.append(function.__name__)
                return super().__torch_function__(function, types, arguments, keywords)
        class Mode(torch.overrides.TorchFunctionMode):
            def __torch_function__(self, function, types, arguments=(), keywords=None):
                result.append(function.__name__)
                return function(*arguments, **(keywords or {}))
        class Proxy:
            __class__ = property(lambda self: result.append("class"))
            def run(self, model):
                return model(self)
        class Unhashable(nn.Linear):
            __hash__ = None
            __bool__ = __len__ = forward = lambda self, *_: result.append("called")
        model, optimizer = Spied(), torch.optim.SGD(Net().parameters(), 0.1)
        with Mode():
            model(x.as_subclass(Loud)).sum().backward()
        optimizer.step()
        model.eval().forward(x.as_subclass(Loud))
        Proxy().run(Unhashable(1, 1).eval())
    """)
    def test_none_of_the_users_code_runs(self, spans):
        self.assertEqual(spans, f"{STEP} {NET} Unhashable".replace("Net", "Spied"))

    @program("""
        class Probing(Net):
            def __init__(self):
                super().__init__()
                self.head(self(x))
                self.encode(x)
        result = Probing().eval()(x)
    """)
    def test_construction_is_not_reported(self, spans):
        self.assertEqual(spans, f"Probing({INSIDE})")

    @program("""
        class Model(Net):
            @torch.no_grad()
            def embed(self, input_ids):
                hidden = self.head(x)
                held = weakref.ref(hidden)
                del hidden
                mark("within")
                return held() is None
            def predict(self, x):
                return self(x), self.forward(x)
            def generate(self, x):
                return self._prepare(x), self.encode(x), self(x)
            def _prepare(self, x):
                return self.head(x)
            def stream(self, x):
                yield self.encode(x)
                yield self.encode(x)
        model = Model().eval()
        result = [model.embed(torch.ones(1, 7))]
        mark("after")
        result += [model.forward(x), model.forward(x), model.encode(x), model.predict(x), model.generate(x), list(model.stream(x))]
    """)
    def test_a_method_is_one_span(self, spans):
        whole, encode = f"Model({INSIDE})", "Model.encode(layers.0(layers.0.up))"
        self.assertEqual(spans, f"Model.embed(head within) after {whole} {whole} {encode} {whole} {whole} Linear {encode} {whole} {encode} {encode}")
        self.assertEqual(self.beginnings[:3], ["batch:1 length:7,Model.embed", "type:Linear,head", "batch:2,Model"])

    @program("""
        class Model(Net):
            def retry(self):
                try:
                    self.head(torch.ones(3))
                except RuntimeError:
                    return self.head(x)
        model, kept = Model().eval(), []
        for call in (model, model.forward, model.forward):
            try:
                call(torch.ones(3))
            except RuntimeError as error:
                kept.append(error)
        result = [str(error) for error in kept], model.retry(), model(x)
        kept.clear()
    """)
    def test_exceptions_keep_spans_nested(self, spans):
        self.assertEqual(spans, "Model(layers.0(layers.0.up)) " * 3 + f"Model.retry(head head) Model({INSIDE})")

    @program("""
        model, result = Net().eval(), []
        def tracer(frame, event, _):
            if frame.f_code is Net.forward.__code__:
                result.append(event)
                return tracer
        sys.settrace(tracer)
        model.forward(x)
        sys.settrace(None)
        mark("after")
    """)
    def test_a_debugger_keeps_its_events(self, spans):
        self.assertEqual((spans, self.result), (f"{NET} after", ["call", "line", "return"]))

    @program("""
        model = Net().eval()
        model(x)
        model.layers.append(nn.ReLU())
        model(x)
        del model.layers[0]
        model(x)
        model.head.register_forward_hook(lambda module, arguments, output: nn.Tanh()(output))
        result = [model(x), copy.deepcopy(Net().eval())(x), pickle.loads(pickle.dumps(Net().eval().__call__))(x), sorted(vars(model))]
        held = weakref.ref(model), weakref.ref(model.head)
        del model
        result.append([each() is None for each in held])
    """)
    def test_models_may_change_be_copied_and_be_freed(self, spans):
        self.assertEqual(spans, f"{NET} Net(layers.0(layers.0.up) layers.1 head) Net(layers.0 head) Net(layers.0 head) {NET} {NET}")
        self.assertEqual(self.result[-1], [True, True])

    @program("""
        model, meeting = Net().eval(), threading.Barrier(3)
        model.head.register_forward_pre_hook(lambda *_: [meeting.wait(60), None][1])
        def serve():
            model(x), model.forward(x), train(Net())
            Net()(x)
        threads = [threading.Thread(target=serve) for _ in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    """)
    def test_threads_report_at_once(self, *threads):
        self.assertEqual(threads, (f"{NET} {NET} {STEP} training step({NET})",) * 3)

    @program("""
        class Idle(Net):
            def forward(self, x):
                return x
        model, tokens, turns, done = nn.Sequential(Idle()).eval(), x.long(), [], threading.Event()
        def take_turns():
            while not done.wait(1e-5):
                turns.append(1)
        interval, rival = sys.getswitchinterval(), threading.Thread(target=take_turns)
        sys.setswitchinterval(100)
        rival.start()
        gc.disable()  # freeing an earlier program's tensors would release it
        turns.clear()
        for _ in range(500):
            model(tokens), model.forward(tokens)
        result = len(turns)
        gc.enable(), done.set(), rival.join(), sys.setswitchinterval(interval)
    """)
    def test_the_gil_is_kept(self, spans):
        self.assertEqual((self.result, spans), (0, " ".join(["Sequential(0)"] * 1000)))

    @program("""
        warnings.simplefilter("ignore", DeprecationWarning)  # of threads that other programs here left
        class Forking(Net):
            def forward(self, x):
                return os.fork()
        holder = nn.Sequential(Forking()).eval()
        if not holder(x):
            Net().eval()(x)
            os._exit(0)
        os.wait()
    """)
    def test_a_forked_child_has_its_own_spans(self, *processes):
        self.assertEqual(processes, ("Sequential(0)", NET))

    @program("""
        os.environ["STUB_PAUSED"] = "1"
        Net().eval()(x), Net().eval().forward(x), train(Net())
        del os.environ["STUB_PAUSED"]
        train(Net())
    """)
    def test_nothing_is_reported_within_a_span_that_is_not_recorded(self, spans):
        self.assertEqual(spans, f"Net Net training step {STEP}")

    @program("""
        result = [train(Net()), train(Net(), batches=2)]
        model = Net()
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        torch.autograd.backward([nn.MSELoss()(model.forward(x), x)], inputs=list(model.parameters()))
        optimizer.step()
        for _ in range(2):
            optimizer.step(lambda: model(x).sum().backward())
    """)
    def test_training_steps(self, spans):
        short = f"training step({NET} {BACKWARD})"
        self.assertEqual(spans, f"{STEP} {short} {STEP} training step({NET} MSELoss {BACKWARD} optimizer) {short} {short}")
        self.assertEqual(self.beginnings[:2] + self.beginnings[5:7], ["batch:2,training step", "batch:2,Net", ",backward", "type:Linear,backward head"])

    @program("""
        from torch.utils.checkpoint import checkpoint
        class Saving(Net):
            def forward(self, x):
                return self.head(checkpoint(self.layers, x, use_reentrant=False))
        class Learner(nn.Module):
            def __init__(self):
                super().__init__()
                self.net = Net()
            def fit(self, optimizer):
                for _ in range(2):
                    self.net(x).sum().backward()
                    optimizer.step()
            def score(self):
                for batch in DataLoader(x):
                    self.net(batch)
        result, learner = train(Saving()), Learner()
        learner.fit(torch.optim.SGD(learner.parameters(), 0.1))
        learner.eval().score()
    """)
    def test_checkpoints_and_loops_within_a_module(self, spans):
        self.assertEqual(spans.replace(" <load load>", ""), f"{STEP.replace('Net', 'Saving')} {STEP} {STEP} {NET} {NET}")

    @program("""
        children = []
        for rank in range(2):
            children.append(os.fork())
            if not children[-1]:
                try:
                    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
                    torch.distributed.init_process_group("gloo", f"file://{FOLDER}/meet", rank=rank, world_size=2)
                    train(nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(4, 4))))
                finally:
                    os._exit(0)
        result = [os.waitpid(child, 0)[1] for child in children]
    """)
    def test_ranks(self, *processes):
        step = "training step(DistributedDataParallel(module.0) backward(backward module.0) optimizer)"
        self.assertEqual(sorted(processes), [f"rank=0 {step}", f"rank=1 {step}"])

    @program("""
        model = Net().eval()
        class Data(torch.utils.data.Dataset):
            def __len__(self):
                return 1
            def __getitem__(self, index):
                return model(next(iter(DataLoader(x)))).detach()
        result = [list(DataLoader(Data(), num_workers=workers)) for workers in (0, 1)]
    """)
    def test_data_loading(self, spans):
        self.assertEqual(spans, f"<load load> <load {NET} load> <load load>" + " <load load>" * 3)

    @program("""
        model = Net().eval()
        scripted, traced, saved = torch.jit.script(model), torch.jit.trace(model, x), io.BytesIO()
        torch.jit.save(traced, saved)
        saved.seek(0)
        result = [each(x) for each in (scripted, traced, torch.jit.freeze(scripted), torch.jit.freeze(traced), torch.jit.load(saved))]
        result += [torch.jit.script(nn.ReLU())(x), nn.Sequential(scripted).eval()(x), str(traced.inlined_graph).count("scope")]
        quantized = torch.ao.quantization.quantize_dynamic(model, {nn.Linear})
        result += [quantized(x), torch.jit.script(quantized)(x)]
    """)
    def test_torchscript_and_quantized_models(self, spans):
        self.assertEqual(spans, "Net " * 5 + f"Sequential(0) {NET} Net")
        self.assertIn("type:Net,0", self.beginnings)

    @program("""
        model = Net().eval()
        result = [torch.fx.symbolic_trace(model).code]
        for strict in (False, True):
            graph = torch.export.export(model, (x,), strict=strict).graph
            result += [str(graph), [[path for path, _ in node.meta.get("nn_module_stack", {}).values()] for node in graph.nodes]]
        compiler_counts()
    """)
    def test_tracing_is_unchanged_and_not_reported(self, spans):
        self.assertEqual(spans, "")

    @program("""
        result = []
        for kind, whole in ((Net, True), (Broken, False)):
            wrapped, within, hooked = kind().eval(), kind().eval(), kind().eval()
            within.compile(backend="eager", fullgraph=whole)
            hooked.head.register_forward_hook(lambda module, arguments, output: output + 1)
            for model in (torch.compile(wrapped, backend="eager", fullgraph=whole), within, torch.compile(hooked, backend="eager", fullgraph=whole)):
                result += [model(x), model(x), compiler_counts()]
        model = Net().eval()
        model.layers[0] = torch.compile(model.layers[0], backend="eager")
        result += [model(x), model.forward(x), compiler_counts()]
        result += [torch.compile(lambda x: wrapped(x) + 1, backend="eager")(x), compiler_counts()]
    """)
    def test_compiled_models(self, spans):
        self.assertEqual(spans, "Net " * 6 + "Broken " * 6 + "Net(layers.0 head) Net(layers.0 head)")
        self.assertIn("type:Block,layers.0", self.beginnings)

    @program("""
        result = [train(torch.compile(Net(), backend="aot_eager")), compiler_counts()]
        model = Net()
        optimizer = torch.optim.Adam(model.parameters())
        with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager", fullgraph=True)):
            for _ in range(2):
                model(x).sum().backward()
                optimizer.step()
        result.append(compiler_counts())
        def whole_step():
            for batch in DataLoader(x, 2):
                model(batch).sum().backward()
                optimizer.step()
        for step in (optimizer.step, lambda: optimizer.step()):
            model(x).sum().backward()
            torch.compile(step, backend="eager")()
            result.append(compiler_counts())
        mark("whole")
        with torch._dynamo.config.patch(compiled_autograd=True):
            torch.compile(whole_step, backend="eager")()
        result += [compiler_counts(), list(model.parameters())]
    """)
    def test_compiled_training(self, spans):
        expected = "training step(Net backward optimizer) " + f"training step({NET} backward optimizer) " * 2 + f"{STEP} {STEP} "
        self.assertEqual(spans.split("whole")[0], expected)

    @program("""
        try:
            from transformers import LlamaConfig, LlamaForCausalLM, T5Config, T5ForConditionalGeneration
        except ImportError:
            result = None
        else:
            llama = LlamaForCausalLM(LlamaConfig(vocab_size=9, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)).eval()
            t5 = T5ForConditionalGeneration(T5Config(vocab_size=9, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2, decoder_start_token_id=0)).eval()
            tokens = torch.full((1, 5), 3)
            result = [model.generate(tokens, min_new_tokens=2, max_new_tokens=2, pad_token_id=0) for model in (llama, t5)]
            result.append(llama.forward(tokens).logits)
    """)
    def test_generate_has_a_pass_for_each_forward_call(self, spans):
        if self.result is None:
            self.skipTest("transformers is not installed")
        self.assertEqual([text for text in self.beginnings if not text.startswith("type:")], [
            "batch:1 length:5,LlamaForCausalLM", "batch:1 length:1,LlamaForCausalLM", "batch:1 length:5,T5Stack",
            *["batch:1 length:1,T5ForConditionalGeneration"] * 2, "batch:1 length:5,LlamaForCausalLM"])
        self.assertEqual(self.beginnings.count("type:Linear,model.layers.0.mlp.up_proj"), 3)


if __name__ == "__main__":
    unittest.main()

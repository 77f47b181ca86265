"""Makes PyTorch report each module call as a span. `dnnlens run --modules` puts this on PYTHONPATH.

It does nothing until the program imports torch, and it runs the sitecustomize that it hides.
"""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False  # typing would slow the start of every Python
if TYPE_CHECKING:
    from typing import Any

STEP = "training step"
LONGEST_HISTORY = 100000


class Reporter:
    """Wraps Module._call_impl. Hooks would turn off fast paths, and make torch.compile warn."""

    def __init__(self, torch: Any) -> None:
        import threading
        import weakref

        self.torch = torch
        self.thread_id = threading.get_ident
        self.reference: Any = weakref.ref
        self.finalize: Any = weakref.finalize
        self.lock = threading.Lock()  # one thread's spans at a time
        self.owner = 0
        self.models: dict[int, dict[int, tuple[Any, str, str]]] = {}
        self.names: dict[int, tuple[Any, str, str]] = {}  # of the running model's modules
        self.stale = False
        self.open: list[tuple[str, str]] = []
        self.cost = 0
        self.trains = False  # an optimizer exists, or a backward pass has run
        self.in_step = False
        self.went_back = False
        self.history: list[tuple[int, tuple[tuple[str, str], ...]]] = []

    def write(self, edge: str, facts: str, name: str, since: int) -> None:
        line = f"dnnlens_verbose,v1,{edge},{since // 1000000}.{since // 1000 % 1000:03},{facts},{name}\n"
        record = line.encode(errors="replace")
        self.cost += time.time_ns() - since
        try:
            os.write(1, record)
        except OSError:
            pass

    def begin(self, name: str, facts: str = "") -> None:
        now = time.time_ns()
        self.open.append((name, facts))
        self.remember()
        self.write("begin", facts, name, now)

    def end(self) -> None:
        now = time.time_ns()
        name, _ = self.open.pop()
        self.remember()
        facts = ""
        if not self.open:
            facts, self.cost = f"cost_us:{self.cost // 1000}", 0
        self.write("end", facts, name, now)

    def remember(self) -> None:
        """Autograd numbers its nodes as they are made, which tells each one's module."""
        if self.in_step and not self.went_back and hasattr(self.torch.autograd, "_get_sequence_nr"):
            self.history.append((self.torch.autograd._get_sequence_nr(), tuple(self.open[2:])))

    def end_step(self) -> None:
        if self.in_step:
            self.in_step = self.went_back = False
            self.history = []
            self.end()

    def names_of(self, model: Any) -> dict[int, tuple[Any, str, str]]:
        if id(model) not in self.models:
            self.finalize(model, self.models.pop, id(model), None)
        if id(model) not in self.models or self.stale:
            self.stale = False
            self.models[id(model)] = {
                id(module): (self.reference(module), " ".join(name.split()), f"type:{type(module).__name__}")
                for name, module in model.named_modules()
                if name and type(module) is not self.torch.nn.Sequential  # its children's names show it
            }
        return self.models[id(model)]

    def size_of(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> str:
        wanted = ("decoder_input_ids", "input_ids", "inputs_embeds")
        for key, value in [*((key, keywords.get(key)) for key in wanted), *(("", each) for each in arguments), *keywords.items()]:
            if isinstance(value, self.torch.Tensor) and value.dim() > 1 and not value.is_nested:
                tokens = key in wanted or (value.dim() == 2 and not value.is_floating_point())
                return f"batch:{value.shape[0]}" + (f" length:{value.shape[1]}" if tokens else "")
        return ""

    def is_reported(self, model: Any) -> bool:
        """A lone loss, observer or transform is no model, and a data loader's workers only feed one."""
        data = sys.modules.get("torch.utils.data")
        weighty = self.in_step or next(model.parameters(), None) is not None or bool(model._modules and model.state_dict())
        return weighty and not (data and data.get_worker_info()) and not self.torch._C._get_tracing_state()

    def call_model(self, call: Any, model: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if not self.is_reported(model) or not self.lock.acquire(blocking=False):
            return call(model, *arguments, **keywords)
        try:
            self.owner = self.thread_id()
            name = type(model).__name__
            learns = self.trains and model.training and self.torch.is_grad_enabled()
            # A model that is never differentiated must not keep one step open for ever.
            if self.went_back or len(self.history) > LONGEST_HISTORY:
                self.end_step()
            self.names, size = self.names_of(model), self.size_of(arguments, keywords)
            if learns and not self.in_step:
                self.begin(STEP, size)
                self.in_step = True
            self.begin(name, size)
            try:
                return call(model, *arguments, **keywords)
            finally:
                self.end()
        finally:
            self.owner = 0
            self.lock.release()

    def call_module(self, call: Any, module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if not self.owner:
            return self.call_model(call, module, arguments, keywords)
        reference, name, facts = self.names.get(id(module), (None, "", ""))
        if self.owner != self.thread_id() or not reference or reference() is not module or (name, facts) in self.open:
            self.stale |= bool(self.names and module._parameters and not reference)
            return call(module, *arguments, **keywords)
        self.begin(name, facts)
        try:
            return call(module, *arguments, **keywords)
        finally:
            self.end()

    def move_to(self, path: tuple[tuple[str, str], ...]) -> None:
        wanted = [*self.open[:2], *((f"backward {name}", facts) for name, facts in path)]
        while self.open != wanted[: len(self.open)]:
            self.end()
        for name, facts in wanted[len(self.open):]:
            self.begin(name, facts)

    def watch_graph(self, results: Any) -> list[Any]:
        """Has each node report its module before it runs."""
        import bisect

        since, numbers = time.time_ns(), [number for number, _ in self.history]
        waiting: list[Any] = [getattr(each, "grad_fn", None) for each in (results if isinstance(results, (list, tuple)) else [results])]
        seen, handles = {None}, []
        while waiting and numbers:
            node = waiting.pop()
            if node not in seen:
                seen.add(node)
                waiting += [before for before, _ in node.next_functions]
                if node.next_functions:
                    path = self.history[max(0, bisect.bisect(numbers, node._sequence_nr()) - 1)][1]
                    handles.append(node.register_prehook(lambda _, path=path: self.move_to(path)))
        self.cost += time.time_ns() - since
        return handles

    def call_phase(self, phase: str, call: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self.trains = True
        if not self.in_step or not self.lock.acquire(blocking=False):
            return call(*arguments, **keywords)
        self.owner, self.names, self.went_back = self.thread_id(), {}, True
        self.begin(phase)
        handles = self.watch_graph(arguments[0]) if phase == "backward" and arguments else []
        try:
            return call(*arguments, **keywords)
        finally:
            for handle in handles:
                handle.remove()
            self.move_to(())
            self.end()
            if phase == "optimizer":
                self.end_step()
            self.owner = 0
            self.lock.release()


def install(torch: Any) -> None:
    import atexit
    import functools

    reporter = Reporter(torch)
    module_class, optimizer_class = torch.nn.Module, torch.optim.Optimizer
    call, backward, construct = module_class._call_impl, torch.autograd.backward, optimizer_class.__init__
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)
    frame_hook = getattr(getattr(getattr(torch._C, "_dynamo", None), "eval_frame", None), "get_eval_frame_callback", bool)

    def _call_impl(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if is_compiling() or frame_hook():
            return call(self, *arguments, **keywords)
        return reporter.call_module(call, self, arguments, keywords)

    def reported(phase: str, function: Any) -> Any:
        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            if is_compiling():
                return function(*arguments, **keywords)
            return reporter.call_phase(phase, function, arguments, keywords)

        return wrapper

    @functools.wraps(construct)
    def construct_optimizer(self: Any, *arguments: Any, **keywords: Any) -> None:
        reporter.trains = True
        construct(self, *arguments, **keywords)

    def hook_step(step: Any, hook: Any = optimizer_class.profile_hook_step) -> Any:
        return reported("optimizer", hook(step))

    if module_class.__call__ is call:
        module_class.__call__ = _call_impl
    module_class._call_impl = _call_impl
    torch.autograd.backward = reported("backward", backward)
    optimizer_class.__init__ = construct_optimizer
    optimizer_class.profile_hook_step = staticmethod(hook_step)
    process = os.getpid()
    atexit.register(lambda: reporter.end_step() if os.getpid() == process else None)


def keep_from_compiler(dynamo: Any) -> None:
    """After a graph break, torch.compile would compile the wrappers' frames for every module."""
    torch = sys.modules["torch"]
    for wrapper in (torch.nn.Module._call_impl, torch.autograd.backward):
        dynamo.eval_frame.skip_code(wrapper.__code__)


AFTER_IMPORT: dict[str, Any] = {"torch": install, "torch._dynamo": keep_from_compiler}


class TorchFinder:
    """Finds these modules as the other finders do, and acts once each has been imported."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in AFTER_IMPORT:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        execute: Any = getattr(getattr(spec, "loader", None), "exec_module", None)

        def execute_and_install(module: Any) -> None:
            spec.loader.exec_module = execute
            execute(module)
            try:
                AFTER_IMPORT[name](module)
            except AttributeError as error:
                print(f"dnnlens: --modules does not know this PyTorch: {error}", file=sys.stderr)

        if execute:
            spec.loader.exec_module = execute_and_install
        return spec


def run_hidden_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.meta_path.insert(0, TorchFinder())
run_hidden_sitecustomize()

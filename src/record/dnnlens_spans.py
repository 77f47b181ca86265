"""Wraps PyTorch so that module calls, training steps, data loading and the rank are reported to dnnlens's library."""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
import threading
from bisect import bisect
from functools import partial, wraps
from time import perf_counter_ns
from types import FrameType
from typing import Any, Callable

import torch

import dnnlens_models as models
import dnnlens_products as products
from dnnlens_models import SILENT, Model, Span

LONGEST_HISTORY = 100000
OUTERMOST = Span(b"")  # stands for a call that Thread.leave() must follow
BACKWARD, OPTIMIZER = Span(b"backward"), Span(b"optimizer")

library = ctypes.PyDLL(os.environ["DNNLENS_PRELOAD"])  # unlike CDLL, it keeps the GIL
library.dnnlens_end.restype = library.dnnlens_add_product.restype = library.dnnlens_loading_data.restype = library.dnnlens_set_rank.restype = None


def do_nothing(*_: object) -> None:
    pass


def lookup(module: str, path: str, default: Any = do_nothing) -> Any:
    """A part of PyTorch that older versions lack, or that may not be imported yet."""
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        found = getattr(found, name, None)
    return default if found is None else found


# torch.compile takes this for True in the code that it traces, and so never sees the rest of a wrapper.
is_being_traced = lookup("torch", "compiler.is_dynamo_compiling", lookup("torch", "_utils.is_compiling"))
compiler_callback = lookup("torch", "_C._dynamo.eval_frame.get_eval_frame_callback")  # not None within compiled code
next_node_number = lookup("torch", "autograd._get_sequence_nr")
running_backward_id = lookup("torch", "_C._current_graph_task_id", lambda: -1)
worker_info = lookup("torch.utils.data", "get_worker_info")

program_trains = False  # an optimizer exists, or a backward pass has run


class ReturnWatch:
    """Sits in a method's f_trace, where only the frame holds it, and so is finalized when the method returns."""

    def __init__(self, method: OpenMethod, tracer: Any) -> None:
        self.method, self.tracer = method, tracer

    def __call__(self, *event: Any) -> None:
        """A debugger's or a coverage tool's function, whose place this took, still gets its events."""
        if self.tracer is not None:
            successor = self.tracer(*event)
            if successor is not None:
                self.tracer = successor

    def __del__(self) -> None:
        try:
            thread = local.thread
            if thread.method is self.method and not thread.path:
                thread.leave()
        except Exception:
            pass  # Python is shutting down


class OpenMethod:
    """A call of a method that has the outermost span. It must not hold the frame."""

    def __init__(self, frame: FrameType) -> None:
        self.is_forward = frame.f_code.co_name in models.FORWARD_METHODS
        frame.f_trace = ReturnWatch(self, frame.f_trace)

    def is_running(self, frame: FrameType | None) -> bool:
        """A traceback keeps a frame, and so its watch, after the method has ended."""
        while frame is not None:
            watch: object = frame.f_trace
            if type(watch) is ReturnWatch and watch.method is self:
                return True
            frame = frame.f_back
        return False


class Thread:
    """One thread's open spans: perhaps a training step, then a call or a phase, then the path of modules within it."""

    def __init__(self) -> None:
        self.identity = os.getpid(), threading.get_ident()
        self.begin: Callable[[bytes], object] = library.dnnlens_begin
        self.end: Callable[[bytes], object] = library.dnnlens_end
        self.outer: list[Span] = []  # the step, and the call or phase
        self.path: list[Span] = []
        self.is_recorded = False  # as the library said of the outermost span
        self.is_busy = False  # within a call or a phase, even one without a span
        self.model: Model | None = None  # whose modules are reported now
        self.spans: dict[int, Span] = {}
        self.has_searched = False
        self.method: OpenMethod | None = None
        self.in_step = False
        self.went_back = False
        # Autograd numbers its nodes as they are made, so the path at each number tells a node's module.
        self.history: list[tuple[int, tuple[Span, ...]]] = []
        self.keeps_history = False
        self.loaders = 0
        self.cost_ns = 0

    def __del__(self, process_id: Callable[[], int] = os.getpid, thread_id: Callable[[], int] = threading.get_ident) -> None:
        """The defaults outlive this module's globals when Python shuts down."""
        if self.outer and self.identity == (process_id(), thread_id()):
            self.finish()

    def finish(self) -> None:
        self.leave()
        self.end_step()

    def open(self, span: Span) -> None:
        if not self.outer:
            self.is_recorded = bool(self.begin(span.beginning))
        elif self.is_recorded:
            self.begin(span.beginning)
        self.outer.append(span)

    def close(self) -> None:
        span = self.outer.pop()
        if not self.outer:
            self.end(b"cost_us:%d%b" % (self.cost_ns // 1000, span.ending))
            self.cost_ns = 0
        elif self.is_recorded:
            self.end(span.ending)

    def remember_path(self) -> None:
        self.history.append((next_node_number(), tuple(self.path)))

    def end_step(self) -> None:
        if self.in_step:
            self.in_step = self.went_back = False
            self.history = []
            self.close()

    def leave(self) -> None:
        """Ends the call, the method or the phase."""
        self.is_busy = self.keeps_history = False
        self.model, self.method, self.spans = None, None, {}
        while len(self.outer) > self.in_step:
            self.close()

    def span_for(self, module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Span:
        """Decides every call but that of a known module within a known call."""
        try:
            if self.method and not self.path and not self.method.is_running(sys._getframe(1)):
                self.leave()
            if not self.is_busy:
                span = self.enter(module, arguments, keywords, sys._getframe(1).f_back)
                if span:
                    return span
            return self.spans.get(id(module)) or self.search(module)
        except Exception:
            return SILENT

    def search(self, module: Any) -> Span:
        """Finds a module that was added after its model was read. The model is read at most once in a call."""
        if self.model is None or not self.model.may_have_gained(module):
            return SILENT
        since = perf_counter_ns()
        span = self.model.span_after_search(module, may_read=not self.has_searched)
        self.spans, self.has_searched = self.model.spans, True
        self.cost_ns += perf_counter_ns() - since
        return span or SILENT

    def enter(self, module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], caller: FrameType | None) -> Span | None:
        """Begins a call from outside any model. Returns None if the span is that of a method around it."""
        since = perf_counter_ns()
        is_ignored = worker_info() is not None or running_backward_id() != -1  # a checkpoint runs its modules again
        methods = None if is_ignored else models.running_methods(caller)
        if methods is None:
            self.is_busy = True
            return OUTERMOST
        enclosing = models.enclosing_method(module, methods)
        if enclosing:
            method, model = enclosing
            name = model.name if method.name in models.FORWARD_METHODS else model.name + b"." + method.name.encode()
            span, watched = Span(name, method.size_facts() or models.size_facts(arguments, keywords)), OpenMethod(method.frame)
            self.open_call(model, span, since)
            self.method = watched
            return None
        model = models.model_of(module)
        # A lone loss, observer or transform is no model, but a loss is part of its training step.
        if not model.has_weights and (not self.in_step or self.went_back or self.loaders):
            return SILENT
        self.open_call(model, Span(model.name, models.size_facts(arguments, keywords)), since)
        return OUTERMOST

    def open_call(self, model: Model, span: Span, since: int) -> None:
        learns = program_trains and torch.is_grad_enabled() and models.is_training(model.root())
        cost_ns = perf_counter_ns() - since
        # A model that is never differentiated must not keep one step open for ever.
        if self.went_back or len(self.history) > LONGEST_HISTORY:
            self.end_step()
        self.cost_ns += cost_ns
        if learns and not self.in_step:
            self.open(Span(b"training step", span.facts))
            self.in_step = True
        self.open(span)
        self.is_busy, self.has_searched = True, False
        if self.is_recorded:
            self.model, self.spans, self.keeps_history = model, model.spans, self.in_step
        if self.in_step:
            self.remember_path()

    def leave_loop(self) -> None:
        """A method that loads batches or trains is a loop around passes, so its span ends here."""
        if self.method and not self.path:
            if not self.method.is_running(sys._getframe(1)):
                self.leave()
            elif not self.method.is_forward:
                models.mark_as_loops(sys._getframe(1))
                self.leave()

    def enter_phase(self, phase: Span) -> bool:
        if self.in_step:
            self.leave_loop()
        if not self.in_step or self.is_busy:
            return False
        self.open(phase)
        self.is_busy = self.went_back = True
        return True

    def watch_graph(self, results: Any, runs_every_node: bool) -> list[Any]:
        """Has autograd's nodes report their modules before they run. Returns the handles of those hooks."""
        # Compiled autograd would trace the hooks.
        is_compiled = compiler_callback() is not None or lookup("torch._dynamo.compiled_autograd", "compiled_autograd_enabled", False)
        if is_compiled or not self.is_recorded or next_node_number is do_nothing:
            return []
        since, handles = perf_counter_ns(), []
        try:
            numbers = [number for number, _ in self.history]
            nodes = {node._sequence_nr(): node for node in models.graph_nodes(results)}
            last_path: tuple[Span, ...] = ()
            # Nodes run from the highest number down, so only the first of each module needs a hook.
            for number in sorted(nodes, reverse=True):
                path = self.history[max(0, bisect(numbers, number) - 1)][1]
                if path != last_path or not runs_every_node:
                    handles.append(nodes[number].register_prehook(partial(self.move_back_to, path)))
                last_path = path
        except Exception:
            pass  # the backward span then lacks children
        self.cost_ns += perf_counter_ns() - since
        return handles

    def move_back_to(self, path: tuple[Span, ...], _gradients: object = None) -> None:
        if self.identity[1] != threading.get_ident():
            return  # an accelerator's nodes run in threads of their own
        while tuple(self.path) != path[: len(self.path)]:
            self.end(b",backward " + self.path.pop().name)
        for span in path[len(self.path) :]:
            self.path.append(span)
            self.begin(b"%b,backward %b" % (span.facts, span.name))


class Local(threading.local):
    def __init__(self) -> None:
        self.thread = Thread()


local = Local()


def forget_parents_spans() -> None:
    """A forked child may still return through calls that its parent began."""
    local.thread.begin = local.thread.end = do_nothing
    local.thread = Thread()


def add_product(module: Any, source: Any, result: Any, known: dict[Any, bytes | None]) -> None:
    try:
        product = products.describe(module, source, result, known)
    except Exception:
        return  # it only looks like a module that multiplies
    if product:
        library.dnnlens_add_product(product, ctypes.c_void_p(id(module)))


def reporting_module_call(original: Any) -> Any:
    # It does the original's small job itself, which saves a frame. Forward hooks would turn off fast paths.
    def _wrapped_call_impl(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if is_being_traced():
            return original(self, *arguments, **keywords)
        call = self._compiled_call_impl
        if call is None:
            call = self._call_impl
        if compiler_callback() is not None:
            return call(*arguments, **keywords)
        thread = local.thread
        path, span = thread.path, thread.spans.get(id(self))
        if thread.model is None and thread.is_busy and thread.method is None:  # a phase, or a call that is not recorded
            return call(*arguments, **keywords)
        if span is None or (thread.method is not None and not path):
            span = thread.span_for(self, arguments, keywords)
            if span is OUTERMOST:
                try:
                    result = call(*arguments, **keywords)
                    if thread.model and thread.model.products is not None and not library.dnnlens_has_product():
                        add_product(self, next(iter(arguments or keywords.values()), None), result, thread.model.products)
                    return result
                finally:
                    thread.leave()
        if span is SILENT or span in path:
            return call(*arguments, **keywords)
        path.append(span)
        try:
            thread.begin(span.beginning)
            if thread.keeps_history:
                thread.remember_path()
            result = call(*arguments, **keywords)
            if span.products is not None and not library.dnnlens_has_product():
                add_product(self, next(iter(arguments or keywords.values()), None), result, span.products)
            return result
        finally:
            path.pop()
            thread.end(span.ending)
            if thread.keeps_history:
                thread.remember_path()

    return _wrapped_call_impl


def reporting_backward(original: Any) -> Any:
    """Wraps either the call into autograd's engine or Tensor.backward, which agree on where `inputs` is."""

    def backward(results: Any, /, *arguments: Any, **keywords: Any) -> Any:
        global program_trains
        if is_being_traced() or keywords.get("accumulate_grad") is False:  # torch.autograd.grad() is no phase
            return original(results, *arguments, **keywords)
        program_trains, thread = True, local.thread
        if not thread.enter_phase(BACKWARD):
            return original(results, *arguments, **keywords)
        handles = []
        try:
            inputs = arguments[3] if len(arguments) > 3 else keywords.get("inputs", ())
            handles = thread.watch_graph(results if type(results) is tuple else (results,), type(inputs) is tuple and not inputs)
            return original(results, *arguments, **keywords)
        finally:
            thread.move_back_to(())
            for handle in handles:
                handle.remove()
            thread.leave()

    return backward


def reporting_step(original: Any) -> Any:
    def step(*arguments: Any, **keywords: Any) -> Any:
        if is_being_traced():
            return original(*arguments, **keywords)
        thread = local.thread
        is_phase = thread.enter_phase(OPTIMIZER)
        try:
            return original(*arguments, **keywords)
        finally:
            if is_phase:
                thread.leave()
            if not thread.is_busy:
                thread.end_step()  # also one that began within a closure

    return step


def reporting_optimizers(original: Any) -> Any:
    """PyTorch passes each class's step() through the original when the first optimizer of that class is made."""

    def profile_hook_step(step: Any) -> Any:
        global program_trains
        program_trains, hooked = True, original(step)
        return wraps(hooked)(reporting_step(hooked))

    return profile_hook_step


def reporting_loading(original: Any) -> Any:
    begins_loop = original.__name__ == "__iter__"

    def load(self: Any) -> Any:
        if is_being_traced() or worker_info() is not None:
            return original(self)
        thread = local.thread
        thread.leave_loop()
        if begins_loop:
            models.mark_as_loops(sys._getframe())
        thread.loaders += 1  # a data set may have a loader of its own
        try:
            if thread.loaders == 1:
                library.dnnlens_loading_data(1)
            return original(self)
        finally:
            thread.loaders -= 1
            if not thread.loaders and thread is local.thread:
                library.dnnlens_loading_data(0)

    return load


def reporting_rank(original: Any) -> Any:
    def update_default_group(group: Any) -> None:
        original(group)
        if models.is_a(group, torch.distributed.ProcessGroup):
            library.dnnlens_set_rank(group.rank())

    return update_default_group


def wrap(owner: Any, name: str, reporting: Callable[[Any], Any]) -> bool:
    original = getattr(owner, name, None)
    if original is None:
        return False
    wrapper = wraps(original)(reporting(original))
    setattr(owner, name, staticmethod(wrapper) if isinstance(vars(owner).get(name), staticmethod) else wrapper)
    return True


def install() -> None:
    os.register_at_fork(after_in_child=forget_parents_spans)
    atexit.register(lambda: local.thread.finish())
    if not hasattr(models.Module, "_compiled_call_impl"):  # PyTorch 2.0
        models.Module._compiled_call_impl = None
    wrap(models.Module, "__call__", reporting_module_call)
    if hasattr(models.Module, "_wrapped_call_impl"):
        models.Module._wrapped_call_impl = models.Module.__call__  # pickle finds it by this name
    # TorchScript knows torch.autograd.backward by its identity, so that function must stay.
    if not wrap(torch.autograd, "_engine_run_backward", reporting_backward):
        wrap(models.Tensor, "backward", reporting_backward)
    wrap(torch.optim.Optimizer, "profile_hook_step", reporting_optimizers)
    wrap(lookup("torch.utils.data", "DataLoader", None), "__iter__", reporting_loading)
    wrap(lookup("torch.utils.data.dataloader", "_BaseDataLoaderIter", None), "__next__", reporting_loading)
    wrap(sys.modules.get("torch.distributed.distributed_c10d"), "_update_default_pg", reporting_rank)

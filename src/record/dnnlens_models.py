"""Reads modules, tensors and the call stack for the module hook, without running any of the user's code.

Attribute access, isinstance(), hash() and truth tests can all reach an override. So everything here goes through
type(), id() and the descriptors of the base classes.
"""

from __future__ import annotations

import ctypes
import sys
import weakref
from functools import partial
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import CodeType, FrameType
from typing import Any, Iterator, NamedTuple

import torch

Module, Tensor = torch.nn.Module, torch.Tensor
TensorBase = Tensor.__base__
attributes_of = vars(Module)["__dict__"].__get__
name_of_class, bases_of_class, members_of_class = (vars(type)[key].__get__ for key in ("__name__", "__mro__", "__dict__"))

TOKEN_ARGUMENTS = ("decoder_input_ids", "input_ids", "inputs_embeds")
TRACERS = {"torch._dynamo.convert_frame", "torch._functorch.aot_autograd", "torch.export._trace", "torch.fx._symbolic_trace", "torch.jit._trace"}
FORWARD_METHODS = ("forward", "__call__")
UNREADABLE = object()  # stands for a variable that cannot be read without the program noticing


def is_a(value: object, base: Any) -> bool:
    return issubclass(type(value), base)


def entries(module: Any, registry: str) -> list[tuple[str, Any]]:
    """A copy of what is in `_modules`, `_parameters` or `_buffers`, which another thread may be changing."""
    found = attributes_of(module).get(registry)
    return [entry for entry in list(dict.items(found)) if entry[1] is not None] if is_a(found, dict) else []


def uncompiled(module: Any) -> Any:
    """The user's module within what torch.compile() returned."""
    while name_of_class(type(module)) == "OptimizedModule":
        inner = dict(entries(module, "_modules")).get("_orig_mod")
        if inner is None:
            break
        module = inner
    return module


def script_of(module: Any) -> Any:
    """The C++ side of a TorchScript module, or None."""
    if not is_a(module, torch.jit.ScriptModule):
        return None
    return attributes_of(attributes_of(module).get("_actual_script_module", module)).get("_c")


def class_name(module: Any) -> str:
    module = uncompiled(module)
    script = script_of(module)
    return str(name_of_class(type(module)) if script is None else script._type().name())


def is_training(module: Any) -> bool:
    module = uncompiled(module)
    script = script_of(module)
    if script is None:
        return attributes_of(module).get("training") is True
    return bool(script.hasattr("training") and script.getattr("training"))


def script_has_weights(script: Any) -> bool:
    is_frozen = not script.hasattr("training")  # its weights have become constants
    if is_frozen or script.hasattr("_packed_params") or torch._C.ParameterDict(script).items():
        return True
    return any(torch._C.BufferDict(child).items() or script_has_weights(child) for _, child in torch._C.ModuleDict(script).items())


def has_weights(module: Any, counts_buffers: bool) -> bool:
    script = script_of(module)
    if script is not None:
        return script_has_weights(script)
    if entries(module, "_parameters") or (counts_buffers and entries(module, "_buffers")):
        return True
    return any(type(value) is torch.ScriptObject for value in list(attributes_of(module).values()))  # quantized and packed


def named_modules(root: Any) -> Iterator[tuple[str, Any]]:
    """As Module.named_modules(), but what torch.compile() wrapped keeps the name of its wrapper."""
    seen, waiting = set(), [("", root)]
    while waiting:
        name, module = waiting.pop()
        if is_a(module, Module) and id(module) not in seen:
            seen.add(id(module))
            yield name, module
            children = reversed(entries(uncompiled(module), "_modules"))
            waiting += [(".".join((name, key)) if name else str.__str__(key), child) for key, child in children]


def multiplies(module: Any) -> bool:
    """Whether it is a Linear or a convolution, quantized or not, or Hugging Face's Conv1D."""
    attributes = attributes_of(module)
    weight = dict(entries(module, "_parameters")).get("weight")
    if type(weight) is torch.nn.Parameter:
        with torch._C.DisableTorchFunction():
            has_matrix = TensorBase.dim(weight) >= 2
    else:
        names = [*attributes, *(name for table in ("_parameters", "_buffers", "_modules") for name, _ in entries(module, table))]
        has_matrix = any(is_a(name, str) and ("weight" in name or name in ("_packed_params", "parametrizations")) for name in names)
    return has_matrix and any(first in attributes and second in attributes for first, second in (("in_features", "out_features"), ("in_channels", "transposed"), ("nx", "nf")))


def repeated_blocks(root: Any) -> set[int]:
    """The id() of each Sequential that is a layer: its parts are of several classes, and a sibling has the same."""
    blocks: dict[tuple[Any, ...], list[int]] = {}
    for name, module in named_modules(root):
        parts = [id(type(child)) for _, child in entries(module, "_modules")]
        if type(module) is torch.nn.Sequential and len(set(parts)) > 1:
            blocks.setdefault((name.rpartition(".")[0], *parts), []).append(id(module))
    return {block for siblings in blocks.values() if len(siblings) > 1 for block in siblings}


def one_line(text: str) -> bytes:
    return " ".join(text.replace("\0", " ").split()).encode(errors="replace")


class Span:
    """The texts that begin and end a span, encoded ahead of the calls."""

    __slots__ = ("facts", "name", "beginning", "ending", "products")

    def __init__(self, name: bytes, facts: bytes = b"", multiplies: bool = False) -> None:
        self.facts, self.name = facts, name
        self.products: dict[Any, bytes | None] | None = {} if multiplies else None  # by the shapes of a call
        self.beginning, self.ending = facts + b"," + name, b"," + name


SILENT = Span(b"")  # stands for a module that has no span


class Model:
    """The spans of the modules within an outermost one, by their id(). It keeps none of them alive."""

    def __init__(self, root: Any) -> None:
        self.root = weakref.ref(root, partial(known_models.pop, id(root)))
        self.name = one_line(class_name(root))
        self.products: dict[Any, bytes | None] | None = {} if multiplies(root) else None
        self.strangers: dict[int, weakref.ref[Any]] = {}  # called within it, but not registered
        self.last_stranger_of_class: dict[str, weakref.ref[Any]] = {}
        self.read(root)

    def read(self, root: Any) -> None:
        spans: dict[int, Span] = {}
        references, weighty = [], False
        counts_buffers = bool(entries(uncompiled(root), "_modules"))  # a lone observer or loss has them too
        blocks = repeated_blocks(root)
        for name, module in named_modules(root):
            weighty = weighty or has_weights(uncompiled(module), counts_buffers)
            # An entry goes with its module, since another may get the same id.
            references.append(weakref.ref(module, partial(spans.pop, id(module))))
            if not name or (type(module) is torch.nn.Sequential and id(module) not in blocks):  # its children's names show it
                spans[id(module)] = SILENT
            else:
                spans[id(module)] = Span(one_line(name), b"type:" + one_line(class_name(module).replace(",", " ")).replace(b" ", b"_"), multiplies(module))
        self.spans, self.references, self.has_weights = spans, references, weighty

    def is_outdated(self, root: Any) -> bool:
        has_lost_module = len(self.spans) != len(self.references)  # which may have renumbered the others
        return has_lost_module or (not self.has_weights and bool(entries(root, "_parameters")))

    def may_have_gained(self, module: Any) -> bool:
        """Whether a module without a span is worth reading the model again. One that is made for each call is not."""
        last = self.last_stranger_of_class.get(name_of_class(type(module)))
        return id(module) not in self.strangers and (last is None or last() is not None)

    def span_after_search(self, module: Any, may_read: bool = True) -> Span | None:
        if id(module) not in self.spans and self.may_have_gained(module):
            if may_read:
                self.read(self.root())
            if id(module) not in self.spans:
                reference = weakref.ref(module, partial(self.strangers.pop, id(module)))
                self.strangers[id(module)] = self.last_stranger_of_class[name_of_class(type(module))] = reference
        return self.spans.get(id(module))


known_models: dict[int, Model] = {}


def model_of(root: Any) -> Model:
    model = known_models.get(id(root))
    if model is None or model.is_outdated(root):
        model = known_models[id(root)] = Model(root)
    return model


def size_facts(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bytes:
    candidates = [(True, keywords[key]) for key in TOKEN_ARGUMENTS if key in keywords]
    candidates += [(False, value) for value in (*arguments, *keywords.values())]
    with torch._C.DisableTorchFunction():
        for holds_tokens, value in candidates:
            if not is_a(value, Tensor) or TensorBase.is_nested.__get__(value):
                continue
            if type(value) is not Tensor and torch._C._dispatch_keys(value).has(torch._C.DispatchKey.Python):
                continue  # its shape may come from __torch_dispatch__
            shape = TensorBase.size(value)
            if len(shape) > 1:
                # Unlike the dtype's attribute, Tensor.is_floating_point() releases the GIL.
                if holds_tokens or (len(shape) == 2 and not TensorBase.dtype.__get__(value).is_floating_point):
                    return b"batch:%d length:%d" % (shape[0], shape[1])
                return b"batch:%d" % shape[0]
    return b""


def graph_nodes(results: Any) -> list[Any]:
    """The autograd nodes that lead to these tensors, apart from those that only store a gradient."""
    with torch._C.DisableTorchFunction():
        waiting = [TensorBase.grad_fn.__get__(each) for each in results if is_a(each, Tensor)]
    seen, nodes = {}, []
    while waiting:
        node = waiting.pop()
        if node is not None and id(node) not in seen:
            seen[id(node)] = node
            edges = node.next_functions
            if edges:
                nodes.append(node)
                waiting += [before for before, _ in edges]
    return nodes


if hasattr(ctypes.pythonapi, "PyFrame_GetVar"):
    read_variable = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)(("PyFrame_GetVar", ctypes.pythonapi))

    def variable(frame: FrameType, name: str) -> Any:
        try:
            return read_variable(frame, name)
        except NameError:
            return None

else:

    def variable(frame: FrameType, name: str) -> Any:
        """Before Python 3.12 a frame is read through a copy of all its variables, which it shares with locals()."""
        if "locals" in frame.f_code.co_names:
            return UNREADABLE
        copy = frame.f_locals
        value = copy.get(name)
        if sys.getrefcount(copy) == 3:  # the frame's, ours and the argument: no debugger holds it
            copy.clear()  # it would keep tensors alive
        return value


def stack_from(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def takes_self(code: CodeType) -> bool:
    return code.co_argcount > 0 and code.co_varnames[0] == "self"


known_loops: dict[int, CodeType] = {}


def mark_as_loops(frame: FrameType) -> None:
    """The methods that are running now drive a model, and are no pass of one."""
    known_loops.update({id(each.f_code): each.f_code for each in stack_from(frame) if takes_self(each.f_code)})


def is_loop(code: CodeType) -> bool:
    if code.co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR):
        return True  # other code runs while it is suspended
    trains = "backward" in code.co_names and "step" in code.co_names
    return code.co_name not in FORWARD_METHODS and (code.co_name == "generate" or trains or id(code) in known_loops)


class Method(NamedTuple):
    """A running method of a module."""

    frame: FrameType
    owner: Any
    name: str

    def size_facts(self) -> bytes:
        code = self.frame.f_code
        names = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
        return size_facts((), {name: variable(self.frame, name) for name in names})


def is_own_method(owner: object, name: str) -> bool:
    """Whether a module's class has it, which is not so for a decorator's wrapper."""
    return is_a(owner, Module) and any(base is not Module and name in members_of_class(base) for base in bases_of_class(type(owner)))


def running_methods(caller: FrameType | None) -> list[Method] | None:
    """The methods that could be a pass, innermost first. None while a model is being constructed or traced."""
    methods: list[Method] = []
    is_outside_loop = False
    for frame in stack_from(caller):
        if frame.f_globals.get("__name__") in TRACERS:
            return None
        code = frame.f_code
        owner = variable(frame, "self") if takes_self(code) else None
        name = code.co_name
        if is_a(owner, Module) and name == "__init__":
            return None
        # A loop's code tells what it is, even if its owner cannot be read. Hugging Face's generate() is such a one.
        if is_outside_loop or not (is_loop(code) if owner is UNREADABLE else is_own_method(owner, name)):
            continue
        is_outside_loop = is_loop(code)
        if not is_outside_loop:
            methods.append(Method(frame, owner, name))
        while is_outside_loop and methods and methods[-1].name.startswith("_"):
            methods.pop()  # the loop's own helpers
    return methods


def enclosing_method(module: Any, methods: list[Method]) -> tuple[Method, Model] | None:
    """The outermost method whose model holds the module. One that calls its own model's forward leaves the pass to that."""
    for index, method in reversed(list(enumerate(methods))):
        if method.owner is module or any(inner.owner is method.owner and inner.name == "forward" != method.name for inner in methods[:index]):
            continue
        model = model_of(method.owner)
        if model.span_after_search(module) is not None and model.has_weights:
            return method, model
    return None

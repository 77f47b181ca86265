"""Loads the module hook once the program imports torch. `dnnlens run --modules` puts this on PYTHONPATH.

Until then it imports next to nothing. It runs the sitecustomize that it hides.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # typing would slow the start of every Python
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(__file__)
loaded_code: list[Any] = []


def load(name: str) -> Any:
    """Runs a file beside this one, without a place on sys.path or a cache file."""
    module: Any = type(sys)(name)
    module.__file__ = os.path.join(FOLDER, name + ".py")
    with open(module.__file__, "rb") as source:
        code = compile(source.read(), module.__file__, "exec")
    loaded_code.append(code)
    sys.modules[name] = module
    exec(code, vars(module))
    return module


def install_hook() -> None:
    if "dnnlens_spans" not in sys.modules:
        load("dnnlens_models")
        load("dnnlens_products")
        load("dnnlens_spans").install()


def hide_hook_from_compiler() -> None:
    """After a graph break, torch.compile would compile each frame of the hook that it meets."""
    waiting = list(loaded_code)
    while waiting:
        code = waiting.pop()
        sys.modules["torch._dynamo.eval_frame"].skip_code(code)
        waiting += [inner for inner in code.co_consts if type(inner) is type(code)]


AFTER_IMPORT = {"torch": install_hook, "torch._dynamo": hide_hook_from_compiler}


class TorchFinder:
    """Finds these modules as the other finders do, and acts once each has been imported."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in AFTER_IMPORT or self not in sys.meta_path or not os.environ.get("DNNLENS_PRELOAD"):
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]  # an earlier one may be the caller
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        execute: Any = getattr(getattr(spec, "loader", None), "exec_module", None)

        def execute_and_act(module: Any) -> None:
            spec.loader.exec_module = execute
            execute(module)
            try:
                AFTER_IMPORT[name]()
            except Exception:
                pass  # without the library, or with a PyTorch that is too different, the program runs unreported

        if execute:
            spec.loader.exec_module = execute_and_act
        return spec


def run_hidden_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != FOLDER]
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

"""The one way in which this project compiles with numba."""

import contextlib
import functools
import hashlib
import inspect
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numba
from numba.core import cgutils, event

from arrays.jit.cache import SealedCache
from arrays.jit.routines import KernelCompiler, register, routine_flags
from arrays.jit.structs import numba_type

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no reference counts and no allocation: see structs.py
}
_ROUTINE, _ALLOCATING = routine_flags(_OPTIONS), routine_flags(_OPTIONS | {"_nrt": True})
_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from ((?:arrays|doa_sbl)\.[\w.]+) import", re.MULTILINE)
_kernels: set[Callable[..., Any]] = set()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk where a folder is writable."""
    # numba checks only the function's own file. Its cache is keyed by name, so the name carries the other files' state.
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)))
    compiled = numba.njit(**_OPTIONS, pipeline_class=KernelCompiler)(function)
    with contextlib.suppress(RuntimeError):
        compiled._cache = SealedCache(function)
    _kernels.add(compiled)
    return compiled


def routine(function: Function) -> Function:
    """Compile a function that only compiled code calls. It is cached as part of each kernel that uses it."""
    register(function, _ROUTINE, is_inlined=False)
    return function


def inlined(function: Function) -> Function:
    """As `routine`, for a few lines inside a hot loop."""
    register(function, _ROUTINE, is_inlined=True)
    return function


def allocating(function: Function) -> Function:
    """As `routine`, for a function that makes arrays of its own. It must not return them."""
    register(function, _ALLOCATING, is_inlined=False)
    return function


def address_of(compiled: Any) -> int:
    """Where a kernel that returns nothing lies in this process, compiled for the types that its annotations give."""
    result = _compile_as_annotated(compiled)
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def unchecked(compiled: Function) -> Function:
    """A kernel without numba's look at the arguments' types, which must be exactly those of its annotations."""
    return _compile_as_annotated(compiled).entry_point


def _compile_as_annotated(compiled: Any) -> Any:
    hints = get_type_hints(compiled.py_func, include_extras=True)
    kinds = tuple(numba_type(hint) for name, hint in hints.items() if name != "return")
    compiled.compile(kinds)
    return compiled.overloads[kinds]


@numba.extending.intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """call_at(address, arguments): call the kernel from `address_of` with a tuple of exactly its annotated types."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kinds, convention = arguments.types, context.call_conv
        function = builder.inttoptr(args[0], convention.get_function_type(numba.types.none, kinds).as_pointer())
        convention.call_function(builder, function, numba.types.none, kinds, cgutils.unpack_tuple(builder, args[1]))

    return numba.types.none(address, arguments), generate


@functools.cache
def _digest(path: Path) -> str:
    """A hash of a source file and of all the project's modules that it imports, at any depth."""
    source = path.read_bytes()
    imported = [_ROOT / (name.decode().replace(".", "/") + ".py") for name in _IMPORT.findall(source)]
    digests = "".join(_digest(module) for module in imported if module.is_file())
    return hashlib.sha256(source + digests.encode()).hexdigest()[:12]


class _CompileNotice(event.Listener):
    """Explains the wait, once a process."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"] in _kernels:
            self.given = True
            logging.getLogger("doa_sbl").warning("doa-sbl is compiling for this machine; that takes about 20 seconds.")

    def on_end(self, ended: event.Event) -> None:
        """Nothing to say."""


event.register("numba:compile", _CompileNotice())

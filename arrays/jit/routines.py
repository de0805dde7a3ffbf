"""Functions that only compiled code calls, optimised once as part of the kernel that uses them.

numba optimises each function with copies of all that it calls, and then makes machine code of them all. A deep call
tree is so compiled many times over. Here a routine stays bare LLVM code until a kernel gathers it.
"""

import functools
import gc
import inspect
import operator
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba import extending, types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import find_const, guard
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, fold_arguments, infer_global
from numba.core.untyped_passes import GenericRewrites


def register(function: Callable[..., Any], flags: compiler.Flags, *, is_inlined: bool) -> None:
    """Let kernels call `function`, which is compiled once for each set of its arguments' types."""

    @functools.cache
    def compile_for(kinds: tuple[Any, ...]) -> Any:
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _RoutineLibrary(target.codegen(), function.__qualname__)
        result = compiler.compile_extra(typing, target, function, kinds, None, flags, {}, library, _Compiler)
        if is_inlined:
            library.get_function(result.fndesc.llvm_func_name).add_function_attribute("alwaysinline")
        return result

    class Call(AbstractTemplate):
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            python = inspect.signature(function)
            kinds = fold_arguments(python, args, keywords, _given, _omitted, None)
            return compile_for(kinds).signature.replace(pysig=python)

    infer_global(function, types.Function(Call))

    @extending.lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = compile_for(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, args)


def routine_flags(options: dict[str, Any]) -> compiler.Flags:
    """From the options of `njit`."""
    flags = _SharedFlags()
    cpu_target.options.parse_as_flags(flags, options | {"nopython": True, "no_cpython_wrapper": True})
    flags.no_compile = True
    return flags


class _SharedFlags(compiler.Flags):
    """numba hashes and compares the flags, option by option, at every operator that it types."""

    __hash__, __eq__ = object.__hash__, object.__eq__

    def copy(self) -> "_SharedFlags":
        return self


def _given(index: int, parameter: inspect.Parameter, kind: Any) -> Any:
    return types.unliteral(kind)


def _omitted(index: int, parameter: inspect.Parameter, default: Any) -> Any:
    return cpu_target.typing_context.resolve_value_type(default)


class _RoutineLibrary(JITCodeLibrary):
    def add_llvm_module(self, module: llvm.ModuleRef) -> None:
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> None:
        raise TypeError(f"{self.name} is a routine. Compile its caller with `kernel`, or with `KernelCompiler`.")


class _KernelLibrary(JITCodeLibrary):
    _linking_libraries: list[Any]

    def finalize(self) -> None:
        self._exported = {function.name for function in self.get_defined_functions()}
        pending, met, self._linking_libraries = self._linking_libraries, set(), []
        for library in pending:
            if not isinstance(library, _RoutineLibrary):
                self._linking_libraries.append(library)
            elif library not in met:
                met.add(library)
                pending += library._linking_libraries
                self._final_module.link_in(library._final_module, preserve=True)
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if function.name not in self._exported:
                function.linkage = llvm.Linkage.internal
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_unrolling = tuning.loop_interleaving = False  # most loops run a few times, over explicit vectors
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Squares(FunctionPass):
    """Makes x**2 a product. numba makes it a loop, which only unrolling would remove."""

    _name = "squares"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for power in block.find_exprs("binop"):
                exponent = guard(find_const, state.func_ir, power.rhs) if power.fn is operator.pow else None
                if type(exponent) is int and exponent == 2:
                    power.fn, power.rhs, power.static_rhs = operator.mul, power.lhs, power.static_lhs
        return True


class _Compiler(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        (passes,) = super().define_pipelines()
        passes.add_pass_after(_Squares, GenericRewrites)
        passes.finalize()
        return [passes]


class KernelCompiler(_Compiler):
    """The `pipeline_class` of a function that calls routines."""

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects that last, and each collection would visit them all
        try:
            return super().compile_extra(func)
        finally:
            if was_collecting:
                gc.enable()

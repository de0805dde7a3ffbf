"""Lets a test call routines. Unlike `kernel`, it keeps nothing on disk."""

import numba

from arrays.jit.routines import KernelCompiler

compiled = numba.njit(pipeline_class=KernelCompiler)

"""How this project compiles: the wrapper, records and explicit vectors. All use of numba's internals is here."""

"""Compiles a C++ port with the clang and Enzyme inside `enzyme-ad`, and runs it.

This runs in the peer's virtual environment: `enzyme_host.py PORT small|large CLANG-OPTION...`.
"""

import ctypes
import importlib
import sys
from pathlib import Path


def main(port: str, size: str, *options: str) -> None:
    # The compiled code finds its libraries among this process's global symbols.
    ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
    # By name, because only this environment has them.
    jax, enzyme = importlib.import_module("jax"), importlib.import_module("enzyme_ad.jax")
    # Stay on the main thread, whose allocator is the one that an ordinary program has.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    source = f'#include "{port}"\n#include "{Path(port).with_name("enzyme_main.hpp")}"\n'
    shapes = [jax.core.ShapedArray([1], "float32")]

    def serve(large: object) -> object:
        return enzyme.cpp_call(large, out_shapes=shapes, source=source, fn="serve", argv=options)

    jax.block_until_ready(jax.jit(serve)(jax.numpy.array([size == "large"], "float32")))


if __name__ == "__main__":
    main(*sys.argv[1:])

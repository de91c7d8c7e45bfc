"""`crm compile`."""

import os

from .terminal import Jobs, err, out


def compile(jobs: Jobs = None) -> None:
    """Compile all built-in methods now, so that no later run on a server or in an image has to wait."""
    os.environ.setdefault("NUMBA_CPU_NAME", "generic")  # before Numba is imported, here and in the workers
    from crm.precompile import compile_all

    folder = compile_all(jobs, err.print)
    out.print(f"The compiled code is in {folder}")

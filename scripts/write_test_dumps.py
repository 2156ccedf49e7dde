#!/usr/bin/env python3
"""Has jax write the files of testdata/dumps: one small function, in each form that it dumps.

Needs jax. The tests read these files, so that hlorun's schema is held to XLA's own.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

DUMPS = Path(__file__).resolve().parents[1] / "testdata/dumps"

# XLA's flags, and for each file that is kept, the end of its name.
RUNS = {
    "--xla_dump_hlo_snapshots": {"snapshot.pb": "snapshot.*.pb"},
    "--xla_dump_hlo_as_text": {"before.txt": "before_optimizations.txt"},
    "--xla_dump_hlo_as_proto": {"after.hlo.pb": "after_optimizations.hlo.pb"},
    "--xla_dump_hlo_unoptimized_snapshots": {"framed.pb": "unoptimized_snapshot.pb"},
    "--xla_dump_hlo_unoptimized_snapshots --xla_dump_hlo_as_text": {
        "unoptimized.txt": "unoptimized_snapshot.txt"
    },
}


def run_function() -> None:
    import jax
    import jax.numpy as jnp
    import numpy as np

    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")

    def layer(x: Any, w: Any, keep: Any, steps: Any) -> Any:
        y = jax.lax.fori_loop(0, steps.astype(jnp.int32), lambda _, y: y @ w.astype(y.dtype), x)
        return jnp.where(keep, y, 0).sum(0), jnp.argsort(x[0])

    arguments = (
        np.array([[3, 1], [-2, 5], [7, 4]], np.float32),
        np.array([[1, 2], [0, -1]], jnp.bfloat16),
        np.array([[True, False], [True, True], [False, True]]),
        np.array(3, jnp.int4),
    )
    jax.block_until_ready(jax.jit(layer)(*arguments))
    lowered = jax.jit(layer).lower(*arguments)
    (DUMPS / "module.pb").write_bytes(lowered.compiler_ir("hlo").as_serialized_hlo_module_proto())
    (DUMPS / "pretty.mlir").write_text(lowered.as_text(debug_info=True))
    generic = lowered.compiler_ir().operation.get_asm(print_generic_op_form=True)
    (DUMPS / "generic.mlir").write_text(generic)


def main() -> None:
    DUMPS.mkdir(exist_ok=True)
    for flags, kept in RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"XLA_FLAGS": f"--xla_dump_to={folder} {flags}"}
            subprocess.run([sys.executable, __file__, "run"], env=environment, check=True)
            for name, ending in kept.items():
                shutil.copy(next(Path(folder).glob(f"*jit_layer*{ending}")), DUMPS / name)


if __name__ == "__main__":
    run_function() if sys.argv[1:] == ["run"] else main()

#!/usr/bin/env python3
"""Writes testdata/exports with the installed jax: each file, its inputs and JAX's result."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

import jax
import jax.numpy as jnp
import numpy as np
from jax import export, lax
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxlib.mlir.dialects import stablehlo

FOLDER = Path(__file__).resolve().parents[1] / "testdata/exports"
MESH = jax.make_mesh((2, 2), ("x", "y"), axis_types=(AxisType.Auto,) * 2)
RANDOM = np.random.default_rng(0)

jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
jax.config.update("jax_traceback_in_locations_limit", 1)


def values(*sizes: int) -> Any:
    return RANDOM.standard_normal(sizes, np.float32)


def save(file: str, contents: bytes, function: Callable[..., Any], *arguments: Any) -> None:
    (FOLDER / file).write_bytes(contents)
    stem = FOLDER / Path(file).stem
    np.savez(f"{stem}.in.npz", *jax.tree.leaves(arguments))
    np.savez(f"{stem}.out.npz", *jax.tree.leaves(jax.jit(function)(*arguments)))


def save_export(function: Callable[..., Any], sizes: Any, *arguments: Any, **options: Any) -> None:
    specs = export.symbolic_args_specs(arguments, sizes)
    exported = export.export(jax.jit(function), **options)(*specs)
    save(f"{function.__name__}.jaxexport", exported.serialize(), function, *arguments)


def layer(params: Any, _unused: Any, x: Any) -> Any:
    return jnp.tanh(x @ params["w"] + params["bias"]).mean(0), x.shape[0] + 1


def windows(x: Any) -> Any:
    half = x.shape[0] // 2
    middle = lax.dynamic_slice_in_dim(x, jnp.argmax(x[:, 0]), half)
    best, _ = lax.top_k(x.T, half)
    totals = lax.scan(lambda total, row: (total + row, total), x[0], x)[1]
    sums = lax.reduce_window(x, 0.0, lax.add, (half, 1), (1, 1), "VALID")
    bits = lax.rng_bit_generator(jnp.zeros(4, jnp.uint32), (half,))[1]
    return middle, best, totals, sums, jnp.pad(x, ((half, 0), (0, 0))), jnp.zeros_like(bits)


def filtered(x: Any, kernel: Any, matrices: Any) -> Any:
    smooth = lax.conv_general_dilated(x, kernel, (2,), "SAME")
    return smooth, jnp.linalg.solve(matrices + 4 * jnp.eye(3), jnp.ones((3, 1)))


def platforms(x: Any) -> Any:
    return lax.platform_dependent(x, cpu=jnp.negative, default=jnp.abs), jnp.linalg.qr(x)[1] ** 2


def sharded(x: Any) -> Any:
    x = lax.with_sharding_constraint(x.astype(jnp.float8_e4m3fn), NamedSharding(MESH, P("x")))
    return jax.shard_map(
        lambda piece: lax.psum(piece, "y"), mesh=MESH, in_specs=P("x", "y"), out_specs=P("x")
    )(x.astype(jnp.float32))


def mixture(x: Any, image: Any) -> Any:
    mask = np.array([1, 0, 0, 0, 0, 1, 1, 0, 1], bool)
    picked = jnp.where(mask, x, x[jnp.argsort(x)]).at[np.array([1, 4])].add(2.5)
    grown = lax.while_loop(lambda y: y.sum() < 50, lambda y: y + abs(x), picked)
    blurred = lax.conv(image, np.float32([[[[1, 2], [3, 4]]]]), (1, 1), "SAME")
    return grown, jnp.where(mask[:3], 1, 2), jnp.fft.rfft(x), blurred[0, 0] @ image[0, 0]


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    params = {"w": values(3, 2), "bias": values(2)}
    save_export(layer, (None, None, "b, _"), params, values(7), values(5, 3))
    save_export(windows, ("2*n, _",), values(6, 2))
    arrays = values(2, 1, 7), values(2, 1, 3), values(2, 3, 3)
    save_export(filtered, ("b, _, n", None, "b, _, _"), *arrays)
    save_export(platforms, None, values(3, 3), platforms=("tpu", "cpu"))
    save_export(sharded, None, values(4, 4))
    symbolic = export.deserialize(bytearray((FOLDER / "windows.jaxexport").read_bytes()))
    save("bare.mlirbc", symbolic.mlir_module_serialized, windows, values(4, 2))
    arguments = values(9), values(1, 1, 4, 4)
    text = jax.jit(mixture).lower(*arguments).as_text(debug_info=True)
    for version in ("0.9.0", "0.14.0", "1.0.0", stablehlo.get_current_version()):
        contents = stablehlo.serialize_portable_artifact_str(text, version)
        save(f"mixture-{version}.mlirbc", contents, mixture, *arguments)


if __name__ == "__main__":
    main()

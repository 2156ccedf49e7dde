"""Real XLA, by way of jaxlib, as a peer for the other scripts."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax._src.lib import _jax, xla_client
from jaxlib._hlo import hlo_module_from_text

jax.config.update("jax_enable_x64", True)


class Module:
    """HLO text, which reaches XLA's CPU backend as StableHLO and so loses its layouts."""

    def __init__(self, text: str) -> None:
        self._proto = hlo_module_from_text(text).as_serialized_hlo_module_proto()
        self._stablehlo = _jax.mlir.hlo_to_stablehlo(self._proto)

    def parameters(self) -> list[tuple[tuple[int, ...], Any]]:
        """The sizes and the NumPy type of each."""
        shapes = xla_client.XlaComputation(self._proto).program_shape().parameter_shapes()
        return [(shape.dimensions(), shape.numpy_dtype()) for shape in shapes]

    def prepare(self, arguments: Sequence[Any], **flags: Any) -> Callable[[], list[Any]]:
        """Compiles, and returns a function that runs once on these arguments."""
        device = jax.devices("cpu")[0]
        options = xla_client.CompileOptions()
        options.env_option_overrides = list(flags.items())
        devices = xla_client.DeviceList((device,))
        executable = device.client.compile_and_load(self._stablehlo, devices, options)
        placed = [jax.device_put(argument, device) for argument in arguments]

        def run() -> list[Any]:
            shards = executable.execute_sharded(placed).disassemble_into_single_device_arrays()
            return [np.asarray(shard[0]) for shard in shards]

        return run


def load_npz(path: Any, types: Sequence[Any]) -> list[Any]:
    """The types restore those that NumPy saves as raw bytes."""
    with np.load(path) as archive:
        return [archive[name].view(dtype) for name, dtype in zip(archive.files, types, strict=True)]

"""JAX's functions. JAX gives the result, and hlorun judges it by the lowered program."""

import contextlib
import functools
import inspect
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hlorun import _arrays, _binary

Function = Callable[..., Any]

HEADING = "// Written by hlorun.save_case.\n"
JIT_OPTIONS = (
    "static_argnums",
    "static_argnames",
    "donate_argnums",
    "donate_argnames",
    "in_shardings",
    "out_shardings",
)
# A saved case cannot have these, which are for one run.
ONE_RUN = ("report", "junit", "html", "trace", "record", "dump_to", "plugin", "pjrt_option")


def _is_array(leaf: Any) -> bool:
    import jax

    return isinstance(leaf, jax.Array | np.ndarray | np.number | np.bool_)


def _on_host(leaf: Any) -> Any:
    """A copy, with the type that the lowered program has for it."""
    import jax

    dtype = getattr(leaf, "dtype", None)
    if dtype == jax.dtypes.float0:
        return np.zeros(leaf.shape, bool)
    if dtype is not None and jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key):
        leaf = jax.random.key_data(leaf)
    return _arrays.raw(np.array(leaf, jax.dtypes.canonicalize_dtype(leaf.dtype)))


def _jitted(function: Function, options: dict[str, Any]) -> Function:
    """Takes the options that are jit's."""
    import jax

    own = {name: options.pop(name) for name in JIT_OPTIONS if name in options}
    return function if hasattr(function, "lower") and not own else jax.jit(function, **own)


def _keywords(function: Function, options: dict[str, Any]) -> dict[str, Any]:
    """Takes the options that are the function's."""
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    parameters = inspect.signature(function).parameters.values()
    own = [each.name for each in parameters if each.kind in named and each.name in options]
    return {name: options.pop(name) for name in own} | dict(options.pop("kwargs", {}))


@contextlib.contextmanager
def _constants_embedded() -> Iterator[None]:
    """A newer jax would make further arguments of the large arrays that a function closes over."""
    import jax

    setting = "jax_embedded_constants_max_bytes"
    with contextlib.ExitStack() as stack:
        if setting in jax.config.values:
            stack.callback(jax.config.update, setting, jax.config.values[setting])
            jax.config.update(setting, -1)
        yield


class _Call:
    """The program and the inputs of a call. It must be made before any of them is donated."""

    def __init__(self, jitted: Function, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
        import jax

        # All but the arrays are closed over, so it does not matter which of them are static.
        leaves, tree = jax.tree.flatten((args, kwargs))

        def program(args: Any, kwargs: Any) -> Any:
            traced = iter(jax.tree.leaves((args, kwargs)))
            args, kwargs = tree.unflatten(next(traced) if _is_array(x) else x for x in leaves)
            return jitted(*args, **kwargs)

        program.__name__ = self.name = getattr(jitted, "__name__", "function")
        arrays = tree.unflatten(leaf if _is_array(leaf) else None for leaf in leaves)
        with _constants_embedded():
            self.text = jax.jit(program, keep_unused=True).lower(*arrays).as_text(debug_info=True)
        self.inputs = [_on_host(leaf) for leaf in leaves if _is_array(leaf)]
        self.outputs: list[Any] = []
        self.paths: list[str] = []
        self.defaults = {"tf32": jax.default_backend() == "gpu"}

    def record(self, result: Any) -> "_Call":
        import jax

        for path, leaf in jax.tree.leaves_with_path(result):
            self.paths.append("result" + jax.tree_util.keystr(path))
            self.outputs.append(_on_host(leaf))
        if not self.outputs:
            raise _binary.Error(f"{self.name} returns no array, so there is nothing to compare", 2)
        return self

    def _flags(self, options: Mapping[str, Any]) -> list[str]:
        options = {**self.defaults, **options}
        if isinstance(options.get("ignore_outputs"), list | tuple):
            numbers = {path: number for number, path in enumerate(self.paths)}
            options["ignore_outputs"] = [numbers.get(x, x) for x in options["ignore_outputs"]]
        return _binary.flags_of(options)

    def save(self, path: Path, options: Mapping[str, Any]) -> Path:
        """Replaces only an earlier case of its own, and that once all its files are whole."""
        inputs, outputs = (path.with_suffix(f".{side}.npz") for side in ("in", "out"))
        if not (path.is_file() and path.read_bytes().startswith(HEADING.encode())):
            for file in filter(Path.exists, (path, inputs, outputs)):
                raise FileExistsError(f"{file} is in the way, and save_case did not write it")
        flags = (flag.replace('"', r"\"").split("=", 1) for flag in self._flags(options))
        quoted = " ".join("=".join([name, *(f'"{x}"' for x in value)]) for name, *value in flags)
        directives = {"flags": quoted, "input": f"@{inputs.name}" if self.inputs else ""}
        directives["expect"] = f"@{outputs.name}"
        if any(len(value.splitlines()) > 1 for value in directives.values()):
            raise ValueError("a case's name and options cannot hold a line break")
        lines = (f"// {name}: {value}\n" for name, value in directives.items() if value)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            Path(folder, path.name).write_text(HEADING + "".join(lines) + self.text, "utf-8")
            np.savez(Path(folder, inputs.name), *self.inputs)
            np.savez(Path(folder, outputs.name), *self.outputs)
            for file in (inputs, outputs, path):
                os.replace(Path(folder, file.name), file)
        return path

    def judge(self, options: Mapping[str, Any]) -> _binary.Verdict:
        __tracebackhide__ = True
        flags = self._flags({**options, "report": None})
        with tempfile.TemporaryDirectory() as folder:
            case = self.save(Path(folder, "case.mlir"), {})
            flags += [f"--input=@{folder}/case.in.npz"] if self.inputs else []
            flags.append(f"--expected=@{folder}/case.out.npz")
            try:
                reports = _binary.call(case, *flags, report=options.get("report"))
            except _binary.Mismatch as mismatch:
                said = str(mismatch).replace(str(case), self.name)
                said = said.replace("the expected value", "JAX's result, which is `expected` here")
                # The binary has no name for a lone result.
                raise _binary.Mismatch(
                    said.replace("\nthe result ", f"\n{self.paths[0]} ")
                ) from None
        worst = max(reports, key=lambda report: report["margin"] or 0)
        said = worst["messages"].replace(str(case), self.name) + worst["output"]
        fields = {name: worst[name] for name in ("verdict", "margin", "sensitivity", "warnings")}
        return _binary.Verdict(**fields, messages=said)


def _call_sparing(function: Function, args: tuple[Any, ...], options: dict[str, Any]) -> _Call:
    """The function gets copies, so the caller keeps what it donates."""
    import jax

    kwargs = _keywords(function, options)
    jitted = _jitted(function, options)
    call = _Call(jitted, args, kwargs)
    leaves, tree = jax.tree.flatten((args, kwargs))
    args, kwargs = tree.unflatten(x.copy() if isinstance(x, jax.Array) else x for x in leaves)
    return call.record(jitted(*args, **kwargs))


def check(function: Function, /, *args: Any, **options: Any) -> _binary.Verdict:
    """Runs `jax.jit(function)` and hlorun, and raises Mismatch if more than rounding differs.

    An option is a keyword argument of the function, an option of `jax.jit`, or a flag of hlorun's.
    """
    __tracebackhide__ = True
    return _call_sparing(function, args, options).judge(options)


def save_case(
    path: str | os.PathLike[str], function: Function, /, *args: Any, **options: Any
) -> Path:
    """Writes a case for `hlorun --check`, with these inputs and JAX's result in files beside it."""
    file = Path(path)
    file = file if file.suffix in (".hlo", ".mlir") else file.with_name(f"{file.name}.mlir")
    return _call_sparing(function, args, options).save(file, options)


@functools.cache
def _nan_finder() -> Function:
    import jax
    import jax.numpy as jnp

    def has_nan(leaves: list[Any]) -> Any:
        floats = (leaf for leaf in leaves if jnp.issubdtype(leaf.dtype, jnp.inexact))
        return functools.reduce(jnp.logical_or, (jnp.isnan(leaf).any() for leaf in floats), False)

    finder: Function = jax.jit(has_nan)
    return finder


def watch(
    function: Function,
    /,
    *,
    every: int = 100,
    folder: str | os.PathLike[str] = "hlorun-cases",
    **options: Any,
) -> Function:
    """Wraps a step. It checks the first call and each `every`-th after it, and saves a case for
    one that fails and for the first that gives a NaN. It warns of those, and lets the run go on."""
    import jax

    if every < 1:
        raise ValueError("every must be at least 1")
    jitted = _jitted(function, options)
    kept = {name: value for name, value in options.items() if name not in ONE_RUN}
    count, has_seen_nan = 0, False

    def save(call: _Call, step: int, why: str, **more: Any) -> None:
        stem = f"{''.join(c if c.isalnum() else '_' for c in call.name)}-{step}"
        path, attempt = Path(folder, f"{stem}.mlir"), 1
        while path.exists():
            path = Path(folder, f"{stem}-{(attempt := attempt + 1)}.mlir")
        warnings.warn(
            f"step {step} is saved as {call.save(path, kept | more)}: {why}", stacklevel=3
        )

    @functools.wraps(function, updated=())
    def watched(*args: Any, **kwargs: Any) -> Any:
        nonlocal count, has_seen_nan
        step, count = count, count + 1
        call = _Call(jitted, args, kwargs) if step % every == 0 else None
        result = jitted(*args, **kwargs)
        if call is not None:
            try:
                call.record(result).judge(options)
            except _binary.Mismatch as mismatch:
                save(call, step, str(mismatch))
        arrays = [leaf for leaf in jax.tree.leaves(result) if isinstance(leaf, jax.Array)]
        if has_seen_nan or not _nan_finder()(arrays):
            return result
        has_seen_nan = True
        given = (x for x in jax.tree.leaves((args, kwargs)) if isinstance(x, jax.Array))
        if call is None and any(array.is_deleted() for array in given):
            lost = f"step {step} gave the first NaN, but donated its arguments; every=1 saves it"
            warnings.warn(lost, stacklevel=2)
        else:
            call = call or _Call(jitted, args, kwargs).record(result)
            save(call, step, "it gave the first NaN", find_nan=True)
        return result

    return watched

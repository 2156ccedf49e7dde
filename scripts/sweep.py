"""Short programs across jax.numpy, lax and jax.scipy, to look for ops that are out of line.

Each takes square matrices of f32 in (-1, 1), as many as it has parameters.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax, nn, random
from jax.scipy import linalg, ndimage, signal, special, stats

SIDES = (96, 768)


def indices(x: Any, bound: int) -> Any:
    return (jnp.abs(x) * 99991).astype(jnp.int32) % bound


def narrow(x: Any, dtype: Any = jnp.uint8) -> Any:
    return (jnp.abs(x) * 127).astype(dtype)


def definite(x: Any) -> Any:
    return x + x.T + 2 * len(x) * jnp.eye(len(x))


def images(x: Any) -> Any:
    return x.reshape(2, -1, len(x) // 8, 8)


def convolve(x: Any, w: Any, **options: Any) -> Any:
    filters = w.ravel()[: 9 * 8 * 16].reshape(3, 3, 8, 16)
    options = {"window_strides": (1, 1), "padding": [(1, 1)] * 2} | options
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(images(x), filters, dimension_numbers=layout, **options)


def max_pool(x: Any) -> Any:
    return lax.reduce_window(images(x), -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")


def gradient(f: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: jax.grad(lambda x: (f(x) ** 2).sum())(x)


def rows_in_turn(step: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    return lambda x: lax.fori_loop(1, len(x), step, x)


def linear_recurrence(a: Any, b: Any) -> Any:
    return lax.associative_scan(lambda p, q: (p[0] * q[0], q[0] * p[1] + q[1]), (a, b))[1]


def key(x: Any) -> Any:
    return random.key(indices(x[0, 0], 1000))


def count_down(row: Any) -> Any:
    def step(state: Any) -> Any:
        return state[0] - 1, state[1].at[state[0]].set(0)

    return lax.while_loop(lambda state: state[0] > 0, step, (indices(row[0], 32), row))[1]


PROGRAMS: dict[str, Callable[..., Any]] = {
    # Elementwise
    "arcsin": lambda x: jnp.arcsin(x),
    "arctan2": lambda x, y: jnp.arctan2(x, y),
    "arcsinh": lambda x: jnp.arcsinh(x),
    "arctanh": lambda x: jnp.arctanh(x * 0.9),
    "cbrt": lambda x: jnp.cbrt(x),
    "cosh": lambda x: jnp.cosh(x),
    "tan": lambda x: jnp.tan(x),
    "sinc": lambda x: jnp.sinc(x),
    "expm1": lambda x: jnp.expm1(x),
    "log10": lambda x: jnp.log10(x + 2),
    "power": lambda x, y: (x + 2) ** y,
    "hypot": lambda x, y: jnp.hypot(x, y),
    "logaddexp": lambda x, y: jnp.logaddexp(x, y),
    "remainder": lambda x, y: jnp.remainder(x, y + 2),
    "round": lambda x: jnp.round(x * 64),
    "frexp": lambda x: jnp.frexp(x),
    "nextafter": lambda x, y: jnp.nextafter(x, y),
    "nan_to_num": lambda x: jnp.nan_to_num(jnp.log(x)),
    "integer division": lambda x, y: indices(x, 9999) // (indices(y, 99) + 1),
    "gcd": lambda x, y: jnp.gcd(indices(x, 999), indices(y, 999)),
    "population count": lambda x: lax.population_count(indices(x, 9999)),
    "complex exp": lambda x, y: jnp.exp(x + 1j * y),
    "complex log": lambda x, y: jnp.log(x + 1j * y),
    "complex sqrt": lambda x, y: jnp.sqrt(x + 1j * y),
    "complex division": lambda x, y: (x + 1j * y) / (y + 2 + 1j * x),
    "complex abs": lambda x, y: jnp.abs(x + 1j * y),
    "half precision": lambda x: jnp.tanh(x.astype(jnp.float16)),
    "polyval": lambda x, y: jnp.polyval(y[0, :12], x),
    # Special functions and statistics
    "erf": lambda x: special.erf(x),
    "erfinv": lambda x: special.erfinv(x * 0.9),
    "gammaln": lambda x: special.gammaln(x + 2),
    "digamma": lambda x: special.digamma(x + 2),
    "gammainc": lambda x, y: special.gammainc(x + 2, y + 2),
    "betainc": lambda x, y: special.betainc(x[:32] + 2, 3.0, jnp.abs(y[:32])),
    "i0e": lambda x: special.i0e(x),
    "log_ndtr": lambda x: special.log_ndtr(x),
    "ndtri": lambda x: special.ndtri(x * 0.4 + 0.5),
    "xlogy": lambda x, y: special.xlogy(x, y + 2),
    "logsumexp": lambda x: special.logsumexp(x, 0),
    "t logpdf": lambda x, y: stats.t.logpdf(x, y + 3),
    "normal cdf": lambda x: stats.norm.cdf(x),
    "rankdata": lambda x: stats.rankdata(x[:16].ravel()),
    # Networks
    "gelu": lambda x: nn.gelu(x, approximate=False),
    "softplus": lambda x: nn.softplus(x),
    "log_softmax of columns": lambda x: nn.log_softmax(x, 0),
    "standardize": lambda x: nn.standardize(x),
    "one_hot": lambda x: nn.one_hot(indices(x[0], len(x)), len(x)),
    "softmax gradient": gradient(nn.softmax),
    "max pool": max_pool,
    "max pool gradient": gradient(max_pool),
    "strided convolution": lambda x, w: convolve(x, w, window_strides=(2, 2)),
    "dilated convolution": lambda x, w: convolve(x, w, rhs_dilation=(2, 2)),
    "transposed convolution": lambda x, w: convolve(x, w, lhs_dilation=(2, 2)),
    "convolution gradient": lambda x, w: gradient(lambda w: convolve(x, w))(w),
    "resize linear": lambda x: jax.image.resize(x, (len(x) * 2, len(x) // 2), "linear"),
    "resize nearest": lambda x: jax.image.resize(x, (len(x) * 2,) * 2, "nearest"),
    # Reductions
    "sum": lambda x: x.sum(),
    "product of rows": lambda x: (1 + x / 64).prod(1),
    "sum of threes": lambda x: x.reshape(-1, 3).sum(1),
    "sum of a middle axis": lambda x: x.reshape(len(x), -1, 4).sum(1),
    "argmax": lambda x: x.argmax(),
    "argmax of rows": lambda x: x.argmax(1),
    "argmin of columns": lambda x: x.argmin(0),
    "any": lambda x: (x > 0.999).any(0),
    "count_nonzero": lambda x: jnp.count_nonzero(x > 0, 1),
    "nanmean": lambda x: jnp.nanmean(jnp.sqrt(x), 1),
    "norm": lambda x: jnp.linalg.norm(x, axis=0),
    # XLA rounds, where it should truncate, a convert that it fuses into this reduction.
    "byte maximum": lambda x: jnp.floor(jnp.abs(x) * 127).astype(jnp.uint8).max(1),
    "trace": lambda x: jnp.trace(x),
    "cov": lambda x: jnp.cov(x),
    "trapezoid": lambda x: jnp.trapezoid(x),
    "distances": lambda x: jnp.abs(x[:, None, :16] - x[None, :, :16]).sum(2),
    "moving mean": lambda x: lax.reduce_window(x, 0.0, lax.add, (1, 32), (1, 1), "SAME"),
    # Running totals
    "cumsum": lambda x: x.cumsum(),
    "cumsum of columns": lambda x: x.cumsum(0),
    "cummax reversed": lambda x: lax.cummax(x, 1, reverse=True),
    "cumprod reversed": lambda x: lax.cumprod(1 + x / 64, 1, reverse=True),
    "cumlogsumexp": lambda x: lax.cumlogsumexp(x, 1),
    "associative_scan": lambda x: lax.associative_scan(jnp.maximum, x.ravel()),
    "associative_scan of rows": lambda x: lax.associative_scan(jnp.add, x, axis=1),
    "linear recurrence": linear_recurrence,
    "unwrap": lambda x: jnp.unwrap(x * 3),
    # Sorting and searching
    "sort rows": lambda x: jnp.sort(x, 1),
    "sort columns": lambda x: jnp.sort(x, 0),
    "sort eights": lambda x: jnp.sort(x.reshape(-1, 8), 1),
    "argsort": lambda x: jnp.argsort(x.ravel()),
    "lexsort": lambda x, y: jnp.lexsort((x[:32].ravel(), indices(y[:32], 9).ravel())),
    "top_k": lambda x: lax.top_k(x, 8),
    "top_k of many": lambda x: lax.top_k(x, 80),
    "median": lambda x: jnp.median(x, 1),
    "partition": lambda x: jnp.partition(x, 5)[:, 5],
    "searchsorted": lambda x: jnp.searchsorted(jnp.sort(x[0]), x),
    "interp": lambda x, y: jnp.interp(x, jnp.linspace(-1, 1, len(x)), y[0]),
    "unique": lambda x: jnp.unique(indices(x[:32], 500), size=500, fill_value=0),
    "isin": lambda x: jnp.isin(indices(x, 999), indices(x[0, :50], 999)),
    "nonzero": lambda x: jnp.nonzero(x > 0.9, size=x.size // 32),
    "histogram": lambda x: jnp.histogram(x, 64, (-1, 1))[0],
    "bincount": lambda x: jnp.bincount(indices(x, 256).ravel(), length=256),
    # Moving data
    "transpose": lambda x: x.T,
    "transpose bytes": lambda x: narrow(x).T,
    "channels last": lambda x: narrow(x).reshape(3, -1).T,
    "channels first": lambda x: narrow(x).reshape(-1, 3).T,
    "flip": lambda x: x[:, ::-1],
    "flip channels": lambda x: narrow(x).reshape(-1, 3)[:, ::-1],
    "rot90": lambda x: jnp.rot90(x),
    "roll": lambda x: jnp.roll(x, (5, 7), (0, 1)),
    "roll by a value": lambda x: jnp.roll(x, indices(x[0, 0], 50), 1),
    "tile": lambda x: jnp.tile(x, (2, 2)),
    "repeat": lambda x: jnp.repeat(x, 3, 1),
    "stack last": lambda x, y: jnp.stack([x, y, x * y], -1),
    "every third": lambda x: x[:, ::3],
    "pad reflect": lambda x: jnp.pad(x, 9, "reflect"),
    "pad edge": lambda x: jnp.pad(x, 9, "edge"),
    "pad interior": lambda x: lax.pad(x, 0.0, [(0, 0, 1)] * 2),
    "tril": lambda x: jnp.tril(x),
    "diagonal": lambda x: jnp.diag(jnp.diag(x)),
    "diff": lambda x: jnp.diff(x, 3),
    "gradient": lambda x: jnp.gradient(x),
    "packbits": lambda x: jnp.packbits(x > 0),
    "unpackbits": lambda x: jnp.unpackbits(narrow(x)),
    "view as bytes": lambda x: x.view(jnp.uint8),
    "space to depth": lambda x: x.reshape(len(x) // 2, 2, -1, 2).transpose(0, 2, 1, 3),
    "kron": lambda x, y: jnp.kron(x, y[:2, :2]),
    "patches": lambda x: lax.conv_general_dilated_patches(x[None, None], (3, 3), (1, 1), "SAME"),
    # Indexing
    "take rows": lambda x: x[indices(x[0], len(x))],
    "take columns": lambda x: x[:, indices(x[0], len(x))],
    "take_along_axis": lambda x, y: jnp.take_along_axis(x, indices(y, len(x)), 1),
    "take elements": lambda x, y: x[indices(x, len(x)), indices(y, len(x))],
    "segment_sum": lambda x: jax.ops.segment_sum(x, indices(x[0], 16), 16),
    "segment_max": lambda x, y: jax.ops.segment_max(x.ravel(), indices(y, 50).ravel(), 50),
    "add to columns": lambda x: x.at[:, indices(x[0], len(x))].add(x),
    "set a stride": lambda x: x.at[::2, ::2].set(0),
    "take gradient": gradient(lambda x: x[:, indices(x[0], len(x))]),
    "map_coordinates": lambda x, y: ndimage.map_coordinates(x, [x * 40 + 40, y * 40 + 40], 1),
    # Products and factors
    "matrix times vector": lambda x, y: x @ y[0],
    "vector times matrix": lambda x, y: y[0] @ x,
    "outer": lambda x, y: jnp.outer(x[0], y[0]),
    "inner": lambda x, y: jnp.vdot(x, y),
    "transposed product": lambda x, y: x.T @ y.T,
    "many small products": lambda x, y: x.reshape(-1, 4, 4) @ y.reshape(-1, 4, 4),
    "tall product": lambda x, y: x.reshape(-1, 3) @ y[:3, :3],
    "deep product": lambda x, y: x.reshape(8, -1) @ y.reshape(-1, 8),
    "integer product": lambda x, y: indices(x, 99) @ indices(y, 99),
    "byte product": lambda x, y: jnp.dot(
        narrow(x, jnp.int8), narrow(y, jnp.int8), preferred_element_type=jnp.int32
    ),
    "bfloat16 product": lambda x, y: jnp.dot(
        x.astype(jnp.bfloat16), y.astype(jnp.bfloat16), preferred_element_type=jnp.float32
    ),
    "complex product": lambda x, y: (x + 1j * y) @ (y + 1j * x),
    "cross": lambda x, y: jnp.cross(x.reshape(-1, 3), y.reshape(-1, 3)),
    "cholesky": lambda x: jnp.linalg.cholesky(definite(x)),
    "inverse": lambda x: jnp.linalg.inv(definite(x)),
    "many small inverses": lambda x: jnp.linalg.inv(x.reshape(-1, 4, 4) + 8 * jnp.eye(4)),
    "slogdet": lambda x: jnp.linalg.slogdet(definite(x))[1],
    "qr": lambda x: jnp.abs(jnp.linalg.qr(definite(x), "r")),
    "solve_triangular": lambda x, y: linalg.solve_triangular(definite(x), y),
    "expm": lambda x: linalg.expm(x / len(x)),
    "toeplitz": lambda x: linalg.toeplitz(x[0]),
    # Signals
    "fft": lambda x: jnp.fft.fft(x.ravel()),
    "fft2": lambda x: jnp.fft.fft2(x),
    "fft of columns": lambda x: jnp.fft.fft(x, axis=0),
    "fft of a prime length": lambda x: jnp.fft.fft(x, len(x) + 1),
    "irfft": lambda x, y: jnp.fft.irfft((x + 1j * y)[:, : len(x) // 2 + 1]),
    "dct": lambda x: jax.scipy.fft.dct(x),
    "convolve": lambda x, y: jnp.convolve(x.ravel(), y[0, :31]),
    "convolve2d": lambda x, y: signal.convolve2d(x, y[:5, :5], "same"),
    "fftconvolve": lambda x, y: signal.fftconvolve(x, y[:33, :33]),
    # Random numbers
    "uniform": lambda x: random.uniform(key(x), x.shape),
    "randint": lambda x: random.randint(key(x), x.shape, 0, 1000),
    "categorical": lambda x: random.categorical(key(x), x),
    "permutation": lambda x: random.permutation(key(x), 32 * len(x)),
    "truncated_normal": lambda x: random.truncated_normal(key(x), -2, 2, x.shape),
    # Loops
    "scan": lambda x: lax.scan(lambda h, row: (jnp.tanh(h / 2 + row),) * 2, x[0], x)[1],
    "scan of scalars": lambda x: lax.scan(lambda h, v: (h / 2 + v,) * 2, 0.0, x[:64].ravel())[1],
    "map": lambda x: lax.map(lambda row: row / jnp.abs(row).max(), x),
    "row updates": rows_in_turn(lambda i, x: x.at[i].add(x[i - 1] / 2)),
    "column updates": rows_in_turn(lambda i, x: x.at[:, i].add(x[:, i - 1] / 2)),
    "row swaps": rows_in_turn(lambda i, x: x.at[i].set(x[0]).at[0].set(x[i])),
    "updates under where": rows_in_turn(lambda i, x: jnp.where(x[i, 0] > 0, x.at[i].set(1), x)),
    "updates under cond": rows_in_turn(
        lambda i, x: lax.cond(x[i, 0] > 0, lambda: x.at[i].set(1), lambda: x)
    ),
    "batched while": lambda x: jax.vmap(count_down)(x),
    "stencil": lambda x: lax.fori_loop(
        0, 10, lambda _, u: u.at[1:-1, 1:-1].set((u[2:, 1:-1] + u[1:-1, :-2]) / 2), x
    ),
}

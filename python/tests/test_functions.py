import subprocess
import sys
import warnings

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax.training.train_state import TrainState
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import hlorun
from hlorun import _binary

MULTIPLES = np.float32([41, 82, 164])


def buckets(x):
    return {"whole": jnp.floor(x / 41), "twice": 2 * x}


def binary(*words):
    return subprocess.run([_binary.path(), *words], capture_output=True, text=True, check=False)


class Network(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.gelu(nn.LayerNorm(dtype=jnp.bfloat16)(nn.Dense(32, dtype=jnp.bfloat16)(x)))
        return nn.Dense(4, dtype=jnp.bfloat16)(nn.Dropout(0.1, deterministic=False)(x))


def train_step(state, batch, key):
    def loss(params):
        logits = state.apply_fn(params, batch["x"], rngs={"dropout": key}).astype(jnp.float32)
        return optax.softmax_cross_entropy_with_integer_labels(logits, batch["y"]).mean()

    value, gradients = jax.value_and_grad(loss)(state.params)
    return state.apply_gradients(grads=gradients), value


def test_a_sharded_training_step_in_bf16():
    mesh = jax.make_mesh((4,), ("data",), axis_types=(AxisType.Auto,))
    key = jax.random.key(0)
    batch = {"x": jax.random.normal(key, (16, 8), jnp.bfloat16), "y": jnp.arange(16) % 4}
    params = Network().init(key, batch["x"])
    state = TrainState.create(apply_fn=Network().apply, params=params, tx=optax.sgd(0.1, 0.9))
    batch = jax.device_put(batch, NamedSharding(mesh, P("data")))
    state = jax.device_put(state, NamedSharding(mesh, P()))
    assert hlorun.check(train_step, state, batch, key, donate_argnums=0).verdict == "rounding"
    assert not any(leaf.is_deleted() for leaf in jax.tree.leaves(state))


def test_a_division_that_xla_turns_into_a_product_fails_by_name():
    with pytest.raises(AssertionError, match=r"(?s)buckets: .*result\['whole'\]"):
        hlorun.check(buckets, MULTIPLES)
    with pytest.raises(hlorun.Mismatch, match=r"result\['only'\]"):
        hlorun.check(lambda x: {"only": jnp.floor(x / 41)}, MULTIPLES)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        hlorun.check(buckets, MULTIPLES, ignore_outputs=["result['whole']"])


def test_every_kind_of_argument():
    table = np.arange(3000.0).reshape(3, 1000)
    closed_over = jnp.asarray(table) + 1

    def mixed(narrow, unused, key, count, rate, *, how, seed):
        noise = jax.random.bits(jax.random.fold_in(key, seed), (count,))
        wide = [getattr(jnp, how)(x.astype(jnp.float32)) * rate for x in narrow]
        return wide, narrow, noise, jax.random.split(key), closed_over[:, count] + table[0, :3]

    types = jnp.bfloat16, jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.int4
    args = [jnp.array([1, -2], dtype) for dtype in types], np.ones(2), jax.random.key(1), 3, 0.5
    statics = {"static_argnums": 3, "static_argnames": "how"}
    for function, options in ((mixed, statics), (jax.jit(mixed, **statics), {})):
        verdict = hlorun.check(function, *args, how="abs", seed=7, exact=True, **options)
        assert verdict.verdict == "identical"


def test_a_status_other_than_a_mismatch_has_its_own_error():
    with pytest.raises(hlorun.Error, match="--no-such-flag") as caught:
        hlorun.check(jnp.sin, MULTIPLES, no_such_flag=True)
    assert caught.value.status == 2


def test_a_saved_case_needs_no_python(tmp_path):
    for _ in range(2):
        hlorun.save_case(tmp_path / "a case", jnp.tanh, MULTIPLES / 100, backend="interpreter")
    assert binary("--check", tmp_path).stdout == "1 passed, 0 failed\n"
    assert (
        binary("--check", hlorun.save_case(tmp_path / "wrong", buckets, MULTIPLES)).returncode == 1
    )
    (tmp_path / "mine.hlo").write_text("mine")
    with pytest.raises(FileExistsError):
        hlorun.save_case(tmp_path / "mine.hlo", jnp.tanh, MULTIPLES)


@pytest.mark.parametrize("options", [{"every": 100}, {"every": 1, "donate_argnums": 0}])
def test_watch_saves_the_step_in_which_a_nan_is_born(tmp_path, options):
    step = hlorun.watch(lambda x: x - 1 + 0 * jnp.sqrt(x), folder=tmp_path, **options)
    x = jnp.array([2.5, 9.0])
    with pytest.warns(UserWarning, match="step 3 is saved"):
        for _ in range(6):
            x = step(x)
    (case,) = tmp_path.glob("*.mlir")
    assert np.load(case.with_suffix(".in.npz"))["arr_0"].tolist() == [-0.5, 6]
    assert "sqrt" in binary("--check", case).stderr


def test_watch_checks_only_the_calls_that_it_is_asked_to(tmp_path):
    step = hlorun.watch(buckets, every=3, folder=tmp_path)
    with pytest.warns(UserWarning, match="whole"):
        for _ in range(5):
            step(MULTIPLES)
    assert sorted(case.stem for case in tmp_path.glob("*.mlir")) == ["buckets-0", "buckets-3"]


def test_run_needs_no_jax():
    script = """if True:
        import sys, hlorun, ml_dtypes, numpy as np
        text = '''e { x = bf16[2] parameter(0)
            ROOT r = tuple(bf16[2] negate(x), f8e5m2[2] convert(x), s4[2] convert(x)) }'''
        results = hlorun.run(text, np.array([1, 2], ml_dtypes.bfloat16), backend="interpreter")
        lone = hlorun.run("e { x = s32[] constant(4) }")
        print([(str(x.dtype), x.tolist()) for x in results], lone, "jax" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == (
        "[('bfloat16', [-1.0, -2.0]), ('float8_e5m2', [1.0, 2.0]), ('int4', [1, 2])] 4 False\n"
    )

#!/usr/bin/env python3
"""Runs the pretrained distilgpt2 on a prompt in JAX, and prints the word that it predicts.

It is a real model to dump and replay:

    XLA_FLAGS="--xla_dump_to=dump --xla_dump_hlo_snapshots" scripts/distilgpt2.py
    build/hlorun --check dump

Needs jax, huggingface_hub and safetensors, and downloads 350 MB.
"""

import json
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "distilbert/distilgpt2"
LAYERS, HEADS = 6, 12
# Each word is one token of the model's vocabulary.
PROMPT = "The compiler read the module and then it wrote the result to a"
SPACE = "\u0120"  # as the vocabulary spells it

Weights = dict[str, Any]


def layer_norm(weights: Weights, name: str, x: Any) -> Any:
    normal = (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)
    return normal * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def dense(weights: Weights, name: str, x: Any) -> Any:
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def attention(weights: Weights, name: str, x: Any) -> Any:
    projections = jnp.split(dense(weights, f"{name}.c_attn", x), 3, axis=-1)
    query, key, value = (part.reshape(len(x), HEADS, -1) for part in projections)
    mixed = jax.nn.dot_product_attention(query, key, value, is_causal=True)
    return dense(weights, f"{name}.c_proj", mixed.reshape(x.shape))


def forward(weights: Weights, tokens: Any) -> Any:
    x = weights["wte.weight"][tokens] + weights["wpe.weight"][: len(tokens)]
    for block in (f"h.{number}" for number in range(LAYERS)):
        x += attention(weights, f"{block}.attn", layer_norm(weights, f"{block}.ln_1", x))
        hidden = dense(weights, f"{block}.mlp.c_fc", layer_norm(weights, f"{block}.ln_2", x))
        x += dense(weights, f"{block}.mlp.c_proj", jax.nn.gelu(hidden))
    return layer_norm(weights, "ln_f", x) @ weights["wte.weight"].T


def main() -> None:
    vocabulary = json.loads(Path(hf_hub_download(MODEL, "vocab.json")).read_bytes())
    tokens = [vocabulary[word] for word in PROMPT.replace(" ", f" {SPACE}").split()]
    stored = load_file(hf_hub_download(MODEL, "model.safetensors"))
    weights = {name.removeprefix("transformer."): array for name, array in stored.items()}
    logits = np.asarray(jax.jit(forward)(weights, np.array(tokens, np.int32)))
    words = {token: word for word, token in vocabulary.items()}
    print(PROMPT + words[int(logits[-1].argmax())].replace(SPACE, " "))


if __name__ == "__main__":
    main()

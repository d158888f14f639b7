"""The cases and checkpoints in spec/, which Rust is tested on too: so the bits are the same."""

import json
import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import reproblas as rb
from support import assert_same, wide

SPEC = Path(__file__).parents[2] / "spec"
REAL = {"f16": "f2", "bf16": ml_dtypes.bfloat16, "f32": "f4", "f64": "f8"}
BINNED = {"f32": "f4", "f64": "f8", "c32": "c8", "c64": "c16"}


def cases(file, op):
    return [
        case for case in map(json.loads, (SPEC / file).read_text().splitlines()) if case["op"] == op
    ]


def stored_pickle(module, name, checkpoint):
    """What users' pickles hold: the call `getattr(module.name, "from_bytes")(checkpoint)`."""
    method = f"cbuiltins\ngetattr\n(c{module}\n{name}\nVfrom_bytes\ntR".encode()
    argument = b"B" + len(checkpoint).to_bytes(4, "little") + checkpoint
    return b"\x80\x03" + method + b"(" + argument + b"tR."


def numbers(words, real, is_complex=False):
    size = np.dtype(real).itemsize
    parts = np.array([int(word, 16) for word in words], f"u{size}").view(real)
    if not is_complex:
        return parts
    # NumPy has no complex numbers of half precision.
    return parts.view(f"c{2 * size}") if size > 2 else parts.astype("f4").view("c8")


def operand(case, name):
    real = REAL[case["type" if name == "x" else "y_type"]]
    x = numbers(case[name], real, case.get(f"{name}_complex"))
    return np.ma.array(x, mask=np.logical_not(case.get("mask", True)))


@pytest.mark.parametrize("op", ["sum", "mean", "var", "std", "cumsum"])
def test_correctly_rounded_results(op):
    checked = 0
    for case in cases("arrays.jsonl", op):
        real, is_complex = (
            np.dtype(REAL[case["to"]]),
            case.get("x_complex") and op not in ("var", "std"),
        )
        if (
            "y" in case
            or (is_complex and real.itemsize == 2)
            or (op == "cumsum" and "skip_nan" in case)
        ):
            continue  # These have no spelling in NumPy.
        expected = numbers(case["value"], real, is_complex)
        function = getattr(rb, ("nan" if case.get("skip_nan") else "") + op)
        options = {"ddof": case["ddof"]} if "ddof" in case else {}
        # A plain `out` shows the value of an output that has no terms, and so is masked.
        out = np.empty(expected.shape if op == "cumsum" else (), expected.dtype)
        assert_same(np.ravel(function(operand(case, "x"), out=out, **options)), expected)
        checked += 1
    assert checked >= 10


def test_digests():
    whole = [case for case in cases("arrays.jsonl", "digest") if "skip_nan" not in case]
    assert len(whole) >= 5
    for case in whole:
        assert rb.digest(operand(case, "x")) == int(case["value"][0], 16)


@pytest.mark.parametrize("kind", [rb.Sums, rb.Moments])
def test_checkpoints_of_totals(kind):
    stored = cases("arrays.jsonl", kind.__name__)
    assert stored
    for case in stored:
        x, shape, checkpoint = operand(case, "x"), case["shape"], bytes.fromhex(case["checkpoint"])
        totals = kind(shape).add(x.reshape(*shape, x.size // max(np.prod(shape, dtype=int), 1)), -1)
        assert totals.to_bytes() == checkpoint
        assert kind.from_bytes(checkpoint) == totals
        assert pickle.loads(stored_pickle("reproblas", kind.__name__, checkpoint)) == totals


def test_binned_checkpoints():
    lines = [line.split("\t") for line in (SPEC / "checkpoints.tsv").read_text().splitlines()]
    stored = [fields for fields in lines if fields[0] == "Binned"]
    assert stored
    for _, _, fold, words, text in stored:
        read = rb.binned.Binned.from_bytes(bytes.fromhex(text))
        terms = np.array(words.split() if words != "-" else [], float).astype(
            read.value().real.dtype
        )
        made = rb.binned.Binned(read.dtype, fold=int(fold)).add(terms.view(read.dtype))
        assert made.to_bytes().hex() == read.to_bytes().hex() == text
        pickled = stored_pickle("reproblas.binned", "Binned", bytes.fromhex(text))
        assert pickle.loads(pickled).to_bytes().hex() == text


@pytest.mark.parametrize("op", ["sum", "asum", "nrm2", "dot", "dotc"])
def test_binned_results(op):
    checked = 0
    for case in cases("vectors.jsonl", op):
        dtype, operands = (
            np.dtype(BINNED[case["type"]]),
            [case[name] for name in "xy" if name in case],
        )
        if any(isinstance(word, dict) for words in operands for word in words):
            continue  # Runs of generated words test the kernels, not the binding.
        real, is_complex = np.finfo(dtype).dtype, dtype.kind == "c"
        operands = [numbers(words, real, is_complex) for words in operands]
        expected = numbers(case["value"], real, is_complex and op not in ("asum", "nrm2"))
        assert_same([getattr(rb.binned, op)(*operands, fold=case["fold"])], expected)
        checked += 1
    assert checked


@pytest.mark.parametrize("dtype", BINNED.values())
def test_binned_products_are_their_dots(dtype):
    a, b = wide((5, 30), dtype), wide((30, 3), dtype, seed=2)
    dots = np.array([[rb.binned.dot(row, column, fold=2) for column in b.T] for row in a])
    assert_same(rb.binned.gemm(a, b, fold=2), dots)
    assert_same(rb.binned.gemv(a, b[:, 1], fold=2), dots[:, 1])
    assert_same(rb.binned.gemm(a[:, :0], b[:0]), np.zeros_like(dots))

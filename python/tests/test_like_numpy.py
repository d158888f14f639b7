"""Shapes, types and errors against NumPy itself, on small integers that NumPy sums exactly."""

import warnings

import numpy as np
import pytest
import reproblas as rb
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import FLOATS, assert_same

SHAPES = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
AXES = st.none() | st.integers(-4, 3) | st.lists(st.integers(-3, 2), max_size=3).map(tuple)
INTEGERS = ["?", "i1", "u2", "i8"]
KINDS = [np.exceptions.AxisError, ZeroDivisionError, TypeError, ValueError]


@st.composite
def arrays(draw, shapes=SHAPES, types=FLOATS):
    shape, dtype = draw(shapes), np.dtype(draw(st.sampled_from(types)))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    real, imaginary = rng.integers(0 if dtype.kind == "u" else -3, 4, (2, *shape))
    values = real + 1j * imaginary if dtype.kind == "c" else real
    return np.array(values, dtype, order=draw(st.sampled_from("CF")))


def agree(ours, theirs, *args, **kwargs):
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            expected = theirs(*args, **kwargs)
    except tuple(KINDS) as error:
        with pytest.raises(next(kind for kind in KINDS if isinstance(error, kind))):
            ours(*args, **kwargs)
        return
    found = ours(*args, **kwargs)
    pairs = zip(found, expected, strict=True) if type(expected) is tuple else [(found, expected)]
    for found, expected in pairs:
        assert type(found) is type(expected)
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        tolerance = 16 * np.finfo(found.dtype).eps if found.dtype.kind in "fc" else 0
        # Where there is no mean or variance we give NaN, and NumPy sometimes Inf.
        expected = np.where(np.isfinite(expected), expected, np.nan)
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "name", ["sum", "mean", "nansum", "nanmean", "var", "std", "nanvar", "nanstd"]
)
@given(data=st.data(), a=arrays(types=FLOATS + INTEGERS), axis=AXES, keepdims=st.booleans())
def test_reductions(name, data, a, axis, keepdims):
    options = {"axis": axis, "keepdims": keepdims}
    if a.ndim == 0 and "sum" not in name:
        options["axis"] = None  # On axis 0 of a scalar, NumPy's functions disagree with each other.
    if data.draw(st.booleans()):
        shapes = hnp.broadcastable_shapes(a.shape, min_side=0, max_dims=a.ndim) | SHAPES
        options["where"] = data.draw(arrays(shapes, ["?"]))
    if "var" in name or "std" in name:
        options["ddof"] = data.draw(st.sampled_from([0, 1, 0.5]))
    if "nan" in name and a.dtype.kind in "fc":
        a[a == 2] = np.nan
    is_bad_twice = "where" in options and options["axis"] is not None
    if is_bad_twice and not rb._arrays.broadcasts(options["where"].shape, a.shape):
        options["axis"] = None
    agree(getattr(rb, name), getattr(np, name), a, **options)


@given(a=arrays(types=FLOATS + INTEGERS), axis=st.none() | st.integers(-4, 3))
def test_cumsum(a, axis):
    agree(rb.cumsum, np.cumsum, a, axis)


@given(data=st.data(), a=arrays(), axis=AXES, returned=st.booleans(), keepdims=st.booleans())
def test_average(data, a, axis, returned, keepdims):
    shapes = [a.shape, (2,), ()]
    axes = (axis,) if isinstance(axis, int) else axis or ()
    if all(-a.ndim <= each < a.ndim for each in axes):
        shapes.append(tuple(a.shape[each] for each in axes))
    weights = data.draw(arrays(st.sampled_from(shapes), ["f4", "f8", "i8"]))
    if a.size and data.draw(st.booleans()):
        weights = None
    if len({each % max(a.ndim, 1) for each in axes}) == len(axes):
        agree(rb.average, np.average, a, axis, weights, returned, keepdims=keepdims)


@given(a=arrays(types=[*FLOATS, "i8"]), axis=AXES, keepdims=st.booleans(), data=st.data())
def test_norm(a, axis, keepdims, data):
    ndim = a.ndim if axis is None else np.size(axis)
    orders = [None, "fro"] + ([] if ndim == 2 else [2] if a.dtype.kind == "c" else [1, 2])
    if ndim in (1, 2) or axis is None:
        agree(rb.norm, np.linalg.norm, a, data.draw(st.sampled_from(orders)), axis, keepdims)


@pytest.mark.parametrize("name", ["dot", "vdot", "matmul"])
@given(a=arrays(), b=arrays())
def test_products_of_any_shapes(name, a, b):
    agree(getattr(rb, name), getattr(np, name), a, b)


@pytest.mark.parametrize("name", ["dot", "matmul"])
@given(data=st.data(), side=st.sampled_from([3, 24]))
def test_products_that_fit(name, data, side):
    signature = "(m?,k),(k,n?)->(m?,n?)"
    shapes = hnp.mutually_broadcastable_shapes(
        signature=signature, min_side=0, max_side=3, max_dims=2
    )
    a, b = data.draw(shapes).input_shapes
    a = (*a[:-2], side, a[-1]) if len(a) > 1 else a
    b = (*b[:-1], side) if len(b) > 1 else b
    agree(getattr(rb, name), getattr(np, name), *(data.draw(arrays(st.just(s))) for s in (a, b)))


@given(
    x=st.lists(st.integers(-1, 9), max_size=6),
    dtype=st.sampled_from(["i1", "i4", ">i8", "i8", "f8"]),
    minlength=st.integers(-1, 12),
    data=st.data(),
)
def test_bincount(x, dtype, minlength, data):
    weights = data.draw(st.none() | arrays(st.just((len(x),)), ["f2", "f4", "f8", "i8"]))
    if x and (dtype != "f8" or minlength >= 0):
        agree(rb.bincount, np.bincount, np.array(x, dtype), weights, minlength)


def test_lists_and_scalars():
    for a in [2.5, 3, True, 1j, [], [[]], [[1, 2.5]], (1, 2), range(4), np.float32(2)]:
        for name in ["sum", "mean", "var", "cumsum"]:
            agree(getattr(rb, name), getattr(np, name), a)
    agree(rb.sum, np.sum, [1.0, 2.0], where=[1, 0])
    agree(rb.sum, np.sum, [1.0, 2.0], where=np.array([1, 0]))
    agree(rb.sum, np.sum, [1.0, 2.0], where=False)
    agree(rb.sum, np.sum, [1.0, 2.0], axis=[0])
    agree(rb.sum, np.sum, [[1.0], [1.0, 2.0]])
    agree(rb.bincount, np.bincount, [], minlength=2)
    agree(rb.bincount, np.bincount, [[1]])
    agree(rb.bincount, np.bincount, [1], [1.0, 2.0])
    agree(rb.bincount, np.bincount, [1], [1j])


@pytest.mark.parametrize("name", ["sum", "mean", "var", "cumsum"])
@pytest.mark.parametrize("dtype", ["f4", ">f8", "c16"])
def test_out(name, dtype):
    a = np.arange(6.0).reshape(2, 3)
    expected = getattr(np, name)(a, 0).astype(dtype)
    out = np.zeros((*expected.shape, 2), dtype)[..., 0]
    assert getattr(rb, name)(a, 0, out=out) is out
    assert_same(out, expected)
    for bad, kind in [
        (np.zeros(4), ValueError),
        (np.broadcast_to(0.0, out.shape), ValueError),
        ([0.0], TypeError),
    ]:
        with pytest.raises(kind, match="`out`"):
            getattr(rb, name)(a, 0, out=bad)


def test_dtype_never_rounds_an_input():
    a = np.array([1 + 2.0**-30, -1])
    assert_same(rb.sum(a, dtype="f4"), np.float32(2.0**-30))
    # Through float64 this would be a tie, and go down.
    assert_same(rb.sum([1, 2.0**-24, 2.0**-80], out=np.zeros((), "f4")), np.float32(1 + 2.0**-23))
    for data, dtype in [(a, int), (a, np.longdouble), (a * 1j, float), (a, object)]:
        with pytest.raises(TypeError):
            rb.sum(data, dtype=dtype)


@pytest.mark.parametrize(
    "dtype", [np.longdouble, np.clongdouble, object, "m8[s]", "U3", "V2", "f8,f8"]
)
def test_other_types_are_refused(dtype):
    a = np.zeros(2, dtype)
    calls = [rb.sum, rb.var, rb.cumsum, rb.norm, rb.digest, rb.binned.sum, rb.Sums().add]
    for call in [*calls, lambda a: rb.dot(a, a), lambda a: rb.group_sum(a, [0, 0])]:
        with pytest.raises(TypeError, match="reproblas takes"):
            call(a)


def test_norms_that_we_lack_are_refused():
    for x, order in [([1.0], np.inf), ([1.0], 3), ([[1.0]], 2), ([[1.0]], 1), ([[1.0]], "nuc")]:
        with pytest.raises(ValueError, match="order"):
            rb.norm(x, order)
    with pytest.raises(TypeError, match="real"):
        rb.norm([1j], 1)


def test_weights_that_sum_to_zero():
    with pytest.raises(ZeroDivisionError):
        rb.average([1.0, 2.0], weights=[1, -1], skipna=True)
    land = np.array([[False, False], [True, False]])
    mean, total = rb.average([[1.0, 2.0]] * 2, 1, [3.0, 4.0], True, where=land)
    assert_same(mean, [np.nan, 1.0])
    assert_same(total, [0.0, 3.0])


@pytest.mark.parametrize("name", ["var", "std", "nanvar", "nanstd"])
def test_correction_is_ddof(name):
    a = np.arange(6.0).reshape(2, 3)
    agree(getattr(rb, name), getattr(np, name), a, 1, correction=1)
    agree(getattr(rb, name), getattr(np, name), a, 1, correction=1, ddof=1)


@pytest.mark.parametrize("name", ["sum", "nansum"])
@given(
    a=arrays(types=FLOATS + INTEGERS), axis=st.none() | st.integers(-1, 0), first=st.integers(0, 9)
)
def test_initial(name, a, axis, first):
    agree(getattr(rb, name), getattr(np, name), a, axis, None, None, True, first)


def test_initial_is_one_more_exact_term():
    assert_same(rb.sum([1e16, 1.0], initial=-1e16), 1.0)
    assert_same(rb.sum(np.ones(1, "f4"), initial=2.0**-24 + 2.0**-60), np.float32(1 + 2.0**-23))
    assert_same(rb.sum([2**62 + 1] * 2, initial=-7), 2**63 - 5)
    assert_same(rb.sum([-1.0], initial=2**53 + 1), 2.0**53)
    for a, first, kind in [
        ([2**62], 2**62, OverflowError),
        ([1], 1e300, OverflowError),
        ([1], 0.5, TypeError),
        ([1.0], 1j, TypeError),
        ([1.0], [1.0, 2.0], ValueError),
    ]:
        with pytest.raises(kind, match=r"`initial`|too large"):
            rb.sum(a, initial=first)


@pytest.mark.parametrize("name", ["dot", "matmul"])
def test_out_of_a_product(name):
    product, a = getattr(rb, name), np.arange(9.0).reshape(3, 3)
    for out in np.zeros((3, 3), "c16"), np.zeros((3, 3)).T:
        assert product(a, a, out) is out
        assert_same(out, (a @ a).astype(out.dtype))
    for out, kind in [
        (np.ones(3), ValueError),
        (np.ones((3, 3), "f4"), TypeError),
        ([], TypeError),
    ]:
        with pytest.raises(kind, match="`out`"):
            product(a, a, out=out)
    with pytest.raises(OverflowError):
        product([[100]], [[2]], out=np.zeros((1, 1), "i1"))
    expected = a @ a
    assert_same(product(a, a, out=a), expected)

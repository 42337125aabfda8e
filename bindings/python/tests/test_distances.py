import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import reference as ref


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize(("dtype", "shift", "tolerance"), [(np.float32, 0, 1e-7), (np.float64, 5e6, 1e-14)])
def test_chamfer_of_one_pair_and_of_a_batch(on, norm, dtype, shift, tolerance):
    a, b = ref.cloud(2, 300, dtype=dtype) + shift, ref.cloud(2, 70, seed=1, dtype=dtype) + shift
    values, single = on.chamfer(a, b, norm=norm), on.chamfer(a[1], b[1], norm=norm)
    assert (values.dtype, values.shape, single.shape) == (dtype, (2,), ())
    assert_allclose(values, [ref.chamfer(*pair, norm) for pair in zip(a, b)], rtol=tolerance)
    assert single == values[1]


@given(
    pairs=st.lists(st.tuples(ref.awkward_clouds(), ref.awkward_clouds()), min_size=1, max_size=3),
    norm=st.sampled_from([1, 2]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_packed_chamfer(on, pairs, norm, dtype):
    (a, offsets), (b, query_offsets) = map(ref.pack, zip(*pairs))
    found = on.chamfer(a.astype(dtype), b.astype(dtype), norm=norm, offsets=offsets, query_offsets=query_offsets)
    assert_allclose(found, [ref.chamfer(*pair, norm) for pair in pairs], rtol=1e-7)


def test_chamfer_of_an_empty_batch(on):
    assert on.chamfer(ref.cloud(0, 5), ref.cloud(0, 7)).shape == (0,)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ipusim.ops import strides

# Results of PopLibs' lib/poplin/ConvPartialsStridesPacking.cpp (Graphcore, MIT licence) under g++.
KNOWN_ANSWERS = [
    (strides.num_stride_bits_unlimited, (), 21),
    (strides.get_transformed_in_stride, (2, 3, 22, 8, 8), -19),
    (strides.get_transformed_in_stride, (2, 1, 58, 2, 8), -231),
    (strides.get_transformed_in_stride, (1, 4, -26, 8, 8), 4),
    (strides.get_transformed_in_stride, (2, 8, 59, 4, 32), -415),
    (strides.get_transformed_in_row_stride, (55, 2, 2), 55),
    (strides.get_transformed_in_row_stride, (79, 2, 8), 313),
    (strides.get_transformed_in_row_stride, (4, 4, 8), 7),
    (strides.get_transformed_in_row_stride, (-66, 8, 64), -535),
    (strides.get_transformed_out_stride, (12, 8, 8, False, True), -100),
    (strides.get_transformed_out_stride, (7, 32, 8, False, False), 220),
    (strides.get_transformed_out_stride, (12, 8, 8, True, True), -102),
    (strides.get_transformed_out_stride, (3, 32, 16, True, False), 82),
    (strides.reverse_transformed_in_stride, (337, 2, 16, 2, -38), 5),
    (strides.reverse_transformed_in_stride, (33, 4, 32, 0, 0), 5),
    (strides.reverse_transformed_in_stride, (369, 4, 16, 2, -85), 8),
    (strides.reverse_transformed_in_stride, (2, 4, 4, 0, 0), 2),
    (strides.reverse_transformed_in_row_stride, (73, 4, 16), 19),
    (strides.reverse_transformed_in_row_stride, (49, 8, 64), 7),
    (strides.reverse_transformed_in_row_stride, (213, 8, 32), 54),
    (strides.reverse_transformed_in_row_stride, (34, 8, 8), 34),
    (strides.reverse_transformed_out_stride, (-30, True, 16, 16), (True, 1)),
    (strides.reverse_transformed_out_stride, (-716, False, 16, 64), (True, 11)),
    (strides.reverse_transformed_out_stride, (-54, True, 8, 16), (True, 3)),
    (strides.reverse_transformed_out_stride, (74, True, 8, 16), (False, 5)),
    (strides.pack_amp_nx1_stride, (10, 240, -340, 2), 252358658),
    (strides.pack_amp_nx1_stride, (10, -17, 14, 511), 1055930879),
    (strides.pack_amp_nx1_stride, (10, -35, -512, 7), 1037565959),
    (strides.pack_amp_nx1_stride, (10, 60, 20, 511), 62935551),
    (strides.unpack_amp_nx1_stride, (10, 536596481, 2, False), 511),
    (strides.unpack_amp_nx1_stride, (10, 26665968, 0, True), -16),
    (strides.unpack_amp_nx1_stride, (21, 2620277707399068391, 0, False), 359143),
    (strides.unpack_amp_nx1_stride, (10, 35126825, 0, True), -471),
    (strides.get_second_ptr_offset, (4, 81), 162),
    (strides.get_second_ptr_offset, (4, 433), 866),
    (strides.get_second_ptr_offset, (4, 193), 386),
    (strides.get_second_ptr_offset, (1, 177), 178),
    (strides.unpack_amp_nx1_in_row_stride, (4, 490), 245),
    (strides.unpack_amp_nx1_in_row_stride, (1, 754), 753),
    (strides.unpack_amp_nx1_in_row_stride, (4, -286), -143),
    (strides.unpack_amp_nx1_in_row_stride, (4, -246), -123),
    (strides.get_transformed_in_stride_nx1, (4, 3, 241), 485),
    (strides.get_transformed_in_stride_nx1, (2, -1103, -20), -1122),
    (strides.get_transformed_in_stride_nx1, (2, 1, 377), 379),
    (strides.get_transformed_in_stride_nx1, (1, -261, 39), -221),
    (strides.reverse_transformed_in_stride_nx1, (7, 426), -419),
    (strides.reverse_transformed_in_stride_nx1, (7, 930), -923),
    (strides.reverse_transformed_in_stride_nx1, (-1255, 4), -1259),
    (strides.reverse_transformed_in_stride_nx1, (1, 130), -129),
]

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)
signed_strides = st.integers(-500, 500)
loads = st.sampled_from([2, 4, 8])
heights = st.sampled_from([1, 2, 4])


@pytest.mark.parametrize(("function", "arguments", "expected"), KNOWN_ANSWERS)
def test_known_answers(function, arguments, expected):
    assert function(*arguments) == expected


@seeded
@given(heights, st.integers(1, 9), signed_strides, loads, st.integers(1, 8))
def test_input_strides_come_back_whatever_their_sign(height, stride, row_stride, load, loads_per_group):
    shape = load, load * loads_per_group
    step = strides.get_transformed_in_stride(height, stride, row_stride, *shape)
    row_step = strides.get_transformed_in_row_stride(row_stride, *shape)
    assert strides.reverse_transformed_in_stride(step, *shape, height, row_stride) == stride
    assert strides.reverse_transformed_in_row_stride(row_step, *shape) == row_stride

    offset = strides.get_second_ptr_offset(height, row_step)
    short_step = strides.get_transformed_in_stride_nx1(height, step, row_step)
    assert strides.unpack_amp_nx1_in_row_stride(height, offset) == row_step
    assert strides.reverse_transformed_in_stride_nx1(short_step, offset) == step


@seeded
@given(st.integers(1, 99), st.sampled_from([8, 16]), st.sampled_from([8, 16]), st.booleans(), st.booleans())
def test_output_strides_come_back(stride, channels, units, float_partials, flip):
    step = strides.get_transformed_out_stride(stride, channels, units, float_partials, flip)
    assert strides.reverse_transformed_out_stride(step, float_partials, units, channels) == (flip, stride)


@seeded
@given(st.lists(st.integers(-(2**20), 2**20 - 1), min_size=3, max_size=3))
def test_unlimited_strides_survive_packing_even_as_numpy_scalars(values):
    bits = strides.num_stride_bits_unlimited()
    packed = strides.pack_amp_nx1_stride(bits, *np.array(values, np.int32))
    assert 0 <= packed < 2**63
    assert [strides.unpack_amp_nx1_stride(bits, packed, index) for index in (2, 1, 0)] == values

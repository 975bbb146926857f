"""Strides of convolutions, in the forms that the matrix unit's paced loads and stores take.

These are the functions of PopLibs' `ConvPartialsStridesPacking.hpp`, with arguments in the same order.
They differ only where the originals overflow: the reverse functions divide as signed, and packing
uses all 63 bits.
"""


def _divide(numerator: int, denominator: int) -> int:
    """Division toward zero, as in C++."""
    quotient = abs(numerator) // abs(denominator)
    return quotient if (numerator < 0) == (denominator < 0) else -quotient


def _out_stride_origin(float_partials: bool, conv_units: int) -> int:
    """The transformed output stride that stands for a stride of zero."""
    return (-6 if float_partials else -4) - (8 if conv_units > 8 else 0)


def num_stride_bits_unlimited() -> int:
    """The width of a packed stride in codelets that are not limited to the hardware's ten bits."""
    return 21


def get_transformed_in_stride(
    kernel_height: int, in_stride: int, in_row_stride: int, load_elements: int, channels_per_group: int
) -> int:
    """The step, in loads, from the last kernel row of one output position to the first of the next."""
    positions = in_stride - 1 - (kernel_height - 1) * in_row_stride
    return positions * (channels_per_group // load_elements) + 1


def get_transformed_in_row_stride(in_row_stride: int, load_elements: int, channels_per_group: int) -> int:
    """The step, in loads, from the last load of one kernel row to the first of the next."""
    return (in_row_stride - 1) * (channels_per_group // load_elements) + 1


def get_transformed_out_stride(
    out_stride: int, channels_per_group: int, conv_units: int, float_partials: bool, flip: bool
) -> int:
    """The step between output positions, which runs backwards with `flip`."""
    step = out_stride * channels_per_group
    return _out_stride_origin(float_partials, conv_units) + (-step if flip else step)


def reverse_transformed_in_stride(
    transformed: int,
    load_elements: int,
    channels_per_group: int,
    kernel_height: int = 0,
    in_row_stride: int = 0,
) -> int:
    """The `in_stride` given to `get_transformed_in_stride`."""
    positions = reverse_transformed_in_row_stride(transformed, load_elements, channels_per_group)
    return positions + (kernel_height - 1) * in_row_stride


def reverse_transformed_in_row_stride(transformed: int, load_elements: int, channels_per_group: int) -> int:
    """The `in_row_stride` given to `get_transformed_in_row_stride`."""
    return _divide((transformed - 1) * load_elements, channels_per_group) + 1


def reverse_transformed_out_stride(
    transformed: int, float_partials: bool, conv_units: int, channels_per_group: int
) -> tuple[bool, int]:
    """The `flip` and `out_stride` given to `get_transformed_out_stride`; a negative stride is a flip."""
    step = transformed - _out_stride_origin(float_partials, conv_units)
    return step < 0, abs(step) // channels_per_group


def pack_amp_nx1_stride(stride_bits: int, p2: int, p1: int, p0: int) -> int:
    """Three strides in one register, `p0` lowest, each cut to `stride_bits`."""
    # As Python integers: a NumPy scalar would overflow in the shifts.
    bits = int(stride_bits)
    return sum(int(stride) % (1 << bits) << index * bits for index, stride in enumerate((p0, p1, p2)))


def unpack_amp_nx1_stride(stride_bits: int, packed: int, index: int, signed: bool = True) -> int:
    """Stride `index` of a register made by `pack_amp_nx1_stride`."""
    bits = int(stride_bits)
    stride = (int(packed) >> int(index) * bits) % (1 << bits)
    return stride - (1 << bits) if signed and stride >> bits - 1 else stride


def get_second_ptr_offset(kernel_height: int, transformed_in_row_stride: int) -> int:
    """How far apart the two input pointers of an Nx1 codelet run, which keeps its strides short."""
    return 2 * transformed_in_row_stride if kernel_height == 4 else transformed_in_row_stride + 1


def unpack_amp_nx1_in_row_stride(kernel_height: int, second_ptr_offset: int) -> int:
    """The transformed row stride given to `get_second_ptr_offset`."""
    return _divide(second_ptr_offset, 2) if kernel_height == 4 else second_ptr_offset - 1


def get_transformed_in_stride_nx1(
    kernel_height: int, transformed_in_stride: int, transformed_in_row_stride: int
) -> int:
    """The input stride of an Nx1 codelet, which its second pointer shortens."""
    return transformed_in_stride + get_second_ptr_offset(kernel_height, transformed_in_row_stride)


def reverse_transformed_in_stride_nx1(transformed: int, second_ptr_offset: int) -> int:
    """The transformed stride given to `get_transformed_in_stride_nx1`."""
    return transformed - second_ptr_offset

"""Random chains of views, applied alike to tensors and to arrays."""

import numpy as np

import ipusim


def _slice(rng, length):
    ends = [None if rng.random() < 0.5 else int(rng.integers(-length - 1, length + 2)) for _ in range(2)]
    return slice(*ends, int(rng.choice([1, 1, 1, 2, 3, -1, -2])))


def _key(rng, shape, advanced):
    items, count = [], rng.integers(1, 5)
    for length in shape[: rng.integers(len(shape) + 1)]:
        chance = rng.random()
        if length and chance < 0.2:
            items.append(int(rng.integers(-length, length)))
        elif length and advanced and chance < 0.6:
            items.append(rng.integers(-length, length, [(count,), (2, 1)][rng.integers(2)]))
        else:
            items.append(_slice(rng, length) if chance < 0.8 else slice(None))
        items += [None] * (rng.random() < 0.1)
    return tuple(items)


def _factors(rng, size):
    shape = []
    for _ in range(rng.integers(3)):
        shape.append(int(rng.choice([n for n in range(1, size + 1) if size % n == 0] or [2])))
        size //= shape[-1]
    return rng.permutation([*shape, size]).tolist()


def random_step(rng, tensor, array):
    match rng.integers(9):
        case 0 | 1 | 2 as kind:
            key = _key(rng, array.shape, advanced=kind == 2)
            return tensor[key], np.asarray(array[key])
        case 3:
            order = rng.permutation(array.ndim).tolist()
            return tensor.transpose(order), array.transpose(order)
        case 4:
            shape = _factors(rng, array.size)
            return tensor.reshape(shape), array.reshape(shape)
        case 5 if array.size < 500:
            shape = (2, *(3 if length == 1 else length for length in array.shape))
            return tensor.broadcast_to(shape), np.broadcast_to(array, shape)
        case 6 if array.ndim and array.size < 500:
            axis = int(rng.integers(array.ndim))
            keys = [(slice(None),) * axis + (_slice(rng, array.shape[axis]),) for _ in range(3)]
            joined = ipusim.concat([tensor[key] for key in keys], axis)
            return joined, np.concatenate([array[key] for key in keys], axis)
        case 7 if array.ndim:
            mask = rng.random(array.shape[: rng.integers(1, array.ndim + 1)]) < 0.7
            return tensor[mask], array[mask]
    return tensor[..., None].T, array[..., None].T


def random_view(rng, tensor, array, steps=5):
    for _ in range(rng.integers(steps + 1)):
        view, values = random_step(rng, tensor, array)
        assert view.shape == values.shape
        if values.ndim < 7 and (values.size > 3 or rng.random() < 0.1):
            tensor, array = view, values
    return tensor, array


def scattered_variables(rng, graph, dtype, count=2):
    """Variables mapped in several ways, joined into one vector."""
    variables = []
    for index in range(count):
        variable = graph.add_variable(dtype, rng.integers(2, 7, 3).tolist(), f"v{index}")
        graph.map_linearly(
            variable.transpose(rng.permutation(3).tolist()), grain_size=int(rng.integers(1, 9))
        )
        graph.set_tile_mapping(variable[:, ::3], int(rng.integers(graph.target.num_tiles)))
        variables.append(variable)
    return variables, ipusim.concat(variable.flatten() for variable in variables)

"""Integer arithmetic against Python's own, and permutations against pictures of their bytes."""

import operator

import numpy as np

from semantics.harness import apply, covers, each_form, evaluate
from semantics.oracle import ROWS, integers


def signed(x):
    return x - (x >> 31 << 32)


def digits(x):
    return f"{x:032b}"


FUNCTIONS = {
    "setzi": int,
    "atom": int,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "abs": lambda x: abs(signed(x)),
    "min": lambda x, y: min(x, y, key=signed),
    "max": lambda x, y: max(x, y, key=signed),
    **dict.fromkeys(["and", "and64"], operator.and_),
    **dict.fromkeys(["andc", "andc64"], lambda x, y: x - (x & y)),
    **dict.fromkeys(["or", "or64"], operator.or_),
    **dict.fromkeys(["not", "not64"], operator.invert),
    "xor": operator.xor,
    "xnor": lambda x, y: x & y | ~x & ~y,
    "shl": lambda x, y: x * 2 ** (y % 32),
    "shr": lambda x, y: x // 2 ** (y % 32),
    "shrs": lambda x, y: signed(x) // 2 ** (y % 32),
    "cmpeq": operator.eq,
    "cmpne": operator.ne,
    "cmpslt": lambda x, y: signed(x) < signed(y),
    "cmpult": operator.lt,
    "clz": lambda x: 32 - x.bit_length(),
    "cms": lambda x: 31 - len(digits(x).lstrip(digits(x)[0])),
    "popc": int.bit_count,
    "bitrev8": lambda x: int("".join(digits(x)[at : at + 8][::-1] for at in range(0, 32, 8)), 2),
}
IMMEDIATES = {"simm16": -0x7F01, "zimm16": 0x8000, "zimm12": 0x8E5, "immz12": 0x8E500000, "zimm20": 0x8ABCD}

# The first source holds the bytes abcd or abcdefgh, lowest first, and the second their capitals.
PERMUTATIONS = {
    "swap8": "badc",
    "sort8": "acbd",
    "roll8r": "bcdA",
    "roll16": "cdAB",
    "roll8l": "dABC",
    "roll32": "efghABCD",
    "sort4x16lo": "abAB",
    "sort4x16hi": "cdCD",
    "sort4x32lo": "abcdABCD",
    "sort4x32hi": "efghEFGH",
    "sort8x8lo": "acAC",
    "sort8x8hi": "bdBD",
    "shuf8x8lo": "aAbB",
    "shuf8x8hi": "cCdD",
}
BROADCASTS = {"": {}, "BL": str.maketrans("cd", "ab"), "BU": str.maketrans("ab", "cd")}


@each_form(FUNCTIONS)
def test_arithmetic(form):
    sources = [
        integers(seed, operand.count) if operand.file else IMMEDIATES[operand.kind]
        for seed, operand in enumerate(form.operands[1:])
    ]
    function = np.vectorize(lambda *row: int(FUNCTIONS[form.mnemonic](*row)) % 2**32, otypes=[np.uint32])
    expected = function(*(np.asarray(source, object) % 2**32 for source in sources))
    actual = apply(form, *sources, rows=ROWS).words
    np.testing.assert_array_equal(actual, np.broadcast_to(expected, actual.shape))


@each_form(PERMUTATIONS)
def test_permutation(form):
    texts = zip((b"abcdefgh", b"ABCDEFGH"), form.operands[1:], strict=False)
    sources = [np.frombuffer(text[: 4 * operand.count], np.uint32)[None] for text, operand in texts]
    expected = PERMUTATIONS[form.mnemonic].translate(BROADCASTS[form.operands[1].broadcast])
    assert apply(form, *sources).words.tobytes().decode() == expected


@covers("movz")
def test_movz_copies_when_the_condition_is_not_zero():
    old, condition, new = (integers(seed) for seed in range(3))
    result = evaluate("movz $m0, $m1, $m2", {"m0": old, "m1": condition, "m2": new}, "m0")
    np.testing.assert_array_equal(result.words, np.where(condition, new, old))

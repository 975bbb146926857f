"""The C library and the header-only C++ library, with answers that the standards fix."""

import numpy as np
import pytest

import ipusim
from device.expressions import Results

HEADERS = """algorithm array bitset cassert cctype cfloat climits cmath complex cstddef cstdint cstdio cstdlib
cstring functional initializer_list iterator limits memory new numeric optional string_view tuple type_traits
utility variant print.h ipuvectormath"""

PREAMBLE = (
    "".join(f"#include <{name}>\n" for name in HEADERS.split())
    + r"""
#define S(text) hide(static_cast<const char *>(text))
// The buffer `b` after the statements have run.
#define TEXT(...) ({ std::array<char, 32> text{}; char *b = text.data(); __VA_ARGS__; text; })
#define NUMBERS(T, ...) ({ auto a = hide(std::array<T, 8>{5, 3, 9, 1, 7, 3, 8, 0}); __VA_ARGS__; a; })

int offset(const char *text, const char *(*find)(const char *)) { return find(text) - text; }
#define FIND(text, ...) offset(S(text), [](const char *t) -> const char * { return __VA_ARGS__; })
int ascending(const void *x, const void *y) { return *(const int *)x - *(const int *)y; }

template <typename T> bool sorts_many() {
  T values[100];
  for (int i = 0; i < 100; ++i) values[i] = T(hide(i) * 37 % 100);
  std::sort(values, values + 100);
  for (int i = 0; i < 100; ++i)
    if (values[i] != T(i)) return false;
  return true;
}

struct Shape { virtual int area() const = 0; virtual ~Shape() = default; };
struct Square : Shape {
  int side;
  explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
};
int placed() {
  alignas(Square) char space[sizeof(Square)];
  return hide<Shape *>(new (space) Square(7))->area();
}
static_assert(std::is_floating_point_v<half> && std::is_arithmetic_v<half> && std::is_signed_v<half>);
"""
)

NUMBERS = np.array([5, 3, 9, 1, 7, 3, 8, 0], np.int32)
CASES = {
    'strlen(S("colossus"))': 8,
    'strnlen(S("colossus"), 3)': 3,
    'strcmp(S("abc"), S("abd")) < 0': np.True_,
    r'strcmp(S("\xe9"), S("z")) > 0': np.True_,
    'strncmp(S("abc"), S("abd"), hide(2))': 0,
    'strcasecmp(S("Tile"), S("tILE"))': 0,
    'memcmp(S("tile a"), S("tile b"), hide(6)) < 0': np.True_,
    "FIND(\"banana\", strchr(t, 'n'))": 2,
    "FIND(\"banana\", strrchr(t, 'n'))": 4,
    'FIND("banana", strstr(t, S("nan")))': 2,
    'FIND("banana", strpbrk(t, S("xn")))': 2,
    'strstr(S("banana"), S("nab")) == nullptr': np.True_,
    'strspn(S("banana"), S("ab"))': 2,
    'TEXT(strcat(strcpy(b, S("work")), S("er")))': "worker",
    'TEXT(strncat(strncpy(b, S("worker"), hide(4)), S("shop"), hide(2)))': "worksh",
    'TEXT(strcpy(b, S("abcdef")); memmove(b + 1, b, hide(4)))': "aabcdf",
    'TEXT(char t[] = ",a,,bc"; strtok(t, S(",")); strcpy(b, strtok(nullptr, S(","))))': "bc",
    "toupper(hide('q')) + 256 * isxdigit(hide('g'))": ord("Q"),
    'atoi(S("  -42x"))': -42,
    'strtol(S("0x1F"), nullptr, 0)': 31,
    'strtol(S("99999999999"), nullptr, 10)': 2**31 - 1,
    'strtoull(S("18446744073709551615"), nullptr, 10)': np.uint64(2**64 - 1),
    'strtod(S("-6.02214076e23"), nullptr)': np.float64(-6.02214076e23),
    'strtof(S("0.1"), nullptr)': 0.1,
    "div(hide(-7), 2)": np.int32([-3, -1]),
    'TEXT(snprintf(b, 32, "%5d|%-4s|%#x|%c", hide(-12), S("ab"), 255, 65))': "  -12|ab  |0xff|A",
    'TEXT(sprintf(b, "%d %.3f %lld %g", 1, hide(2.5f), 1ll << 40, 1e-7))': "1 2.500 1099511627776 1e-07",
    'TEXT(snprintf(b, 4, "%s", S("truncated")))': "tru",
    'snprintf(nullptr, 0, "%08.2f", hide(1.0))': 8,
    r'printf("%u%%\n", hide(7u)), puts(S("line")), putchar(33), fprintf(stderr, "%s\n", S("?"))': 2,
    "NUMBERS(int, qsort(a.data(), 8, 4, ascending))": np.sort(NUMBERS),
    "NUMBERS(int, std::sort(a.begin(), a.end()))": np.sort(NUMBERS),
    "NUMBERS(short, std::sort(a.begin(), a.end(), std::greater<>()))": np.int16(np.sort(NUMBERS)[::-1]),
    "NUMBERS(int, std::partial_sum(a.begin(), a.end(), a.begin()))": np.int32(NUMBERS.cumsum()),
    "NUMBERS(int, std::rotate(a.begin(), a.begin() + 3, a.end()))": np.roll(NUMBERS, -3),
    "NUMBERS(int, std::stable_sort(a.begin(), a.end(), [](int x, int y) { return x % 2 < y % 2; }))": NUMBERS[
        np.argsort(NUMBERS % 2, kind="stable")
    ],
    "sorts_many<int>() && sorts_many<unsigned char>() && sorts_many<float>()": np.True_,
    "placed()": 49,
    "hide(std::complex<float>(1, 2)) / hide(std::complex<float>(0, 2))": np.float32([1, -0.5]),
    "std::bitset<40>(hide(0xf00000000full)).count()": 8,
    "std::gcd(hide(84), hide(36))": 12,
    'std::string_view(S("supervisor")).find("vis")': 5,
    "std::visit([](auto x) { return int(x); }, hide(std::variant<int, float>(2.5f)))": 2,
    "std::function<int(int)>([k = hide(3)](int x) { return k * x; })(5)": 15,
    "std::numeric_limits<half>::max()": np.finfo(np.float16).max,
    "std::numeric_limits<half>::epsilon()": np.finfo(np.float16).eps,
    "std::pow(hide(half(3)), 2)": np.float64(9),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return Results(tmp_path_factory.mktemp("library"), PREAMBLE, list(CASES))


@pytest.mark.parametrize("expression", CASES)
def test_expression(results, expression):
    expected = CASES[expression]
    results.check(expression, np.float32(expected) if type(expected) is float else expected)


def test_every_way_to_print_reaches_stdout_in_order(results):
    assert results.stdout == "7%\nline\n!?\n"


FAILURES = {
    "assert(*which == 9)": r"\*which == 9",
    "abort()": "abort",
    "*pointer = reinterpret_cast<unsigned>(malloc(8))": "no heap",
    "*pointer = reinterpret_cast<unsigned>(new int)": "no heap",
    "*pointer = std::array<unsigned, 2>{}.at(*which)": "array::at",
}


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    path = tmp_path_factory.mktemp("failures") / "failing.cpp"
    cases = "".join(f"if (*which == {i}) {statement};\n" for i, statement in enumerate(FAILURES))
    includes = "".join(
        f"#include <{name}>\n" for name in ["array", "cassert", "cstdlib", "poplar/Vertex.hpp"]
    )
    fields = "poplar::Input<unsigned> which; poplar::Output<unsigned> pointer;"
    path.write_text(f"{includes}struct Failing : poplar::Vertex {{ {fields} void compute() {{\n{cases}}} }};")
    return ipusim.compile(path)


@pytest.mark.parametrize(("which", "statement"), list(enumerate(FAILURES)))
def test_a_failure_in_the_library_names_its_cause_and_the_callers_line(failing, which, statement):
    with pytest.raises(ipusim.TileFault, match=FAILURES[statement]) as caught:
        failing.run("Failing", {"which": which, "pointer": 0})
    assert caught.value.kind == "assertion"
    assert caught.value.location.endswith(f"failing.cpp:{6 + which}")

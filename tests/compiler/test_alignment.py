"""No vector is aligned to more than 8 bytes, and alignments that the source asks for stay."""

import pytest

import ipusim
from compiler.sources import write

VECTORS = """
    #include <array>
    #include <optional>
    #include <tuple>
    #include <utility>
    #include <variant>
    #include <cstddef>
    #define MEMBER(type, name) type name;
    typedef float own4 __attribute__((vector_size(16)));
    typedef float ext4 __attribute__((ext_vector_type(4)));
    using own8 = float __attribute__((vector_size(32)));
    template <class T> using Same = T;
    template <class T> struct Tagged { unsigned tag; T value; };
    template <class T> class Private {
      char tag;
    public:
      const T a[2] = {}, b{};
      T get(T x) { T y = x; return y; }
    };
    template <class T> struct Derived : Tagged<T> { typedef T type; MEMBER(type, more) };
    template <class T> struct Aliased { int a; Same<T> one; int b; std::conditional_t<true, T, int> two; };
    template <class T> struct Raw { char tag; alignas(T) char bytes[sizeof(T)]; };
    template <class T> union Either { char tag; mutable T value; };
    template <class T> constexpr bool capped() {
      constexpr unsigned size = sizeof(T);
      struct Plain { char tag; T value; };
      static_assert(alignof(T) == 8 && __alignof__(T[2]) == 8 && std::alignment_of<T>::value == 8);
      static_assert(sizeof(Tagged<T>) == 8 + size && offsetof(Plain, value) == 8);
      static_assert(sizeof(Private<T>) == 8 + 3 * size && sizeof(Derived<T>) == 8 + 2 * size);
      static_assert(sizeof(Aliased<T>) == 16 + 2 * size && sizeof(Raw<T>) == 8 + size);
      static_assert(alignof(Either<T>) == 8 && alignof(std::array<T, 2>) == 8);
      static_assert(sizeof(std::pair<int, T>) == 8 + size && sizeof(std::tuple<int, T>) == 8 + size);
      static_assert(sizeof(std::optional<T>) == 8 + size && alignof(std::variant<int, T>) == 8);
      return true;
    }
    static_assert(capped<float4>() && capped<half8>() && capped<int4>() && capped<longlong4>());
    static_assert(capped<own4>() && capped<ext4>() && capped<own8>());
    struct Direct { char a; own4 b; char c; ext4 d; char e; float f __attribute__((vector_size(16))); };
    static_assert(sizeof(Direct) == 72 && alignof(own4) == 8 && alignof(ext4) == 8);
    static_assert(sizeof(Tagged<half2>) == 8 && sizeof(Tagged<float2>) == 16);

    struct alignas(32) Line { float4 first; };
    struct Asked { char tag; alignas(16) float4 value; };
    typedef float4 wide4 __attribute__((aligned(16)));
    typedef float loose4 __attribute__((vector_size(16), aligned(4)));
    using Wide = wide4;
    struct ByTypedef { char a; Wide b; char c; loose4 d; };
    struct __attribute__((packed)) Packed { char tag; own4 value; };
    struct Incomplete;
    static_assert(sizeof(Tagged<Line>) == 64 && alignof(std::array<Asked, 2>) == 16 && alignof(Wide) == 16);
    static_assert(offsetof(ByTypedef, b) == 16 && offsetof(ByTypedef, d) == 36 && sizeof(Packed) == 17);
    static_assert(sizeof(Tagged<Incomplete &>) == 8);
    typedef struct { int n; } Block __attribute__((aligned(16)));
    template <class T> struct Unusual {
      volatile struct { int a; } first;
      __extension__ union { int b; T c; };
      Block block;
      std::remove_const<T>::type last;
      enum class Kind : char { one, two } kind;
      Unusual() : b{1}, block{} {}
      T operator=(T other);
      auto self() -> struct Unusual { Unusual copy; return copy; }
    };
    static_assert(offsetof(Unusual<float4>, block) == 32 && offsetof(Unusual<float4>, last) == 40);
    #if __cplusplus >= 202002L
    template <class T> struct Deduced { T value; };
    Deduced deduced{1};
    #endif

    template <class T> struct Sum : Vertex {
      int bias;
      T offset;
      Input<Vector<unsigned, VectorLayout::SPAN, 8>> in;
      Output<float> out;
      void compute() { *out = bias + (reinterpret_cast<const Tagged<T> *>(&in[0])[1].value + offset)[1]; }
    };
    template class Sum<float4>;"""


@pytest.mark.parametrize("flags", ["-O0 -std=c++17", "-O2 -std=c++20"])
def test_vectors_in_cpp(tmp_path, flags):
    library = ipusim.compile(
        write(tmp_path, VECTORS), flags=[*flags.split(), "-Werror", "-Wno-c++20-extensions"]
    )
    words = [0x40000000 if index == 9 else 0 for index in range(12)]
    fields = {"bias": 1, "offset": [0, 4, 0, 0], "in": words, "out": 0}
    assert library.run("Sum<float4>", fields)["out"] == 7


def test_vectors_in_c(tmp_path):
    text = """
        typedef float own4 __attribute__((vector_size(16)));
        typedef __attribute__((ext_vector_type(4))) int ext4;
        struct S { char a; own4 b; char c; ext4 d; char e; float __attribute__((vector_size(16))) f; };
        int size(void) { return sizeof(struct S) + _Alignof(ext4); }"""
    caller = 'extern "C" int size(); struct V : Vertex { Output<int> x; void compute() { *x = size(); } };'
    library = ipusim.compile(write(tmp_path, text, "size.c"), write(tmp_path, caller))
    assert library.run("V", {"x": 0})["x"] == 72 + 8

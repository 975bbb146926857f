// The C string functions, at every alignment.
#include <cassert>
#include <cstdlib>
#include <cstring>

inline int sign(int x) { return (x > 0) - (x < 0); }

void program(Test &t) {
  for (u32 start = 0; start < 16; ++start) {
    char a[64] = {}, b[64] = {};
    char *text = a + start % 4, *copy = b + start / 4;
    u32 length = t.below(20);
    for (u32 i = 0; i < length; ++i)
      text[i] = "abc\xe9"[t.below(4)];
    assert(std::strlen(text) == length);
    std::strcpy(copy, text);
    std::strcat(copy, start % 2 ? "ab" : "");
    t.put(u32(std::strlen(copy)));
    t.put(sign(std::strcmp(text, copy)));
    t.put(sign(std::strncmp(text, copy + 1, 3)));
    const char *found[] = {std::strchr(copy, 'c'), std::strrchr(copy, 'a'), std::strstr(copy, "ab"),
                           static_cast<const char *>(std::memchr(copy, 0xe9, length))};
    for (const char *place : found)
      t.put(place ? i32(place - copy) : -1);
    std::strncpy(text, copy + 2, 9);
    t.put_bytes(a, sizeof a);
    t.put(std::abs(i16(t.word())));
  }
}

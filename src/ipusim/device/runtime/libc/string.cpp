// <string.h> and <strings.h>. Copying, filling and comparing memory are compiler support routines.

using size_t = __SIZE_TYPE__;
using byte = unsigned char;

static int lower(byte c) { return c - 'A' + 0u < 26 ? c + 'a' - 'A' : c; }

extern "C" {

void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
int memcmp(const void *, const void *, size_t);

int bcmp(const void *left, const void *right, size_t size) { return memcmp(left, right, size); }
void bzero(void *start, size_t size) { memset(start, 0, size); }
void *mempcpy(void *to, const void *from, size_t size) { return static_cast<byte *>(memcpy(to, from, size)) + size; }

const void *memchr(const byte *start, int wanted, size_t size) {
  for (; size; --size, ++start)
    if (*start == byte(wanted)) return start;
  return nullptr;
}

const void *memrchr(const byte *start, int wanted, size_t size) {
  while (size--)
    if (start[size] == byte(wanted)) return start + size;
  return nullptr;
}

void *memccpy(void *to, const byte *from, int last, size_t size) {
  auto *found = static_cast<const byte *>(memchr(from, last, size));
  void *end = mempcpy(to, from, found ? found - from + 1 : size);
  return found ? end : nullptr;
}

size_t strlen(const byte *text) {
  const byte *end = text;
  while (*end) ++end;
  return end - text;
}

size_t strnlen(const byte *text, size_t limit) {
  size_t length = 0;
  while (length < limit && text[length]) ++length;
  return length;
}

byte *stpcpy(byte *to, const byte *from) { return static_cast<byte *>(mempcpy(to, from, strlen(from) + 1)) - 1; }

byte *stpncpy(byte *to, const byte *from, size_t size) {
  size_t length = strnlen(from, size);
  return static_cast<byte *>(memset(mempcpy(to, from, length), 0, size - length));
}

byte *strcpy(byte *to, const byte *from) { return stpcpy(to, from), to; }
byte *strncpy(byte *to, const byte *from, size_t size) { return stpncpy(to, from, size), to; }
byte *strcat(byte *to, const byte *from) { return stpcpy(to + strlen(to), from), to; }

byte *strncat(byte *to, const byte *from, size_t limit) {
  *static_cast<byte *>(mempcpy(to + strlen(to), from, strnlen(from, limit))) = 0;
  return to;
}

int strncmp(const byte *left, const byte *right, size_t limit) {
  for (; limit; --limit, ++left, ++right)
    if (*left != *right || !*left) return *left - *right;
  return 0;
}

int strncasecmp(const byte *left, const byte *right, size_t limit) {
  for (; limit; --limit, ++left, ++right)
    if (lower(*left) != lower(*right) || !*left) return lower(*left) - lower(*right);
  return 0;
}

int strcmp(const byte *left, const byte *right) { return strncmp(left, right, -1); }
int strcoll(const byte *left, const byte *right) { return strcmp(left, right); }
int strcasecmp(const byte *left, const byte *right) { return strncasecmp(left, right, -1); }

size_t strxfrm(byte *to, const byte *from, size_t size) {
  size_t length = strlen(from);
  if (length < size) strcpy(to, from);
  return length;
}

const byte *strchr(const byte *text, int wanted) {
  for (; *text != byte(wanted); ++text)
    if (!*text) return nullptr;
  return text;
}

const void *strrchr(const byte *text, int wanted) { return memrchr(text, wanted, strlen(text) + 1); }

const byte *strstr(const byte *text, const byte *wanted) {
  for (size_t length = strlen(wanted); strncmp(text, wanted, length); ++text)
    if (!*text) return nullptr;
  return text;
}

size_t strspn(const byte *text, const byte *allowed) {
  size_t length = 0;
  while (text[length] && strchr(allowed, text[length])) ++length;
  return length;
}

size_t strcspn(const byte *text, const byte *stops) {
  size_t length = 0;
  while (!strchr(stops, text[length])) ++length;
  return length;
}

const byte *strpbrk(const byte *text, const byte *stops) {
  text += strcspn(text, stops);
  return *text ? text : nullptr;
}

byte *strtok_r(byte *text, const byte *separators, byte **rest) {
  if (!text && !(text = *rest)) return nullptr;
  text += strspn(text, separators);
  *rest = text + strcspn(text, separators);
  if (**rest) *(*rest)++ = 0;
  return *text ? text : nullptr;
}

byte *strtok(byte *text, const byte *separators) {
  static byte *rest;
  return strtok_r(text, separators, &rest);
}

}

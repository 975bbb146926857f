// As in the SDK, whatever declares std::size_t declares the global size_t too.
#pragma once
#include_next <__cstddef/size_t.h>

#include <stddef.h>

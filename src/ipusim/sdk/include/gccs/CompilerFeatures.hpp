// Attributes under the names that Graphcore's libraries use for them.
#pragma once

#define GC_DEPRECATED __attribute__((deprecated))
#define GC_DEPRECATED_MSG(message) __attribute__((deprecated(message)))

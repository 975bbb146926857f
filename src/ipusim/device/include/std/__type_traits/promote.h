// In a <cmath> call with arguments of mixed types, `half` counts as `float`.
#pragma once
#include <__config>

_LIBCPP_BEGIN_NAMESPACE_STD
float __promote_impl(__fp16);
_LIBCPP_END_NAMESPACE_STD

#include_next <__type_traits/promote.h>

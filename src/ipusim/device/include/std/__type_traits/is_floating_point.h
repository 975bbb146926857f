// Makes `half` a floating-point, and so an arithmetic, type.
#pragma once
#include_next <__type_traits/is_floating_point.h>

_LIBCPP_BEGIN_NAMESPACE_STD
template <> inline const bool __is_floating_point_impl<__fp16> = true;
_LIBCPP_END_NAMESPACE_STD

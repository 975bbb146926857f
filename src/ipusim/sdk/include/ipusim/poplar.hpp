// All of libpoplar. Each <poplar/...> header includes this one, since programs lean on what Poplar's own
// headers happen to bring, standard headers among it.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <chrono>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>
#if __cplusplus >= 201703L
#include <optional>
#include <string_view>
#include <variant>
#endif

#include <gccs/ArrayRef.hpp>
#include <gccs/CompilerFeatures.hpp>

#include "poplar/callbacks.hpp"
#include "poplar/conversions.hpp"
#include "poplar/debug_context.hpp"
#include "poplar/device.hpp"
#include "poplar/engine.hpp"
#include "poplar/estimators.hpp"
#include "poplar/exceptions.hpp"
#include "poplar/graph.hpp"
#include "poplar/graph_elements.hpp"
#include "poplar/options.hpp"
#include "poplar/program.hpp"
#include "poplar/references.hpp"
#include "poplar/steps.hpp"
#include "poplar/target.hpp"
#include "poplar/tensor.hpp"
#include "poplar/types.hpp"

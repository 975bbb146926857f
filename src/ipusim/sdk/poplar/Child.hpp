// The child process. It ends when this process does, however that ends, since its control socket then closes.
#pragma once

#include <utility>

namespace poplar::core {

std::pair<int, unsigned> openChannelToChild(); // Its socket and its number.
void tellChildToStopRun(unsigned channel, unsigned run);
[[noreturn]] void throwChildIsGone(unsigned channel); // The next channel then gets a new child.

} // namespace poplar::core

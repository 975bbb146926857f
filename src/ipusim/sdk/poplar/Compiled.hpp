// An executable, which the child holds for as long as its channel is open.
#pragma once

#include "Channel.hpp"

namespace poplar::core {

struct Compiled {
  Channel channel;
  Json description; // Of its target, programs, streams and so on. See ipusim/bridge/engine_service.py.
};

// The options, under those of POPLAR_ENGINE_OPTIONS, with IPUSIM_OPTIONS and the folder that paths start
// from.
Json surroundingsOf(const OptionFlags &options);
void writeExecutable(const Compiled &compiled, std::ostream &out);

} // namespace poplar::core

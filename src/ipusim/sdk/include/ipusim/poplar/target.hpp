// What a graph is built for: the architecture, the number of chips and tiles, and their figures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <string>
#include <vector>

#include "options.hpp"
#include "types.hpp"

namespace poplar {

enum class TargetType { IPU, IPU_MODEL, CPU };
enum class IpuLinkConfiguration { Default, BarleyTwist, SlidingWindow, None };
enum class IpuLinkTopology { Mesh, Torus };
std::string toString(TargetType type);
std::ostream &operator<<(std::ostream &out, TargetType type);

struct GlobalExchangeFlow {
  unsigned src;
  unsigned dst;
  GlobalExchangeFlow(unsigned source, unsigned destination) : src(source), dst(destination) {}
};

struct GlobalExchangeConstraint {
  double bandwidth;
  std::vector<GlobalExchangeFlow> flows;
  GlobalExchangeConstraint(double bitsPerSecond, ArrayRef<GlobalExchangeFlow> sharing)
      : bandwidth(bitsPerSecond), flows(sharing.cloneAsVector()) {}
};

struct IPUModel;

class Target {
public:
  Target() = default;
  // `system` is an architecture ("ipu2", "ipu21") or a product ("IPU-POD16", "C600").
  static Target createIPUTarget(unsigned numIPUs, StringRef system, const OptionFlags &options = {});
  static Target createIPUTarget(unsigned numIPUs, unsigned tilesPerIPU, StringRef system,
                                const OptionFlags &options = {});
  static Target createIPUTarget(StringRef system, const OptionFlags &options = {});
  static Target createCPUTarget(bool accurateHalf = false, unsigned numIPUs = 1);
  Target createVirtualTarget(unsigned numIPUs, unsigned tilesPerIPU) const;

  // Models run machine code too, and PopLibs picks the layouts of its codelets by this.
  TargetType getTargetType() const { return TargetType::IPU; }
  StringRef getTargetArchString() const;
  std::string getTargetSystemString() const;
  const OptionFlags &getTargetOptions() const;
  unsigned getNumIPUs() const { return chips; }
  unsigned getTilesPerIPU() const { return tiles; }
  unsigned getNumTiles() const { return chips * tiles; }
  unsigned getNumWorkerContexts() const;
  unsigned getBytesPerTile() const;
  std::uint64_t getMemoryBytes() const;
  double getTileClockFrequency() const { return clockFrequency; }
  const std::vector<unsigned> &getMemoryElementOffsets() const;
  unsigned getInterleavedMemoryElementIndex() const;

  std::size_t getTypeSize(const Type &type) const;
  unsigned getDataPathWidth() const; // Bits.
  unsigned getVectorWidth(const Type &type) const;
  unsigned getFloatVectorWidth() const { return getVectorWidth(FLOAT); }
  unsigned getHalfVectorWidth() const { return getVectorWidth(HALF); }
  unsigned getQuarterVectorWidth() const { return getVectorWidth(QUARTER); }
  std::size_t getAtomicStoreGranularity() const;
  unsigned getRptCountMax() const;
  unsigned getNumStrideBits() const;
  unsigned getMemcpyBytesPerCycle() const;
  template <class T> T getTypeLimitsMaxAs(const Type &type) const { return clamped<T>(limit(type, true)); }
  template <class T> T getTypeLimitsLowestAs(const Type &type) const {
    return clamped<T>(limit(type, false));
  }
  std::uint32_t makeFpIctlValue(bool inv, bool div0, bool oflo, bool esr, bool nanoo) const;
  unsigned getFpIctlRegIndex() const;
  unsigned getDbgDataRegIndex() const;

  unsigned getNumConvUnits(const Type &input, const Type &partials) const;
  unsigned getFp8InFp16OutConvUnitsPerTile() const { return getNumConvUnits(QUARTER, HALF); }
  unsigned getFp16InFp16OutConvUnitsPerTile() const { return getNumConvUnits(HALF, HALF); }
  unsigned getFp16InFp32OutConvUnitsPerTile() const { return getNumConvUnits(HALF, FLOAT); }
  unsigned getFp32InFp32OutConvUnitsPerTile() const { return getNumConvUnits(FLOAT, FLOAT); }
  unsigned getConvUnitMaxPipelineDepth(const Type &type) const;
  unsigned getFp8ConvUnitMaxPipelineDepth() const { return getConvUnitMaxPipelineDepth(QUARTER); }
  unsigned getFp16ConvUnitMaxPipelineDepth() const { return getConvUnitMaxPipelineDepth(HALF); }
  unsigned getFp32ConvUnitMaxPipelineDepth() const { return getConvUnitMaxPipelineDepth(FLOAT); }
  unsigned getConvUnitInputLoadElemsPerCycle(const Type &type) const { return getVectorWidth(type); }
  unsigned getFp8ConvUnitInputLoadElemsPerCycle() const { return getVectorWidth(QUARTER); }
  unsigned getFp16ConvUnitInputLoadElemsPerCycle() const { return getVectorWidth(HALF); }
  unsigned getFp32ConvUnitInputLoadElemsPerCycle() const { return getVectorWidth(FLOAT); }
  unsigned getWeightsPerConvUnit(const Type &type) const;
  unsigned getConvUnitCoeffLoadBytesPerCycle() const;

  unsigned getExchangeBytesPerCycle() const;
  unsigned getTilesPerSharedExchangeBus() const;
  bool supportsExchangeBusSharing() const { return true; }
  unsigned getMinIPUSyncDelay() const { return minSyncDelay; }
  unsigned getMaxIPUSyncDelay() const { return maxSyncDelay; }
  unsigned getGlobalSyncCycles() const { return globalSyncCycles; }
  unsigned getGlobalExchangePacketBytes() const;
  const std::vector<GlobalExchangeConstraint> &getGlobalExchangeConstraints() const;
  IpuLinkConfiguration getIpuLinkConfiguration() const { return IpuLinkConfiguration::Default; }
  IpuLinkTopology getIpuLinkTopology() const { return IpuLinkTopology::Mesh; }
  unsigned getIpuLinkDomainSize() const;
  unsigned getInstanceSize() const { return chips; }
  bool getGatewayMode() const { return true; }

  bool operator==(const Target &other) const;
  bool operator!=(const Target &other) const { return !(*this == other); }
  bool operator<(const Target &other) const;

private:
  friend struct IPUModel;
  static long double limit(const Type &type, bool isUpper);
  template <class T> static T clamped(long double value) {
    const long double lowest = std::numeric_limits<T>::lowest(), highest = std::numeric_limits<T>::max();
    return static_cast<T>(value < lowest ? lowest : value > highest ? highest : value);
  }

  bool hasQuarters = false; // Whether it is an ipu21.
  unsigned chips = 0;
  unsigned tiles = 0;
  // These steer planners and users' own sums. The simulator's timing does not follow them.
  double clockFrequency = 1.85e9;
  unsigned minSyncDelay = 16;
  unsigned maxSyncDelay = 100;
  unsigned globalSyncCycles = 0;
};

} // namespace poplar

namespace std {
template <> struct hash<poplar::Target> {
  size_t operator()(const poplar::Target &target) const { return target.getNumTiles(); }
};
} // namespace std

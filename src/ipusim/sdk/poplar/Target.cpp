// The figures of a Mk2 chip. docs/cpp.md says which of them are inferred.
#include <ipusim/poplar/target.hpp>

#include <tuple>

#include "Text.hpp"
#include "Types.hpp"

namespace poplar {
namespace {

constexpr unsigned tilesOfChip = 1472, mostChips = 256;
constexpr unsigned elementsOfRegion = 13, bankBytes = 16 * 1024;
constexpr unsigned dataPathBytes = 8;

bool startsWith(const std::string &name, const char *prefix) { return name.rfind(prefix, 0) == 0; }

std::string lowered(std::string name) {
  for (char &letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return name;
}

bool isIpu21(StringRef system) {
  const std::string name = lowered(system);
  if (name == "ipu21" || name == "c600")
    return true;
  for (const char *product : {"ipu-pod", "ipu-m2000", "pod", "m2000", "bow"})
    if (name == "ipu2" || startsWith(name, product))
      return false;
  if (name == "ipu1" || name == "c2")
    core::unsupported("ipu1, the first generation of the chip: use ipu2 or ipu21");
  core::fail<invalid_machine_model>("unknown system ", core::inQuotes(system),
                                    ": use ipu2, ipu21, or a product such as IPU-POD16 or C600");
}

} // namespace

Target Target::createIPUTarget(unsigned numIPUs, unsigned tilesPerIPU, StringRef system,
                               const OptionFlags & /*options*/) {
  if (numIPUs < 1 || numIPUs > mostChips || tilesPerIPU < 1 || tilesPerIPU > tilesOfChip)
    core::fail<invalid_machine_model>("a target has 1 to ", mostChips, " IPUs of 1 to ", tilesOfChip,
                                      " tiles, not ", numIPUs, " of ", tilesPerIPU);
  Target target;
  target.hasQuarters = isIpu21(system);
  target.chips = numIPUs;
  target.tiles = tilesPerIPU;
  return target;
}

Target Target::createIPUTarget(unsigned numIPUs, StringRef system, const OptionFlags &options) {
  return createIPUTarget(numIPUs, tilesOfChip, system, options);
}

Target Target::createIPUTarget(StringRef system, const OptionFlags &options) {
  const std::string name = lowered(system);
  const std::size_t pod = name.find("pod");
  const unsigned boxed = name.find("2000") == name.npos ? 1 : 4;
  return createIPUTarget(pod == name.npos ? boxed : std::strtoul(name.c_str() + pod + 3, nullptr, 10), system,
                         options);
}

// Poplar's has one tile for each IPU, and no limit to its memory. Ours is a real tile.
Target Target::createCPUTarget(bool /*accurateHalf*/, unsigned numIPUs) {
  return createIPUTarget(numIPUs, 1, "ipu2");
}

Target Target::createVirtualTarget(unsigned numIPUs, unsigned tilesPerIPU) const {
  if (numIPUs < 1 || numIPUs > chips || tilesPerIPU > tiles) // PopLibs' planner tries parts with no tiles.
    core::fail<invalid_machine_model>(numIPUs, " IPUs of ", tilesPerIPU,
                                      " tiles are no part of a target that has ", chips, " of ", tiles);
  Target part = *this;
  part.chips = numIPUs;
  part.tiles = tilesPerIPU;
  return part;
}

StringRef Target::getTargetArchString() const { return hasQuarters ? "ipu21" : "ipu2"; }
std::string Target::getTargetSystemString() const { return getTargetArchString(); }

const OptionFlags &Target::getTargetOptions() const {
  static const OptionFlags none;
  return none;
}

unsigned Target::getNumWorkerContexts() const { return 6; }
unsigned Target::getBytesPerTile() const { return 3 * elementsOfRegion * bankBytes; }
std::uint64_t Target::getMemoryBytes() const { return std::uint64_t{getBytesPerTile()} * getNumTiles(); }
unsigned Target::getInterleavedMemoryElementIndex() const { return elementsOfRegion; }

const std::vector<unsigned> &Target::getMemoryElementOffsets() const {
  static const std::vector<unsigned> offsets = [] {
    std::vector<unsigned> found{0};
    while (found.size() < 2 * elementsOfRegion) // An interleaved element is two banks.
      found.push_back(found.back() + (found.size() > elementsOfRegion ? 2 : 1) * bankBytes);
    return found;
  }();
  return offsets;
}

std::size_t Target::getTypeSize(const Type &type) const { return core::sizeOf(type); }
unsigned Target::getDataPathWidth() const { return 8 * dataPathBytes; }
// There are no vectors of bool, and PopLibs names one in the code that it generates if they have a width.
unsigned Target::getVectorWidth(const Type &type) const {
  return type == BOOL ? 1 : dataPathBytes / core::sizeOf(type);
}
std::size_t Target::getAtomicStoreGranularity() const { return 4; }
unsigned Target::getRptCountMax() const { return 65535; }
unsigned Target::getNumStrideBits() const { return 10; }
unsigned Target::getMemcpyBytesPerCycle() const { return dataPathBytes; }
unsigned Target::getFpIctlRegIndex() const { return 32; }
unsigned Target::getDbgDataRegIndex() const { return 112; }

long double Target::limit(const Type &type, bool isUpper) {
  return isUpper ? core::factsOf(type).highest : core::factsOf(type).lowest;
}

std::uint32_t Target::makeFpIctlValue(bool inv, bool div0, bool oflo, bool esr, bool nanoo) const {
  return inv << 0 | div0 << 1 | oflo << 2 | esr << 19 | nanoo << 20;
}

unsigned Target::getNumConvUnits(const Type &input, const Type &partials) const {
  if (input == QUARTER)
    return hasQuarters && partials == HALF ? 16 : 0;
  if (input == HALF)
    return partials == HALF ? 16 : partials == FLOAT ? 8 : 0;
  return input == FLOAT && partials == FLOAT ? 16 : 0;
}

unsigned Target::getConvUnitMaxPipelineDepth(const Type & /*type*/) const { return 4; }

unsigned Target::getWeightsPerConvUnit(const Type &type) const {
  return getConvUnitMaxPipelineDepth(type) * getConvUnitInputLoadElemsPerCycle(type);
}

unsigned Target::getConvUnitCoeffLoadBytesPerCycle() const { return 16; }
unsigned Target::getExchangeBytesPerCycle() const { return 4; }
unsigned Target::getTilesPerSharedExchangeBus() const { return 2; }
unsigned Target::getGlobalExchangePacketBytes() const { return 256; }
unsigned Target::getIpuLinkDomainSize() const { return 64; }

const std::vector<GlobalExchangeConstraint> &Target::getGlobalExchangeConstraints() const {
  static const std::vector<GlobalExchangeConstraint> none;
  return none;
}

bool Target::operator<(const Target &other) const {
  const auto key = [](const Target &each) {
    return std::tie(each.hasQuarters, each.chips, each.tiles, each.clockFrequency, each.minSyncDelay,
                    each.maxSyncDelay, each.globalSyncCycles);
  };
  return key(*this) < key(other);
}

bool Target::operator==(const Target &other) const { return !(*this < other || other < *this); }

std::string toString(TargetType type) {
  return type == TargetType::IPU ? "IPU" : type == TargetType::CPU ? "CPU" : "IPU_MODEL";
}

std::ostream &operator<<(std::ostream &out, TargetType type) { return out << toString(type); }

} // namespace poplar

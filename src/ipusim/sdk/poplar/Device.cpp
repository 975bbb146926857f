#include <ipusim/poplar/device.hpp>

#include <numeric>

#include "Text.hpp"

namespace poplar {
namespace {

constexpr unsigned podChips = 16;

// A machine's cards are not chosen by its programs, so ours are chosen from outside too.
Target hardwareTarget(unsigned chips) {
  const char *arch = std::getenv("IPUSIM_ARCH");
  return Target::createIPUTarget(chips, arch && *arch ? arch : "ipu2");
}

// Ids count the single chips first, then the pairs, and so on.
unsigned firstIdOfSize(unsigned chips) { return 2 * podChips - 2 * podChips / std::min(chips, 2 * podChips); }

std::vector<unsigned> idsWithin(const Device &parent, unsigned chips) {
  const unsigned parentChips = parent.getTarget().getNumIPUs();
  const unsigned position = parent.getId() - std::min(parent.getId(), firstIdOfSize(parentChips));
  std::vector<unsigned> ids(chips ? parentChips / chips : 0);
  if (!ids.empty())
    std::iota(ids.begin(), ids.end(), firstIdOfSize(chips) + position * ids.size());
  return ids;
}

} // namespace

Device Device::createCPUDevice(unsigned numIPUs) { return Device(Target::createCPUTarget(false, numIPUs)); }

Device Device::createSimulatorDevice(const Target &target, const OptionFlags & /*options*/) {
  return Device(target);
}

Device Device::createVirtualDevice(unsigned tilesPerIPU) const {
  return Device(simulated.createVirtualTarget(simulated.getNumIPUs(), tilesPerIPU), number);
}

std::vector<unsigned> Device::getDriverIDs() const { return idsWithin(*this, 1); }

void Device::getDriverVersion(unsigned &major, unsigned &minor, unsigned &point) const {
  major = minor = point = 0;
}

std::map<std::string, std::string> Device::getAttributes() const {
  return {{"board type", "ipusim"}, {"ipu architecture", simulated.getTargetArchString()}};
}

std::vector<Device> DeviceManager::getDevices(const OptionFlags &options) const {
  std::vector<Device> all;
  for (unsigned chips = 1; chips <= podChips; chips *= 2)
    for (const Device &device : getDevices(TargetType::IPU, chips, options))
      all.push_back(device);
  return all;
}

std::vector<Device> DeviceManager::getDevices(TargetType type, unsigned numIPUs,
                                              const OptionFlags & /*options*/) const {
  const bool isPowerOfTwo = numIPUs && !(numIPUs & (numIPUs - 1));
  std::vector<Device> found;
  if (type == TargetType::IPU && isPowerOfTwo)
    for (unsigned index = 0; index < std::max(1U, podChips / numIPUs); ++index)
      found.emplace_back(hardwareTarget(numIPUs), firstIdOfSize(numIPUs) + index);
  return found;
}

Device DeviceManager::getDevice(unsigned id, const OptionFlags &options) const {
  const std::vector<Device> all = getDevices(options);
  if (id >= all.size())
    core::fail<runtime_error>("there is no device ", id, ": their ids are 0 to ", all.size() - 1);
  return all[id];
}

std::vector<unsigned> DeviceManager::getChildDeviceIds(unsigned parentId, unsigned numChildIPUs) const {
  return idsWithin(getDevice(parentId), numChildIPUs);
}

namespace {

// Calls `use(name, member, figure)` for each member that describes the machine itself.
template <class Model, class Use> void forEachFigure(Model &model, const Target &chip, const Use &use) {
#define IPUSIM_FIGURE(member, getter) use(#member, model.member, chip.getter())
  IPUSIM_FIGURE(numWorkerContexts, getNumWorkerContexts);
  IPUSIM_FIGURE(memoryBytesPerTile, getBytesPerTile);
  IPUSIM_FIGURE(dataPathWidth, getDataPathWidth);
  IPUSIM_FIGURE(numStrideBits, getNumStrideBits);
  IPUSIM_FIGURE(rptCountMax, getRptCountMax);
  IPUSIM_FIGURE(atomicStoreGranularity, getAtomicStoreGranularity);
  IPUSIM_FIGURE(fp8ConvUnitMaxPipelineDepth, getFp8ConvUnitMaxPipelineDepth);
  IPUSIM_FIGURE(fp16ConvUnitMaxPipelineDepth, getFp16ConvUnitMaxPipelineDepth);
  IPUSIM_FIGURE(fp32ConvUnitMaxPipelineDepth, getFp32ConvUnitMaxPipelineDepth);
  IPUSIM_FIGURE(fp8ConvUnitInputLoadElemsPerCycle, getFp8ConvUnitInputLoadElemsPerCycle);
  IPUSIM_FIGURE(fp16ConvUnitInputLoadElemsPerCycle, getFp16ConvUnitInputLoadElemsPerCycle);
  IPUSIM_FIGURE(fp32ConvUnitInputLoadElemsPerCycle, getFp32ConvUnitInputLoadElemsPerCycle);
  IPUSIM_FIGURE(fp8InFp16OutConvUnitsPerTile, getFp8InFp16OutConvUnitsPerTile);
  IPUSIM_FIGURE(fp16InFp16OutConvUnitsPerTile, getFp16InFp16OutConvUnitsPerTile);
  IPUSIM_FIGURE(fp16InFp32OutConvUnitsPerTile, getFp16InFp32OutConvUnitsPerTile);
  IPUSIM_FIGURE(fp32InFp32OutConvUnitsPerTile, getFp32InFp32OutConvUnitsPerTile);
#undef IPUSIM_FIGURE
}

} // namespace

IPUModel::IPUModel(const char *version) : IPUVersion(version) {
  const Target chip = Target::createIPUTarget(1, version);
  tilesPerIPU = chip.getTilesPerIPU();
  tileClockFrequency = chip.getTileClockFrequency();
  minIPUSyncDelay = chip.getMinIPUSyncDelay();
  globalSyncCycles = chip.getGlobalSyncCycles();
  globalExchangePacketBytes = chip.getGlobalExchangePacketBytes();
  exchangeBytesPerCycle = chip.getExchangeBytesPerCycle();
  memcpyBytesPerCycle = chip.getMemcpyBytesPerCycle();
  convUnitCoeffLoadBytesPerCycle = chip.getConvUnitCoeffLoadBytesPerCycle();
  forEachFigure(*this, chip, [](const char *, unsigned &member, unsigned figure) { member = figure; });
}

Device IPUModel::createDevice(const OptionFlags &options, bool /*accurateHalf*/, unsigned id) const {
  Target target = Target::createIPUTarget(numIPUs, tilesPerIPU, IPUVersion, options);
  forEachFigure(*this, target, [](const char *name, unsigned member, unsigned figure) {
    if (member != figure)
      core::unsupported(core::text("an IPUModel with ", name, " = ", member, ": the chip has ", figure));
  });
  const unsigned spread =
      relativeSyncDelay == RelativeSyncDelayType::AUTO ? target.maxSyncDelay - target.minSyncDelay : 0;
  target.clockFrequency = tileClockFrequency;
  target.minSyncDelay = minIPUSyncDelay;
  target.maxSyncDelay = minIPUSyncDelay + spread;
  target.globalSyncCycles = globalSyncCycles;
  return Device(target, id == std::numeric_limits<unsigned>::max() ? 0 : id);
}

std::string versionString() { return "3.4.0 (ipusim)"; }
std::string packageHash() { return "ipusim"; }

} // namespace poplar

// The ways to get a device. Each of them gives the simulator.
#pragma once

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "options.hpp"
#include "target.hpp"

namespace poplar {

class Device {
public:
  Device() = default;
  explicit Device(const Target &target, unsigned id = 0) : simulated(target), number(id) {}
  static Device createCPUDevice(unsigned numIPUs = 1);
  static Device createSimulatorDevice(const Target &target, const OptionFlags &options = {});
  Device createVirtualDevice(unsigned tilesPerIPU) const;

  // Each engine has chips of its own, so a device is never busy.
  bool attach() const { return simulated.getNumTiles() != 0; }
  void detach() const {}
  void reset() const {}
  unsigned getId() const { return number; }
  const Target &getTarget() const { return simulated; }
  bool supportsRemoteBuffers() const { return true; }
  bool supportsGraphStreaming() const { return true; }
  std::vector<unsigned> getDriverIDs() const;
  void getDriverVersion(unsigned &major, unsigned &minor, unsigned &point) const;
  std::map<std::string, std::string> getAttributes() const;

private:
  Target simulated;
  unsigned number = 0;
};

// Offers a pod of 16 chips, whole or in halves, quarters and so on, and any larger one that is asked for.
class DeviceManager {
public:
  static DeviceManager createDeviceManager() { return {}; }
  std::size_t getNumDevices() const { return getDevices().size(); }
  std::vector<Device> getDevices(const OptionFlags &options = {}) const;
  std::vector<Device> getDevices(TargetType type, unsigned numIPUs, const OptionFlags &options = {}) const;
  Device getDevice(unsigned id, const OptionFlags &options = {}) const;
  std::vector<unsigned> getChildDeviceIds(unsigned parentId, unsigned numChildIPUs = 1) const;
};

struct IPUModel {
  enum class RelativeSyncDelayType { AUTO, NO_DELAY };

  explicit IPUModel(const char *version = "ipu2");
  Device createDevice(const OptionFlags &options = {}, bool accurateHalf = false,
                      unsigned id = std::numeric_limits<unsigned>::max()) const;

  std::string IPUVersion;
  unsigned numIPUs = 1;
  unsigned tilesPerIPU;

  // The target reports these.
  double tileClockFrequency;
  unsigned minIPUSyncDelay;
  RelativeSyncDelayType relativeSyncDelay = RelativeSyncDelayType::AUTO;
  unsigned globalSyncCycles;

  // These steer Poplar's estimates, for which we have the machine itself.
  bool compileIPUCode = true;
  std::vector<GlobalExchangeConstraint> globalExchangeConstraints;
  unsigned globalExchangePacketBytes;
  unsigned exchangeBytesPerCycle;
  unsigned memcpyBytesPerCycle;
  unsigned convUnitCoeffLoadBytesPerCycle;
  unsigned tilesPerSuperTile = 4;
  unsigned instructionBytes = 4;
  bool supportsSuperTileSendReceive = true;

  // These are the machine, so createDevice refuses a change.
  unsigned numWorkerContexts;
  unsigned memoryBytesPerTile;
  unsigned dataPathWidth;
  unsigned numStrideBits;
  unsigned rptCountMax;
  unsigned atomicStoreGranularity;
  unsigned fp8ConvUnitMaxPipelineDepth;
  unsigned fp16ConvUnitMaxPipelineDepth;
  unsigned fp32ConvUnitMaxPipelineDepth;
  unsigned fp8ConvUnitInputLoadElemsPerCycle;
  unsigned fp16ConvUnitInputLoadElemsPerCycle;
  unsigned fp32ConvUnitInputLoadElemsPerCycle;
  unsigned fp8InFp16OutConvUnitsPerTile;
  unsigned fp16InFp16OutConvUnitsPerTile;
  unsigned fp16InFp32OutConvUnitsPerTile;
  unsigned fp32InFp32OutConvUnitsPerTile;
};

std::string versionString();
std::string packageHash();

} // namespace poplar

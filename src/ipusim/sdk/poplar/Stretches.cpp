#include "Stretches.hpp"

#include <tuple>

namespace poplar::core {
namespace {

bool isEarlierInMemory(const Occurrence &a, const Occurrence &b) {
  return std::tie(a.elements.begin, a.position) < std::tie(b.elements.begin, b.position);
}

// Cuts each wherever another begins or ends.
std::vector<Occurrence> cutAlike(const std::vector<Occurrence> &found) {
  std::vector<Index> cuts;
  for (const Occurrence &each : found)
    cuts.insert(cuts.end(), {each.elements.begin, each.elements.end});
  std::sort(cuts.begin(), cuts.end());
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  std::vector<Occurrence> pieces;
  for (const Occurrence &each : found)
    for (auto cut = std::lower_bound(cuts.begin(), cuts.end(), each.elements.begin); *cut < each.elements.end;
         ++cut) {
      const Index position = each.position + cut[0] - each.elements.begin;
      pieces.push_back({{cut[0], cut[1]}, position, 0, position});
    }
  std::sort(pieces.begin(), pieces.end(), isEarlierInMemory);
  return pieces;
}

} // namespace

std::vector<Stretch> distinctElements(const View &view) {
  std::vector<Stretch> found;
  for (Run run : view.unordered().flat().runs()) {
    if (run.step <= 0)
      run = {run.at(run.length - 1), run.step ? run.length : 1, -run.step};
    forEachStretch(run, [&](Stretch elements) { found.push_back(elements); });
  }
  const auto isBefore = [](Stretch a, Stretch b) { return a.begin < b.begin; };
  if (!std::is_sorted(found.begin(), found.end(), isBefore))
    std::sort(found.begin(), found.end(), isBefore);
  std::size_t kept = 0;
  for (const Stretch elements : found) {
    if (kept && elements.begin <= found[kept - 1].end)
      found[kept - 1].end = std::max(found[kept - 1].end, elements.end);
    else
      found[kept++] = elements;
  }
  found.resize(kept);
  return found;
}

std::vector<Occurrence> occurrences(const Strip &strip, ArrayRef<Interval> positions, bool withRepeats) {
  std::vector<Occurrence> found;
  Runs runs;
  for (const Interval &interval : positions) {
    auto position = static_cast<Index>(interval.begin());
    runs.clear();
    strip.part({position, static_cast<Index>(interval.size()), 1}).appendRunsTo(runs);
    for (const Run &run : runs) {
      const Index end = position + run.length;
      forEachStretch(run.step == 0 && !withRepeats ? Run{run.start, 1, 1} : run, [&](Stretch elements) {
        found.push_back({elements, position, 0, position});
        position += elements.size();
      });
      position = end;
    }
  }
  std::sort(found.begin(), found.end(), isEarlierInMemory);
  const auto overlap = [](const Occurrence &a, const Occurrence &b) {
    return b.elements.begin < a.elements.end;
  };
  if (std::adjacent_find(found.begin(), found.end(), overlap) == found.end())
    return found;

  found = cutAlike(found);
  for (std::size_t index = 1; index < found.size(); ++index)
    if (const Occurrence &before = found[index - 1]; before.elements.begin == found[index].elements.begin) {
      found[index].repeat = before.repeat + 1;
      found[index].firstPosition = before.firstPosition;
    }
  if (!withRepeats)
    found.erase(std::remove_if(found.begin(), found.end(), [](const auto &each) { return each.repeat; }),
                found.end());
  std::stable_sort(found.begin(), found.end(),
                   [](const auto &a, const auto &b) { return a.repeat < b.repeat; });
  return found;
}

} // namespace poplar::core

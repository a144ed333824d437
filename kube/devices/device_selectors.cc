#include "kube/devices/device_selectors.h"

#include <algorithm>
#include <tuple>

#include "absl/hash/hash.h"

namespace plimsoll::kube {
namespace {

// For one selector, over all devices. Past it the selector fails, so that it delays nothing else.
constexpr int64_t kMaxTotalCost = 100 * cel::kMaxCost;

}  // namespace

DeviceSelectors::SelectorId DeviceSelectors::Add(const std::string& expression) {
  const auto [entry, added] = ids_.try_emplace(expression, selectors_.size());
  if (!added) return entry->second;
  const Selector& selector = selectors_.emplace_back(Selector{cel::Program::Compile(expression)});
  if (!selector.program.ok()) return entry->second;
  const auto names = selector.program->NamesRead();
  if (names) names_read_.insert(names->begin(), names->end());
  reads_all_ = reads_all_ || !names;
  return entry->second;
}

bool DeviceSelectors::IsOfKind(const Sample& device, KindId kind) const {
  const auto rest = [](const Sample& of) {
    return std::tie(of.driver, of.device->capacity, of.device->taints,
                    of.device->allows_multiple_allocations);
  };
  const auto alike = [&](const DeviceAttribute& a, const DeviceAttribute& b) {
    return a.id == b.id && a.domain == b.domain && a.type == b.type &&
           (a.value == b.value || !IsRead(a));
  };
  return std::ranges::equal(device.device->attributes, kinds_[kind].device->attributes, alike) &&
         rest(device) == rest(kinds_[kind]);
}

DeviceSelectors::KindId DeviceSelectors::KindOf(std::string_view driver, const Device& device) {
  const Sample sample = {driver, &device};
  if (latest_ < kinds_.size() && IsOfKind(sample, latest_)) return latest_;

  size_t hash = absl::HashOf(driver, device.taints.size());
  for (const DeviceAttribute& attribute : device.attributes)
    hash = absl::HashOf(hash, IsRead(attribute) ? attribute.value : attribute.id);
  for (const DeviceCapacity& capacity : device.capacity) hash = absl::HashOf(hash, capacity.value);
  std::vector<KindId>& candidates = kinds_by_hash_[hash];
  for (const KindId kind : candidates) {
    if (IsOfKind(sample, kind)) return latest_ = kind;
  }
  candidates.push_back(static_cast<KindId>(kinds_.size()));
  kinds_.push_back(sample);
  return latest_ = candidates.back();
}

DeviceSelectors::Verdict DeviceSelectors::VerdictOf(Selector& selector, KindId kind) {
  selector.verdicts.resize(kinds_.size());
  std::optional<Verdict>& verdict = selector.verdicts[kind];
  if (verdict) return *verdict;

  absl::StatusOr<bool> passes = false;
  if (!selector.program.ok()) {
    passes = selector.program.status();
  } else if (selector.cost > kMaxTotalCost) {
    passes = absl::ResourceExhaustedError("it costs too much over all the cluster's devices");
  } else {
    passes = selector.program->Matches(kinds_[kind].driver, *kinds_[kind].device, selector.cost);
  }
  if (passes.ok()) return verdict.emplace(*passes ? Verdict::kYes : Verdict::kNo);
  if (selector.error.empty()) selector.error = std::string(passes.status().message());
  return verdict.emplace(Verdict::kError);
}

DeviceSelectors::Verdict DeviceSelectors::Evaluate(const std::vector<SelectorId>& selectors,
                                                   KindId kind, std::string* error) {
  for (const SelectorId id : selectors) {
    const Verdict verdict = VerdictOf(selectors_[id], kind);
    if (verdict == Verdict::kError && error != nullptr) *error = selectors_[id].error;
    if (verdict != Verdict::kYes) return verdict;
  }
  return Verdict::kYes;
}

}  // namespace plimsoll::kube

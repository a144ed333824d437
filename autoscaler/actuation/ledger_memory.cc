#include "autoscaler/actuation/ledger_memory.h"

#include <zlib.h>

#include <memory>

#include "absl/strings/escaping.h"
#include "autoscaler/actuation/stored_json.h"
#include "autoscaler/actuation/stored_slices.h"
#include "base/text.h"

namespace plimsoll::kube {

static autoscaler::stored::Names NamesOf(Requirement::Operator) {
  return {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
}

template <typename Visit>
void Fields(Requirement& requirement, Visit visit) {
  visit("key", requirement.key);
  visit("operator", requirement.op);
  visit("values", requirement.values);
}

template <typename Visit>
void Fields(CapacityQuota& quota, Visit visit) {
  visit("name", quota.meta.name);
  visit("selector", quota.selector.requirements);
  visit("hard", quota.hard);
}

}  // namespace plimsoll::kube

namespace plimsoll::autoscaler {

template <typename Visit>
void Fields(LearntGroup& group, Visit visit) {
  visit("history", group.history);
  visit("size", group.size);
  visit("backoff", group.backoff);
  visit("lastListed", group.last_listed);
  visit("machines", group.machines);
}

template <typename Visit>
void Fields(LedgerMemory& memory, Visit visit) {
  visit("groups", memory.learnt);
  visit("hardQuotas", memory.hard_quotas);
}

namespace {

constexpr size_t kMostJsonBytes = 16 << 20;

std::string Compress(const std::string& json) {
  uLongf size = compressBound(json.size());
  std::string bytes(size, '\0');
  // With that much room it cannot fail.
  compress2(reinterpret_cast<Bytef*>(bytes.data()), &size,
            reinterpret_cast<const Bytef*>(json.data()), json.size(), Z_BEST_SPEED);
  bytes.resize(size);
  return absl::Base64Escape(bytes);
}

// Forgets the history of half of the groups that `among` selects. Returns whether there was any.
template <typename Among>
bool ForgetHalf(Learnt& groups, Among among) {
  int64_t found = 0;
  for (auto& [name, group] : groups) {
    if (among(group) && found++ % 2 == 0) group.history = {};
  }
  return found > 0;
}

// Slices are by far the largest part. Members show theirs again, so those of empty groups go last.
bool ForgetHalfOfSlices(Learnt& groups) {
  std::vector<std::pair<bool, GroupHistory::MachineType*>> types;
  for (auto& [name, group] : groups) {
    for (GroupHistory::MachineType& type : group.history.machine_types) {
      if (type.resource_slices) types.emplace_back(group.machines.empty(), &type);
    }
  }
  std::stable_partition(types.begin(), types.end(), [](const auto& entry) { return !entry.first; });
  for (size_t i = 0; 2 * i < types.size(); ++i) types[i].second->resource_slices.reset();
  return !types.empty();
}

void Shorten(LedgerMemory& memory) {
  constexpr size_t kManyQuotas = 100;
  constexpr size_t kManyMachines = 6000;
  Learnt& groups = memory.learnt;
  const auto halve_quotas = [&](size_t if_over) {
    if (memory.hard_quotas.size() <= if_over) return false;
    memory.hard_quotas.resize(memory.hard_quotas.size() / 2);
    return true;
  };
  const auto halve_machines = [&](size_t if_over) {
    size_t machines = 0;
    for (const auto& [name, group] : groups) machines += group.machines.size();
    if (machines <= if_over) return false;
    for (auto& [name, group] : groups) group.machines.resize(group.machines.size() / 2);
    return true;
  };
  const auto has_history = [](const LearntGroup& group) { return group.history != GroupHistory(); };
  const auto can_be_relearnt = [&](const LearntGroup& group) {
    return !group.machines.empty() && has_history(group);
  };
  if (halve_quotas(kManyQuotas) || halve_machines(kManyMachines) || ForgetHalfOfSlices(groups) ||
      ForgetHalf(groups, can_be_relearnt) || ForgetHalf(groups, has_history) || halve_quotas(0) ||
      halve_machines(0)) {
    return;
  }
  if (std::erase_if(groups, [](const auto& entry) { return entry.second.size == 0; }) == 0)
    groups.erase(std::next(groups.begin(), std::ssize(groups) / 2), groups.end());
}

}  // namespace

std::string EncodeMemory(LedgerMemory memory) {
  for (;; Shorten(memory)) {
    const std::string json = stored::Dump(stored::Write(memory));
    if (json.size() > kMostJsonBytes) continue;
    if (std::string text = Compress(json); text.size() <= kMostMemoryBytes) return text;
  }
}

absl::StatusOr<LedgerMemory> DecodeMemory(const std::string& text) {
  const auto unreadable = [](const std::string& why) {
    return absl::FailedPreconditionError("the ledger is unreadable: memory: " + why);
  };
  LedgerMemory memory;
  if (text.empty()) return memory;
  std::string bytes;
  const auto json = std::make_unique_for_overwrite<Bytef[]>(kMostJsonBytes);
  uLongf size = kMostJsonBytes;
  if (!absl::Base64Unescape(text, &bytes) ||
      uncompress(json.get(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) !=
          Z_OK) {
    return unreadable("it is not zlib data in base64");
  }
  try {
    stored::Read(stored::Json::parse(json.get(), json.get() + size), memory);
  } catch (const std::exception& error) {
    return unreadable(Printable(error.what()));
  }
  return memory;
}

}  // namespace plimsoll::autoscaler

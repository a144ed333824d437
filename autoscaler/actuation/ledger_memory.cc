#include "autoscaler/actuation/ledger_memory.h"

#include <zlib.h>

#include <memory>
#include <utility>

#include "absl/strings/escaping.h"
#include "autoscaler/actuation/stored_json.h"
#include "kube/text.h"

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
void Fields(BackoffPause& pause, Visit visit) {
  visit("why", pause.why);
  visit("code", pause.code);
  visit("failed", pause.failed);
  visit("until", pause.until);
}

template <typename Visit>
void Fields(Learnt::Group& group, Visit visit) {
  visit("history", group.history);
  visit("unregistered", group.unregistered);
  visit("backoff", group.backoff);
}

template <typename Visit>
void Fields(LedgerMemory& memory, Visit visit) {
  visit("groups", memory.learnt.groups);
  visit("listedNodes", memory.learnt.listed_nodes);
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

// Resets half of the groups for which `has` holds. Returns whether there was any.
template <typename Has, typename Reset>
bool ResetHalf(std::map<std::string, Learnt::Group>& groups, Has has, Reset reset) {
  int64_t found = 0;
  for (auto& [name, group] : groups) {
    if (has(group) && found++ % 2 == 0) reset(group);
  }
  return found > 0;
}

template <typename T>
bool Halve(std::vector<T>& list, size_t if_over) {
  if (list.size() <= if_over) return false;
  list.resize(list.size() / 2);
  return true;
}

void Shorten(LedgerMemory& memory) {
  constexpr size_t kManyQuotas = 100;
  constexpr size_t kManyNodes = 6000;
  std::map<std::string, Learnt::Group>& groups = memory.learnt.groups;
  const auto forget_history = [](Learnt::Group& group) { group.history = {}; };
  const auto has_history = [](const Learnt::Group& group) {
    return group.history != GroupHistory();
  };
  const auto can_be_relearnt = [&](const Learnt::Group& group) {
    return group.has_members && has_history(group);
  };
  if (Halve(memory.hard_quotas, kManyQuotas) || Halve(memory.learnt.listed_nodes, kManyNodes) ||
      ResetHalf(groups, can_be_relearnt, forget_history) ||
      ResetHalf(groups, has_history, forget_history) || Halve(memory.hard_quotas, 0) ||
      Halve(memory.learnt.listed_nodes, 0)) {
    return;
  }
  if (std::erase_if(groups, [](const auto& entry) { return entry.second.unregistered == 0; }) == 0)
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

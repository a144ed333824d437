#include "autoscaler/groups/registry/former_members.h"

#include <zlib.h>

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "autoscaler/groups/registry/instance_id.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {
namespace {

// It is stored, so it must be the same in every process and release.
int64_t HashOf(std::string_view id) {
  const std::string text = CanonicalId(id);
  return static_cast<int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

int64_t HashOf(const kube::Node& node) {
  return HashOf(IsNameless(node.provider_id) ? node.meta.name : node.provider_id);
}

}  // namespace

void FormerMembers::Update(const std::vector<const GroupReading*>& readings, const Joined& joined,
                           absl::Time now, absl::Duration lag) {
  absl::flat_hash_map<int64_t, Machine> machines(machines_.size());
  absl::erase_if(unregistered_,
                 [&](const auto& entry) { return now - entry.second.unlisted_since > lag; });
  for (auto& [hash, machine] : unregistered_)
    machine.unlisted_since = std::min(machine.unlisted_since, now);
  absl::flat_hash_set<std::string_view> unread;
  for (const GroupReading* reading : readings) {
    if (!reading->has_instances) unread.insert(reading->group.id);
  }
  for (const auto& entry : machines_) {
    if (!unread.empty() && unread.contains(entry.second.group)) machines.insert(entry);
  }
  for (size_t group = 0; group < readings.size(); ++group) {
    const GroupReading& reading = *readings[group];
    const Membership& members = joined.groups[group];
    for (const kube::Node* node : members.nodes) machines[HashOf(*node)] = {reading.group.id};
    for (size_t i = 0; i < members.node_of.size(); ++i) {
      if (members.node_of[i] != nullptr) continue;
      const int64_t hash = HashOf(reading.instances[i].id);
      (machines_.contains(hash) ? machines : unregistered_)[hash] = {reading.group.id};
    }
  }
  for (const kube::Node* node : joined.unlisted) {
    const int64_t hash = HashOf(*node);
    for (const auto* known : {&unregistered_, &machines_}) {
      const auto found = known->find(hash);
      if (found == known->end()) continue;
      machines[hash] = {found->second.group, std::min(found->second.unlisted_since, now)};
    }
  }
  machines_ = std::move(machines);
}

void FormerMembers::Add(const std::string& group, const kube::Node& node) {
  machines_.try_emplace(HashOf(node), Machine{group, absl::InfinitePast()});
}

const FormerMembers::Machine* FormerMembers::Find(const kube::Node& node) const {
  return FindOrNull(machines_, HashOf(node));
}

bool FormerMembers::HadNode(std::string_view instance_id) const {
  return machines_.contains(HashOf(instance_id));
}

std::map<std::string, std::vector<int64_t>> FormerMembers::Hashes() const {
  std::map<std::string, std::vector<int64_t>> hashes;
  for (const auto& [hash, machine] : machines_) hashes[machine.group].push_back(hash);
  for (auto& [group, list] : hashes) std::sort(list.begin(), list.end());
  return hashes;
}

void FormerMembers::Restore(const std::string& group, const std::vector<int64_t>& hashes) {
  for (const int64_t hash : hashes) machines_.try_emplace(hash, Machine{group});
}

}  // namespace plimsoll::autoscaler

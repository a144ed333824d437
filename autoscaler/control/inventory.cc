#include "autoscaler/control/inventory.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "autoscaler/groups/provider_join.h"
#include "kube/parallel.h"

namespace plimsoll::autoscaler {
namespace {

// Templates, prices and options seldom change, and may be slow to ask for.
constexpr absl::Duration kDescriptionLife = absl::Minutes(1);
// Some plugins answer "not mine" on an error, so that answer does not last for ever.
constexpr absl::Duration kDisownedLife = absl::Hours(1);
constexpr absl::Duration kUnansweredLife = absl::Seconds(30);
// Any error from an optional call means that it is not offered, but a passing one must not leave a
// group charged by the wrong template. So an odd error is believed only if it keeps coming.
constexpr int kTriesEachTurn = 3;
constexpr int kMostDoubts = 9;

cloudprovider::GroupOptions DefaultsFrom(const LoopOptions& options) {
  const ScaleDownOptions& down = options.plan.scale_down;
  return {.utilization_threshold = down.utilization_threshold,
          .gpu_utilization_threshold = down.gpu_utilization_threshold,
          .unneeded_time = options.shrink.unneeded_time,
          .unready_time = options.shrink.unready_time,
          .max_provision_time = options.health.max_provision_time,
          .ignore_daemon_set_utilization = down.ignore_daemon_set_utilization};
}

bool Same(const GroupReading& a, const GroupReading& b) {
  return a.target == b.target && a.instances == b.instances && a.node_template == b.node_template &&
         a.options == b.options && a.price_per_hour == b.price_per_hour;
}

}  // namespace

Inventory::Inventory(cloudprovider::CloudProvider& cloud, const LoopOptions& options,
                     int concurrent_reads)
    : cloud_(cloud),
      options_(options),
      concurrent_reads_(concurrent_reads),
      defaults_(DefaultsFrom(options)),
      gpu_label_(options.gpu_label),
      gpu_label_tries_left_(options.gpu_label.empty() ? kMostDoubts : 0) {}

const Inventory::Record* Inventory::Find(const std::string& group) const {
  const auto record = records_.find(group);
  return record == records_.end() ? nullptr : &record->second;
}

cloudprovider::GroupOptions Inventory::OptionsOf(const std::string& group) const {
  const Record* record = Find(group);
  return record == nullptr ? defaults_ : record->reading.options.value_or(defaults_);
}

absl::Status Inventory::ReadGpuLabel(absl::Time now) {
  while (gpu_label_tries_left_ > 0) {
    ProviderReader reader(cloud_, defaults_, now);
    const absl::StatusOr<std::string> label = reader.ReadGpuLabel();
    if (!label.ok()) return label.status();
    gpu_label_ = *label;
    gpu_label_tries_left_ = reader.warnings().empty() ? 0 : gpu_label_tries_left_ - 1;
  }
  return absl::OkStatus();
}

absl::Status Inventory::Read(absl::Time now) {
  for (auto& [name, record] : records_) record.fresh = false;
  if (absl::Status refreshed = cloud_.Refresh(); !refreshed.ok()) return refreshed;
  if (absl::Status labelled = ReadGpuLabel(now); !labelled.ok()) return labelled;
  const auto groups = ProviderReader(cloud_, defaults_, now).ListGroups();
  if (!groups.ok()) return groups.status();

  std::vector<Record*> listed;
  for (const cloudprovider::Group& group : *groups) {
    Record& record = records_[group.id];
    if (record.reading.group != group) changed_ = true;
    record.reading.group = group;
    record.listed = now;
    listed.push_back(&record);
  }
  ParallelFor(listed.size(), concurrent_reads_, [&](size_t i, int) {
    Record& record = *listed[i];
    const bool due = !record.known || now - record.described >= kDescriptionLife;
    absl::Status read = due ? Describe(record, now) : ReadSize(record);
    if (due && !read.ok() && record.known) read = ReadSize(record);
    Note(record, read);
  });
  // A group that is no longer listed may still have nodes on the way.
  for (auto& [name, record] : records_) {
    if (record.listed != now) record.error = "the cloud provider no longer lists the group";
  }
  const auto long_gone = [&](const auto& entry) {
    return now - entry.second.listed > options_.health.max_provision_time;
  };
  if (std::erase_if(records_, long_gone) > 0) changed_ = true;
  return absl::OkStatus();
}

void Inventory::ReadAgain(const std::string& group) {
  Record& record = records_.at(group);
  const absl::Status refreshed = cloud_.Refresh();
  Note(record, refreshed.ok() ? ReadSize(record) : refreshed);
}

void Inventory::Note(Record& record, const absl::Status& read) {
  record.fresh = read.ok() && record.known;
  record.error = record.fresh ? "" : "the group could not be read: " + std::string(read.message());
}

absl::Status Inventory::ReadSize(Record& record) {
  GroupReading& reading = record.reading;
  const absl::StatusOr<int32_t> target = ReadTarget(cloud_, reading.group.id);
  if (!target.ok()) return target.status();
  auto instances = ReadInstances(cloud_, reading.group.id);
  if (!instances.ok()) return instances.status();
  if (*target != reading.target || *instances != reading.instances) changed_ = true;
  reading.target = *target;
  reading.instances = *std::move(instances);
  return absl::OkStatus();
}

absl::Status Inventory::Describe(Record& record, absl::Time now) {
  GroupReading& old = record.reading;
  for (int tries = 1;; ++tries) {
    ProviderReader reader(cloud_, defaults_, now);
    absl::StatusOr<GroupReading> reading = reader.ReadGroup(old.group);
    if (!reading.ok()) return reading.status();
    const bool odd = !reader.warnings().empty();
    if (odd && !reading->node_template) reading->node_template = old.node_template;
    if (odd && !reading->options) reading->options = old.options;
    // A plugin may know prices only for machines that exist.
    if (!reading->price_per_hour && !record.group.members.empty()) {
      reading->price_per_hour = reader.ReadPricePerHour(record.sample).value_or(std::nullopt);
    }
    if (!reading->price_per_hour) reading->price_per_hour = old.price_per_hour;
    if (!Same(old, *reading)) changed_ = true;
    old = *std::move(reading);
    record.described = now;
    const bool complete = old.node_template && old.options && old.price_per_hour;
    record.known = record.known || !odd || complete || ++record.doubts >= kMostDoubts;
    if (record.known) return absl::OkStatus();
    if (tries == kTriesEachTurn) return absl::UnavailableError(reader.warnings().front());
  }
}

// Returns the other nodes that no instance stands for.
std::vector<const kube::Node*> Inventory::FindGhosts(const std::vector<kube::Node>& nodes,
                                                     const std::vector<GroupReading>& readings) {
  const std::vector<const kube::Node*> unlisted = UnlistedNodes(readings, nodes);
  std::vector<const kube::Node*> others;
  std::set<std::string> once_listed;
  ghosts_.clear();
  auto next = unlisted.begin();
  for (const kube::Node& node : nodes) {
    const bool listed = next == unlisted.end() || *next != &node;
    const bool was_listed = listed || once_listed_.contains(node.meta.name);
    if (was_listed) once_listed.insert(node.meta.name);
    ids_match_ = ids_match_ || listed;
    if (listed) continue;
    ++next;
    if (was_listed && !node.ready) {
      ghosts_.insert(node.meta.name);
    } else {
      others.push_back(&node);
    }
  }
  once_listed_ = std::move(once_listed);
  return others;
}

Claims Inventory::ClaimsFor(const std::vector<const kube::Node*>& nodes, absl::Time now) {
  std::map<std::string, Claim> kept;
  std::vector<const kube::Node*> strangers;
  for (const kube::Node* node : nodes) {
    const auto claim = claims_.find(node->meta.name);
    if (claim != claims_.end() && claim->second.provider_id == node->provider_id &&
        now < claim->second.expires) {
      kept.insert(*claim);
    } else {
      strangers.push_back(node);
    }
  }
  ProviderReader reader(cloud_, defaults_, now);
  absl::StatusOr<Claims> answers = reader.ReadClaims(strangers);
  const bool sure = answers.ok() && reader.warnings().empty();
  Claims said = answers.value_or(Claims());
  if (!said.group_by_node.empty()) indiscriminate_ = said.indiscriminate;
  for (const kube::Node* node : strangers) {
    const std::string& group = said.group_by_node[node->meta.name];
    const absl::Time expires =
        group.empty() ? now + (sure ? kDisownedLife : kUnansweredLife) : absl::InfiniteFuture();
    kept[node->meta.name] = {node->provider_id, group, expires};
  }
  claims_expire_ = absl::InfiniteFuture();
  claims_ = std::move(kept);

  Claims claims = {.indiscriminate = indiscriminate_};
  for (const auto& [node, claim] : claims_) {
    claims_expire_ = std::min(claims_expire_, claim.expires);
    if (!claim.group.empty()) claims.group_by_node[node] = claim.group;
  }
  return claims;
}

void Inventory::Match(Record& record, const NodeIndex& nodes, absl::Time now) {
  absl::flat_hash_set<std::string_view> ids;
  for (const cloudprovider::Instance& instance : record.reading.instances) ids.insert(instance.id);
  record.has_unlisted_member = false;
  for (const std::string& name : record.group.members) {
    if (ids.erase(nodes.at(name)->provider_id) == 0 && ids.erase(name) == 0)
      record.has_unlisted_member = true;
  }
  record.unregistered.clear();
  for (const std::string_view id : ids) record.unregistered.emplace(id);
  if (!record.group.members.empty()) record.sample = *nodes.at(record.group.members.front());

  // Where IDs tell nothing, the plugin's "not mine" is all there is, and it may have been an error.
  record.may_have_stray =
      !ids_match_ && std::any_of(claims_.begin(), claims_.end(), [&](const auto& claim) {
        return claim.second.group.empty() &&
               LooksLikeMember(*nodes.at(claim.first), record.reading);
      });

  // With no template from the plugin, a group that has shrunk to nothing could never grow again.
  if (record.group.node_template) {
    record.last_template = record.group.node_template;
    record.last_template_seen = now;
  } else if (now - record.last_template_seen < options_.health.template_expiry) {
    record.group.node_template = record.last_template;
  }
}

void Inventory::Join(const std::vector<kube::Node>& nodes, uint64_t revision, absl::Time now) {
  if (!changed_ && revision == joined_revision_ && now < claims_expire_) return;
  changed_ = false;
  joined_revision_ = revision;
  ++joins_;
  std::vector<GroupReading> readings;
  for (const auto& [name, record] : records_) readings.push_back(record.reading);
  const Claims claims = ClaimsFor(FindGhosts(nodes, readings), now);
  ProviderGroups joined = JoinWithNodes(
      readings, claims, nodes,
      TemplateOptionsFor(options_.plan, gpu_label_, options_.scale_from_unschedulable));

  NodeIndex by_name(nodes.size());
  for (const kube::Node& node : nodes) by_name[node.meta.name] = &node;
  auto group = joined.groups.begin();
  for (auto& [name, record] : records_) {
    record.group = std::move(*group++);
    Match(record, by_name, now);
  }
}

}  // namespace plimsoll::autoscaler

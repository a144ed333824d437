// How a group's history follows its members' labels.

#include <map>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/groups/learning.h"
#include "autoscaler/groups/node_traits.h"

namespace plimsoll::autoscaler {
namespace {

using Members = std::vector<const Member*>;

// Labels that a quota selects on are kept past all of these but the last.
constexpr size_t kMostSharedLabels = 256;
constexpr size_t kMostOtherKeys = 32;
constexpr size_t kMostOtherValues = 4;
constexpr size_t kMostQuotaValues = 64;

// What all members together show of one key.
struct Tally {
  const std::string* value = nullptr;  // The first that was seen.
  size_t count = 0;                    // How many members have that value.
  bool per_node = false;
};

std::map<std::string_view, Tally> TallyLabels(const std::vector<Member>& members) {
  std::map<std::string_view, Tally> tallies;
  for (const Member& member : members) {
    // Members mostly have the same keys, so the next one is seldom searched for.
    auto next = tallies.begin();
    for (const auto& [key, value] : member.node->meta.labels) {
      if (next == tallies.end() || next->first != key) next = tallies.try_emplace(key).first;
      Tally& tally = (next++)->second;
      if (tally.value == nullptr) tally = {&value, 0, IdentifiesNode(key, value, *member.node)};
      if (*tally.value == value) ++tally.count;
    }
  }
  return tallies;
}

// Learns about one key at a time.
class LabelLearner {
 public:
  LabelLearner(const std::vector<Member>& members, const ClusterIndex& cluster,
               GroupHistory& history)
      : cluster_(cluster), history_(history), by_type_(history.machine_types.size()) {
    for (const Member& member : members) {
      all_.push_back(&member);
      if (member.bought_since) bought_since_.push_back(&member);
      by_type_[member.type].push_back(&member);
      by_zone_[member.zone].push_back(&member);
    }
  }

  void Learn(std::string_view key, const Tally& tally, const TemplateOptions& options) {
    key_ = key;
    universal_ = tally.count == all_.size() ? tally.value : nullptr;
    if (IsMachineLabel(key, options.gpu_label)) {
      LearnByType();
    } else if (IsTopologyLabel(key)) {
      LearnByZone();
    } else if (const std::string* named = FindOrNull(history_.present.labels, key)) {
      CheckTemplate(*named);
    } else {
      LearnForGroup();
    }
  }

 private:
  const std::string* ValueOn(const Member& member) const {
    return universal_ != nullptr ? universal_ : FindOrNull(member.node->meta.labels, key_);
  }

  // The value that the members agree on, or null. Agents label a node some time after it registers,
  // so one that is still starting may lack what others have or what was `believed`.
  const std::string* Agreed(const Members& members, const std::string* believed) const {
    if (members.empty()) return believed;
    if (universal_ != nullptr) return universal_;
    const std::string* agreed = nullptr;
    bool established = believed != nullptr;
    bool lacked = false;
    for (const Member* member : members) {
      const std::string* value = ValueOn(*member);
      if (value == nullptr ? member->started() : agreed != nullptr && *agreed != *value) {
        return nullptr;
      }
      if (value != nullptr) agreed = value;
      lacked |= value == nullptr;
      established |= member->started();
    }
    if (lacked && !established) return nullptr;
    return agreed != nullptr ? agreed : believed;
  }

  // Makes `labels` hold what the members agree on, and notes any other value that they have had.
  void Update(const Members& members, kube::Labels& labels) {
    const std::string* believed = FindOrNull(labels, key_);
    const std::string* agreed = Agreed(members, believed);
    if (believed != nullptr && (agreed == nullptr || *agreed != *believed)) NoteValue(*believed);
    if (agreed != nullptr) {
      labels[key_] = std::string(*agreed);
    } else {
      labels.erase(key_);
      NoteValues(members, nullptr);
    }
  }

  void LearnByType() {
    for (size_t index = 0; index < by_type_.size(); ++index) {
      GroupHistory::MachineType& type = history_.machine_types[index];
      if (type.merged) {
        NoteValues(by_type_[index], nullptr);
      } else {
        Update(by_type_[index], type.labels);
      }
    }
  }

  void LearnByZone() {
    for (const auto& [name, members] : by_zone_) {
      const std::string zone(name);
      if (zone.empty() || history_.zones.contains(zone)) {
        Update(members, history_.zones[zone]);
      } else {
        NoteValues(members, nullptr);
      }
    }
  }

  // The template's value holds until a node bought since shows otherwise.
  void CheckTemplate(const std::string& named) {
    std::vector<std::string>& doubted = history_.doubted_labels;
    const std::string* believed = FindOrNull(history_.shared_labels, key_);
    if (believed == nullptr && !absl::c_linear_search(doubted, key_)) believed = &named;
    const std::string* agreed = Agreed(bought_since_, believed);
    NoteValues(bought_since_, &named);
    if (agreed != nullptr) {
      std::erase(doubted, key_);
    } else if (believed != nullptr) {
      doubted.push_back(key_);
    }
    if (agreed != nullptr && *agreed != named) {
      history_.shared_labels[key_] = std::string(*agreed);
    } else {
      history_.shared_labels.erase(key_);
    }
  }

  void LearnForGroup() {
    kube::Labels& shared = history_.shared_labels;
    const bool known = shared.contains(key_);
    if (!known && shared.size() >= kMostSharedLabels && !cluster_.BearsOnLimits(key_)) return;
    // A label that has had many values is each node's own, even when one node is all there is.
    const auto others = history_.other_labels.find(key_);
    if (!known && all_.size() == 1 && others != history_.other_labels.end() &&
        others->second.size() >= kMostOtherValues) {
      return NoteValues(all_, nullptr);
    }
    // Nodes from before a change of template may have a label only because the old one named it.
    const bool only_new = history_.changed && (!known || !bought_since_.empty());
    Update(only_new ? bought_since_ : all_, shared);
    if (only_new) NoteValues(all_, FindOrNull(shared, key_));
  }

  void NoteValues(const Members& members, const std::string* except) {
    absl::flat_hash_set<std::string_view> seen;
    for (const Member* member : members) {
      const std::string* value = ValueOn(*member);
      if (value != nullptr && (except == nullptr || *value != *except)) seen.insert(*value);
    }
    std::vector<std::string_view> values(seen.begin(), seen.end());
    absl::c_sort(values);
    for (const std::string_view value : values) NoteValue(std::string(value));
  }

  void NoteValue(const std::string& value) {
    auto& others = history_.other_labels;
    if (others.size() >= kMostOtherKeys && !others.contains(key_) &&
        !cluster_.BearsOnLimits(key_)) {
      return;
    }
    GroupHistory::Ages& values = others[key_];
    if (values.size() < kMostOtherValues || values.contains(value)) {
      values[value] = 0;
    } else if (cluster_.IsNamedByQuotaOrPrice(key_, value)) {
      values[values.size() < kMostQuotaValues ? value : kAnyLabelValue] = 0;
    }
  }

  const ClusterIndex& cluster_;
  GroupHistory& history_;
  Members all_;
  Members bought_since_;
  std::vector<Members> by_type_;
  std::map<std::string_view, Members> by_zone_;

  std::string key_;
  const std::string* universal_ = nullptr;  // The key's value, if every member has the same.
};

// The keys that the history has an opinion on, which members may contradict by lacking them.
std::vector<std::string> KnownKeys(const GroupHistory& history) {
  std::vector<std::string> keys;
  const auto add = [&](const kube::Labels& labels) {
    for (const auto& [key, value] : labels) keys.push_back(key);
  };
  add(history.present.labels);
  add(history.shared_labels);
  for (const GroupHistory::MachineType& type : history.machine_types) add(type.labels);
  for (const auto& [zone, labels] : history.zones) add(labels);
  return keys;
}

}  // namespace

void LearnLabels(const std::vector<Member>& members, const ClusterIndex& cluster,
                 const TemplateOptions& options, GroupHistory& history) {
  if (members.empty()) return;
  const std::vector<std::string> known = KnownKeys(history);
  std::map<std::string_view, Tally> tallies = TallyLabels(members);
  for (const std::string& key : known) tallies.try_emplace(key);
  LabelLearner learner(members, cluster, history);
  for (const auto& [key, tally] : tallies) {
    if (!tally.per_node) learner.Learn(key, tally, options);
  }
}

}  // namespace plimsoll::autoscaler

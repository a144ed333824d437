#include "autoscaler/control/priorities.h"

#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using absl::InvalidArgumentError;
using absl::StrCat;

constexpr int64_t kLowestPriority = -1;
// What a ConfigMap can hold. It bounds the patterns too, since aliases can repeat them many times.
constexpr size_t kMostBytes = size_t{1} << 20;
constexpr size_t kMostPatterns = 100'000;

struct Rule {
  int64_t priority = 0;
  std::string pattern;
};

absl::StatusOr<std::vector<Rule>> ParseRules(const std::string& text) {
  if (text.size() > kMostBytes) return InvalidArgumentError("must be at most 1 MiB");
  YAML::Node root;
  try {
    root = YAML::Load(text);
  } catch (const YAML::Exception& error) {
    return InvalidArgumentError(StrCat("line ", error.mark.line + 1, ": ", Printable(error.msg)));
  }
  if (!root.IsMap()) return InvalidArgumentError("must map priorities to lists of patterns");

  std::vector<Rule> rules;
  size_t bytes = 0;
  for (const auto& entry : root) {
    int64_t priority = 0;
    if (!YAML::convert<int64_t>::decode(entry.first, priority)) {
      return InvalidArgumentError(
          StrCat("the priority ", Quote(entry.first.Scalar()), " must be a whole number"));
    }
    if (!entry.second.IsSequence() && !entry.second.IsNull()) {
      return InvalidArgumentError(StrCat(priority, ": must be a list of patterns"));
    }
    for (const YAML::Node& pattern : entry.second) {
      if (!pattern.IsScalar()) {
        return InvalidArgumentError(StrCat(priority, ": each pattern must be a string"));
      }
      if (rules.size() == kMostPatterns) {
        return InvalidArgumentError(StrCat("must have at most ", kMostPatterns, " patterns"));
      }
      bytes += pattern.Scalar().size();
      if (bytes > kMostBytes) return InvalidArgumentError("must have at most 1 MiB of patterns");
      rules.push_back({priority, pattern.Scalar()});
    }
  }
  return rules;
}

absl::StatusOr<std::map<std::string, int64_t>> Rank(const kube::ConfigMap& config,
                                                    const std::vector<NodeGroup>& groups) {
  const auto text = config.data.find("priorities");
  if (text == config.data.end()) return InvalidArgumentError("is required");
  const absl::StatusOr<std::vector<Rule>> rules = ParseRules(text->second);
  if (!rules.ok()) return rules.status();

  std::map<std::string, int64_t> ranks;
  for (const Rule& rule : *rules) {
    const RE2 pattern(rule.pattern, RE2::Quiet);
    if (!pattern.ok()) {
      return InvalidArgumentError(
          StrCat(rule.priority, ": ", Quote(rule.pattern),
                 " is not a regular expression: ", Printable(pattern.error())));
    }
    if (rule.priority < kLowestPriority) continue;
    for (const NodeGroup& group : groups) {
      if (!RE2::PartialMatch(group.name, pattern)) continue;
      int64_t& rank = ranks.try_emplace(group.name, rule.priority).first->second;
      rank = std::max(rank, rule.priority);
    }
  }
  return ranks;
}

}  // namespace

absl::StatusOr<GroupPriorities> ReadGroupPriorities(const ClusterState& state,
                                                    const std::string& namespace_name) {
  const std::string name = StrCat(namespace_name, "/", kube::kPriorityExpanderConfigMap);
  const auto unranked = [&name](const char* why) {
    return GroupPriorities{.warnings = {StrCat("ConfigMap/", name, " ", why,
                                               ", so the priority expander prefers no group")}};
  };
  const std::vector<kube::ConfigMap>& maps = state.objects.config_maps;
  const auto config = std::find_if(maps.begin(), maps.end(), [&](const kube::ConfigMap& each) {
    return kube::QualifiedName(each.meta) == name;
  });
  if (config == maps.end()) return unranked("is missing");

  absl::StatusOr<std::map<std::string, int64_t>> ranks = Rank(*config, state.groups);
  if (!ranks.ok()) {
    return InvalidArgumentError(StrCat(config->source, config->source.empty() ? "" : ": ",
                                       "ConfigMap/", name,
                                       ": data.priorities: ", ranks.status().message()));
  }
  if (ranks->empty()) return unranked("matches no node group");
  return GroupPriorities{.by_group = *std::move(ranks)};
}

}  // namespace plimsoll::autoscaler

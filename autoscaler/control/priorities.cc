#include "autoscaler/control/priorities.h"

#include <re2/re2.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/document/settings.h"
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
  kube::Field pattern;
};

absl::StatusOr<std::string> TextOf(const kube::ConfigMap& config) {
  const auto text = config.data.find("priorities");
  if (text == config.data.end()) return InvalidArgumentError("is required");
  if (text->second.size() > kMostBytes) return InvalidArgumentError("must be at most 1 MiB");
  return text->second;
}

std::vector<Rule> DecodeRules(kube::Field root) {
  if (!root.IsMapping()) root.Invalid("must map priorities to lists of patterns");
  std::vector<Rule> rules;
  size_t bytes = 0;
  for (const kube::Field patterns : root.Members()) {
    const std::string key(patterns.key());
    char* end = nullptr;
    errno = 0;
    const int64_t priority = std::strtoll(key.c_str(), &end, 0);  // YAML has 0x10 and 010.
    if (key.empty() || *end != '\0' || errno != 0)
      root.Invalid("the priority " + Quote(key) + " must be a whole number");
    if (patterns && !patterns.IsList()) patterns.Invalid("must be a list of patterns");
    for (const kube::Field pattern : patterns.Items(kMostPatterns)) {
      if (!pattern) pattern.Invalid("each pattern must be a string");
      bytes += pattern.Text().size();
      rules.push_back({priority, pattern});
    }
  }
  if (rules.size() > kMostPatterns)
    root.Invalid(StrCat("must have at most ", kMostPatterns, " patterns"));
  if (bytes > kMostBytes) root.Invalid("must have at most 1 MiB of patterns");
  return rules;
}

std::map<std::string, int64_t> Rank(kube::Field root, const std::vector<NodeGroup>& groups) {
  std::map<std::string, int64_t> ranks;
  for (const Rule& rule : DecodeRules(root)) {
    if (root.failures() > 0) break;
    const RE2 pattern(std::string(rule.pattern.Text()), RE2::Quiet);
    if (!pattern.ok()) {
      root.Invalid(StrCat(rule.priority, ": ", Quote(pattern.pattern()),
                          " is not a regular expression: ", Printable(pattern.error())));
    }
    if (!pattern.ok() || rule.priority < kLowestPriority) continue;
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

  const kube::Settings settings(
      TextOf(*config), StrCat(config->source, config->source.empty() ? "" : ": ", "ConfigMap/",
                              name, ": data.priorities"));
  std::map<std::string, int64_t> ranks = Rank(settings.root(), state.groups);
  if (!settings.status().ok()) return settings.status();
  if (ranks.empty()) return unranked("matches no node group");
  return GroupPriorities{.by_group = std::move(ranks)};
}

}  // namespace plimsoll::autoscaler

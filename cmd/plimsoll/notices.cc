#include "cmd/plimsoll/notices.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

constexpr size_t kMostNames = 8;

bool HasGpuType(const autoscaler::ClusterState& state, const std::string& type) {
  const auto is_of_type = [&](const kube::Node& node) {
    const auto label = node.meta.labels.find(state.gpu_label);
    return label != node.meta.labels.end() && label->second == type;
  };
  return absl::c_any_of(state.objects.nodes, is_of_type) ||
         absl::c_any_of(state.groups, [&](const autoscaler::NodeGroup& group) {
           return group.node_template && is_of_type(*group.node_template);
         });
}

}  // namespace

void ReportGuessedGroups(const std::vector<autoscaler::NodeGroup>& groups) {
  if (groups.empty()) return;
  std::vector<std::string> names;
  for (size_t i = 0; i < groups.size() && i < kMostNames; ++i) names.push_back(groups[i].name);
  if (groups.size() > kMostNames) names.emplace_back("...");
  Report("note", absl::StrCat("guessed ", Count(std::ssize(groups), "node group"),
                              " from pool labels (", absl::StrJoin(names, ", "),
                              "). Sizes, prices and empty groups are unknown without NodeGroup "
                              "objects or a plugin"));
}

std::vector<std::string> IdleGpuTotalWarnings(const autoscaler::ClusterState& state,
                                              const quota::Totals& totals) {
  const std::string why = state.gpu_label.empty()
                              ? "no GPU label is known: give --gpu-label"
                              : "no node or template has that value for " + Quote(state.gpu_label);
  std::vector<std::string> warnings;
  for (const auto& [type, range] : totals.gpus) {
    if (HasGpuType(state, type)) continue;
    warnings.push_back(absl::StrCat("--gpu-total for ", Quote(type), " limits nothing, as ", why));
  }
  return warnings;
}

}  // namespace plimsoll::cli

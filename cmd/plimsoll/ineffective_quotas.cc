#include "cmd/plimsoll/ineffective_quotas.h"

#include <deque>
#include <string>
#include <utility>
#include <variant>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/control/registry_options.h"
#include "autoscaler/groups/sources.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

constexpr size_t kMostNotes = 20;

}  // namespace

void ReportIneffective(const std::vector<autoscaler::IneffectiveQuota>& quotas) {
  std::vector<std::string> warnings;
  size_t notes = 0;
  for (const autoscaler::IneffectiveQuota& found : quotas) {
    if (!found.forbids) {
      warnings.push_back(found.ToString());
    } else if (++notes <= kMostNotes) {
      Report("note", found.ToString());
    }
  }
  if (notes > kMostNotes) Report("note", absl::StrCat("and ", notes - kMostNotes, " more"));
  Warn(warnings);
}

void ReportForbidding(const autoscaler::ClusterState& state) {
  autoscaler::QuotaScope scope = autoscaler::ScopeOf(state);
  const auto is_zero = [](const auto& limit) { return limit.second.IsZero(); };
  std::erase_if(scope.quotas, [&](const kube::CapacityQuota* quota) {
    return absl::c_none_of(quota->soft, is_zero) && absl::c_none_of(quota->hard, is_zero);
  });
  std::vector<autoscaler::IneffectiveQuota> found = autoscaler::FindIneffectiveQuotas(scope);
  std::erase_if(found, [](const autoscaler::IneffectiveQuota& each) { return !each.forbids; });
  ReportIneffective(found);
}

void ReportIneffectiveInSimulation(const kube::Manifests& manifests,
                                   const autoscaler::LoopOptions& loop) {
  const autoscaler::TemplateOptions templates = autoscaler::RegistryOptionsFor(loop).templates;
  autoscaler::QuotaScope scope{.gpu_label = loop.gpu_label,
                               .devices = kube::DeviceCounts::From(manifests.objects)};
  std::deque<autoscaler::NodeGroup> groups;
  const auto add = [&](const kube::Objects& objects,
                       const std::vector<kube::NodeGroupManifest>& declared) {
    for (const kube::CapacityQuota& quota : objects.quotas) scope.quotas.push_back(&quota);
    for (const kube::Node& node : objects.nodes) scope.nodes.push_back(&node);
    if (declared.empty()) return;
    // The simulation reports a group that is bad.
    auto made = autoscaler::GroupsWithoutProvider(declared, manifests.objects, templates, {});
    if (!made.ok()) return;
    for (autoscaler::NodeGroup& group : *made)
      scope.groups.push_back(&groups.emplace_back(std::move(group)));
  };
  add(manifests.objects, manifests.node_groups);
  for (const kube::Scenario& scenario : manifests.scenarios) {
    for (const kube::Scenario::Event& event : scenario.events) {
      if (const auto* apply = std::get_if<kube::Scenario::Apply>(&event.action))
        add(apply->objects, apply->node_groups);
    }
  }
  ReportIneffective(autoscaler::FindIneffectiveQuotas(scope));
}

}  // namespace plimsoll::cli

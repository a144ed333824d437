#include "autoscaler/groups/quota_warnings.h"

#include "absl/strings/str_cat.h"
#include "kube/resource_hint.h"
#include "kube/text.h"

namespace plimsoll::autoscaler {

std::vector<std::string> UnknownResourceWarnings(const quota::Tracker& tracker,
                                                 const ClusterState& state) {
  std::vector<kube::Node> templates;
  for (const NodeGroup& group : state.groups) {
    if (group.node_template) templates.push_back(*group.node_template);
  }
  std::vector<std::string> warnings;
  for (const quota::Tracker::UnknownResource& unknown : tracker.UnknownResources(templates)) {
    const std::string_view meant = kube::IntendedLimit(unknown.resource);
    warnings.push_back(absl::StrCat("CapacityQuota/", Printable(unknown.quota), " limits ",
                                    Quote(unknown.resource), ", which no node or template has",
                                    meant.empty() ? "" : DidYouMean(meant)));
  }
  return warnings;
}

}  // namespace plimsoll::autoscaler

#include "autoscaler/groups/node_predictor.h"

namespace plimsoll::autoscaler {

NodePredictor::NodePredictor(const kube::Objects&, const TemplateOptions& options, absl::Time)
    : options_(options) {}

void NodePredictor::Learn(const GroupEvidence& evidence, GroupHistory& history) const {
  history.confirmed |= !evidence.members.empty();
}

void NodePredictor::Predict(const GroupEvidence& evidence, const GroupHistory&,
                            NodeGroup& group) const {
  const kube::NodeGroupManifest* declared = evidence.declared;
  const auto& given =
      evidence.given || declared == nullptr ? evidence.given : declared->node_template;
  group.node_template = CompleteTemplate(group.name, given, evidence.members, options_);
  if (declared == nullptr) return;
  group.volume_limits = declared->volume_limits;
  if (declared->price_per_hour) group.price_per_hour = declared->price_per_hour;
}

}  // namespace plimsoll::autoscaler

#include "autoscaler/model/templates.h"

#include <utility>

namespace plimsoll::autoscaler {
namespace {

// A ready member, and of that variant if there is one.
NodeId ModelFor(const ClusterModel& model, const ClusterModel::Group& group, uint32_t variant) {
  NodeId example = kNone;
  for (const NodeId node : group.members) {
    if (model.node_states[node] != NodeState::kReady) continue;
    if (model.variant_of[node] == variant) return node;
    if (example == kNone) example = node;
  }
  return example;
}

TemplateId AddKind(ClusterModel& model, GroupId group, uint32_t variant) {
  model.kinds.push_back({group, variant});
  return static_cast<TemplateId>(model.kinds.size() - 1);
}

TemplateId AddTemplate(ClusterModel& model, GroupId id, uint32_t variant, const kube::Node& node,
                       SnapshotInput& input) {
  const ClusterModel::Group& group = model.groups[id];
  input.templates.push_back({&node, ModelFor(model, group, variant), &group.spec->volume_limits});
  return AddKind(model, id, variant);
}

// Returns, by zone, all that a new node there may be. An unsure label may come or not.
std::vector<std::vector<TemplateId>> AddVariants(ClusterModel& model, GroupId id,
                                                 SnapshotInput& input) {
  ClusterModel::Group& group = model.groups[id];
  const VariantForecast& forecast = *group.forecast;
  group.variant_kinds.assign(group.spec->variants.size(), kNone);
  std::vector<std::vector<TemplateId>> by_zone(forecast.zones());
  for (size_t zone = 0; zone < by_zone.size(); ++zone) {
    for (const size_t i : forecast.ExpectedIn(zone)) {
      const NodeVariant& variant = group.spec->variants[i];
      const auto index = static_cast<uint32_t>(i);
      group.variant_kinds[i] = AddTemplate(model, id, index, variant.node, input);
      by_zone[zone].push_back(group.variant_kinds[i]);
      if (!variant.unsure_labels.empty())
        by_zone[zone].push_back(AddTemplate(model, id, index, forecast.SurePartOf(i), input));
    }
  }
  return by_zone;
}

}  // namespace

std::vector<CommonTemplate> AddTemplates(ClusterModel& model, SnapshotInput& input) {
  std::vector<std::pair<GroupId, std::vector<std::vector<TemplateId>>>> cloud_picked;
  for (GroupId id = 0; id < model.groups.size(); ++id) {
    ClusterModel::Group& group = model.groups[id];
    if (!group.spec->node_template) continue;
    if (!group.forecast) {
      group.kind = AddTemplate(model, id, kNone, *group.spec->node_template, input);
    } else if (group.spec->picks_variant && !group.spec->zero_or_max) {
      AddVariants(model, id, input);
      group.picks = true;
      group.kind = group.variant_kinds[group.forecast->LikelySizeIn(group.forecast->ZoneAt(0))];
    } else {
      cloud_picked.emplace_back(id, AddVariants(model, id, input));
    }
  }

  std::vector<CommonTemplate> common;
  for (const auto& [id, by_zone] : cloud_picked) {
    std::vector<TemplateId> all;
    for (const std::vector<TemplateId>& kinds : by_zone)
      all.insert(all.end(), kinds.begin(), kinds.end());
    for (const std::vector<TemplateId>& kinds : by_zone) {
      model.groups[id].zone_kinds.push_back(AddKind(model, id, kNone));
      common.push_back({kinds, all});
    }
    model.groups[id].kind = AddKind(model, id, kNone);
    common.push_back({all, all});
  }
  return common;
}

}  // namespace plimsoll::autoscaler

#include "autoscaler/scene/templates.h"

#include <utility>

namespace plimsoll::autoscaler {
namespace {

// A ready member, and of that variant if there is one.
NodeId ModelFor(const Scene& scene, const Scene::Group& group, uint32_t variant) {
  NodeId model = kNone;
  for (const NodeId node : group.members) {
    if (scene.node_states[node] != Scene::NodeState::kReady) continue;
    if (scene.variant_of[node] == variant) return node;
    if (model == kNone) model = node;
  }
  return model;
}

TemplateId AddKind(Scene& scene, GroupId group, uint32_t variant) {
  scene.kinds.push_back({group, variant});
  return static_cast<TemplateId>(scene.kinds.size() - 1);
}

TemplateId AddTemplate(Scene& scene, GroupId id, uint32_t variant, const kube::Node& node,
                       SnapshotInput& input) {
  const Scene::Group& group = scene.groups[id];
  input.templates.push_back({&node, ModelFor(scene, group, variant), &group.spec->volume_limits});
  return AddKind(scene, id, variant);
}

// Returns, by zone, all that a new node there may be. An unsure label may come or not.
std::vector<std::vector<TemplateId>> AddVariants(Scene& scene, GroupId id, SnapshotInput& input) {
  Scene::Group& group = scene.groups[id];
  const VariantForecast& forecast = *group.forecast;
  group.variant_kinds.assign(group.spec->variants.size(), kNone);
  std::vector<std::vector<TemplateId>> by_zone(forecast.zones());
  for (size_t zone = 0; zone < by_zone.size(); ++zone) {
    for (const size_t i : forecast.ExpectedIn(zone)) {
      const NodeVariant& variant = group.spec->variants[i];
      const auto index = static_cast<uint32_t>(i);
      group.variant_kinds[i] = AddTemplate(scene, id, index, variant.node, input);
      by_zone[zone].push_back(group.variant_kinds[i]);
      if (!variant.unsure_labels.empty())
        by_zone[zone].push_back(AddTemplate(scene, id, index, forecast.SurePartOf(i), input));
    }
  }
  return by_zone;
}

}  // namespace

std::vector<CommonTemplate> AddTemplates(Scene& scene, SnapshotInput& input) {
  std::vector<std::pair<GroupId, std::vector<std::vector<TemplateId>>>> dealt;
  for (GroupId id = 0; id < scene.groups.size(); ++id) {
    Scene::Group& group = scene.groups[id];
    if (!group.spec->node_template) continue;
    if (!group.forecast) {
      group.kind = AddTemplate(scene, id, kNone, *group.spec->node_template, input);
    } else if (group.spec->picks_variant && !group.spec->zero_or_max) {
      AddVariants(scene, id, input);
      group.picks = true;
      group.kind = group.variant_kinds[group.forecast->LikelySizeIn(group.forecast->ZoneAt(0))];
    } else {
      dealt.emplace_back(id, AddVariants(scene, id, input));
    }
  }

  std::vector<CommonTemplate> common;
  for (const auto& [id, by_zone] : dealt) {
    std::vector<TemplateId> all;
    for (const std::vector<TemplateId>& kinds : by_zone)
      all.insert(all.end(), kinds.begin(), kinds.end());
    for (const std::vector<TemplateId>& kinds : by_zone) {
      scene.groups[id].zone_kinds.push_back(AddKind(scene, id, kNone));
      common.push_back({kinds, all});
    }
    scene.groups[id].kind = AddKind(scene, id, kNone);
    common.push_back({all, all});
  }
  return common;
}

}  // namespace plimsoll::autoscaler

#include "cloudprovider/simulated/simulated_group.h"

#include "kube/well_known.h"

namespace plimsoll::cloudprovider {

kube::Node SimulatedGroup::ReportedTemplate() const {
  kube::Node node = node_template;
  if (habits.nominal_template) node.allocatable = node.capacity;
  for (kube::ResourceList* resources : {&node.capacity, &node.allocatable}) {
    const auto cpu = resources->find(kube::kCpu);
    if (!habits.half_size_template || cpu == resources->end()) continue;
    cpu->second = kube::Quantity::FromMilli(cpu->second.MilliValue() / 2);
  }
  for (const std::string& key : habits.omitted_labels) node.meta.labels.erase(key);
  return node;
}

kube::Node SimulatedMachine::ToNode() const {
  if (given) return *model;
  kube::Node node = NodeFrom(*model, name, id);
  node.meta.created = boots_at;
  return node;
}

kube::Node NodeFrom(kube::Node model, const std::string& name, const std::string& provider_id) {
  model.meta.name = name;
  model.meta.labels[kube::kHostnameLabel] = name;
  model.provider_id = provider_id;
  return model;
}

}  // namespace plimsoll::cloudprovider

#include "cloudprovider/simulated/simulated_group.h"

#include <map>
#include "absl/strings/str_cat.h"
#include "kube/well_known.h"

namespace plimsoll::cloudprovider {

kube::Node SimulatedGroup::ReportedTemplate() const {
  kube::Node node = node_template;
  node.resource_slices.clear();  // The protocol carries none.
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

std::vector<kube::ResourceSlice> SimulatedMachine::Slices() const {
  std::vector<kube::ResourceSlice> slices = model->resource_slices;
  std::map<std::pair<std::string, std::string>, int64_t> sizes;
  for (const kube::ResourceSlice& slice : slices) ++sizes[{slice.driver, slice.pool}];
  for (size_t i = 0; i < slices.size(); ++i) {
    kube::ResourceSlice& slice = slices[i];
    slice.meta.name = absl::StrCat(name, "-", slice.driver, "-", i);
    slice.pool_generation = 1;
    slice.pool_slices = sizes[{slice.driver, slice.pool}];
    slice.pool = slice.pool.empty() ? name : absl::StrCat(name, "/", slice.pool);
    slice.nodes = {name};
  }
  return slices;
}

kube::Node NodeFrom(kube::Node model, const std::string& name, const std::string& provider_id) {
  model.meta.name = name;
  model.meta.labels[kube::kHostnameLabel] = name;
  model.provider_id = provider_id;
  return model;
}

}  // namespace plimsoll::cloudprovider

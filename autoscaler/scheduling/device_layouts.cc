#include "autoscaler/scheduling/device_layouts.h"

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/scheduling/requests.h"
#include "base/lookup.h"
#include "kube/resource_pools.h"

namespace plimsoll::autoscaler {
namespace {

using Layout = DeviceModel::Layout;
using Pool = kube::ResourcePool;

bool RepeatsName(const Pool& pool) {
  absl::InlinedVector<std::string_view, 16> names;
  for (const kube::ResourceSlice* slice : pool.slices) {
    for (const kube::Device& device : slice->devices) names.emplace_back(device.name);
  }
  absl::c_sort(names);
  return absl::c_adjacent_find(names) != names.end();
}

bool SpansNodes(const Pool& pool) {
  const std::string& node = pool.slices.front()->nodes.name;
  return node.empty() || absl::c_any_of(pool.slices, [&](const kube::ResourceSlice* slice) {
           return slice->nodes.name != node;
         });
}

int64_t CounterAmount(const Pool& pool, const std::string& set, const std::string& name) {
  for (const kube::ResourceSlice* slice : pool.slices) {
    if (const kube::ResourceList* counters = FindOrNull(slice->shared_counters, set))
      return DeviceAmount(FindOr(*counters, name));
  }
  return 0;
}

const kube::DeviceAttribute* FindAttribute(const DeviceModel::Source& source,
                                           std::string_view name) {
  const size_t slash = name.find('/');
  for (const kube::DeviceAttribute& attribute : source.device->attributes) {
    if (attribute.id == name.substr(slash + 1) &&
        (attribute.domain.empty() ? source.slice->driver : attribute.domain) ==
            name.substr(0, slash))
      return &attribute;
  }
  return nullptr;
}

void FindTwins(Layout& layout) {
  Interner<DeviceModel::Device> distinct;
  for (DeviceModel::Device& device : layout.devices) {
    DeviceModel::Device alike = device;
    alike.cluster_wide = kNone;
    device.twin = distinct.Intern(alike);
  }
}

// Numbers the counters of some pools.
class Counters {
 public:
  DeviceModel::CounterUses UsesOf(const Pool& pool, const kube::Device& device, uint32_t mark = 0) {
    DeviceModel::CounterUses uses;
    for (const auto& [set, counters] : device.consumes_counters) {
      const uint32_t set_id = sets_.Intern({&pool, set});
      for (const auto& [name, amount] : counters) {
        const uint32_t id = ids_.Intern({set_id, name});
        if (id == all.size()) all.push_back({set_id, CounterAmount(pool, set, name)});
        uses.emplace_back(id | mark, DeviceAmount(amount));
      }
    }
    return uses;
  }

  std::vector<DeviceModel::Counter> all;

 private:
  Interner<std::pair<const Pool*, std::string_view>> sets_;
  Interner<std::pair<uint32_t, std::string_view>> ids_;
};

class LayoutBuilder {
 public:
  LayoutBuilder(const Interner<std::string_view>& attributes, DeviceMatchers& matchers,
                Snapshot& snapshot)
      : attributes_(attributes),
        matchers_(matchers),
        model_(*snapshot.devices),
        registered_(snapshot.nodes.size()) {
    for (Snapshot::Row& row : snapshot.nodes) {
      by_name_[row.node->meta.name] = rows_.size();
      rows_.push_back({&row});
    }
    for (Snapshot::Template& kind : snapshot.templates) rows_.push_back({&kind.row});
  }

  void Build(const std::vector<kube::ResourceSlice>& slices) && {
    for (const Pool& pool : pools_.emplace_back(kube::PoolsOf(slices))) AddPool(pool);
    Interner<Layout> layouts;
    for (Reach& reach : rows_) {
      AddPromised(reach);
      reach.row->layout = layouts.Intern(LayoutOf(reach));
      if (model_.sources.size() == registered_) continue;
      std::vector<DeviceModel::Source>& sources = model_.sources.emplace_back();
      sources.reserve(reach.devices.size());
      for (const Reached& device : reach.devices) sources.push_back(device.source);
    }
    model_.layouts = std::move(layouts).Values();
    for (Layout& layout : model_.layouts) FindTwins(layout);
    for (const DeviceModel::Counter& counter : cluster_counters_.all)
      model_.cluster_wide_counters.push_back(counter.amount);
  }

 private:
  struct Reached {
    DeviceModel::Source source;
    const Pool* pool;
    uint32_t cluster_wide = kNone;
  };

  struct Reach {
    Snapshot::Row* row;
    std::vector<Reached> devices;
    bool has_broken_pool = false;
  };

  std::vector<size_t> RowsOf(const kube::DeviceNodes& nodes) const {
    std::vector<size_t> rows;
    if (const size_t* named = FindOrNull(by_name_, nodes.name)) rows.push_back(*named);
    for (size_t i = 0; nodes.name.empty() && i < rows_.size(); ++i) {
      const kube::ObjectMeta& meta = rows_[i].row->node->meta;
      if (!nodes.selector ||
          kube::Selects(*nodes.selector, meta.labels, i < registered_ ? meta.name : ""))
        rows.push_back(i);
    }
    return rows;
  }

  void AddPool(const Pool& pool) {
    const bool broken = !pool.complete || RepeatsName(pool);
    const bool spans_nodes = SpansNodes(pool);
    for (const kube::ResourceSlice* slice : pool.slices) {
      const std::vector<size_t> of_slice = RowsOf(slice->nodes);
      for (const size_t row : of_slice) rows_[row].has_broken_pool |= broken;
      for (const kube::Device& device : slice->devices) {
        if (broken && !device.nodes) continue;
        Reached reached = {{slice, &device}, &pool};
        if (!broken && (kube::NodesOf(*slice, device).name.empty() ||
                        (spans_nodes && !device.consumes_counters.empty()))) {
          reached.cluster_wide =
              DeviceModel::kClusterWide | static_cast<uint32_t>(model_.cluster_wide_uses.size());
          model_.cluster_wide_uses.push_back(
              cluster_counters_.UsesOf(pool, device, DeviceModel::kClusterWide));
          model_.cluster_wide_sources.push_back(reached.source);
        }
        const std::vector<size_t> own =
            device.nodes ? RowsOf(*device.nodes) : std::vector<size_t>();
        for (const size_t row : device.nodes ? own : of_slice) {
          rows_[row].has_broken_pool |= broken;
          if (!broken) rows_[row].devices.push_back(reached);
        }
      }
    }
  }

  // Those of a template, or of a node that is starting and has not published them.
  void AddPromised(Reach& reach) {
    const kube::Node& node = *reach.row->node;
    if (node.resource_slices.empty()) return;
    reach.has_broken_pool = false;
    std::vector<std::string> published = node.pool_drivers;
    for (const Pool& pool : pools_.emplace_back(kube::PoolsOf(node.resource_slices))) {
      if (const auto own = absl::c_find(published, pool.driver()); own != published.end()) {
        published.erase(own);
        continue;
      }
      for (const kube::ResourceSlice* slice : pool.slices) {
        for (const kube::Device& device : slice->devices) {
          if (!slice->unlikely) reach.devices.push_back({{slice, &device}, &pool});
        }
      }
    }
    absl::c_stable_sort(reach.devices, [](const Reached& a, const Reached& b) {
      return a.pool->driver() < b.pool->driver();
    });
  }

  Layout LayoutOf(const Reach& reach) {
    Layout layout = {.has_broken_pool = reach.has_broken_pool};
    for (const std::string& resource : model_.extended_resources)
      layout.by_dra.push_back(SchedulerAmount(reach.row->node->allocatable, resource) == 0 ? 1 : 0);
    Counters counters;
    Interner<std::pair<kube::DeviceAttribute::Type, std::string_view>> values;
    layout.devices.reserve(reach.devices.size());
    for (const auto& [source, pool, cluster_wide] : reach.devices) {
      DeviceModel::Device& device = layout.devices.emplace_back();
      device.kind = matchers_.KindOf(source.slice->driver, *source.device);
      device.cluster_wide = cluster_wide;
      for (uint32_t id = 0; id < attributes_.size(); ++id) {
        const kube::DeviceAttribute* attribute = FindAttribute(source, attributes_[id]);
        device.attributes.push_back(
            attribute == nullptr ? kNone : values.Intern({attribute->type, attribute->value}));
      }
      device.counters = cluster_wide == kNone
                            ? counters.UsesOf(*pool, *source.device)
                            : model_.cluster_wide_uses[cluster_wide - DeviceModel::kClusterWide];
    }
    layout.counters = std::move(counters.all);
    return layout;
  }

  const Interner<std::string_view>& attributes_;
  DeviceMatchers& matchers_;
  DeviceModel& model_;
  const size_t registered_;
  std::vector<Reach> rows_;  // The registered nodes, and then the templates.
  absl::flat_hash_map<std::string_view, size_t> by_name_;
  std::deque<std::vector<Pool>> pools_;
  Counters cluster_counters_;
};

// Drops the devices of one sort that `other` has no match for. A device with the same attributes
// may have them under other numbers there, which only leaves fewer.
void KeepCommon(const DeviceModel& model, const Layout& other, bool cluster_wide, Layout& common) {
  std::vector<DeviceModel::Device> left = other.devices;
  std::erase_if(common.devices, [&](const DeviceModel::Device& device) {
    if ((device.cluster_wide != kNone) != cluster_wide) return false;
    const auto match = absl::c_find_if(left, [&](const DeviceModel::Device& each) {
      const auto judged_alike = [&](const auto& by_kind) {
        return by_kind[each.kind] == by_kind[device.kind];
      };
      return std::tie(each.cluster_wide, each.attributes, each.counters) ==
                 std::tie(device.cluster_wide, device.attributes, device.counters) &&
             model.kinds[each.kind].capacity == model.kinds[device.kind].capacity &&
             absl::c_all_of(model.matches, judged_alike);
    });
    if (match == left.end()) return true;
    left.erase(match);
    return false;
  });
  for (size_t i = 0; i < std::min(common.counters.size(), other.counters.size()); ++i)
    common.counters[i].amount = std::min(common.counters[i].amount, other.counters[i].amount);
  for (size_t i = 0; i < common.by_dra.size(); ++i) common.by_dra[i] |= other.by_dra[i];
  common.has_broken_pool |= other.has_broken_pool;
}

}  // namespace

void AddLayouts(const kube::Objects& objects, const Interner<std::string_view>& attributes,
                DeviceMatchers& matchers, Snapshot& snapshot) {
  LayoutBuilder(attributes, matchers, snapshot).Build(objects.resource_slices);
}

LayoutId AddCommonLayout(const std::vector<TemplateId>& kinds, const std::vector<TemplateId>& sizes,
                         Snapshot& snapshot) {
  DeviceModel& model = *snapshot.devices;
  const LayoutId first = snapshot.templates[kinds.front()].row.layout;
  const auto is_first = [&](TemplateId id) { return snapshot.templates[id].row.layout == first; };
  if (absl::c_all_of(sizes, is_first)) return first;
  Layout common = model.layouts[first];
  for (const TemplateId id : kinds)
    KeepCommon(model, model.layouts[snapshot.templates[id].row.layout], /*cluster_wide=*/true,
               common);
  for (const TemplateId id : sizes)
    KeepCommon(model, model.layouts[snapshot.templates[id].row.layout], /*cluster_wide=*/false,
               common);
  model.layouts.push_back(std::move(common));
  return static_cast<LayoutId>(model.layouts.size() - 1);
}

}  // namespace plimsoll::autoscaler

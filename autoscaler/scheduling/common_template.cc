#include "autoscaler/scheduling/common_template.h"
#include "autoscaler/scheduling/device_layouts.h"

#include <algorithm>
#include <utility>

namespace plimsoll::autoscaler {
namespace {

using Amounts = absl::InlinedVector<int64_t, 4>;  // By column.

// A node this far short is full for good, and stopping here rules out overflow.
constexpr int64_t kMostDaemonRequest = int64_t{1} << 61;

Amounts DaemonRequests(const Snapshot& snapshot, const Snapshot::Template& kind) {
  Amounts amounts(snapshot.columns.size());
  for (const ShapeId daemon : kind.daemons) {
    if (!snapshot.shapes[daemon].takes_room) continue;
    for (const Request& request : snapshot.shapes[daemon].requests) {
      amounts[request.column] =
          std::min(amounts[request.column] + request.amount, kMostDaemonRequest);
    }
  }
  return amounts;
}

// Leaves it, beside its own daemons, the least that any of `sizes` has beside theirs.
void SetRoom(const Snapshot& snapshot, const std::vector<TemplateId>& sizes,
             Snapshot::Template& common) {
  const Amounts own = DaemonRequests(snapshot, common);
  for (const TemplateId id : sizes) {
    const Snapshot::Template& kind = snapshot.templates[id];
    const Amounts taken = DaemonRequests(snapshot, kind);
    for (ColumnId column = 0; column < own.size(); ++column) {
      const int64_t room = kind.row.allocatable[column] - taken[column] + own[column];
      int64_t& least = common.row.allocatable[column];
      least = id == sizes.front() ? room : std::min(least, room);
    }
  }
}

ClassId AddCommonClass(const std::vector<TemplateId>& kinds, Snapshot& snapshot) {
  const ClassId id = snapshot.class_count++;
  for (ClassSet& set : snapshot.class_sets) {
    set.Extend(id);
    const auto has = [&](TemplateId k) { return set.Has(snapshot.templates[k].row.node_class); };
    if (std::all_of(kinds.begin(), kinds.end(), has)) set.Add(id);
  }
  return id;
}

// Class sets are shared, so the one that changes is a copy.
void Exclude(ClassId node_class, ClassSetId& set, Snapshot& snapshot) {
  if (!snapshot.class_sets[set].Has(node_class)) return;
  ClassSet rest = snapshot.class_sets[set];
  rest.Remove(node_class);
  set = static_cast<ClassSetId>(snapshot.class_sets.size());
  snapshot.class_sets.push_back(std::move(rest));
}

// A node whose domain is not known counts for no spread over the key. Spread and affinity refuse it
// for that alone, but anti-affinity would take it to be far from every pod.
void ForgetDomain(KeyId key, Snapshot::Row& row, Snapshot& snapshot) {
  row.domains[key] = kNone;
  for (Topology::Scope& scope : snapshot.topology.scopes) {
    if (scope.key == key) Exclude(row.node_class, scope.classes, snapshot);
  }
  const auto on_key = [&](CounterId id) { return snapshot.topology.counters[id].key == key; };
  for (Shape& shape : snapshot.shapes) {
    if (std::any_of(shape.repelled_by.begin(), shape.repelled_by.end(), on_key))
      Exclude(row.node_class, shape.allowed, snapshot);
  }
}

}  // namespace

TemplateId AddCommonTemplate(const std::vector<TemplateId>& kinds,
                             const std::vector<TemplateId>& sizes, Snapshot& snapshot) {
  const auto smaller = [&](TemplateId a, TemplateId b) {
    return snapshot.templates[a].row.allocatable < snapshot.templates[b].row.allocatable;
  };
  Snapshot::Template common =
      snapshot.templates[*std::min_element(kinds.begin(), kinds.end(), smaller)];
  common.row.node_class = AddCommonClass(kinds, snapshot);
  for (const TemplateId id : kinds) {
    for (const ShapeId daemon : snapshot.templates[id].daemons) {
      if (std::count(common.daemons.begin(), common.daemons.end(), daemon) == 0)
        common.daemons.push_back(daemon);
    }
  }
  SetRoom(snapshot, sizes, common);
  if (snapshot.devices) common.row.layout = AddCommonLayout(kinds, sizes, snapshot);
  for (KeyId key = 0; key < common.row.domains.size(); ++key) {
    const auto differs = [&](TemplateId id) {
      return snapshot.templates[id].row.domains[key] != common.row.domains[key];
    };
    if (!snapshot.topology.keys[key].is_hostname &&
        std::any_of(kinds.begin(), kinds.end(), differs))
      ForgetDomain(key, common.row, snapshot);
  }
  snapshot.templates.push_back(std::move(common));
  return static_cast<TemplateId>(snapshot.templates.size() - 1);
}

}  // namespace plimsoll::autoscaler

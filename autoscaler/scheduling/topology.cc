#include "autoscaler/scheduling/topology.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kNamespaceNameLabel[] = "kubernetes.io/metadata.name";

using ShapeList = std::vector<ShapeId>;  // Sorted.
using ListId = uint32_t;

bool Contains(const ShapeList& list, ShapeId id) {
  return std::binary_search(list.begin(), list.end(), id);
}

class Compiler {
 public:
  Compiler(std::vector<Shape>& shapes, const kube::LabelIndex& index,
           const std::vector<kube::Namespace>& namespaces, const NodeClasses& classes,
           Interner<ClassSet>& class_sets)
      : shapes_(shapes), index_(index), classes_(classes), class_sets_(class_sets) {
    for (const kube::Namespace& space : namespaces) {
      namespace_labels_[space.meta.name] = space.meta.labels;
    }
  }

  Topology Compile() && {
    for (ShapeId id = 0; id < shapes_.size(); ++id) {
      AddSpread(id, /*required=*/true);
      if (!shapes_[id].goes_with_node) AddSpread(id, /*required=*/false);
      AddAffinity(id);
      AddAntiAffinity(id);
      if (!shapes_[id].goes_with_node) AddPreferences(id);
    }
    for (const std::string_view label : std::move(keys_).Values()) {
      topology_.keys.push_back({.label = label, .is_hostname = label == kube::kHostnameLabel});
    }
    for (const auto& [key, classes] : std::move(scopes_).Values()) {
      topology_.scopes.push_back({key, classes});
    }
    return std::move(topology_);
  }

 private:
  const kube::Labels& LabelsOfNamespace(const std::string& name) {
    kube::Labels& labels = namespace_labels_[name];
    labels.try_emplace(kNamespaceNameLabel, name);
    return labels;
  }

  ShapeList Select(const kube::PodAffinityTerm& term, const std::string& own, bool everywhere) {
    if (!term.selector) return {};
    if (term.namespaces.empty() && !term.namespace_selector) {
      return index_.Select(*term.selector, own);
    }
    ShapeList list = index_.SelectAnywhere(*term.selector);
    if (everywhere) return list;
    std::erase_if(list, [&](ShapeId id) {
      const std::string& name = shapes_[id].pod->meta.namespace_name;
      if (std::count(term.namespaces.begin(), term.namespaces.end(), name) > 0) return false;
      return !term.namespace_selector ||
             !kube::Matches(*term.namespace_selector, LabelsOfNamespace(name));
    });
    return list;
  }

  ListId Covered(const kube::PodAffinityTerm& term, ShapeId owner, bool incoming) {
    // kube-scheduler tries an incoming pod's namespace selector on an empty label set too.
    const bool everywhere =
        incoming && term.namespace_selector && kube::Matches(*term.namespace_selector, {});
    const std::string& own = shapes_[owner].pod->meta.namespace_name;
    const auto [entry, added] = covered_.try_emplace({{&term}, own, everywhere});
    if (added) entry->second = lists_.Intern(Select(term, own, everywhere));
    return entry->second;
  }

  ListId Spreading(const std::optional<kube::Selector>& selector, const std::string& own) {
    // Here alone, an empty selector counts no pods.
    if (!selector || selector->requirements.empty()) return lists_.Intern({});
    const auto [entry, added] = spreading_.try_emplace({{&*selector}, own});
    if (added) {
      ShapeList list = index_.Select(*selector, own);
      std::erase_if(list, [&](ShapeId id) { return shapes_[id].terminating; });
      entry->second = lists_.Intern(list);
    }
    return entry->second;
  }

  // A pod can preempt those on the node that it wants, and no others in the domain.
  ListId InTheWay(ListId list, ShapeId of, const std::string& key) {
    const auto expendable = [&](ShapeId id) { return !shapes_[id].takes_room; };
    if (key != kube::kHostnameLabel || !shapes_[of].pod->spec.may_preempt ||
        std::none_of(lists_[list].begin(), lists_[list].end(), expendable))
      return list;
    ShapeList staying = lists_[list];
    std::erase_if(staying, expendable);
    return lists_.Intern(staying);
  }

  CounterId NewCounter(KeyId key, ScopeId scope) {
    topology_.counters.push_back({key, scope});
    return static_cast<CounterId>(topology_.counters.size() - 1);
  }

  CounterId CounterOf(ListId list, KeyId key, ScopeId scope = kNone) {
    const auto [entry, added] = counters_.try_emplace({list, key, scope});
    if (added) {
      entry->second = NewCounter(key, scope);
      for (const ShapeId id : lists_[list]) shapes_[id].counted_by.push_back(entry->second);
    }
    return entry->second;
  }

  void AddSpread(ShapeId id, bool required) {
    Shape& shape = shapes_[id];
    const kube::Pod& pod = *shape.pod;
    if (pod.spec.spread.empty()) return;
    ClassSet with_keys = classes_.All();
    for (const kube::SpreadConstraint& constraint : pod.spec.spread) {
      if (constraint.required == required) with_keys &= classes_.Having(constraint.topology_key);
    }
    for (const kube::SpreadConstraint& constraint : pod.spec.spread) {
      if (constraint.required != required) continue;
      ClassSet counted = with_keys;
      if (constraint.honor_node_affinity) counted &= class_sets_[shape.affinity_allows];
      if (constraint.honor_taints) counted &= class_sets_[shape.taints_allow];
      const KeyId key = keys_.Intern(constraint.topology_key);
      // Expendable pods count, since those on other nodes stay and raise the minimum.
      const ListId list = Spreading(constraint.selector, pod.meta.namespace_name);
      const CounterId counter =
          CounterOf(list, key, scopes_.Intern({key, class_sets_.Intern(counted)}));
      topology_.counters[counter].needs_minimum |= required;
      const bool counts_self =
          constraint.selector && kube::Matches(*constraint.selector, pod.meta.labels);
      (required ? shape.spread : shape.soft_spread)
          .push_back({counter, constraint.max_skew, constraint.min_domains, counts_self});
    }
  }

  void AddAffinity(ShapeId id) {
    const std::vector<kube::PodAffinityTerm>& terms = shapes_[id].pod->spec.affinity;
    if (terms.empty()) return;
    ShapeList matching_all = lists_[Covered(terms.front(), id, /*incoming=*/true)];
    for (size_t i = 1; i < terms.size(); ++i) {
      const ListId list = Covered(terms[i], id, /*incoming=*/true);
      std::erase_if(matching_all, [&](ShapeId other) { return !Contains(lists_[list], other); });
    }
    shapes_[id].draws_itself = Contains(matching_all, id);
    const ListId list = lists_.Intern(matching_all);
    for (const kube::PodAffinityTerm& term : terms) {
      shapes_[id].drawn_to.push_back(CounterOf(list, keys_.Intern(term.topology_key)));
    }
  }

  void AddAntiAffinity(ShapeId id) {
    for (const kube::PodAffinityTerm& term : shapes_[id].pod->spec.anti_affinity) {
      const KeyId key = keys_.Intern(term.topology_key);
      const ListId shunned = InTheWay(Covered(term, id, /*incoming=*/true), id, term.topology_key);
      shapes_[id].repelled_by.push_back(CounterOf(shunned, key));

      ListId targets = Covered(term, id, /*incoming=*/false);
      if (!shapes_[id].takes_room && term.topology_key == kube::kHostnameLabel) {
        ShapeList waiting = lists_[targets];
        std::erase_if(waiting, [&](ShapeId other) { return shapes_[other].pod->spec.may_preempt; });
        targets = lists_.Intern(waiting);
      }
      const auto [thrash_guard, added] = thrash_guard_.try_emplace({targets, key});
      if (added) {
        thrash_guard->second = NewCounter(key, kNone);
        for (const ShapeId target : lists_[targets]) {
          shapes_[target].repelled_by.push_back(thrash_guard->second);
        }
      }
      shapes_[id].counted_by.push_back(thrash_guard->second);
    }
  }

  void AddPreferences(ShapeId id) {
    for (const auto& [weight, term] : shapes_[id].pod->spec.preferred_pods) {
      const CounterId counter =
          CounterOf(Covered(term, id, /*incoming=*/true), keys_.Intern(term.topology_key));
      shapes_[id].preferred_pods.push_back({counter, weight});
    }
  }

  std::vector<Shape>& shapes_;
  const kube::LabelIndex& index_;
  const NodeClasses& classes_;
  Interner<ClassSet>& class_sets_;
  absl::flat_hash_map<std::string_view, kube::Labels> namespace_labels_;

  Topology topology_;
  Interner<std::string_view> keys_;
  Interner<std::pair<KeyId, ClassSetId>> scopes_;
  Interner<ShapeList> lists_;
  absl::flat_hash_map<std::tuple<ByValue<kube::PodAffinityTerm>, std::string_view, bool>, ListId>
      covered_;
  absl::flat_hash_map<std::pair<ByValue<kube::Selector>, std::string_view>, ListId> spreading_;
  absl::flat_hash_map<std::tuple<ListId, KeyId, ScopeId>, CounterId> counters_;
  // Counters of the pods that have an anti-affinity against a list.
  absl::flat_hash_map<std::pair<ListId, KeyId>, CounterId> thrash_guard_;
};

}  // namespace

Topology CompileTopology(std::vector<Shape>& shapes, const kube::LabelIndex& index,
                         const std::vector<kube::Namespace>& namespaces, const NodeClasses& classes,
                         Interner<ClassSet>& class_sets) {
  return Compiler(shapes, index, namespaces, classes, class_sets).Compile();
}

}  // namespace plimsoll::autoscaler

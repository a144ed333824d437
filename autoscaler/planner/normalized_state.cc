#include "autoscaler/planner/normalized_state.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/price_scale.h"
#include "autoscaler/groups/sources.h"
#include "base/text.h"
#include "kube/resource_pools.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr size_t kNoOwner = std::numeric_limits<size_t>::max();

const std::string& NameOf(const NodeGroup& group) { return group.name; }
const std::string& NameOf(const kube::Node& node) { return node.meta.name; }
const std::string& NameOf(const kube::CapacityQuota& quota) { return quota.meta.name; }

std::string About(const NodeGroup& group, const std::string& warning) {
  return absl::StrCat("node group ", Quote(group.name), " ", warning);
}

void Raise(int32_t& count, int64_t more) {
  count =
      static_cast<int32_t>(std::min<int64_t>(count + more, std::numeric_limits<int32_t>::max()));
}

}  // namespace

ClusterState& NormalizedState::Edit() {
  if (!copy_) copy_ = given_;
  return *copy_;
}

NodeGroup& NormalizedState::EditGroup(size_t group, const std::string& warning) {
  warnings_.push_back(About(state().groups[group], warning));
  return Edit().groups[group];
}

// An object that has no name of its own is named after its position, such as nodes[3].
template <typename T, typename Rename>
NormalizedState::Positions NormalizedState::NormalizeNames(const char* list,
                                                           const std::vector<T>& objects,
                                                           const char* outcome, Rename rename) {
  Positions positions(objects.size());
  for (size_t i = objects.size(); i-- > 0;) {
    const std::string& name = NameOf(objects[i]);
    if (!name.empty() && positions.try_emplace(name, i).second) continue;
    const std::string stand_in = absl::StrCat(list, "[", i, "]");
    warnings_.push_back(absl::StrCat(
        stand_in, name.empty() ? " has no name" : " shares the name " + Quote(name), outcome));
    rename(i, stand_in);
  }
  return positions;
}

NormalizedState::NormalizedState(const ClusterState& state, const PlanOptions& options)
    : given_(state), options_(options) {
  NormalizeNames(
      "quotas", state.objects.quotas, ", and is enforced all the same",
      [&](size_t i, const std::string& name) { Edit().objects.quotas[i].meta.name = name; });
  const Positions nodes =
      NormalizeNames("nodes", state.objects.nodes, ", so it counts toward limits but takes no pods",
                     [&](size_t i, const std::string& name) {
                       Edit().objects.nodes[i].meta.name = name;
                       Edit().objects.nodes[i].unschedulable = true;
                     });
  for (size_t group = 0; group < state.groups.size(); ++group) NormalizeCounts(group);
  std::vector<bool> misnamed(state.groups.size());
  NormalizeNames("groups", state.groups, ", so it neither grows nor shrinks",
                 [&](size_t i, const std::string& name) {
                   Edit().groups[i].name = name;
                   misnamed[i] = true;
                 });

  std::vector<size_t> owners(state.objects.nodes.size(), kNoOwner);
  const PriceIndex prices(state.objects.price_lists);
  int64_t wanted_by_all = 0;
  for (size_t group = 0; group < state.groups.size(); ++group) {
    if (misnamed[group]) {
      NormalizeTarget(group);
      Freeze(Edit().groups[group], "the group has no name of its own");
      Edit().groups[group].members.clear();
    } else {
      NormalizeMembers(group, nodes, owners);
      NormalizeTarget(group);
      NormalizeSize(group, wanted_by_all);
    }
    NormalizePrice(group);
    NormalizeTemplate(group);
    NormalizeVariants(group);
    ApplyListPrices(group, prices);
  }
  std::vector<std::vector<std::string>> drivers = kube::PoolDriversOf(state.objects);
  for (size_t i = 0; i < drivers.size(); ++i) {
    if (drivers[i] != state.objects.nodes[i].pool_drivers)
      Edit().objects.nodes[i].pool_drivers = std::move(drivers[i]);
  }
  if (copy_ && options.scale_up.own_expander) OfferGivenGroups();
}

void NormalizedState::NormalizeCounts(size_t group) {
  const NodeGroup& given = given_.groups[group];
  if (std::min({given.min_size, given.max_size, given.upcoming, given.doubtful}) >= 0) return;
  NodeGroup& normalized = EditGroup(group, "has a negative size or count, which is taken as 0");
  for (int32_t* count :
       {&normalized.min_size, &normalized.max_size, &normalized.upcoming, &normalized.doubtful}) {
    *count = std::max(*count, 0);
  }
}

// The cloud may well have an instance for a member that is not there.
void NormalizedState::NormalizeMembers(size_t group, const Positions& nodes,
                                       std::vector<size_t>& owners) {
  const std::vector<std::string>& members = given_.groups[group].members;
  absl::flat_hash_set<std::string_view> strays;
  bool repeats = false;
  for (const std::string& member : members) {
    const auto node = nodes.find(member);
    if (node != nodes.end() && owners[node->second] == kNoOwner) {
      owners[node->second] = group;
    } else if (node != nodes.end() && owners[node->second] == group) {
      repeats = true;
    } else {
      strays.insert(member);
    }
  }
  if (repeats) EditGroup(group, "lists a member twice, which counts once");
  if (!strays.empty()) {
    const std::string_view example = *std::min_element(strays.begin(), strays.end());
    Raise(EditGroup(group, absl::StrCat("lists ", Quote(example), ", which is no node or is an ",
                                        "earlier group's; such members count as doubtful"))
              .doubtful,
          std::ssize(strays));
  }
  if (!repeats && strays.empty()) return;
  std::vector<std::string>& own = Edit().groups[group].members;
  std::erase_if(own, [&](const std::string& member) { return strays.contains(member); });
  std::sort(own.begin(), own.end());
  own.erase(std::unique(own.begin(), own.end()), own.end());
}

void NormalizedState::NormalizeTarget(size_t group) {
  const NodeGroup& spec = state().groups[group];
  const int64_t unseen =
      spec.target_size.value_or(0) - std::ssize(spec.members) - spec.upcoming - spec.doubtful;
  if (unseen <= 0) return;
  Raise(EditGroup(group, "has a target above its nodes; the rest count as upcoming").upcoming,
        unseen);
}

void NormalizedState::NormalizeSize(size_t group, int64_t& wanted_by_all) {
  const int64_t wanted = WantedNodes(state().groups[group], options_.scale_up.enforce_min_size);
  if (wanted_by_all + wanted <= kMostWantedNodes) {
    wanted_by_all += wanted;
    return;
  }
  const std::string why = TooManyWantedNodes(wanted_by_all + wanted);
  Freeze(EditGroup(group, why + ", so it does not grow"), "the group " + why);
}

void NormalizedState::NormalizePrice(size_t group) {
  const double price = given_.groups[group].price_per_hour.value_or(0);
  if (IsAmount(price)) return;
  EditGroup(group, absl::StrCat("has a price of ", price, ", which is taken as unknown"))
      .price_per_hour.reset();
}

template <typename Select>
void NormalizedState::NormalizeNode(size_t group, const std::string& what, const kube::Node& node,
                                    Select select) {
  if (!node.allocatable.contains(kube::kPods)) {
    warnings_.push_back(
        About(state().groups[group], "has " + what + " with no allocatable pods, so none fits it"));
  }
  // Quotas would charge nothing for what pods can use.
  for (const auto& [resource, quantity] : node.allocatable) {
    if (node.capacity.contains(resource)) continue;
    select(EditGroup(group, absl::StrCat("has ", what, " with no capacity of ", Quote(resource),
                                         ", so its allocatable is counted")))
        .capacity[resource] = quantity;
  }
}

void NormalizedState::NormalizeTemplate(size_t group) {
  const std::optional<kube::Node>& node = given_.groups[group].node_template;
  if (!node) return;
  NormalizeNode(group, "a template", *node,
                [](NodeGroup& normalized) -> kube::Node& { return *normalized.node_template; });
}

void NormalizedState::NormalizeVariants(size_t group) {
  const std::vector<NodeVariant>& variants = given_.groups[group].variants;
  for (size_t i = 0; i < variants.size(); ++i) {
    const std::string what = absl::StrCat("variants[", i, "]");
    NormalizeNode(group, what, variants[i].node, [i](NodeGroup& normalized) -> kube::Node& {
      return normalized.variants[i].node;
    });
    if (const double price = variants[i].price_per_hour.value_or(0); !IsAmount(price)) {
      EditGroup(group, absl::StrCat("has ", what, " with a price of ", price,
                                    ", which is taken as unknown"))
          .variants[i]
          .price_per_hour.reset();
    }
    if (variants[i].members < 0) {
      EditGroup(group, "has " + what + " with a negative count of members, which is taken as 0")
          .variants[i]
          .members = 0;
    }
  }
  const auto unlikely = [](const NodeVariant& variant) { return variant.unlikely; };
  if (variants.empty() || !state().groups[group].node_template ||
      !std::all_of(variants.begin(), variants.end(), unlikely))
    return;
  NodeGroup& normalized =
      EditGroup(group, "has only unlikely variants, so its template is expected");
  normalized.variants.push_back({*normalized.node_template});
}

// For what the caller has left without a price.
void NormalizedState::ApplyListPrices(size_t group, const PriceIndex& prices) {
  const NodeGroup& given = given_.groups[group];
  if (prices.empty() || given.price_per_hour || given.price_source != PriceSource::kOwn) return;
  const auto set = [](auto& priced, double price) {
    priced.price_per_hour = price;
    priced.price_source = PriceSource::kList;
  };
  if (given.variants.empty() && given.node_template) {
    if (const auto price = prices.Of(given.node_template->meta.labels))
      set(Edit().groups[group], *price);
  }
  for (size_t i = 0; i < given.variants.size(); ++i) {
    const NodeVariant& variant = given.variants[i];
    if (variant.price_per_hour || variant.price_source != PriceSource::kOwn) continue;
    if (const auto price = prices.WorstOf(variant.node.meta.labels, variant.unsure_labels))
      set(Edit().groups[group].variants[i], *price);
  }
}

// An Offer points to one of the caller's own groups.
void NormalizedState::OfferGivenGroups() {
  copied_options_ = options_;
  copied_options_->scale_up.own_expander = [this](Offer offer) {
    offer.group = &given_.groups[offer.group - copy_->groups.data()];
    return options_.scale_up.own_expander(offer);
  };
}

}  // namespace plimsoll::autoscaler

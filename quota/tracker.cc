#include "plimsoll/quota/tracker.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/text.h"
#include "kube/well_known.h"
#include "quota/tracker_impl.h"

namespace plimsoll::quota {

Reservation::Reservation(Tracker& tracker, RequestId request)
    : tracker_(&tracker), request_(request) {}

Reservation::Reservation(Reservation&& other) noexcept
    : tracker_(std::exchange(other.tracker_, nullptr)), request_(other.request_) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  Reservation taken(std::move(other));
  std::swap(tracker_, taken.tracker_);
  std::swap(request_, taken.request_);
  return *this;
}

Reservation::~Reservation() {
  if (tracker_ != nullptr) tracker_->Release(request_);
}

RequestId Reservation::Commit() && {
  if (tracker_ != nullptr) std::exchange(tracker_, nullptr)->Commit(request_);
  return request_;
}

std::vector<const NodeCharge*> Tracker::Impl::AllNodeCharges() const {
  std::vector<const NodeCharge*> all;
  all.reserve(nodes.size() + upcoming.size() + requests.size());
  for (const auto& [name, node_charge] : nodes) all.push_back(&node_charge);
  for (const auto& [group, node_charge] : upcoming) all.push_back(&node_charge);
  for (const auto& [request, node_charge] : requests) all.push_back(&node_charge);
  return all;
}

std::vector<const UncertainCharge*> Tracker::Impl::AllUncertainCharges() const {
  std::vector<const UncertainCharge*> all;
  for (const auto& [name, uncertain] : uncertain_nodes) all.push_back(&uncertain);
  for (const auto& [group, uncertain] : uncertain_upcoming) all.push_back(&uncertain);
  for (const auto& [request, uncertain] : uncertain_requests) all.push_back(&uncertain);
  return all;
}

UsageTable& Tracker::Impl::CountedUsageTable() {
  if (usage_table.NeedsCount()) {
    if (!bulk_counter_ || keys_indexed_ != usage_table.keys_added())
      bulk_counter_.emplace(AllNodeCharges(), usage_table.SelectedKeys());
    keys_indexed_ = usage_table.keys_added();
    usage_table.Count(*bulk_counter_, AllUncertainCharges());
  }
  return usage_table;
}

std::string Tracker::Impl::FirstUnpriced(uint32_t account, bool worst_case) {
  const Limit& limit = usage_table.LimitOf(account);
  if (!limit.IsOnPrice() || usage_table.WorstTotalOf(account) < kUnknownPrice) return "";
  const auto is_unpriced = [&](const NodeCharge& charge) {
    return charge.AmountOf(limit.resource) >= kUnknownPrice && usage_table.Selects(account, charge);
  };
  const auto may_be_unpriced = [&](const UncertainCharge& uncertain) {
    const std::vector<NodeCharge>& charges = worst_case ? uncertain.possible : uncertain.likely;
    return std::any_of(charges.begin(), charges.end(), is_unpriced);
  };
  const auto first_of = [](const auto& table, auto holds, const char* what) {
    const std::string* first = nullptr;
    for (const auto& [name, charge] : table) {
      if ((first == nullptr || name < *first) && holds(charge)) first = &name;
    }
    return first == nullptr ? "" : what + Printable(*first);
  };
  std::string found = first_of(nodes, is_unpriced, "node ");
  if (found.empty()) found = first_of(uncertain_nodes, may_be_unpriced, "what may become of node ");
  if (found.empty()) found = first_of(upcoming, is_unpriced, "an upcoming node of group ");
  if (found.empty())
    found = first_of(uncertain_upcoming, may_be_unpriced, "an upcoming node of group ");
  return found;
}

Refusal Tracker::Impl::NamingUnpriced(Refusal refusal) {
  if (refusal.resource != kube::kPricePerHour || !refusal.unpriced.empty()) return refusal;
  for (const uint32_t account : quotas.at(refusal.quota).accounts)
    refusal.unpriced += FirstUnpriced(account, refusal.hard);
  return refusal;
}

Tracker::Tracker(TrackerOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {
  impl_->usage_table.Open(nullptr, Filter(), LimitsOf(impl_->options.totals, impl_->symbols));
}

Tracker::~Tracker() = default;

void Tracker::SetQuota(const kube::CapacityQuota& quota) {
  Rules rules = RulesOf(quota, impl_->symbols);
  auto& [name, record] = *impl_->quotas.try_emplace(quota.meta.name).first;
  // Opening before closing keeps the sums that both versions share, so they need no recount.
  UsageTable::AccountIds accounts = impl_->usage_table.Open(
      &name, MakeFilter(rules.requirements, impl_->symbols), std::move(rules.limits));
  impl_->usage_table.Close(record.accounts);
  record = {.accounts = std::move(accounts),
            .problem = std::move(rules.problem),
            .generation = quota.meta.generation,
            .alpha = quota.api_version.ends_with("v1alpha1")};
}

void Tracker::RemoveQuota(std::string_view name) {
  const auto found = impl_->quotas.find(std::string(name));
  if (found == impl_->quotas.end()) return;
  impl_->usage_table.Close(found->second.accounts);
  impl_->quotas.erase(found);
}

void Tracker::SetNode(const kube::Node& node, const kube::Node* group_template,
                      std::optional<double> price_per_hour) {
  const TrackerOptions& options = impl_->options;
  NodeCharge node_charge =
      RegisteredNodeCharge(node, group_template, price_per_hour, options, impl_->symbols);
  if (options.exclude && options.exclude(node)) node_charge.Multiply(0);
  impl_->Put(impl_->nodes, node.meta.name, std::move(node_charge));
  impl_->Drop(impl_->uncertain_nodes, node.meta.name);
}

void Tracker::SetPossibleVariants(const kube::Node& node,
                                  const std::vector<const kube::Node*>& variants,
                                  const std::vector<std::optional<double>>& prices_per_hour) {
  const TrackerOptions& options = impl_->options;
  const auto counted = impl_->nodes.find(node.meta.name);
  if (counted == impl_->nodes.end() || (options.exclude && options.exclude(node))) return;
  UncertainCharge uncertain = {{counted->second}, {counted->second}, Stage::kRegistered};
  for (size_t i = 0; i < variants.size(); ++i) {
    const std::optional<double> price =
        i < prices_per_hour.size() ? prices_per_hour[i] : std::nullopt;
    uncertain.possible.push_back(
        RegisteredNodeCharge(node, variants[i], price, options, impl_->symbols));
    uncertain.possible.back().labels.any_subset = true;
  }
  impl_->Put(impl_->uncertain_nodes, node.meta.name, std::move(uncertain));
}

void Tracker::RemoveNode(std::string_view name) {
  const std::string key(name);
  impl_->Drop(impl_->nodes, key);
  impl_->Drop(impl_->uncertain_nodes, key);
}

void Tracker::SetUncertainUpcoming(std::string_view group, const UncertainNodes& nodes) {
  impl_->Drop(impl_->upcoming, std::string(group));
  impl_->Put(impl_->uncertain_upcoming, std::string(group),
             NewUncertainCharge(nodes, impl_->options, impl_->symbols));
}

void Tracker::SetUpcoming(std::string_view group, const kube::Node& node, int64_t count,
                          std::optional<double> price_per_hour) {
  impl_->Drop(impl_->uncertain_upcoming, std::string(group));
  if (count <= 0) {
    impl_->Drop(impl_->upcoming, std::string(group));
    return;
  }
  NodeCharge node_charge = impl_->ChargeOfNewNode({&node, {}, price_per_hour});
  node_charge.Multiply(count);
  impl_->Put(impl_->upcoming, std::string(group), std::move(node_charge));
}

Headroom Tracker::HeadroomFor(const kube::Node& node, Bound bound, const Launch& launch) const {
  Headroom headroom = impl_->CountedUsageTable().HeadroomFor(
      impl_->ChargeOfNewNode({&node, {}, launch.price_per_hour}), bound, launch.reason);
  if (headroom.binding) headroom.binding = impl_->NamingUnpriced(*std::move(headroom.binding));
  return headroom;
}

std::variant<Reservation, Refusal> Tracker::Reserve(const kube::Node& node, int64_t count,
                                                    Bound bound, const Launch& launch) {
  NodeCharge node_charge = impl_->ChargeOfNewNode({&node, {}, launch.price_per_hour});
  if (std::optional<Refusal> refusal =
          impl_->CountedUsageTable().Refuse(node_charge, count, bound, launch.reason)) {
    return impl_->NamingUnpriced(*std::move(refusal));
  }
  node_charge.Multiply(count);
  node_charge.stage = Stage::kReserved;
  const RequestId request{++impl_->last_request};
  impl_->Put(impl_->requests, request, std::move(node_charge));
  return Reservation(*this, request);
}

std::variant<Reservation, Refusal> Tracker::ReserveUncertain(const UncertainNodes& nodes,
                                                             Bound bound,
                                                             kube::ScaleReason reason) {
  UncertainCharge uncertain = NewUncertainCharge(nodes, impl_->options, impl_->symbols);
  if (std::optional<Refusal> refusal =
          impl_->CountedUsageTable().Refuse(uncertain, bound, reason)) {
    return impl_->NamingUnpriced(*std::move(refusal));
  }
  uncertain.stage = Stage::kReserved;
  const RequestId request{++impl_->last_request};
  impl_->Put(impl_->uncertain_requests, request, std::move(uncertain));
  return Reservation(*this, request);
}

void Tracker::Commit(RequestId request) {
  if (const auto held = impl_->uncertain_requests.find(request);
      held != impl_->uncertain_requests.end()) {
    UncertainCharge uncertain = held->second;
    uncertain.stage = Stage::kUpcoming;
    impl_->Put(impl_->uncertain_requests, request, std::move(uncertain));
  }
  const auto found = impl_->requests.find(request);
  if (found == impl_->requests.end()) return;
  NodeCharge node_charge = found->second;
  node_charge.stage = Stage::kUpcoming;
  impl_->Put(impl_->requests, request, std::move(node_charge));
}

void Tracker::Release(RequestId request) {
  impl_->Drop(impl_->requests, request);
  impl_->Drop(impl_->uncertain_requests, request);
}

std::optional<kube::CapacityQuota::Status> Tracker::StatusOf(std::string_view quota) const {
  const auto found = impl_->quotas.find(std::string(quota));
  if (found == impl_->quotas.end()) return std::nullopt;
  const UsageTable& usage_table = impl_->CountedUsageTable();
  std::string unpriced;
  for (const uint32_t account : found->second.accounts)
    unpriced += impl_->FirstUnpriced(account, /*worst_case=*/false);
  return MakeStatus(found->second, usage_table, unpriced);
}

std::vector<Tracker::UnknownResource> Tracker::UnknownResources(
    const std::vector<kube::Node>& templates) const {
  absl::flat_hash_set<Symbol> known = {impl_->symbols.Intern(kube::kNodes),
                                       impl_->symbols.Intern(kube::kPricePerHour)};
  const auto learn = [&known](const NodeCharge& node_charge) {
    for (const auto& [resource, amount] : node_charge.amounts) known.insert(resource);
  };
  for (const NodeCharge* node_charge : impl_->AllNodeCharges()) learn(*node_charge);
  for (const UncertainCharge* uncertain : impl_->AllUncertainCharges()) {
    for (const NodeCharge& node_charge : uncertain->possible) learn(node_charge);
  }
  for (const kube::Node& node : templates) learn(impl_->ChargeOfNewNode({&node}));

  std::vector<UnknownResource> unknown;
  for (const auto& [name, record] : impl_->quotas) {
    for (const uint32_t account : record.accounts) {
      const Symbol& resource = impl_->usage_table.LimitOf(account).resource;
      if (!known.contains(resource)) unknown.push_back({name, resource.text()});
    }
  }
  std::sort(unknown.begin(), unknown.end(), [](const UnknownResource& a, const UnknownResource& b) {
    return std::tie(a.quota, a.resource) < std::tie(b.quota, b.resource);
  });
  return unknown;
}

}  // namespace plimsoll::quota

#include "plimsoll/quota/tracker.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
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

std::vector<const Footprint*> Tracker::Impl::AllFootprints() const {
  std::vector<const Footprint*> all;
  all.reserve(nodes.size() + upcoming.size() + requests.size());
  for (const auto& [name, footprint] : nodes) all.push_back(&footprint);
  for (const auto& [group, footprint] : upcoming) all.push_back(&footprint);
  for (const auto& [request, footprint] : requests) all.push_back(&footprint);
  return all;
}

std::vector<const Prospect*> Tracker::Impl::AllProspects() const {
  std::vector<const Prospect*> all;
  for (const auto& [name, prospect] : uncertain_nodes) all.push_back(&prospect);
  for (const auto& [group, prospect] : uncertain_upcoming) all.push_back(&prospect);
  for (const auto& [request, prospect] : uncertain_requests) all.push_back(&prospect);
  return all;
}

Books& Tracker::Impl::CountedBooks() {
  if (books.NeedsCount()) {
    if (!census_) census_.emplace(AllFootprints());
    books.Count(*census_, AllProspects());
  }
  return books;
}

Tracker::Tracker(TrackerOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {
  impl_->books.Open(nullptr, Filter(), LimitsOf(impl_->options.totals, impl_->symbols));
}

Tracker::~Tracker() = default;

void Tracker::SetQuota(const kube::CapacityQuota& quota) {
  Rules rules = RulesOf(quota, impl_->symbols);
  auto& [name, record] = *impl_->quotas.try_emplace(quota.meta.name).first;
  // Opening before closing keeps the sums that both versions share, so they need no recount.
  Books::AccountIds accounts = impl_->books.Open(
      &name, MakeFilter(rules.requirements, impl_->symbols), std::move(rules.limits));
  impl_->books.Close(record.accounts);
  record = {.accounts = std::move(accounts),
            .problem = std::move(rules.problem),
            .generation = quota.meta.generation,
            .alpha = quota.api_version.ends_with("v1alpha1")};
}

void Tracker::RemoveQuota(std::string_view name) {
  const auto found = impl_->quotas.find(std::string(name));
  if (found == impl_->quotas.end()) return;
  impl_->books.Close(found->second.accounts);
  impl_->quotas.erase(found);
}

void Tracker::SetNode(const kube::Node& node, const kube::Node* group_template) {
  const TrackerOptions& options = impl_->options;
  Footprint footprint =
      RegisteredFootprint(node, group_template, options.gpu_label, impl_->symbols);
  if (options.exclude && options.exclude(node)) footprint.Multiply(0);
  impl_->Put(impl_->nodes, node.meta.name, std::move(footprint));
  impl_->Drop(impl_->uncertain_nodes, node.meta.name);
}

void Tracker::SetPossibleVariants(const kube::Node& node,
                                  const std::vector<const kube::Node*>& variants) {
  const TrackerOptions& options = impl_->options;
  const auto counted = impl_->nodes.find(node.meta.name);
  if (counted == impl_->nodes.end() || (options.exclude && options.exclude(node))) return;
  Prospect prospect = {{counted->second}, {counted->second}, Stage::kRegistered};
  for (const kube::Node* variant : variants) {
    prospect.possible.push_back(
        RegisteredFootprint(node, variant, options.gpu_label, impl_->symbols));
    prospect.possible.back().labels.any_subset = true;
  }
  impl_->Put(impl_->uncertain_nodes, node.meta.name, std::move(prospect));
}

void Tracker::RemoveNode(std::string_view name) {
  const std::string key(name);
  impl_->Drop(impl_->nodes, key);
  impl_->Drop(impl_->uncertain_nodes, key);
}

void Tracker::SetUncertainUpcoming(std::string_view group, const UncertainNodes& nodes) {
  impl_->Drop(impl_->upcoming, std::string(group));
  impl_->Put(impl_->uncertain_upcoming, std::string(group),
             NewProspect(nodes, impl_->options.gpu_label, impl_->symbols));
}

void Tracker::SetUpcoming(std::string_view group, const kube::Node& node, int64_t count) {
  impl_->Drop(impl_->uncertain_upcoming, std::string(group));
  if (count <= 0) {
    impl_->Drop(impl_->upcoming, std::string(group));
    return;
  }
  Footprint footprint = impl_->FootprintOfNew(node);
  footprint.Multiply(count);
  impl_->Put(impl_->upcoming, std::string(group), std::move(footprint));
}

Headroom Tracker::HeadroomFor(const kube::Node& node, Bound bound) const {
  return impl_->CountedBooks().HeadroomFor(impl_->FootprintOfNew(node), bound);
}

std::variant<Reservation, Refusal> Tracker::Reserve(const kube::Node& node, int64_t count,
                                                    Bound bound) {
  Footprint footprint = impl_->FootprintOfNew(node);
  if (std::optional<Refusal> refusal = impl_->CountedBooks().Refuse(footprint, count, bound)) {
    return *std::move(refusal);
  }
  footprint.Multiply(count);
  footprint.stage = Stage::kReserved;
  const RequestId request{++impl_->last_request};
  impl_->Put(impl_->requests, request, std::move(footprint));
  return Reservation(*this, request);
}

std::variant<Reservation, Refusal> Tracker::ReserveUncertain(const UncertainNodes& nodes,
                                                             Bound bound) {
  Prospect prospect = NewProspect(nodes, impl_->options.gpu_label, impl_->symbols);
  if (std::optional<Refusal> refusal = impl_->CountedBooks().Refuse(prospect, bound)) {
    return *std::move(refusal);
  }
  prospect.stage = Stage::kReserved;
  const RequestId request{++impl_->last_request};
  impl_->Put(impl_->uncertain_requests, request, std::move(prospect));
  return Reservation(*this, request);
}

void Tracker::Commit(RequestId request) {
  if (const auto held = impl_->uncertain_requests.find(request);
      held != impl_->uncertain_requests.end()) {
    Prospect prospect = held->second;
    prospect.stage = Stage::kUpcoming;
    impl_->Put(impl_->uncertain_requests, request, std::move(prospect));
  }
  const auto found = impl_->requests.find(request);
  if (found == impl_->requests.end()) return;
  Footprint footprint = found->second;
  footprint.stage = Stage::kUpcoming;
  impl_->Put(impl_->requests, request, std::move(footprint));
}

void Tracker::Release(RequestId request) {
  impl_->Drop(impl_->requests, request);
  impl_->Drop(impl_->uncertain_requests, request);
}

std::optional<kube::CapacityQuota::Status> Tracker::StatusOf(std::string_view quota) const {
  const auto found = impl_->quotas.find(std::string(quota));
  if (found == impl_->quotas.end()) return std::nullopt;
  return MakeStatus(found->second, impl_->CountedBooks());
}

std::vector<Tracker::UnknownResource> Tracker::UnknownResources(
    const std::vector<kube::Node>& templates) const {
  absl::flat_hash_set<Symbol> known = {impl_->symbols.Intern(kube::kNodes)};
  const auto learn = [&known](const Footprint& footprint) {
    for (const auto& [resource, amount] : footprint.amounts) known.insert(resource);
  };
  for (const Footprint* footprint : impl_->AllFootprints()) learn(*footprint);
  for (const Prospect* prospect : impl_->AllProspects()) {
    for (const Footprint& footprint : prospect->possible) learn(footprint);
  }
  for (const kube::Node& node : templates) learn(impl_->FootprintOfNew(node));

  std::vector<UnknownResource> unknown;
  for (const auto& [name, record] : impl_->quotas) {
    for (const uint32_t account : record.accounts) {
      const Symbol& resource = impl_->books.LimitOf(account).resource;
      if (!known.contains(resource)) unknown.push_back({name, resource.text()});
    }
  }
  std::sort(unknown.begin(), unknown.end(), [](const UnknownResource& a, const UnknownResource& b) {
    return std::tie(a.quota, a.resource) < std::tie(b.quota, b.resource);
  });
  return unknown;
}

}  // namespace plimsoll::quota

#include "autoscaler/scheduling/device_claims.h"

#include <algorithm>
#include <tuple>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/scheduling/requests.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/devices/device_counts.h"
#include "kube/live_owner.h"

namespace plimsoll::autoscaler {
namespace {

using Need = DeviceModel::Need;

// The first reason stands.
void Refuse(Need& need, std::string why, Filter refuser = Filter::kDynamicResources) {
  if (need.refuser != Filter::kPasses) return;
  need.refuser = refuser;
  need.why = std::move(why);
}

void Append(const Need& part, Need& need) {
  need.claims.insert(need.claims.end(), part.claims.begin(), part.claims.end());
  if (part.refuser != Filter::kPasses) Refuse(need, part.why, part.refuser);
}

void LimitClaims(Need& need) {
  if (need.claims.size() <= DeviceModel::kMostClaims) return;
  need.claims.clear();
  Refuse(need, absl::StrCat("the pod has more than ", DeviceModel::kMostClaims, " claims"),
         Filter::kUnsupported);
}

bool Covers(const kube::DeviceConstraint& constraint, const kube::DeviceRequest& request,
            const kube::DeviceChoice& choice) {
  return constraint.requests.empty() || absl::c_linear_search(constraint.requests, request.name) ||
         absl::c_linear_search(constraint.requests, absl::StrCat(request.name, "/", choice.name));
}

}  // namespace

ClaimResolver::ClaimResolver(const kube::Objects& objects,
                             const std::vector<const kube::Pod*>& users, DeviceMatchers& matchers,
                             DeviceModel& model)
    : matchers_(matchers), model_(model), uses_(objects.resource_claims.size()) {
  for (const kube::ResourceClaim& claim : objects.resource_claims)
    uses_[{claim.meta.namespace_name, claim.meta.name}] = {&claim};
  for (const kube::ResourceClaimTemplate& each : objects.resource_claim_templates)
    templates_[{each.meta.namespace_name, each.meta.name}] = &each;
  for (const kube::DeviceClass& each : objects.device_classes) {
    classes_[each.meta.name] = &each;
    if (each.extended_resource.empty()) continue;
    // The newest wins, and of equals the first by name.
    const kube::DeviceClass*& backing = by_extended_resource_[each.extended_resource];
    if (backing == nullptr || std::tie(each.meta.created, backing->meta.name) >
                                  std::tie(backing->meta.created, each.meta.name))
      backing = &each;
  }
  for (const kube::Pod* pod : users) {
    for (const kube::PodResourceClaim& entry : pod->spec.resource_claims) {
      Use* use = entry.claim_name.empty()
                     ? nullptr
                     : FindOrNull(uses_, Name(pod->meta.namespace_name, entry.claim_name));
      if (use == nullptr) continue;
      // A pod with no name is a pattern for any number.
      use->pods += pod->meta.name.empty() ? 2 : 1;
      use->running += pod->node_name.empty() ? 0 : 1;
    }
  }
}

const kube::DeviceClass* ClaimResolver::ClassBacking(std::string_view resource) const {
  constexpr std::string_view kPrefix = kube::kClassResourcePrefix;
  return resource.starts_with(kPrefix) ? FindOr(classes_, resource.substr(kPrefix.size()))
                                       : FindOr(by_extended_resource_, resource);
}

DeviceModel::Choice ClaimResolver::Compile(const kube::DeviceChoice& choice, Need& need) {
  const kube::DeviceClass* device_class = FindOr(classes_, choice.device_class);
  if (device_class == nullptr) {
    Refuse(need, "DeviceClass " + Printable(choice.device_class) + " does not exist");
    return {};
  }
  const MatcherId matcher = matchers_.Add(*device_class, choice);
  if (const std::string problem = matchers_.ProblemOf(matcher); !problem.empty())
    Refuse(need, problem, Filter::kUnsupported);
  return {matcher, std::min<int64_t>(choice.count, INT32_MAX), choice.all, choice.admin_access};
}

const Need& ClaimResolver::Compile(const kube::ResourceClaimSpec& spec) {
  const auto [entry, added] = compiled_.try_emplace({&spec});
  Need& need = entry->second;
  if (!added) return need;
  if (!spec.problem.empty() || spec.constraints.size() > DeviceModel::kMostDevicesInClaim) {
    Refuse(need, "a claim is malformed: " + spec.problem);
    return need;
  }

  DeviceModel::Claim claim;
  for (const kube::DeviceConstraint& constraint : spec.constraints)
    claim.constraints.emplace_back(attributes_.Intern(constraint.attribute), constraint.distinct);
  int64_t least = 0;
  for (const kube::DeviceRequest& request : spec.requests) {
    std::vector<DeviceModel::Choice>& choices = claim.requests.emplace_back();
    int64_t fewest = INT32_MAX;
    for (const kube::DeviceChoice& choice : request.choices) {
      choices.push_back(Compile(choice, need));
      for (size_t i = 0; i < spec.constraints.size(); ++i)
        choices.back().constraints |= (Covers(spec.constraints[i], request, choice) ? 1U : 0U) << i;
      fewest = std::min(fewest, choice.all ? 1 : choice.count);
    }
    least += fewest;
  }
  if (least > DeviceModel::kMostDevicesInClaim)
    Refuse(need, absl::StrCat("a claim needs ", least, " devices, and may have ",
                              DeviceModel::kMostDevicesInClaim));
  if (need.refuser == Filter::kPasses) need.claims.push_back(claims_.Intern(claim));
  return need;
}

void ClaimResolver::AddShared(Use& use, Need& need) {
  const Need& compiled = Compile(use.claim->spec);
  const bool is_allocated = use.claim->allocation.has_value();
  if (compiled.claims.empty() && !is_allocated) return Append(compiled, need);

  if (use.shared == kNone) {
    use.shared = static_cast<uint32_t>(model_.shared_claims.size());
    // One that could not be allocated again must keep what it has.
    model_.shared_claims.push_back(
        {use.claim, is_allocated && (use.running == 0 || use.claim->reservations > use.running ||
                                     compiled.claims.empty())});
  }
  DeviceModel::Claim claim =
      compiled.claims.empty() ? DeviceModel::Claim() : claims_[compiled.claims[0]];
  claim.shared = use.shared;
  const ClaimId id = claims_.Intern(claim);
  if (!absl::c_linear_search(need.claims, id)) need.claims.push_back(id);
}

void ClaimResolver::AddEntry(const kube::Pod& pod, const kube::PodResourceClaim& entry, Need& need,
                             OwnClaims& own) {
  const std::string& scope = pod.meta.namespace_name;
  const bool runs = !pod.node_name.empty();
  if (entry.generated == "") return;
  const std::string& name = entry.generated ? *entry.generated : entry.claim_name;
  Use* use = name.empty() ? nullptr : FindOrNull(uses_, Name(scope, name));
  const kube::ResourceClaim* claim = use == nullptr ? nullptr : use->claim;
  const bool holds = runs && claim != nullptr && claim->allocation.has_value();
  if (entry.IsForExtendedResources()) {
    if (holds) own.emplace_back(kNone, claim);
    return;
  }

  if (!name.empty() && claim == nullptr)
    return Refuse(need, "ResourceClaim " + Printable(name) + " does not exist");
  const kube::ResourceClaimTemplate* pattern = FindOr(templates_, Name(scope, entry.template_name));
  // A dump may well have the claims without their templates.
  const bool lists_templates = !templates_.empty() || kube::OwnerShouldBeListed(pod);
  if (pattern == nullptr && !entry.template_name.empty() &&
      (claim == nullptr || (runs && lists_templates)))
    return Refuse(need,
                  "ResourceClaimTemplate " + Printable(entry.template_name) + " does not exist");

  // A pod that moves is made again, and gets a new claim from the template.
  const bool is_anew = pattern != nullptr && (claim == nullptr || runs);
  if (!is_anew && claim->meta.deleted)
    return Refuse(need, "ResourceClaim " + Printable(name) + " is being deleted");
  if (!runs && entry.generated && claim->owner_uid != pod.meta.uid && !pod.meta.uid.empty())
    return Refuse(need, "ResourceClaim " + Printable(name) + " was not made for this pod");
  if (!is_anew && (use->pods > 1 || claim->reservations > 1 || (claim->allocation && !runs)))
    return AddShared(*use, need);

  const Need& compiled = Compile(is_anew ? pattern->spec : claim->spec);
  Append(compiled, need);
  if (holds && !compiled.claims.empty()) own.emplace_back(compiled.claims[0], claim);
}

NeedId ClaimResolver::NeedOf(const kube::Pod& pod, OwnClaims& own) {
  Need need;
  for (const kube::PodResourceClaim& entry : pod.spec.resource_claims)
    AddEntry(pod, entry, need, own);
  LimitClaims(need);
  return needs_.Intern(need);
}

NeedId ClaimResolver::WithExtendedResources(NeedId id, const kube::ResourceList& requests) {
  Need need = id == kNone ? Need() : needs_[id];
  const size_t before = need.claims.size();
  for (const auto& [resource, amount] : requests) {
    const kube::DeviceClass* backing = ClassBacking(resource);
    if (backing == nullptr || amount.IsZero()) continue;
    // A class that cannot be evaluated must not stop the pod where a device plugin serves it.
    const DeviceModel::Choice choice = {
        matchers_.Add(*backing, {}),
        std::min<int64_t>(SchedulerAmount(resource, amount), INT32_MAX)};
    need.claims.push_back(
        claims_.Intern({.requests = {{choice}}, .extended = extended_resources_.Intern(resource)}));
  }
  if (need.claims.size() == before) return id;
  LimitClaims(need);
  return needs_.Intern(need);
}

bool ClaimResolver::IsAsWritten(ClaimId id, const kube::ResourceClaim& claim) {
  const Need& compiled = Compile(claim.spec);
  return !compiled.claims.empty() && compiled.claims[0] == id;
}

void ClaimResolver::Finish() {
  model_.claims = std::move(claims_).Values();
  model_.needs = std::move(needs_).Values();
  model_.extended_resources = std::move(extended_resources_).Values();
}

}  // namespace plimsoll::autoscaler

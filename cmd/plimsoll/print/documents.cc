#include "cmd/plimsoll/print/documents.h"

#include <nlohmann/json.hpp>
#include <optional>

#include "cmd/plimsoll/print/check_wording.h"
#include "cmd/plimsoll/print/prices.h"

namespace plimsoll::cli {
namespace {

using kube::Requirement;

struct Member {
  std::string_view key;  // If empty, the value's own members stand here.
  mutable Json value;    // To be moved out of an initializer_list.
};

// Leaves out the members that are null. Objects are filled at their final size, since an
// ordered_json copies all that it holds when it grows, and searches it for each new key.
Json Object(std::initializer_list<Member> members) {
  Json::object_t object;
  object.reserve(members.size());
  for (const Member& member : members) {
    if (member.value.is_null()) continue;
    if (!member.key.empty()) {
      object.emplace_back(member.key, std::move(member.value));
    } else {
      for (auto& own : member.value.get_ref<Json::object_t&>()) object.push_back(std::move(own));
    }
  }
  return object;
}

template <typename Pairs, typename Encode = std::identity>
Json Map(const Pairs& pairs, Encode encode = {}) {
  Json::object_t object;
  object.reserve(pairs.size());
  for (const auto& [key, value] : pairs) object.emplace_back(key, std::invoke(encode, value));
  return object;
}

template <typename T, typename Encode>
Json Array(const std::vector<T>& items, Encode encode) {
  Json::array_t array;
  array.reserve(items.size());
  for (const T& item : items) array.push_back(encode(item));
  return array;
}

// For lists that grow with the cluster.
template <typename T, typename Encode>
void PrintList(DocumentPrinter& out, const char* key, const std::vector<T>& items, Encode encode) {
  out.List(key, items.size(), [&](size_t i) { return encode(items[i]); });
}

// These give null for what is to be left out.
Json If(bool wanted, Json value) { return wanted ? std::move(value) : Json(); }
Json IfAny(const std::string& text) { return text.empty() ? Json() : Json(text); }
template <typename T, typename Encode = std::identity>
Json IfSet(const std::optional<T>& value, Encode encode = {}) {
  return value ? Json(std::invoke(encode, *value)) : Json();
}

std::string Time(absl::Time time) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

Json Kind(const char* kind) { return Object({{"apiVersion", "plimsoll/v1"}, {"kind", kind}}); }

Json Amounts(const kube::ResourceList& amounts) { return Map(amounts, &kube::Quantity::ToString); }

// Plans and explanations.

Json Addition(const autoscaler::ScaleUp& up) {
  return Object({{"nodeGroup", up.node_group}, {"delta", up.delta}});
}

Json ScaleUp(const autoscaler::ScaleUp& up) {
  return Object({{"", Addition(up)}, {"reason", NameOf(up.reason)}});
}

Json ScaleDown(const autoscaler::ScaleDown& down) {
  return Object(
      {{"node", down.node}, {"nodeGroup", down.node_group}, {"reason", NameOf(down.reason)}});
}

Json Replacement(const autoscaler::Replacement& replacement) {
  const bool launches_first = replacement.order == autoscaler::Replacement::Order::kLaunchFirst;
  return Object({{"remove", replacement.remove},
                 {"add", Array(replacement.add, Addition)},
                 {"order", launches_first ? "LaunchFirst" : "TerminateFirst"},
                 {"reason", NameOf(replacement.reason)}});
}

Json Placement(const autoscaler::Placement& placement) {
  const bool on_new_node = placement.node.empty();
  return Object(
      {{"pod", placement.pod},
       {on_new_node ? "nodeGroup" : "node", on_new_node ? placement.node_group : placement.node},
       {"newNode", If(on_new_node, placement.new_node)},
       {"from", IfAny(placement.from_node)}});
}

Json Limit(const quota::Refusal& limit) {
  return Object({{"quota", IfAny(limit.quota)},
                 {"resource", limit.resource},
                 {"limit", limit.limit.ToString()},
                 {"used", limit.used.ToString()},
                 {"needed", limit.needed.ToString()},
                 {"unpriced", IfAny(limit.unpriced)}});
}

Json Reason(const autoscaler::Reason& reason) {
  return Object({{"nodeGroup", IfAny(reason.node_group)},
                 {"code", reason.code},
                 {"", IfSet(reason.limit, Limit)},
                 {"message", reason.message}});
}

void PrintUnschedulable(DocumentPrinter& out, const std::vector<autoscaler::Unschedulable>& all) {
  size_t pods = 0;
  for (const autoscaler::Unschedulable& alike : all) pods += alike.pods.size();
  auto alike = all.begin();
  size_t next = 0;
  Json reasons;
  out.List("unschedulable", pods, [&](size_t /*index*/) {
    for (; next == alike->pods.size(); ++alike) next = 0;
    if (next == 0) reasons = out.Shared(Array(alike->reasons, Reason));
    return Object({{"pod", alike->pods[next++]}, {"reasons", reasons}});
  });
}

Json Kept(const autoscaler::Kept& kept) {
  return Object({{"node", kept.node},
                 {"code", kept.code},
                 {"pod", IfAny(kept.pod)},
                 {"budget", IfAny(kept.budget)},
                 {"policy", IfAny(kept.policy)},
                 {"until", IfSet(kept.until, Time)},
                 {"", IfSet(kept.limit, Limit)},
                 {"message", kept.message}});
}

Json Buffer(const autoscaler::BufferOutcome& buffer) {
  return Object({{"buffer", buffer.buffer},
                 {"wanted", buffer.wanted},
                 {"placed", buffer.placed},
                 {"message", IfAny(buffer.message)}});
}

Json ProvisioningRequest(const autoscaler::ProvisioningOutcome& request) {
  return Object({{"request", request.request},
                 {"provisioned", request.provisioned},
                 {"message", request.message}});
}

Json LeftOut(const autoscaler::LeftOut& left_out) {
  return Object({{"object", left_out.object}, {"message", left_out.message}});
}

Json ChangeOfQuota(const QuotaChange& change) {
  return Object({{"quota", change.quota},
                 {"resource", change.resource},
                 {"before", change.usage.before.ToString()},
                 {"after", change.usage.after.ToString()},
                 {"soft", IfSet(change.soft, &kube::Quantity::ToString)},
                 {"hard", IfSet(change.hard, &kube::Quantity::ToString)}});
}

const char* OutcomeCode(autoscaler::ApplyOutcome outcome) {
  switch (outcome) {
    case autoscaler::ApplyOutcome::kGrew:
      return "Grew";
    case autoscaler::ApplyOutcome::kGrewInPart:
      return "GrewInPart";
    case autoscaler::ApplyOutcome::kNotGrown:
      return "NotGrown";
    case autoscaler::ApplyOutcome::kNotTried:
      return "NotTried";
    case autoscaler::ApplyOutcome::kUnknown:
      break;
  }
  return "Unknown";
}

Json Applied(const autoscaler::AppliedScaleUp& up) {
  return Object({{"nodeGroup", up.node_group},
                 {"delta", up.delta},
                 {"outcome", OutcomeCode(up.outcome)},
                 {"targetBefore", IfSet(up.target_before)},
                 {"targetAfter", IfSet(up.target_after)},
                 {"message", If(!up.error.ok(), std::string(up.error.message()))}});
}

Json Verdict(const char* name_key, const autoscaler::Verdict& verdict) {
  return Object({{name_key, verdict.name},
                 {"fits", verdict.fits},
                 {"code", IfAny(verdict.code)},
                 {"message", IfAny(verdict.message)}});
}

// CapacityQuotas.

Json Labels(const kube::Labels& labels) { return labels.empty() ? Json() : Map(labels); }

Json Metadata(const kube::ObjectMeta& meta) {
  return Object({{"name", meta.name},
                 {"uid", IfAny(meta.uid)},
                 {"generation", If(meta.generation != 0, meta.generation)},
                 {"creationTimestamp", IfSet(meta.created, Time)},
                 {"deletionTimestamp", IfSet(meta.deleted, Time)},
                 {"labels", Labels(meta.labels)},
                 {"annotations", Labels(meta.annotations)}});
}

Json Selector(const kube::Selector& selector) {
  static constexpr const char* kOperators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  if (selector.requirements.empty()) return nullptr;
  kube::Labels labels;
  Json expressions;
  for (const Requirement& each : selector.requirements) {
    const bool is_equality = each.op == Requirement::Operator::kIn && each.values.size() == 1;
    if (is_equality && labels.emplace(each.key, each.values[0]).second) continue;
    expressions.push_back(Object({{"key", each.key},
                                  {"operator", kOperators[static_cast<size_t>(each.op)]},
                                  {"values", If(!each.values.empty(), each.values)}}));
  }
  return Object({{"matchLabels", Labels(labels)}, {"matchExpressions", std::move(expressions)}});
}

// Removes the amounts of devices, and returns them by class.
kube::ResourceList TakeDevices(kube::ResourceList& amounts) {
  kube::ResourceList by_class;
  std::erase_if(amounts, [&](const auto& entry) {
    return entry.first.starts_with(kube::kDraDevices) &&
           by_class.emplace(entry.first.substr(kube::kDraDevices.size()), entry.second).second;
  });
  return by_class;
}

Json Resources(kube::ResourceList amounts) {
  const auto price = amounts.extract(kube::kPricePerHour);
  const kube::ResourceList devices = TakeDevices(amounts);
  return Object(
      {{"resources", If(!amounts.empty() || (!price && devices.empty()), Amounts(amounts))},
       {kube::kPricePerHour, price ? Json(price.mapped().ToString()) : Json()},
       {"draDevices", If(!devices.empty(), Amounts(devices))}});
}

// By the shorter of the two lists.
Json Scope(kube::ScaleReasons exempt) {
  if (!exempt.Any()) return nullptr;
  std::vector<std::string> lists[2];
  for (const kube::ScaleReason reason : kube::kLaunchReasons)
    lists[exempt.Has(reason)].emplace_back(NameOf(reason));
  const bool in = !lists[0].empty() && lists[0].size() < lists[1].size();
  return Object({{"matchExpressions", Json::array({Object({{"scopeName", "LaunchReason"},
                                                           {"operator", in ? "In" : "NotIn"},
                                                           {"values", lists[!in]}})})}});
}

Json Limits(const kube::CapacityQuota& quota) {
  // The form that upstream's CRD takes too.
  kube::ResourceList soft = quota.soft;
  if (quota.hard.empty() && !soft.contains(kube::kPricePerHour) && TakeDevices(soft).empty())
    return Resources(quota.soft);
  return Object({{"soft", If(!quota.soft.empty(), Resources(quota.soft))},
                 {"hard", If(!quota.hard.empty(), Resources(quota.hard))}});
}

Json Condition(const kube::Condition& condition) {
  const int64_t generation = condition.observed_generation;
  return Object({{"type", condition.type},
                 {"status", condition.status},
                 {"reason", condition.reason},
                 {"message", condition.message},
                 {"lastTransitionTime", IfSet(condition.last_transition, Time)},
                 {"observedGeneration", If(generation != 0, generation)}});
}

Json Quota(const kube::CapacityQuota& quota) {
  const kube::CapacityQuota::Status& status = quota.status;
  return Object({{"apiVersion", quota.api_version},
                 {"kind", "CapacityQuota"},
                 {"metadata", Metadata(quota.meta)},
                 {"spec", Object({{"selector", Selector(quota.selector)},
                                  {"scopeSelector", Scope(quota.exempt)},
                                  {"limits", Limits(quota)}})},
                 {"status", Object({{"used", Resources(status.used)},
                                    {"upcoming",
                                     status.upcoming.empty() ? Json() : Resources(status.upcoming)},
                                    {"conditions", Array(status.conditions, Condition)}})}});
}

// Simulations.

Json Outcome(const autoscaler::SimulationResult& result) {
  return Object({{"cost", result.cost},
                 {"nodesAdded", result.nodes_added},
                 {"nodesRemoved", result.nodes_removed},
                 {"evictions", result.evictions},
                 {"pendingAtEnd", result.pending_at_end},
                 {"podWaitSeconds", Object({{"p50", result.wait_p50_seconds},
                                            {"p99", result.wait_p99_seconds},
                                            {"max", result.wait_max_seconds}})}});
}

// The check of a plugin.

Json Finding(const check::Finding& finding) {
  const FindingWords words = WordsFor(finding);
  Json examples = Json::array();
  for (const check::Example& example : finding.examples) {
    if (const std::string text = DescribeExample(example); !text.empty()) examples.push_back(text);
  }
  return Object({{"call", NameOf(finding.rpc)},
                 {"code", NameOf(finding.code)},
                 {"severity", NameOf(SeverityOf(finding.code))},
                 {"message", words.message},
                 {"cost", words.cost},
                 {"clusterAutoscalerCost", IfAny(std::string(words.autoscaler_cost))},
                 {"count", finding.count},
                 {"examples", std::move(examples)}});
}

Json Skip(const check::Skip& skip) {
  return Object({{"call", NameOf(skip.rpc)},
                 {"code", NameOf(skip.gap)},
                 {"message", WordsFor(skip.gap)},
                 {"count", If(skip.count > 0, skip.count)}});
}

Json Mutation(const check::Mutation& call) {
  return Object({{"call", NameOf(call.rpc)},
                 {"delta", call.delta},
                 {"instances", call.instances},
                 {"answer", DescribeAnswer(call)},
                 {"mayYetAct", call.may_yet_act}});
}

Json Exercise(const check::Exercise& exercise) {
  const auto seconds = [](std::optional<absl::Duration> span) {
    return span ? Json(absl::ToDoubleSeconds(absl::Trunc(*span, absl::Milliseconds(1)))) : Json();
  };
  return Object({{"nodeGroup", exercise.group},
                 {"restored", exercise.Restored()},
                 {"targetBefore", exercise.target_before},
                 {"targetAfter", IfSet(exercise.target_after)},
                 {"extraInstances", exercise.extra_instances},
                 {"missingInstances", exercise.missing_instances},
                 {"lag", Object({{"targetSeconds", seconds(exercise.lag.target)},
                                 {"instancesSeconds", seconds(exercise.lag.instances)},
                                 {"deletionSeconds", seconds(exercise.lag.deletion)},
                                 {"settleSeconds", seconds(exercise.settle_time)},
                                 {"covered", IfSet(exercise.SettleTimeCoversLag())}})},
                 {"mutations", Array(exercise.mutations, Mutation)}});
}

}  // namespace

void PrintPlan(DocumentPrinter& out, const autoscaler::Plan& plan,
               const autoscaler::ClusterState& state, const Difference& difference,
               const Timings& timings) {
  out.Members(Kind("Plan"));
  PrintList(out, "scaleUps", plan.scale_ups, ScaleUp);
  PrintList(out, "scaleDowns", plan.scale_downs, ScaleDown);
  PrintList(out, "replacements", plan.replacements, Replacement);
  PrintList(out, "placements", plan.placements, Placement);
  PrintUnschedulable(out, plan.unschedulable);
  PrintList(out, "kept", plan.kept, Kept);
  PrintList(out, "buffers", plan.buffers, Buffer);
  PrintList(out, "provisioningRequests", plan.provisioning_requests, ProvisioningRequest);
  PrintList(out, "leftOut", plan.left_out, LeftOut);
  const std::optional<double> saving = Prices(state).Saving(plan);
  const auto change = [](const auto& of) {
    return Object({{"before", of.before}, {"after", of.after}});
  };
  out.Members(Object({{"truncated", plan.truncated},
                      {"priceLowerBound", IfSet(plan.price_lower_bound)},
                      {"savingPerHour", IfSet(saving)},
                      {"savingPerMonth", saving ? Json(*saving * kHoursPerMonth) : Json()},
                      {"nodes", change(difference.nodes)},
                      {"pricePerHour", IfSet(difference.price_per_hour, change)}}));
  PrintList(out, "nodeGroups", difference.groups, [&](const GroupChange& group) {
    return Object({{"nodeGroup", group.group},
                   {"nodes", change(group.nodes)},
                   {"pricePerHour", IfSet(group.price_per_hour, change)}});
  });
  PrintList(out, "quotas", difference.quotas, ChangeOfQuota);
  out.Members(
      Object({{"timings", Object({{"loadSeconds", absl::ToDoubleSeconds(timings.load)},
                                  {"decideSeconds", absl::ToDoubleSeconds(timings.decide)}})}}));
}

void PrintApplied(DocumentPrinter& out, const autoscaler::ApplyReport& report) {
  PrintList(out, "applied", report.scale_ups, Applied);
}

void PrintExplanation(DocumentPrinter& out, const ExplainTarget& target,
                      const autoscaler::PodExplanation& explanation) {
  const bool is_workload = !target.workload.empty();
  out.Members(Object({{"", Kind("Explanation")},
                      {"workload", IfAny(target.workload)},
                      {"pods", If(is_workload, target.pods)},
                      {"pendingPods", If(is_workload, target.pending)},
                      {"pod", target.pod},
                      {"requests", Amounts(explanation.requests)}}));
  PrintList(out, "nodes", explanation.nodes, std::bind_front(Verdict, "node"));
  PrintList(out, "nodeGroups", explanation.node_groups, std::bind_front(Verdict, "nodeGroup"));
}

void PrintNodeExplanation(DocumentPrinter& out, const std::string& node,
                          const autoscaler::NodeExplanation& explanation) {
  out.Members(Object({{"", Kind("Explanation")},
                      {"", explanation.kept ? Kept(*explanation.kept) : Object({{"node", node}})},
                      {"nodeGroup", IfAny(explanation.node_group)},
                      {"removable", !explanation.kept},
                      {"utilization", explanation.utilization},
                      {"threshold", explanation.threshold},
                      {"replacement", IfSet(explanation.replacement, Replacement)}}));
  PrintList(out, "placements", explanation.moves, Placement);
  if (!explanation.holds.empty()) PrintList(out, "holds", explanation.holds, Kept);
}

void PrintQuotas(DocumentPrinter& out, const std::vector<kube::CapacityQuota>& quotas) {
  out.Members(Object({{"apiVersion", "v1"}, {"kind", "List"}}));
  PrintList(out, "items", quotas, Quota);
}

void PrintSimulation(DocumentPrinter& out, const autoscaler::SimulationResult& result,
                     const std::optional<autoscaler::SimulationResult>& compared) {
  out.Members(Object({{"", Kind("Simulation")},
                      {"", Outcome(result)},
                      {"compared", IfSet(compared, Outcome)},
                      {"faults", Object({{"failedCall", result.faults.failed_call},
                                         {"lostAnswer", result.faults.lost_answer},
                                         {"lateEffect", result.faults.late_effect},
                                         {"failedBoot", result.faults.failed_boot},
                                         {"restart", result.faults.restart},
                                         {"errorAfterEffect", result.faults.error_after_effect},
                                         {"oddVariant", result.faults.odd_variant}})}}));
  PrintList(out, "timeline", result.timeline, [&](const auto& moment) {
    Json::object_t instances;
    for (size_t i = 0; i < result.groups.size(); ++i)
      instances.emplace_back(result.groups[i], moment.instances[i]);
    return Object({{"seconds", moment.seconds},
                   {"pending", moment.pending},
                   {"instances", std::move(instances)}});
  });
}

void PrintCheck(DocumentPrinter& out, const std::string& address, const check::Report& report) {
  Json calls;
  for (size_t i = 0; i < check::kRpcCount; ++i)
    calls.push_back(
        Object({{"call", NameOf(static_cast<check::Rpc>(i))}, {"sent", report.calls[i]}}));
  out.Members(Object({{"", Kind("ProviderCheck")},
                      {"address", address},
                      {"passed", report.Count(check::Severity::kError) == 0},
                      {"wireForm", NameOf(report.wire_form)},
                      {"groups", report.groups},
                      {"instances", report.instances},
                      {"calls", std::move(calls)},
                      {"findings", Array(report.findings, Finding)},
                      {"skipped", Array(report.skipped, Skip)},
                      {"exercise", IfSet(report.exercise, Exercise)}}));
}

}  // namespace plimsoll::cli

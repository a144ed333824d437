#include "autoscaler/reporting/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Counters = prometheus::Family<prometheus::Counter>;

constexpr char kPrefix[] = "cluster_autoscaler_";
constexpr std::pair<const char*, const char*> kSkipReasons[] = {
    {kube::kCpu, "CpuResourceLimit"}, {kube::kMemory, "MemoryResourceLimit"}};

// Gauges are made anew from what is known, so that no series outlives its group or quota.
class Gauges {
 public:
  Gauges(std::vector<prometheus::MetricFamily>& families, const char* prefix)
      : families_(families), prefix_(prefix) {}

  Gauges& Begin(const char* name, const char* help) {
    families_.push_back({absl::StrCat(prefix_, name), help, prometheus::MetricType::Gauge});
    return *this;
  }

  template <typename Number>
  Gauges& Add(Number value, std::vector<prometheus::ClientMetric::Label> labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.gauge.value = static_cast<double>(value);
    return *this;
  }

 private:
  std::vector<prometheus::MetricFamily>& families_;
  const char* prefix_;
};

// The number that Cluster Autoscaler's dashboards know a Kept::code by.
int UnremovableReason(std::string_view code) {
  constexpr int kBlockedByPod = 15;
  constexpr int kOther = 12;
  constexpr std::pair<std::string_view, int> kNumbers[] = {{"ScaleDownDisabled", 1},
                                                           {"DoNotDisrupt", 1},
                                                           {"DisruptionPolicy", 1},
                                                           {"Unmanaged", 3},
                                                           {"MinSizeReached", 6},
                                                           {"ZeroOrMax", 8},
                                                           {"ClusterMinimumReached", 9},
                                                           {"NoPlaceForPod", 14},
                                                           {"NotSafeToEvict", kBlockedByPod},
                                                           {"NoController", kBlockedByPod},
                                                           {"SystemPod", kBlockedByPod},
                                                           {"LocalStorage", kBlockedByPod},
                                                           {"OtherScheduler", kBlockedByPod},
                                                           {"TooFewReplicas", kBlockedByPod},
                                                           {"DisruptionBudget", kBlockedByPod},
                                                           {"Unsupported", kBlockedByPod}};
  for (const auto& [known, number] : kNumbers) {
    if (known == code) return number;
  }
  return kOther;
}

void AddCluster(Gauges& out, const LoopStatus& status) {
  out.Begin("cluster_safe_to_autoscale", "1 if enough nodes are ready.").Add(status.healthy);
  out.Begin("nodes_count", "Nodes, by state.")
      .Add(status.counts.ready, {{"state", "ready"}})
      .Add(status.counts.unready, {{"state", "unready"}})
      .Add(status.counts.starting, {{"state", "notStarted"}})
      .Add(status.counts.upcoming, {{"state", "unregistered"}})
      .Add(status.counts.overdue, {{"state", "longUnregistered"}});
  out.Begin("node_groups_count", "Node groups.")
      .Add(status.groups.size(), {{"node_group_type", "autoscaled"}});
  out.Begin("unschedulable_pods_count", "Pods that wait for a node.")
      .Add(status.unschedulable_pods, {{"type", "unschedulable"}});
  out.Begin("cluster_cpu_current_cores", "Cores of all nodes.").Add(status.cores);
  out.Begin("cluster_memory_current_bytes", "Memory of all nodes.").Add(status.memory_bytes);
  out.Begin("unneeded_nodes_count", "Nodes that could be removed.").Add(status.unneeded_nodes);
  out.Begin("scale_down_in_cooldown", "1 while scale-down is paused.")
      .Add(status.scale_down_paused);
  out.Begin("unremovable_nodes_count", "Nodes that must stay, by reason.");
  for (const auto& [code, nodes] : status.unremovable_nodes)
    out.Add(nodes, {{"reason", absl::StrCat(UnremovableReason(code))}, {"code", code}});
}

void AddLimits(Gauges& out, const quota::Totals& totals, const LoopStatus& status) {
  int64_t most = 0;
  for (const LoopStatus::Group& group : status.groups) most += group.spec.max_size;
  out.Begin("max_nodes_count", "The most nodes that groups and flags allow.")
      .Add(std::min(most, totals.max_nodes.value_or(most)));
  const auto add = [&](const char* name, const char* help, const quota::Totals::Range& range) {
    out.Begin(name, help).Add(range.min, {{"direction", "minimum"}});
    if (range.max) out.Add(*range.max, {{"direction", "maximum"}});
  };
  add("cpu_limits_cores", "Bounds on the cluster's cores.", totals.cores);
  add("memory_limits_bytes", "Bounds on the cluster's memory.", totals.memory_bytes);
}

void AddGroups(Gauges& out, const LoopStatus& status) {
  const auto add = [&](const char* name, const char* help, auto size) {
    out.Begin(name, help);
    for (const LoopStatus::Group& group : status.groups)
      out.Add(size(group.spec), {{"node_group", group.spec.name}});
  };
  add("node_group_min_count", "A group's least size.", [](auto& group) { return group.min_size; });
  add("node_group_max_count", "A group's greatest size.",
      [](auto& group) { return group.max_size; });
  add("node_group_target_count", "A group's target size.",
      [](auto& group) { return group.target_size.value_or(0); });
}

void AddStops(Gauges& out, const LoopStatus& status) {
  out.Begin("disruption_stopped", "1 while a group's roll or drains have stopped, by reason.");
  for (const auto& [group, codes] : status.stops) {
    for (const std::string& code : codes) out.Add(1, {{"node_group", group}, {"reason", code}});
  }
}

void AddPrices(Gauges& out, const LoopStatus& status) {
  out.Begin("node_group_price_per_hour",
            "What a group's registered nodes cost, if each has a price.");
  for (const LoopStatus::Group& group : status.groups) {
    if (group.price_per_hour) out.Add(*group.price_per_hour, {{"node_group", group.spec.name}});
  }
}

void AddRolls(Gauges& out, const std::vector<RollStatus>& rolls) {
  out.Begin("roll_nodes",
            "The nodes of a policy's roll, or with no policy of --roll-nodes, by state.");
  for (const RollStatus& roll : rolls) {
    for (const auto& [state, nodes] : {std::pair{"done", roll.now.done},
                                       {"due", roll.now.due},
                                       {"under_way", roll.now.under_way}})
      out.Add(nodes, {{"policy", roll.policy.name}, {"state", state}});
  }
  out.Begin("roll_waiting", "1 for what a roll waits for.");
  for (const RollStatus& roll : rolls) {
    if (!roll.now.waiting_for.empty())
      out.Add(1, {{"policy", roll.policy.name}, {"reason", roll.now.waiting_for}});
  }
  const auto add = [&](const char* name, const char* help, auto value) {
    out.Begin(name, help);
    for (const RollStatus& roll : rolls) {
      if (!roll.policy.name.empty()) out.Add(value(roll), {{"policy", roll.policy.name}});
    }
  };
  add("policy_allowed", "How many more disruptions a policy lets begin.",
      [](auto& roll) { return roll.now.allowed; });
  add("policy_paused", "1 if a policy is paused.", [](auto& roll) { return roll.paused; });
  add("policy_invalid", "1 if a policy is invalid, and so counts as paused.",
      [](auto& roll) { return !roll.valid; });
}

void AddQuotas(Gauges& out, const std::vector<QuotaStatusController::Usage>& usages) {
  using Usage = QuotaStatusController::Usage;
  const auto add = [&](kube::ResourceList Usage::*list, const char* type = nullptr) {
    for (const Usage& usage : usages) {
      for (const auto& [resource, amount] : usage.*list) {
        std::vector<prometheus::ClientMetric::Label> labels = {{"quota", usage.quota},
                                                               {"resource", resource}};
        if (type != nullptr) labels.push_back({"type", type});
        out.Add(amount.Approximate(), std::move(labels));
      }
    }
  };
  out.Begin("used", "What a quota's registered nodes use.");
  add(&Usage::used);
  out.Begin("upcoming", "What a quota's nodes on the way will use.");
  add(&Usage::upcoming);
  out.Begin("limit", "A quota's limits.");
  add(&Usage::soft, "soft");
  add(&Usage::hard, "hard");
  out.Begin("price_unknown", "1 while a quota limits the price, and counts a node that has none.");
  for (const Usage& usage : usages) {
    if (usage.price_unknown) out.Add(1, {{"quota", usage.quota}});
  }
}

std::map<std::string, std::string> GpuTypesByGroup(const LoopStatus& status) {
  std::map<std::string, std::string> types;
  for (const LoopStatus::Group& group : status.groups) {
    if (!group.spec.node_template) continue;
    const auto& labels = group.spec.node_template->meta.labels;
    if (const auto type = labels.find(status.gpu_label); type != labels.end())
      types[group.spec.name] = type->second;
  }
  return types;
}

prometheus::Labels NodeLabels(const std::string& gpu_type, const char* reason) {
  prometheus::Labels labels = {{"gpu_resource_name", gpu_type.empty() ? "" : "nvidia.com/gpu"},
                               {"gpu_name", gpu_type},
                               {"dra_drivers", ""}};
  if (reason != nullptr) labels["reason"] = reason;
  return labels;
}

const char* ErrorType(const absl::Status& error) {
  switch (error.code()) {
    case absl::StatusCode::kAborted:
    case absl::StatusCode::kDeadlineExceeded:
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kUnavailable:
      return "transientError";
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnauthenticated:
      return "configurationError";
    default:
      return "internalError";
  }
}

prometheus::Histogram& RegisterDurations(prometheus::Registry& registry) {
  prometheus::Histogram::BucketBoundaries bounds = {0.01};
  while (bounds.size() < 30) bounds.push_back(bounds.back() * 1.5);
  return prometheus::BuildHistogram()
      .Name(absl::StrCat(kPrefix, "function_duration_seconds"))
      .Help("How long a cycle of the loop takes.")
      .Register(registry)
      .Add({{"function", "main"}}, bounds);
}

}  // namespace

struct Metrics::State {
  // What a decision counts toward.
  struct Tally {
    Counters* counters;
    const char* reason;
    bool by_node;
  };

  Counters& Register(const char* name, const char* help, const char* prefix = kPrefix) {
    return prometheus::BuildCounter()
        .Name(absl::StrCat(prefix, name))
        .Help(help)
        .Register(registry);
  }

  ReporterOptions options;
  prometheus::Registry registry;
  prometheus::Histogram& durations = RegisterDurations(registry);
  Counters& errors = Register("errors_total", "Cycles that failed.");
  Counters& evictions = Register("evicted_pods_total", "Pods evicted, or given up on.");
  prometheus::Counter& evicted = evictions.Add({{"eviction_result", "succeeded"}});
  prometheus::Counter& not_evicted = evictions.Add({{"eviction_result", "failed"}});
  Counters& skipped =
      Register("skipped_scale_events_count", "Groups that a limit held back, in each cycle.");
  Counters& added = Register("scaled_up_nodes_total", "Nodes asked for.");
  Counters& removed = Register("scaled_down_nodes_total", "Nodes removed.");
  Counters& failed = Register("failed_scale_ups_total", "Scale-ups that failed.");
  Counters& launches =
      Register("launch_requested_nodes_total", "Nodes asked for, by reason.", "plimsoll_");
  Counters& disruptions = Register(
      "disruptions_total", "Nodes whose removal or replacement began, by reason.", "plimsoll_");
  const std::map<std::string, Tally> tallies = {
      {"ScaledUpGroup", {&added, nullptr, true}},
      {"ScaleDown", {&removed, "underutilized", true}},
      {"ScaleDownEmpty", {&removed, "empty", true}},
      {"ReplacedNodes", {&removed, "replaced", true}},
      {"FailedToScaleUpGroup", {&failed, "cloudProviderError", false}},
      {"ScaleUpFailed", {&failed, "cloudProviderError", false}},
      {"ScaleUpTimedOut", {&failed, "timeout", false}}};

  std::mutex mutex;                                                   // For all that follows.
  std::map<std::pair<const Tally*, std::string>, int64_t> uncounted;  // By group.
  std::map<std::string, std::string> gpu_types;
  std::map<std::string, absl::Time> activities;
  std::vector<prometheus::MetricFamily> gauges;
};

Metrics::Metrics(const ReporterOptions& options) : state_(std::make_unique<State>()) {
  state_->options = options;
  // A rate misses the first step of a series that did not start at zero.
  for (const auto& [reason, tally] : state_->tallies)
    tally.counters->Add(NodeLabels("", tally.reason));
  for (const char* type : {"transientError", "configurationError", "internalError"})
    state_->errors.Add({{"type", type}});
  for (const kube::ScaleReason reason : kube::kLaunchReasons)
    state_->launches.Add({{"reason", NameOf(reason)}});
  for (const kube::ScaleReason reason : kube::kDisruptionReasons)
    state_->disruptions.Add({{"reason", NameOf(reason)}});
  for (const auto& [resource, reason] : kSkipReasons) {
    for (const char* direction : {"up", "down"})
      state_->skipped.Add({{"direction", direction}, {"reason", reason}});
  }
}

Metrics::~Metrics() = default;

void Metrics::Count(const Event& event) {
  if (event.kind == "Pod" && event.reason == "ScaleDown") state_->evicted.Increment();
  if (event.kind == "Pod" && event.reason == "ScaleDownFailed") state_->not_evicted.Increment();
  if (event.scale_reason) {
    (event.reason == "ScaledUpGroup" ? state_->launches : state_->disruptions)
        .Add({{"reason", NameOf(*event.scale_reason)}})
        .Increment(event.nodes);
  }
  const auto found = state_->tallies.find(event.reason);
  if (!event.kind.empty() || found == state_->tallies.end()) return;
  const std::lock_guard lock(state_->mutex);
  state_->uncounted[{&found->second, event.group}] += found->second.by_node ? event.nodes : 1;
  if (event.reason != "FailedToScaleUpGroup") return;
  // A request is announced before it is sent, and one that is refused adds no node.
  int64_t& asked = state_->uncounted[{&state_->tallies.at("ScaledUpGroup"), event.group}];
  asked = std::max<int64_t>(asked - event.nodes, 0);
}

void Metrics::NoteCycle(const absl::Status& outcome, absl::Duration took,
                        const LoopStatus* status) {
  State& state = *state_;
  const absl::Time now = absl::Now();
  state.durations.Observe(absl::ToDoubleSeconds(took));
  if (!outcome.ok()) state.errors.Add({{"type", ErrorType(outcome)}}).Increment();

  const std::lock_guard lock(state.mutex);
  state.activities["main"] = now;
  if (status != nullptr) {
    state.activities["autoscaling"] = now;
    if (status->healthy) state.activities["scaleUp"] = now;
    if (status->healthy && !status->scale_down_paused) state.activities["scaleDown"] = now;
    state.gpu_types = GpuTypesByGroup(*status);
    state.gauges.clear();
    Gauges out(state.gauges, kPrefix);
    AddCluster(out, *status);
    AddLimits(out, state.options.totals, *status);
    if (state.options.per_group_metrics) AddGroups(out, *status);
    Gauges own(state.gauges, "plimsoll_");
    AddStops(own, *status);
    AddPrices(own, *status);
    AddRolls(own, status->rolls);
    for (const auto& [resource, reason] : kSkipReasons) {
      const auto groups = status->limited_groups.find(resource);
      if (groups == status->limited_groups.end()) continue;
      state.skipped.Add({{"direction", "up"}, {"reason", reason}})
          .Increment(static_cast<double>(groups->second));
    }
  }
  for (const auto& [key, amount] : std::exchange(state.uncounted, {})) {
    const auto& [tally, group] = key;
    tally->counters->Add(NodeLabels(state.gpu_types[group], tally->reason))
        .Increment(static_cast<double>(amount));
  }
}

void Metrics::StandBy() {
  const std::lock_guard lock(state_->mutex);
  state_->gauges.clear();
  state_->activities.clear();
}

std::string Metrics::Scrape() const {
  State& state = *state_;
  std::vector<prometheus::MetricFamily> families = state.registry.Collect();
  {
    const std::lock_guard lock(state.mutex);
    families.insert(families.end(), state.gauges.begin(), state.gauges.end());
    Gauges out(families, kPrefix);
    out.Begin("last_activity", "When a part of the loop last ran, in Unix seconds.");
    for (const auto& [activity, time] : state.activities)
      out.Add(absl::ToUnixSeconds(time), {{"activity", activity}});
  }
  if (state.options.quota_usages) {
    Gauges out(families, "plimsoll_quota_");
    AddQuotas(out, state.options.quota_usages());
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace plimsoll::autoscaler

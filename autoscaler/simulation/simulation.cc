#include "autoscaler/simulation/simulation.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/simulation/scenario_check.h"
#include "base/text.h"

namespace plimsoll::autoscaler::simulation {
namespace {

using kube::Scenario;

constexpr absl::Duration kTick = absl::Seconds(1);
constexpr absl::Duration kLeaseDuration = absl::Seconds(15);
constexpr absl::Time kDefaultStart = absl::FromUnixSeconds(1'767'225'600);  // 2026 begins.

// A dump was taken no earlier than its newest object was made.
absl::Time StartOf(const kube::Objects& objects) {
  std::optional<absl::Time> newest;
  for (const kube::Node& node : objects.nodes) newest = std::max(newest, node.meta.created);
  for (const kube::Pod& pod : objects.pods) newest = std::max(newest, pod.meta.created);
  return absl::FromUnixSeconds(absl::ToUnixSeconds(newest.value_or(kDefaultStart)));
}

SimulationOptions Repeatable(SimulationOptions options) {
  options.loop.plan.clock = nullptr;
  return options;
}

template <typename T>
void Mention(const std::vector<T>& objects, const char* kind, std::string& text) {
  if (objects.empty()) return;
  absl::StrAppend(&text, text.empty() ? "" : ", ",
                  objects.size() > 1
                      ? Count(std::ssize(objects), kind)
                      : absl::StrCat(kind, " ", kube::QualifiedName(objects[0].meta)));
}

std::string Describe(const Scenario::Apply& apply) {
  std::string text;
  Mention(apply.objects.quotas, "quota", text);
  Mention(apply.objects.disruption_policies, "DisruptionPolicy", text);
  Mention(apply.objects.price_lists, "PriceList", text);
  Mention(apply.node_groups, "node group", text);
  Mention(apply.objects.workloads, "workload", text);
  Mention(apply.objects.budgets, "PodDisruptionBudget", text);
  Mention(apply.objects.buffers, "CapacityBuffer", text);
  Mention(apply.objects.provisioning_requests, "ProvisioningRequest", text);
  Mention(apply.objects.nodes, "node", text);
  Mention(apply.objects.pods, "pod", text);
  return "applied " + (text.empty() ? "objects" : text);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Simulation>> Simulation::Create(kube::Manifests manifests,
                                                               SimulationOptions options,
                                                               Hooks hooks, Habits habits) {
  std::vector<Scenario>& scenarios = manifests.scenarios;
  if (scenarios.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat(scenarios[1].location, ": a simulation takes one Scenario, and already has ",
                     Quote(scenarios[0].meta.name)));
  }
  scenarios.resize(1);
  const absl::Time start = options.start.value_or(StartOf(manifests.objects));
  std::unique_ptr<Simulation> simulation(new Simulation(std::move(manifests.objects), start,
                                                        std::move(scenarios[0]), std::move(options),
                                                        std::move(hooks), std::move(habits)));
  if (absl::Status begun = simulation->Begin(manifests.node_groups); !begun.ok()) return begun;
  return simulation;
}

Simulation::Simulation(kube::Objects objects, absl::Time start, Scenario scenario,
                       SimulationOptions options, Hooks hooks, Habits habits)
    : scenario_(std::move(scenario)),
      options_(Repeatable(std::move(options))),
      hooks_(std::move(hooks)),
      start_(start),
      clock_(start),
      random_(scenario_.faults, options_.seed, clock_),
      recorder_(options_, clock_),
      cluster_(std::move(objects), clock_,
               {.threads = options_.loop.plan.threads,
                .on_effect = [this](const Effect& effect) { AfterEffect(effect); },
                .on_event = [this](Event event) { Record(std::move(event)); }}),
      simulated_nodes_(clock_, scenario_, std::move(habits),
                       TemplateOptionsFor(options_.loop.plan, options_.loop.gpu_label,
                                          options_.loop.scale_from_unschedulable),
                       random_, cluster_),
      earliest_loop_(start + kTick) {
  for (const auto& [at, incident] : simulated_nodes_.habits().incidents) {
    agenda_.emplace(start + at, [this, happen = incident] { happen(*this); });
  }
}

Simulation::Process::Process(Simulation& world)
    : clock(world.clock_, world.clock_error_),
      crash(world.random_, [&world](Crash::Call call) { world.MaybeFreeze(call); }),
      faulty_cluster(world.cluster_, world.habits().cluster, world.clock_, world.random_),
      crashing_cluster(faulty_cluster, crash),
      faulty_cloud(world.simulated_nodes_.cloud(), world.clock_, world.random_, crash,
                   world.agenda_, [&world](const Effect& effect) { world.AfterEffect(effect); }),
      wrapped_cluster(world.hooks_.wrap_cluster ? world.hooks_.wrap_cluster(crashing_cluster)
                                                : nullptr),
      wrapped_cloud(world.hooks_.wrap_cloud ? world.hooks_.wrap_cloud(faulty_cloud) : nullptr),
      loop(wrapped_cluster ? *wrapped_cluster : crashing_cluster,
           wrapped_cloud ? *wrapped_cloud : faulty_cloud, clock, world.OptionsForLoop()) {}

absl::Status Simulation::Begin(const std::vector<kube::NodeGroupManifest>& manifests) {
  const absl::StatusOr<std::vector<NodeGroup>> groups = simulated_nodes_.Found(manifests);
  if (!groups.ok()) return groups.status();
  if (absl::Status sound = CheckScenario(scenario_, cluster_.objects(), *groups); !sound.ok()) {
    return sound;
  }

  std::set<std::string> names;
  for (const NodeGroup& group : *groups) names.insert(group.name);
  for (const Scenario::Event& event : scenario_.events) {
    if (event.at > scenario_.duration) {
      recorder_.Warn(event.location + ": comes after the end, and never happens");
    } else if (const auto* apply = std::get_if<Scenario::Apply>(&event.action)) {
      for (const kube::NodeGroupManifest& group : apply->node_groups) names.insert(group.meta.name);
    }
  }
  if (names.empty()) recorder_.Warn("the input has no node group, so no node can come or go");
  recorder_.SetGroups(names);
  recorder_.NoticeApply(cluster_);

  Restart();
  AdvanceWorld();
  recorder_.Sample(cloud(), cluster_);
  return absl::OkStatus();
}

LoopOptions Simulation::OptionsForLoop() const {
  LoopOptions options = options_.loop;
  options.declared_groups = [this] { return simulated_nodes_.declared(); };
  return options;
}

void Simulation::Restart() {
  cluster_.ForgetSteering();
  leader_ = std::make_unique<Process>(*this);
}

void Simulation::SetClockError(absl::Duration error) {
  clock_error_ = error;
  Note("ClockStep", "the autoscaler's clock is off by " + absl::FormatDuration(error), true);
}

void Simulation::Record(Event event) {
  if (hooks_.on_event) hooks_.on_event(*this, event);
  if (!event.kind.empty()) return;
  recorder_.Note(std::move(event.reason), std::move(event.message), event.warning);
}

void Simulation::Note(const char* reason, std::string message, bool warning) {
  Record({.reason = reason, .message = std::move(message), .warning = warning});
}

void Simulation::AfterChange() const {
  if (hooks_.after_change) hooks_.after_change(*this);
}

void Simulation::AfterEffect(const Effect& effect) const {
  if (hooks_.after_effect) hooks_.after_effect(*this, effect);
}

absl::Time Simulation::NextEvent() const {
  if (events_played_ == scenario_.events.size()) return absl::InfiniteFuture();
  return start_ + scenario_.events[events_played_].at;
}

absl::Time Simulation::NextLoop() const {
  return std::max(leader_->loop.Due() - clock_error_, earliest_loop_);
}

bool Simulation::Step() {
  if (Elapsed() >= scenario_.duration) return false;
  const absl::Time next =
      std::min({start_ + scenario_.duration, NextEvent(), NextLoop(), cluster_.NextDue(),
                simulated_nodes_.NextDue(),
                agenda_.empty() ? absl::InfiniteFuture() : agenda_.begin()->first});
  clock_.SleepUntil(std::max(start_ + absl::Ceil(next - start_, kTick), Now() + kTick));
  AdvanceWorld();
  if (NextLoop() <= Now()) {
    RunLoop();
    Settle();
  }
  recorder_.Sample(cloud(), cluster_);
  return true;
}

void Simulation::AdvanceWorld() {
  AfterChange();
  while (!agenda_.empty() && agenda_.begin()->first <= Now()) {
    agenda_.extract(agenda_.begin()).mapped()();
    AfterChange();
  }
  while (NextEvent() <= Now()) {
    const Scenario::Event& event = scenario_.events[events_played_++];
    std::visit([&](const auto& action) { Play(action, event.location); }, event.action);
    AfterChange();
  }
  Settle();
}

void Simulation::Settle() {
  const bool new_node = simulated_nodes_.SyncNodes();
  if (cluster_.Settle() || new_node) leader_->loop.NoticePendingPod();
  if (new_node) leader_->loop.NoticeNode();
}

void Simulation::RunLoop() {
  Process& process = *leader_;
  process.crash.BeginLoop(/*may_crash=*/!ledger_is_lost_);
  process.faulty_cluster.SpareLedgerWrites(ledger_is_lost_);
  const absl::Status status = process.loop.RunOnce();
  if (!status.ok() && hooks_.on_event) {
    hooks_.on_event(*this, {.reason = "CycleFailed", .message = std::string(status.message())});
  }
  if (&process == frozen_.get()) {
    frozen_.reset();
    return;
  }
  if (process.crash.doomed()) {
    Note("Restart", "the autoscaler crashed and started again", true);
    Restart();
    earliest_loop_ = Now() + options_.loop.pace.scan_interval;
    return;
  }
  ledger_is_lost_ = ledger_loss_.has_value();
  if (ledger_is_lost_) {
    Note("LedgerLost", *ledger_loss_ == 0 ? "the ledger was wiped" : "the ledger was rolled back",
         true);
    cluster_.RollBackLedger(*std::exchange(ledger_loss_, std::nullopt));
  }
  // A failure that no fault explains is one that the user would see in a real cluster too.
  if (!status.ok() && !random_.HasStruck() && !std::exchange(loop_has_failed_, true)) {
    recorder_.Warn(absl::StrCat("at ", absl::FormatDuration(Elapsed()), ": ", status.message()));
  }
}

// The world goes on inside the call, under a second leader, until the first is thawed.
void Simulation::MaybeFreeze(Crash::Call call) {
  const ClusterHabits& chances = habits().cluster;
  if (!chances.Freezes() || frozen_ || ledger_is_lost_ || call == Crash::Call::kClusterWrite)
    return;
  if (!random_.Strikes(call == Crash::Call::kRead          ? chances.freeze_in_read
                       : call == Crash::Call::kLedgerWrite ? chances.freeze_in_ledger_write
                                                           : chances.freeze_in_cloud_write)) {
    return;
  }
  Note("Freeze", "the leader is frozen, and another takes over", true);
  frozen_ = std::move(leader_);
  frozen_->faulty_cluster.LoseLead();
  Restart();
  earliest_loop_ = Now() + kLeaseDuration;
  Settle();
  const absl::Time thaw = Now() + chances.frozen_for;
  while (Now() < thaw && Step()) {
  }
  Note("Thaw", "the frozen leader goes on with its cycle", true);
}

void Simulation::Play(const Scenario::Scale& scale, const std::string& location) {
  if (!cluster_.Scale(scale.workload, scale.replicas)) {
    recorder_.Warn(location + ": another workload's selector has taken this one's pods");
    return;
  }
  Note("Scale", absl::StrCat(scale.workload, " wants ", Count(scale.replicas, "replica")), false);
}

void Simulation::Play(const Scenario::StockOut& stock_out, const std::string& /*location*/) {
  mutable_cloud()
      .RunOutOfStock(stock_out.node_group, Now() + stock_out.lasts, stock_out.silent)
      .IgnoreError();
  Note("StockOut",
       absl::StrCat(stock_out.node_group, stock_out.silent ? " is silently" : " is",
                    " out of stock for ", absl::FormatDuration(stock_out.lasts)),
       true);
}

void Simulation::Play(const Scenario::LoseNodes& loss, const std::string& /*location*/) {
  const int64_t lost = simulated_nodes_.Lose(loss.node_group, loss.count);
  Note("LoseNodes", absl::StrCat(loss.node_group, " lost ", Count(lost, "node")), true);
}

void Simulation::Play(const Scenario::Apply& apply, const std::string& location) {
  if (const absl::Status status = simulated_nodes_.Apply(apply); !status.ok()) {
    recorder_.Warn(absl::StrCat(location, ": ", status.message()));
  }
  last_applied_ = Now();
  recorder_.NoticeApply(cluster_);
  if (!apply.objects.disruption_policies.empty()) leader_->loop.Wake();
  if (!apply.objects.buffers.empty() || !apply.objects.provisioning_requests.empty())
    leader_->loop.NoticePendingPod();
  Note("Apply", Describe(apply), false);
}

SimulationResult Simulation::Finish() && {
  SimulationResult result = std::move(recorder_).Finish(cluster_);
  result.scenario = scenario_.meta.name;
  result.duration = scenario_.duration;
  result.faults = random_.struck();
  return result;
}

}  // namespace plimsoll::autoscaler::simulation

namespace plimsoll::autoscaler {

absl::StatusOr<SimulationResult> Simulate(kube::Manifests manifests,
                                          const SimulationOptions& options) {
  const auto created = simulation::Simulation::Create(std::move(manifests), options);
  if (!created.ok()) return created.status();
  simulation::Simulation& run = **created;
  while (run.Step()) {
    if (options.progress) {
      options.progress(std::min(absl::FDivDuration(run.Elapsed(), run.duration()), 1.0));
    }
  }
  return std::move(run).Finish();
}

}  // namespace plimsoll::autoscaler

#include "cmd/plimsoll/commands.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "autoscaler/groups/quota_warnings.h"
#include "autoscaler/groups/usage.h"
#include "autoscaler/simulation/simulate.h"
#include "base/text.h"
#include "cmd/loop/run.h"
#include "cmd/plimsoll/check_provider.h"
#include "cmd/plimsoll/cluster.h"
#include "cmd/plimsoll/ineffective_quotas.h"
#include "cmd/plimsoll/print/documents.h"
#include "cmd/plimsoll/print/output.h"
#include "cmd/plimsoll/print/progress.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/plimsoll/report/file.h"
#include "cmd/plimsoll/report/page.h"
#include "cmd/terminal/text.h"
#include "plimsoll/autoscaler/planner.h"

namespace plimsoll::cli {
namespace {

// Kubernetes requires the field. A file does not tell when a condition changed, and the present
// time would make equal input print differently.
absl::Time TransitionTime(const kube::Condition& condition, const kube::CapacityQuota& as_read,
                          std::optional<absl::Time> now) {
  for (const kube::Condition& old : as_read.status.conditions) {
    if (old.type == condition.type && old.status == condition.status && old.last_transition) {
      return *old.last_transition;
    }
  }
  return now.value_or(as_read.meta.created.value_or(absl::UnixEpoch()));
}

absl::Status KeepNamed(const std::vector<std::string>& names,
                       std::vector<kube::CapacityQuota>& quotas) {
  if (names.empty()) return absl::OkStatus();
  std::vector<std::string_view> known;
  known.reserve(quotas.size());
  for (const kube::CapacityQuota& quota : quotas) known.push_back(quota.meta.name);
  for (const std::string& name : names) {
    if (absl::c_linear_search(known, name)) continue;
    const std::string_view nearest = NearestWord(name, known);
    return absl::InvalidArgumentError("there is no CapacityQuota " + Quote(name) +
                                      (nearest.empty() ? "" : DidYouMean(nearest)));
  }
  std::erase_if(quotas, [&](const kube::CapacityQuota& quota) {
    return !absl::c_linear_search(names, quota.meta.name);
  });
  return absl::OkStatus();
}

absl::Status RunQuota(const Settings& settings, autoscaler::ClusterState& state) {
  if (absl::Status kept = KeepNamed(settings.quotas, state.objects.quotas); !kept.ok()) return kept;
  autoscaler::PlanOptions options = settings.loop.plan;
  options.quotas_enabled = true;
  const std::unique_ptr<quota::Tracker> tracker = autoscaler::TrackUsage(state, options);
  const auto ineffective = autoscaler::FindIneffectiveQuotas(autoscaler::ScopeOf(state));
  ReportIneffective(ineffective);
  std::map<const kube::CapacityQuota*, kube::Condition> conditions;
  for (const auto& found : ineffective) conditions[found.quota] = found.ToCondition();

  std::vector<kube::CapacityQuota>& quotas = state.objects.quotas;
  for (kube::CapacityQuota& quota : quotas) {
    kube::CapacityQuota::Status status = tracker->StatusOf(quota.meta.name).value();
    if (auto found = conditions.extract(&quota)) status.conditions.push_back(found.mapped());
    for (kube::Condition& condition : status.conditions) {
      condition.last_transition = TransitionTime(condition, quota, settings.now);
    }
    quota.status = std::move(status);
  }
  std::sort(quotas.begin(), quotas.end(),
            [](const auto& a, const auto& b) { return a.meta.name < b.meta.name; });
  return PrintAs(settings.format, ShowQuotas, PrintQuotas, quotas);
}

absl::Status RunPlan(const Settings& settings, const Cluster& cluster, absl::Time started) {
  const absl::StatusOr<autoscaler::PlanOptions> options = PlanOptionsFor(settings, cluster.state);
  if (!options.ok()) return options.status();
  autoscaler::Plan plan = autoscaler::MakePlan(cluster.state, *options);
  const Timings timings{.load = cluster.loaded - started, .decide = absl::Now() - cluster.loaded};
  Warn(plan.warnings);
  if (options->quotas_enabled) ReportForbidding(cluster.state);
  plan.left_out.insert(plan.left_out.end(), cluster.left_out.begin(), cluster.left_out.end());
  absl::c_stable_sort(plan.left_out,
                      [](const auto& a, const auto& b) { return a.object < b.object; });
  const Difference difference = DifferenceOf(plan, cluster.state, *options);

  Output output(settings.format);
  output.Print(
      [&](Screen& screen) { ShowPlan(screen, plan, cluster.state, difference); },
      [&](DocumentPrinter& out) { PrintPlan(out, plan, cluster.state, difference, timings); });
  // A plan that could not be shown is not applied.
  if (!settings.apply || !FlushOutput().ok()) return output.Finish();

  const autoscaler::ApplyReport report =
      cluster.session->Apply(cluster.state, *options, plan.scale_ups);
  output.Print([&](Screen& screen) { ShowApplied(screen, report); },
               [&](DocumentPrinter& out) { PrintApplied(out, report); });
  const absl::Status written = output.Finish();
  return report.status.ok() ? written : absl::UnavailableError(report.status.message());
}

absl::Status RunExplainNode(const Settings& settings, const autoscaler::ClusterState& state) {
  const absl::StatusOr<autoscaler::PlanOptions> options = PlanOptionsFor(settings, state);
  if (!options.ok()) return options.status();
  const absl::StatusOr<autoscaler::NodeExplanation> explanation =
      autoscaler::ExplainNode(state, settings.node, *options);
  if (!explanation.ok()) return explanation.status();
  return PrintAs(settings.format, ShowNodeExplanation, PrintNodeExplanation, settings.node,
                 *explanation);
}

absl::Status RunExplainPod(const Settings& settings, autoscaler::ClusterState& state) {
  const absl::StatusOr<ExplainTarget> target =
      FindExplainTarget(settings.target, settings.default_namespace, state.objects);
  if (!target.ok()) return target.status();
  const absl::StatusOr<autoscaler::PodExplanation> explanation =
      autoscaler::ExplainPod(state, target->pod, settings.loop.plan);
  if (!explanation.ok()) return explanation.status();
  return PrintAs(settings.format, ShowExplanation, PrintExplanation, *target, *explanation);
}

absl::StatusOr<autoscaler::SimulationResult> SimulateWithProgress(const Settings& settings) {
  absl::StatusOr<kube::Manifests> manifests = LoadForSimulation(settings);
  if (!manifests.ok()) return manifests.status();
  if (settings.loop.plan.quotas_enabled) ReportIneffectiveInSimulation(*manifests, settings.loop);
  autoscaler::LoopOptions loop = settings.loop;
  loop.config_namespace = PrioritiesNamespace(settings, manifests->objects);
  ProgressBar bar("Simulating");
  return autoscaler::Simulate(
      *std::move(manifests),
      {.loop = std::move(loop),
       .seed = settings.loop.plan.scale_up.seed,
       .detailed = settings.format == Format::kTable || !settings.report.empty(),
       .progress = [&bar](double share) { bar.Show(share); },
       .start = settings.now});
}

absl::Status RunSimulate(const Settings& settings) {
  Settings laid_over = settings;
  for (const std::string& path : settings.compare) {
    if (absl::EndsWithIgnoreCase(path, ".csv")) {
      laid_over.prices.insert(laid_over.prices.begin(), path);
    } else {
      laid_over.files.push_back(path);
    }
  }
  std::vector<std::string> inputs = laid_over.files;
  inputs.insert(inputs.end(), laid_over.prices.begin(), laid_over.prices.end());
  const bool reporting = !settings.report.empty();
  if (reporting) {
    if (absl::Status usable = CheckReportPath(settings.report, inputs); !usable.ok()) return usable;
  }
  // The second run goes first, since its input has every fault that either could have.
  std::optional<autoscaler::SimulationResult> compared;
  if (!settings.compare.empty()) {
    absl::StatusOr<autoscaler::SimulationResult> second = SimulateWithProgress(laid_over);
    if (!second.ok()) return second.status();
    compared = *std::move(second);
  }
  const absl::StatusOr<autoscaler::SimulationResult> result = SimulateWithProgress(settings);
  if (!result.ok()) return result.status();
  Warn((compared ? *compared : *result).warnings);
  absl::Status status =
      PrintAs(settings.format, ShowSimulation, PrintSimulation, *result, compared);
  if (reporting) {
    status.Update(
        SaveReport(settings.report, ReportPage(*result, settings.decision_flags,
                                               compared ? &*compared : nullptr, settings.compare)));
  }
  return status;
}

// Freeing a large cluster piece by piece only delays the exit. Since the pointer stays in static
// storage, leak checkers count the objects as in use.
void KeepUntilExit(kube::Objects objects) {
  [[maybe_unused]] static const kube::Objects* volatile kept;
  kept = new kube::Objects(std::move(objects));
}

absl::Status RunOn(Cluster& cluster, const Settings& settings, absl::Time started) {
  if (settings.command == kQuota) return RunQuota(settings, cluster.state);
  if (settings.command == kPlan) return RunPlan(settings, cluster, started);
  if (settings.loop.plan.quotas_enabled)
    ReportIneffective(autoscaler::FindIneffectiveQuotas(autoscaler::ScopeOf(cluster.state)));
  if (settings.node.empty()) return RunExplainPod(settings, cluster.state);
  return RunExplainNode(settings, cluster.state);
}

}  // namespace

absl::Status RunCommand(const Settings& settings) {
  if (settings.command == kRun) return RunLive(settings);
  if (settings.command == kSimulate) return RunSimulate(settings);
  if (settings.command == kCheckProvider) return RunCheckProvider(settings);
  const absl::Time started = absl::Now();
  absl::StatusOr<Cluster> cluster = LoadCluster(settings);
  if (!cluster.ok()) return cluster.status();
  absl::Status result = RunOn(*cluster, settings, started);
  KeepUntilExit(std::move(cluster->state.objects));
  return result;
}

}  // namespace plimsoll::cli

#include "tests/simulation/trace.h"

#include <iostream>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kube/well_known.h"

namespace plimsoll::testing {
namespace {

using absl::FormatDuration;
using absl::StrCat;
using cloudprovider::SimulatedGroup;
using cloudprovider::SimulatedMachine;

constexpr size_t kWidth = 1500;

void Print(const Simulation& simulation, const std::string& line) {
  std::cerr << FormatDuration(simulation.Elapsed()) << '\t' << line.substr(0, kWidth) << '\n';
}

std::string Describe(const kube::ResourceList& resources) {
  return absl::StrJoin(resources, ",", [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.first, "=", entry.second.ToString());
  });
}

std::string Describe(const kube::Node& node) {
  std::string text = node.capacity.at(kube::kCpu).ToString() + "cpu";
  if (node.capacity.contains(kGpu)) text += "/gpu";
  for (const char* key : {kube::kZoneLabel, "version"}) {
    if (node.meta.labels.contains(key)) absl::StrAppend(&text, "/", node.meta.labels.at(key));
  }
  return text;
}

std::string StateOf(const SimulatedMachine& machine, absl::Time now) {
  if (now < machine.wanted_at) return "queued";
  if (machine.fate == cloudprovider::Fate::kOutOfStock) return "failed";
  if (!machine.Exists(now)) return "unfilled";
  if (!machine.IsInTarget(now)) return "terminating";
  if (machine.fate == cloudprovider::Fate::kNeverRegisters) return "never-registers";
  return machine.HasKubelet(now) ? "running" : "booting";
}

// By subject.
std::map<std::string, std::string> Truth(const Simulation& simulation) {
  std::map<std::string, std::string> lines = {{"pending", StrCat(Pending(simulation))}};
  for (const kube::CapacityQuota& quota : simulation.cluster().objects().quotas) {
    lines[quota.meta.name] = StrCat("{", kube::ToString(quota.selector), "} soft ",
                                    Describe(quota.soft), " hard ", Describe(quota.hard));
  }
  for (const SimulatedGroup& group : simulation.cloud().Groups()) {
    std::string& line = lines[group.group.id + " spec"];
    line = StrCat(group.group.min_size, "..", group.group.max_size, " template ",
                  Describe(group.ReportedTemplate()), group.habits.unreadable ? " unreadable" : "",
                  group.habits.min_over_max ? " malformed" : "");
    for (const auto& variant : group.variants)
      absl::StrAppend(&line, " | ", Describe(variant.node));
    lines[group.group.id];
  }
  simulation.cloud().ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& one) {
    absl::StrAppend(&lines[group.group.id], one.name, "(", Describe(*one.model), " ",
                    StateOf(one, simulation.Now()), ") ");
  });
  return lines;
}

std::string Describe(const Simulation& simulation, const Effect& effect) {
  const std::string nodes = absl::StrJoin(effect.nodes, ",");
  switch (effect.kind) {
    case Effect::Kind::kEditNode:
      return "edit " + nodes;
    case Effect::Kind::kEvict:
      return "evict " + effect.pod->meta.name;
    case Effect::Kind::kWriteLedger:
      return "ledger " + simulation.cluster().ledger();
    default:
      return StrCat("CALL ", effect.group, " ",
                    nodes.empty() ? StrCat("resize by ", effect.delta) : "delete " + nodes,
                    ", sent ", FormatDuration(simulation.Now() - effect.asked_at),
                    " ago: ", effect.outcome.ToString());
  }
}

void PrintSettings(const World& world) {
  const kube::Scenario& scenario = world.scenario;
  const autoscaler::LoopOptions& loop = world.options.loop;
  std::cerr << "habits: " << absl::StrJoin(world.habit_names, ",") << "\nboot "
            << scenario.boot_delay << ", stale " << scenario.cloud.stale_for << ", launch gap "
            << world.habits.cloud.launch_gap << ", termination " << scenario.cloud.termination_delay
            << ", watch lag " << world.habits.cluster.node_watch_lag << ", scan "
            << loop.pace.scan_interval << ", roll " << loop.plan.replace.roll.has_value()
            << ", consolidate " << loop.plan.replace.consolidate << '\n';
  for (const kube::Workload& app : world.manifests.objects.workloads) {
    const kube::PodSpec& spec = app.pod_template.spec;
    std::cerr << app.meta.name << ": " << app.replicas << " of "
              << Describe(spec.containers[0].requests) << " "
              << absl::StrJoin(spec.node_selector, ",", absl::PairFormatter("="))
              << (spec.spread.empty() ? "" : " spread")
              << (spec.anti_affinity.empty() ? "" : " apart") << '\n';
  }
}

}  // namespace

void Trace(const World& world, Simulation::Hooks& hooks) {
  PrintSettings(world);
  const auto print_truth = [told = std::make_shared<std::map<std::string, std::string>>()](
                               const Simulation& simulation) {
    for (const auto& [subject, line] : Truth(simulation)) {
      if (std::exchange((*told)[subject], line) == line) continue;
      Print(simulation, StrCat("TRUTH ", subject, ": ", line));
    }
  };
  hooks.after_change = [=, next = hooks.after_change](const Simulation& simulation) {
    print_truth(simulation);
    next(simulation);
  };
  hooks.after_effect = [=, next = hooks.after_effect](const Simulation& simulation,
                                                      const Effect& effect) {
    Print(simulation, Describe(simulation, effect));
    print_truth(simulation);
    next(simulation, effect);
  };
  hooks.on_event = [next = hooks.on_event](const Simulation& simulation,
                                           const autoscaler::Event& event) {
    Print(simulation,
          StrCat(event.reason, event.name.empty() ? "" : " ", event.name, ": ", event.message));
    next(simulation, event);
  };
}

}  // namespace plimsoll::testing

#include "tests/cloudprovider/habit_plugin.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {

absl::Time ManualClock::Now() const {
  const std::lock_guard lock(mutex_);
  return now_;
}

void ManualClock::SleepUntil(absl::Time wake) {
  const std::lock_guard lock(mutex_);
  now_ = std::max(now_, wake);
}

HabitPlugin::HabitPlugin()
    : cloud(clock, {.boot_delay = absl::Minutes(1), .gpu_label = "gpu"}),
      nodes({Machine("a-1"), Machine("a-2")}),
      server_(cloudprovider::ServePlugin(cloud, {.address = "127.0.0.1:0"}).value()),
      channel_(
          cloudprovider::PluginChannel::Open({.address = server_->Address(), .timeout = kPatience})
              .value()),
      front_(RawPlugin::Handler([this](const std::string& rpc, const std::string& request) {
        if (rpc == "NodeGroupIncreaseSize" || rpc == "NodeGroupDecreaseTargetSize" ||
            rpc == "NodeGroupDeleteNodes" || rpc == "Cleanup") {
          const std::lock_guard lock(mutex_);
          mutations.push_back(rpc);
        }
        const auto habit = habits.find(rpc);
        return habit == habits.end() ? Honest(rpc, request) : habit->second(request);
      })) {
  for (const std::string id : {"a", "b"}) {
    const cloudprovider::SimulatedGroup group{.group = {id, 0, 5},
                                              .node_template = Machine("template", {{"pool", id}}),
                                              .price_per_hour = 0.5};
    REQUIRE(cloud.AddGroup(group, id == "a" ? nodes : std::vector<kube::Node>()).ok());
  }
  nodes.push_back(Machine("control-plane"));
  config = {.address = front_.Address(), .timeout = kPatience};
  options.exercise.overlap_after = kPatience;
}

// The simulated cloud offers neither options nor the price of a pod.
Reply HabitPlugin::Honest(const std::string& rpc, const std::string& request) const {
  if (rpc == "PricingPodPrice") {
    const auto asked = Parsed<pb::PricingPodPriceRequest>(request);
    return Double(1, absl::ToDoubleHours(cloudprovider::PeriodEnd(asked) -
                                         cloudprovider::PeriodStart(asked)));
  }
  Reply reply = channel_.Call(rpc, request);
  if (rpc != "NodeGroupGetOptions" || !absl::IsUnimplemented(reply.status())) return reply;
  return Bytes(
      1, Parsed<pb::NodeGroupAutoscalingOptionsRequest>(request).defaults().SerializeAsString());
}

void HabitPlugin::Always(const std::string& rpc, const Reply& reply) {
  habits[rpc] = [reply](const std::string&) { return reply; };
}

absl::StatusOr<check::Report> HabitPlugin::TryCheck() {
  return check::CheckPlugin(config, nodes, options, clock);
}

Names HabitPlugin::Check() {
  report = TryCheck().value();
  Names names;
  for (const check::Finding& each : report.findings) {
    names.insert(absl::StrCat(NameOf(each.rpc), " ", NameOf(each.code)));
  }
  return names;
}

Names HabitPlugin::Skipped() const {
  Names names;
  for (const check::Skip& each : report.skipped) {
    names.insert(absl::StrCat(NameOf(each.rpc), " ", NameOf(each.gap)));
  }
  return names;
}

Texts HabitPlugin::Machines(const std::string& group) const {
  Texts ids;
  cloud.ForEachMachine([&](const auto& owner, const auto& machine) {
    if (owner.group.id == group) ids.push_back(machine.id);
  });
  return ids;
}

}  // namespace plimsoll::testing

// A session that lasts, and plans that follow earlier ones.
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "autoscaler/planner/planning_session.h"
#include "autoscaler/scheduling/filters.h"
#include "tests/planner/story.h"
#include "tests/support/catch.h"
#include "tests/support/plans.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::story {
namespace {

using autoscaler::ClusterState;
using autoscaler::InFlight;
using autoscaler::kNone;
using autoscaler::NodeId;
using autoscaler::PlanningSession;
using autoscaler::PodId;

// Changes pods as a watch's store does, which fills a gap with the last.
struct Churn {
  void Step() {
    std::vector<kube::Pod>& pods = state.objects.pods;
    if (pods.empty()) return;
    const size_t at = dice.Between(0, static_cast<int>(pods.size()) - 1);
    const int what = dice.Between(0, 19);
    log.Add(at);
    if (what < 7) {
      kube::Pod copy = pods[at];
      copy.meta.name = absl::StrCat("new-", ++made);
      copy.node_name.clear();
      copy.phase = kube::Pod::Phase::kPending;
      pods.push_back(copy);
      pods.shrink_to_fit();  // So that a pointer that was kept is found out.
      log.Add(pods.size() - 1);
    } else if (what < 11) {
      log.Add(pods.size() - 1);
      std::swap(pods[at], pods.back());
      pods.pop_back();
    } else if (what < 15 && !state.objects.nodes.empty()) {
      pods[at].node_name = dice.OneOf(state.objects.nodes).meta.name;
    } else if (what < 17) {
      pods[at].ready = !pods[at].ready;
    } else if (what == 17) {
      pods[at].phase = kube::Pod::Phase::kFinished;
    } else if (what == 18) {
      pods[at].meta.labels = dice.OneOf(pods).meta.labels;
    } else {
      pods[at].meta.deleted = state.now;
    }
  }

  ClusterState state;
  testing::Dice dice;
  ChangeLog log;
  int made = 0;
};

// All that the model says of the pods, in terms that do not depend on how it numbers shapes.
std::vector<std::string> Describe(PlanningSession& session) {
  const autoscaler::Snapshot& snapshot = *session.model().snapshot;
  const autoscaler::Draft& draft = session.ScaleUpDraft();
  std::vector<std::string> lines = {absl::StrJoin(snapshot.pending, " "),
                                    absl::StrJoin(session.PendingPods(), " ")};
  for (PodId pod = 0; pod < snapshot.shape_of.size(); ++pod) {
    std::string& line = lines.emplace_back(absl::StrCat(pod, " on ", snapshot.home_of[pod]));
    if (snapshot.shape_of[pod] == kNone) continue;
    absl::StrAppend(&line, " like ", absl::StrJoin(snapshot.PodsOf(snapshot.shape_of[pod]), " "),
                    " fits ");
    for (NodeId node = 0; node < draft.node_count() && snapshot.ShapeOf(pod).NeedsNewPlace();
         ++node)
      line += Fits(draft, snapshot.ShapeOf(pod), node) ? 'y' : 'n';
  }
  for (NodeId node = 0; node < snapshot.nodes.size(); ++node) {
    lines.push_back(absl::StrCat(absl::StrJoin(snapshot.Residents(node), " "), " leave ",
                                 draft.Free(autoscaler::kCpuColumn)[node], " ",
                                 draft.Free(autoscaler::kPodsColumn)[node]));
  }
  lines.push_back(testing::Show(session.TryDisruptions({})));
  Plan plan = session.ScaleUpPlan();
  plan.placements = session.Placements();
  lines.push_back(testing::Show(plan));
  return lines;
}

TEST_CASE("a session that follows its pods' changes equals one that is built afresh") {
  int64_t cycles = 0;
  int64_t builds = 0;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    const testing::ClusterKnobs knobs = {.bound_pods = 10,
                                         .volumes = 10,
                                         .troubles = 10,
                                         .fine_points = 10,
                                         .devices = seed % 10 == 0 ? 30 : 0,
                                         .resized = 10};
    Churn churn = {testing::RandomCluster(seed, knobs), testing::Dice(seed)};
    const PlanOptions options;
    PlanningSession lasting(churn.state, options, &churn.log);
    for (int cycle = 0; cycle < 12; ++cycle, ++cycles) {
      INFO("seed " << seed << ", cycle " << cycle);
      PlanningSession fresh(churn.state, options);
      REQUIRE(Describe(lasting) == Describe(fresh));
      lasting.EndCycle();
      for (int changes = churn.dice.Between(1, 2); changes > 0; --changes) churn.Step();
    }
    builds += lasting.builds();
  }
  CHECK(builds < cycles * 2 / 3);
}

TEST_CASE("a session builds its model again when it has missed changes, or a step begins") {
  Cluster cluster;
  cluster.Group("a", 4, 1);
  cluster.Node("n1", "a", {App("web", "1"), App("web", "1")});
  ChangeLog log;
  PlanningSession session(cluster.state, cluster.options, &log);
  const auto builds_after = [&](int changes, InFlight in_flight) {
    session.EndCycle();
    for (int i = 0; i < changes; ++i) log.Add(0);
    session.SetInFlight(std::move(in_flight));
    session.model();
    return session.builds();
  };
  CHECK(builds_after(0, {}) == 1);
  CHECK(builds_after(1000, {}) == 1);
  CHECK(builds_after(100'000, {}) == 2);
  InFlight removal;
  removal.steps.emplace_back().remove = {"n1"};
  CHECK(builds_after(0, removal) == 3);
  CHECK(!session.model().TakesPods(0));
  CHECK(builds_after(0, {}) == 4);
  CHECK(session.model().TakesPods(0));
}

// Pods that fill four nodes only if each has one of each size.
struct Tight : Cluster {
  Tight() {
    state.now = absl::FromUnixSeconds(1'800'000'000);
    Group("a", 10, 1);
    for (const char* cpu : {"5", "3", "2"}) Pending(4, App(absl::StrCat("cpu", cpu), cpu));
    for (size_t pod = 0; pod < state.objects.pods.size(); ++pod) {
      in_flight.placements.push_back({.pod = kube::QualifiedName(state.objects.pods[pod].meta),
                                      .node_group = "a",
                                      .new_node = static_cast<int32_t>(pod % 4)});
    }
    GroupNamed("a").upcoming = 4;
  }

  void Register(const std::string& name) {
    --GroupNamed("a").upcoming;
    kube::Node& node = Node(name, "a");
    node.ready = false;
    node.meta.created = state.now;
  }

  Plan Next() {
    Plan plan = autoscaler::MakePlan(state, options, in_flight);
    in_flight.placements = plan.placements;
    return plan;
  }

  InFlight in_flight;
};

Words PodsOn(const Plan& plan, const std::string& node) {
  Words pods;
  for (const autoscaler::Placement& placement : plan.placements) {
    if (placement.node == node) pods.push_back(placement.pod);
  }
  return pods;
}

TEST_CASE("pods stay together as the last plan packed them, while its nodes register") {
  Tight cluster;
  const Words first = {"shop/cpu5-0", "shop/cpu3-4", "shop/cpu2-8"};
  cluster.Register("z");
  CHECK(PodsOn(cluster.Next(), "z") == first);
  cluster.Register("b");
  cluster.Register("c");
  const Plan plan = cluster.Next();
  CHECK(PodsOn(plan, "z") == first);
  CHECK(PodsOn(plan, "b") == Words{"shop/cpu5-1", "shop/cpu3-5", "shop/cpu2-9"});
  CHECK(plan.placements.size() == 12);
  CHECK(plan.scale_ups.empty());
}

TEST_CASE("a pod whose room was taken gets another node, though it is still nominated") {
  Tight cluster;
  cluster.Register("n");
  cluster.Next();
  for (const size_t pod : {0, 4, 8}) cluster.state.objects.pods[pod].nominated_node_name = "n";
  cluster.Pending(1, App("other", "2"));
  cluster.state.objects.pods.back().node_name = "n";
  if (GENERATE(false, true)) cluster.in_flight = {};  // As after a restart.
  const Plan plan = cluster.Next();
  CHECK(PodsOn(plan, "n") == Words{"shop/cpu5-0", "shop/cpu3-4"});
  CHECK(plan.placements.size() == 12);
  CHECK(Added(plan) == Counts{{"a", 1}});
}

TEST_CASE("a pod that may not preempt gets a node, though it is nominated to a full one") {
  Cluster cluster;
  cluster.Group("a", 4, 1);
  cluster.Node("full", "a", {App("web", "4")});
  kube::Pod pod = Priority(App("polite", "1"), 5);
  pod.nominated_node_name = "full";
  pod.spec.may_preempt = GENERATE(true, false);
  cluster.Pending(1, pod);
  CHECK(cluster.MakePlan().scale_ups.empty() == pod.spec.may_preempt);
}

TEST_CASE("a starting node keeps room for its DaemonSet's pod, once") {
  Tight cluster;
  cluster.state.objects.pods.clear();
  cluster.GroupNamed("a").upcoming = 1;
  cluster.Register("n");
  kube::Pod agent = App("agent", "1");
  agent.meta.controller->kind = "DaemonSet";
  kube::Workload& set = cluster.state.objects.workloads.emplace_back();
  set.meta = agent.meta;
  set.kind = "DaemonSet";
  set.pod_template = agent;
  const bool is_made = GENERATE(false, true);
  if (is_made) {
    cluster.Pending(1, agent);
    cluster.state.objects.pods.back().node_name = "n";
  }
  cluster.Pending(10, App("web", "1"));
  CHECK(PodsOn(cluster.MakePlan(), "n").size() == 9);
}

TEST_CASE("earlier placements that name what is not there are passed over") {
  Tight cluster;
  cluster.GroupNamed("a").upcoming = 0;
  cluster.in_flight.placements.push_back({.pod = "shop/gone", .node = "n"});
  cluster.in_flight.placements[0].node = "gone";
  cluster.in_flight.placements[1].node_group = "gone";
  const Plan without = cluster.MakePlan();
  CHECK(testing::Show(cluster.Next()) == testing::Show(without));
}

}  // namespace
}  // namespace plimsoll::story

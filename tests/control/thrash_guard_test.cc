#include "autoscaler/actuation/thrash_guard.h"

#include <string>

#include "autoscaler/groups/node_state.h"
#include "tests/control/rig.h"
#include "tests/support/catch.h"

namespace plimsoll::story {
namespace {

TEST_CASE("a group that is tried for a pod is backed off only if none of its new nodes suits") {
  Cluster cluster;
  cluster.state.now = absl::FromUnixSeconds(1'800'000'000);
  NodeGroup& group = cluster.Group("wide", 4, 1);
  for (const char* zone : {"a", "b"})
    group.variants.emplace_back(autoscaler::NodeVariant{*group.node_template})
        .node.meta.labels[kZone] = zone;
  cluster.Pending(1, Only(App("db", "3"), {{kZone, "b"}}));
  const kube::Pod& pod = cluster.state.objects.pods[0];

  HandCluster events;
  const autoscaler::LoopOptions options;
  autoscaler::Backoffs backoffs(options);
  autoscaler::ThrashGuard thrash_guard(events, backoffs, options);
  thrash_guard.NotePurchase("wide", pod, cluster.state.now,
                            autoscaler::NewestNode(cluster.state.objects.nodes));
  group.upcoming = 2;
  const auto is_barred_after_node_in = [&](const std::string& zone) {
    kube::Node& node = cluster.Node("n" + std::to_string(group.upcoming--), "wide");
    node.meta.labels[kZone] = zone;
    node.meta.created = cluster.state.now += absl::Minutes(1);
    autoscaler::PlanningSession session(cluster.state, cluster.options);
    thrash_guard.CheckPurchases(session, {{kube::QualifiedName(pod.meta), &pod}});
    return !session.in_flight().barred.empty();
  };
  CHECK(!is_barred_after_node_in("a"));
  const std::string last = GENERATE("a", "b");
  CHECK(is_barred_after_node_in(last) == (last == "a"));
}

}  // namespace
}  // namespace plimsoll::story

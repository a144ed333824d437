#include <vector>

#include "kube/client/informer.h"
#include "tests/support/catch.h"

namespace plimsoll::kube {
namespace {

std::vector<uint32_t> Since(const ChangeLog& log, uint64_t mark) {
  const auto positions = log.Since(mark).value();
  return {positions.begin(), positions.end()};
}

TEST_CASE("a store logs each position whose pod changes, that of a pod that fills a gap too") {
  std::vector<Pod> pods;
  StoreChanges changes;
  Store<Pod> store(pods, &changes);
  for (const char* name : {"a", "b", "c"}) store.Put(name, {.meta = {.name = name}});
  const uint64_t mark = changes.pods.mark();
  store.Put("a", {.meta = {.name = "a"}});
  store.Put("b", {.meta = {.name = "b"}, .node_name = "n"});
  store.Erase("a");
  CHECK(Since(changes.pods, mark) == std::vector<uint32_t>{1, 0, 2});
  CHECK(changes.major == 0);
}

TEST_CASE("a workload's count of replicas is a minor change, and its template a major one") {
  std::vector<Workload> workloads;
  StoreChanges changes;
  Store<Workload> store(workloads, &changes);
  Workload web = {.kind = "ReplicaSet"};
  const auto is_major = [&] {
    const uint64_t before = changes.major;
    ++web.meta.generation;
    CHECK(store.Put("web", web));
    return changes.major != before;
  };
  CHECK(is_major());
  web.replicas = 7;
  CHECK(!is_major());
  web.pod_template.spec.priority = 1;
  CHECK(is_major());
  web.replicas = 0;
  CHECK(is_major());
}

TEST_CASE("a node that is stored again unchanged stays where it is in memory") {
  std::vector<Node> nodes;
  Store<Node> store(nodes);
  const Node node = {.meta = {.name = "a-name-that-is-too-long-to-be-inline"}};
  store.Put("n", node);
  const void* name = nodes[0].meta.name.data();
  CHECK(!store.Put("n", node));
  CHECK(name == static_cast<const void*>(nodes[0].meta.name.data()));
}

}  // namespace
}  // namespace plimsoll::kube

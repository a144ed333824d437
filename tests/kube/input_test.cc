// The forms that input comes in.

#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/kube/manifests.h"
#include "tests/support/scratch.h"

namespace plimsoll::kube {
namespace {

using testing::Scratch;

std::string NodeWithCpu(const std::string& name, const std::string& cpu) {
  return absl::StrCat(R"({"kind": "Node", "metadata": {"name": ")", name,
                      R"("}, "status": {"capacity": {"cpu": ")", cpu, R"("}}})");
}

TEST_CASE("every way of writing a node gives the same node") {
  const std::string yaml = R"(apiVersion: v1
kind: Node
metadata:
  name: a
  labels: {spot: "true", gen: "7"}
status:
  capacity: {cpu: 500m, pods: "1000"}
)";
  const std::string body = R"("metadata": {"name": "a", "labels": {"spot": true, "gen": 7}},
                              "status": {"capacity": {"cpu": 0.5, "pods": 1e3}}})";
  const std::string json = R"({"apiVersion": "v1", "kind": "Node", )" + body;
  const std::string secret = R"({"kind": "Secret", "data": {}})";
  const std::string text = GENERATE_COPY(values<std::string>({
      json,
      "\xEF\xBB\xBF" + json + "\r\n",
      "\xEF\xBB\xBF" + absl::StrReplaceAll(yaml, {{"\n", "\r\n"}}),
      secret + json + "\n" + secret,
      secret + "\n---\n" + json,
      "[" + json + "]",
      R"({"kind": "List", "items": [null, )" + json + "]}",
      R"({"kind": "List", "items": [{"kind": "List", "items": [)" + json + "]}]}",
      R"({"kind": "List", "items": [)" + secret + R"(]} {"kind": "List", "items": [)" + json + "]}",
      R"({"items": [{)" + body + R"( ], "apiVersion": "v1", "kind": "NodeList"})",
      "---\n# Source: chart/empty.yaml\n---\n{}\n---\n" + yaml + "spec: null\n...\n---\n",
      ("{kind: Node, metadata: {name: a, labels: {spot: true, gen: 7}, annotations: ~},\n"
       " status: {capacity: {cpu: 0.5, pods: 1e3, memory: null}}}"),
      ("kind: Node\nmetadata: {name: a, labels: {gen: 6, spot: true, gen: 7}}\n"
       "x: [&small {cpu: 500m, pods: 1}, &big {cpu: 8}]\n"
       "status:\n  capacity: &all\n    pods: 1k\n    <<: [*small, *big]\n  allocatable: {<<: "
       "*all}"),
  }));
  CAPTURE(text);
  CHECK(Read(text).nodes == Read(yaml).nodes);
}

TEST_CASE("label values keep their text") {
  const Objects objects = Read(R"(
kind: Node
metadata:
  name: a
  labels: {agent: 007, kernel: 5.10, spot: yes, role: }
  annotations: {note: "\"café\"\t\\\_\n", "<<": quoted})");
  CHECK(objects.nodes.at(0).meta.labels ==
        Labels{{"agent", "007"}, {"kernel", "5.10"}, {"role", ""}, {"spot", "yes"}});
  CHECK(objects.nodes.at(0).meta.annotations ==
        Labels{{"<<", "quoted"}, {"note", "\"café\"\t\\\u00a0\n"}});
}

TEST_CASE("a mapping's own members win, then those merged in first, at any depth") {
  const Objects objects = Read(R"(
x: [&a {p: a, q: a}, &b {<<: *a, q: b, r: b}, &c {r: c, s: c, t: c}, &none {}, &key u]
kind: Node
metadata:
  name: a
  labels: {t: own, <<: [*none, *b, *c, {v: inline}], *key : aliased, w: !!str null})");
  CHECK(objects.nodes.at(0).meta.labels == Labels{{"p", "a"},
                                                  {"q", "b"},
                                                  {"r", "b"},
                                                  {"s", "c"},
                                                  {"t", "own"},
                                                  {"u", "aliased"},
                                                  {"v", "inline"},
                                                  {"w", "null"}});
}

TEST_CASE("a real dump reads the same from YAML and JSON") {
  const Manifests yaml = Must(LoadManifests({PLIMSOLL_TEST_DATA "/real-dump/cluster.yaml"}));
  const Manifests json = Must(LoadManifests({PLIMSOLL_TEST_DATA "/real-dump/cluster.json"}, 2));
  CHECK(json.warnings.empty());
  CHECK(json.objects.nodes.size() == 13);
  CHECK(json.objects.pods.size() == 83);
  CHECK(std::count_if(json.objects.pods.begin(), json.objects.pods.end(),
                      [](const Pod& pod) { return pod.marked_unschedulable; }) == 18);
  CHECK(yaml.objects.nodes == json.objects.nodes);
  CHECK(yaml.objects.pods == json.objects.pods);
  REQUIRE(yaml.objects.quotas.size() == 4);
  for (size_t i = 0; i < yaml.objects.quotas.size(); ++i) {
    CHECK(yaml.objects.quotas[i].soft == json.objects.quotas.at(i).soft);
    CHECK(yaml.objects.quotas[i].status == json.objects.quotas.at(i).status);
  }
}

TEST_CASE("a folder's manifests are read in order of name, and the later object wins") {
  const Scratch folder;
  folder.Write("2.yml", NodeWithCpu("a", "2"));
  folder.Write("1.json", NodeWithCpu("a", "1") + NodeWithCpu("b", "1"));
  folder.Write("notes.txt", "not a manifest");
  folder.Write("old.yaml/3.yaml", NodeWithCpu("a", "3"));
  const Objects objects = Must(LoadManifests({folder.path()})).objects;
  REQUIRE(objects.nodes.size() == 2);
  CHECK(objects.nodes[1].meta.name == "a");
  CHECK(Show(objects.nodes[1].capacity) == "cpu=2");
}

TEST_CASE("- is standard input") {
  const Scratch folder;
  REQUIRE(std::freopen(folder.Write("in", NodeWithCpu("a", "x")).c_str(), "r", stdin) != nullptr);
  CHECK(ErrorOf(LoadManifests({"-"})).starts_with("standard input: Node/a: "));
}

TEST_CASE("a path with nothing to read is reported") {
  const Scratch folder;
  CHECK(ErrorOf(LoadManifests({folder.path() + "/x"})).ends_with("/x: No such file or directory"));
  CHECK(ErrorOf(LoadManifests({folder.path()})).ends_with(": has no .yaml, .yml or .json file"));
  CHECK(Must(ParseManifests("\n", "in.yaml")).warnings.at(0) == "in.yaml: is empty");
  CHECK(Must(ParseManifests("# kind: Node\n", "in.yaml")).warnings.at(0) ==
        "in.yaml: has no objects");
}

TEST_CASE("a long list gives the same objects and the same first error on any number of threads") {
  const int threads = GENERATE(1, 2, 7);
  std::string items;
  for (int i = 0; i < 1000; ++i) {
    absl::StrAppend(&items, i > 0 ? ",\n" : "", NodeWithCpu(absl::StrCat("n", i), absl::StrCat(i)));
  }
  const std::string good = R"({"kind": "List", "items": [)" + items + "]}";
  const std::string bad = absl::StrReplaceAll(good, {{R"("383")", R"("x")"}, {R"("384")", "[]"}});
  const Scratch folder;

  const Objects objects = Must(LoadManifests({folder.Write("good.json", good)}, threads)).objects;
  CHECK(objects.nodes == Read("[" + items + "]").nodes);
  CHECK(ErrorOf(LoadManifests({folder.Write("bad.json", bad)}, threads)).find("Node/n383: ") !=
        std::string::npos);
}

// Long lists are cut into pieces by their looks, which these try to mislead.
TEST_CASE("a long list reads the same however it is laid out") {
  const int threads = GENERATE(1, 3);
  const std::string comma = GENERATE(",", ",\n", " ,\r\n  ");
  const std::string extra =
      GENERATE("", R"("x": [{"kind": 1},{"kind": 2},{"kind": 3}], )", R"("x": "},{\"kind\": [", )");
  CAPTURE(threads, comma, extra);
  std::string items;
  for (int i = 0; i < 2000; ++i) {
    const std::string node = NodeWithCpu(absl::StrCat("n", i), absl::StrCat(i));
    absl::StrAppend(&items, i > 0 ? comma : "",
                    absl::StrReplaceAll(node, {{R"("status")", extra + R"("status")"}}));
  }
  const Scratch folder;
  const auto load = [&](const std::string& before, const std::string& after) {
    const std::string text = R"({"kind": "List", )" + before + items + after + "}";
    return LoadManifests({folder.Write("list.json", text)}, threads);
  };
  const std::vector<Node> nodes = Read("[" + items + "]").nodes;

  CHECK(Must(load(R"("items": [)", "]")).objects.nodes == nodes);
  CHECK(Must(load(R"("x": [], "items": [)", R"(], "y": [{}])")).objects.nodes == nodes);
  CHECK(Must(load(R"("items": [)", R"(]} {"kind": "Secret")")).objects.nodes == nodes);
  CHECK(ErrorOf(load(R"("x": {"items": [)", "]}")).find("has no objects") != std::string::npos);
  CHECK(
      Must(load(R"("items": [)", R"(,{"kind": "Nod"}])")).warnings.at(0).find(": items[2000]: ") !=
      std::string::npos);
  CHECK(ErrorOf(load(R"("items": [)", R"(,{"kind": "Node"}])")).find(": items[2000]: ") !=
        std::string::npos);
}

TEST_CASE("the later object wins in a long list on any number of threads") {
  constexpr int kNames = 7000;
  std::string items;
  for (int i = 0; i < 2 * kNames; ++i) {
    absl::StrAppend(&items, i > 0 ? "," : "",
                    NodeWithCpu(absl::StrCat("n", i % kNames), i < kNames ? "1" : "2"));
  }
  const Scratch folder;
  const std::string file =
      folder.Write("list.json", R"({"kind": "List", "items": [)" + items + "]}");
  const std::vector<Node> nodes = Must(LoadManifests({file}, GENERATE(1, 3))).objects.nodes;
  CHECK(nodes.size() == kNames);
  CHECK(std::all_of(nodes.begin(), nodes.end(),
                    [](const Node& node) { return Show(node.capacity) == "cpu=2"; }));
}

TEST_CASE("a time is read as RFC 3339 has it") {
  const std::string time =
      GENERATE("2024-02-29T23:59:59Z", "2025-02-29T00:00:00Z", "1969-12-31T01:02:03Z",
               "2016-12-31T23:59:60Z", "2025-13-01T00:00:00Z", "2025-01-01T24:00:00Z",
               "2025-01-01T00:00:0xZ", "2025-01-01T00:00:00+01:00", "2025-01-01T00:00:00.5Z");
  CAPTURE(time);
  const absl::StatusOr<Manifests> read =
      ParseManifests("{kind: Node, metadata: {name: a, creationTimestamp: '" + time + "'}}", "in");
  absl::Time expected;
  REQUIRE(read.ok() == absl::ParseTime(absl::RFC3339_full, time, &expected, nullptr));
  if (read.ok()) CHECK((read->objects.nodes.at(0).meta.created == expected));
}

TEST_CASE("JSON that is cut short anywhere is an error") {
  const std::string list = R"({"kind": "List", "items": [)" + NodeWithCpu("a", "1") + "]}";
  const std::string before = GENERATE_COPY(std::string(), list + "\n");
  for (size_t size = 1; size < list.size(); ++size) {
    CAPTURE(before, size);
    CHECK(ErrorIn(before + list.substr(0, size)).starts_with("in.yaml: "));
  }
}

TEST_CASE("kinds that do not bear on scaling are skipped") {
  const Manifests manifests = Must(ParseManifests(R"(
kind: List
items:
- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: other}}
- {apiVersion: longhorn.io/v1beta2, kind: Node, metadata: {name: a}}
- {apiVersion: eks.aws.upbound.io/v1beta1, kind: NodeGroup, metadata: {name: a}}
- {apiVersion: plimsoll/v1, kind: Scenario, metadata: {name: a}}
- {apiVersion: apps/v1, kind: Deploymnet, metadata: {name: web}})",
                                                  "in.yaml"));
  CHECK(manifests.objects.nodes.empty());
  CHECK(manifests.objects.config_maps.empty());
  CHECK(manifests.node_groups.empty());
  CHECK(manifests.warnings ==
        std::vector<std::string>{R"(in.yaml: Deploymnet/web: skipped unknown kind "Deploymnet"; )"
                                 R"(did you mean "Deployment"?)"});
}

TEST_CASE("what Helm prints and does not install is skipped") {
  const Objects objects = Read(R"(Pulled: example.invalid/web:1.0.0
Digest: sha256:0123
---
kind: Deployment
metadata: {name: web}
spec: {replicas: 2, template: {metadata: {labels: {app: web}}}}
---
kind: Pod
metadata: {name: web-test, labels: {app: web}, annotations: {helm.sh/hook: test}})");
  REQUIRE(objects.pods.size() == 2);
  CHECK(objects.pods[0].meta.name == "web-0");
}

TEST_CASE("an object of ours may keep anchors under an x- key") {
  const Manifests manifests = Must(ParseManifests(
      "kind: NodeGroup\nx-sizes: &sizes {maxSize: 7}\nmetadata: {name: a}\nspec: *sizes", "in"));
  CHECK(manifests.node_groups.at(0).max_size == 7);
  CHECK(ErrorIn("resources: [web.yaml]").ends_with("what kustomize build prints"));
}

}  // namespace
}  // namespace plimsoll::kube

// Input past a limit is refused, and input that is merely large is read.

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/json.h"
#include "kube/manifest/yaml_outline.h"
#include "tests/kube/manifests.h"
#include "tests/support/scratch.h"

namespace plimsoll::kube {
namespace {

using testing::Scratch;

// "#" in `text` stands for the number of the repeat.
std::string Repeat(int times, const std::string& text) {
  std::string all;
  for (int i = 0; i < times; ++i) all += absl::StrReplaceAll(text, {{"#", absl::StrCat(i)}});
  return all;
}

// Anchors, each of which is `value` with the one before in place of "*".
std::string Chain(int length, const std::string& first, const std::string& value) {
  std::string text = "a0: &a0 " + first + '\n';
  for (int i = 1; i < length; ++i) {
    absl::StrAppend(&text, "a", i, ": &a", i, " ",
                    absl::StrReplaceAll(value, {{"*", absl::StrCat("*a", i - 1)}}), "\n");
  }
  return text;
}

void CheckRefused(const std::string& text, const std::string& ending) {
  const std::string error = ErrorIn(text);
  CAPTURE(error, ending);
  CHECK(error.starts_with("in.yaml: "));
  CHECK(error.ends_with(ending));
}

TEST_CASE("a huge file is refused unread") {
  const Scratch folder;
  const std::string file = folder.Write("huge.json", "");
  std::filesystem::resize_file(file, uintmax_t{4} << 30);
  CHECK(ErrorOf(LoadManifests({file})) == file + ": is larger than the limit of 3072 MiB");
  std::filesystem::resize_file(file, uintmax_t{3} << 30);
  CHECK(ErrorOf(LoadManifests({file})) == file + ": is a sparse file, not text");
}

TEST_CASE("nesting has a limit in every style") {
  CheckRefused(std::string(2'000'000, '['), "nested past the limit of 1024 levels");
  CheckRefused(Repeat(2000, R"({"a":)"), "nested past the limit of 1024 levels");
  CheckRefused("a: " + std::string(2'000'000, '['), "nested past the limit of 256 levels");
  CheckRefused(Repeat(2000, "- ") + 'a', "nested past the limit of 256 levels");
  CheckRefused(Chain(1100, "a", "[*]"), "nested past the limit of 1024 levels");
}

TEST_CASE("what aliases copy has a limit") {
  CheckRefused(Chain(40, "laugh", "[*, *]"), "aliases expand past the limit of 4000000 values");
  CheckRefused(Chain(40, "{a: b}", "{<<: [*, *]}"), "the limit of 4000000 values");
  CheckRefused(Chain(40, std::string(1000, 'a'), "[*, *]"), "the limit of 128 MiB");

  const Scratch folder;
  const std::string file = folder.Write("a.yaml", "kind: Secret\n" + Chain(19, "a", "[*, *]"));
  CHECK(LoadManifests({file}).ok());
  CHECK(ErrorOf(LoadManifests({file, file, file})).ends_with("the limit of 4000000 values"));
}

TEST_CASE("an object's size has a limit") {
  const std::string text = GENERATE("a: #", "a: [b, '#']", R"({"a": "#"})", R"([{}, {"a": "#"}])",
                                    R"({"kind": "List", "items": [{}], "a": "#"})");
  CAPTURE(text);
  CheckRefused(absl::StrReplaceAll(text, {{"#", std::string(17 * kMebibyte, 'a')}}),
               "an object is larger than the limit of 16 MiB");
}

TEST_CASE("a list may be larger than an object") {
  const std::string items = Repeat(17, R"({"kind": "Node", "metadata": {"name": "n#"}, "a": ")" +
                                           std::string(kMebibyte, 'a') + R"("},)") +
                            "{}";
  const std::string text = GENERATE("[#]", R"({"items": [#], "kind": "List"} {"kind": "List"})",
                                    "kind: List\nitems: [#]");
  CAPTURE(text);
  CHECK(Read(absl::StrReplaceAll(text, {{"#", items}})).nodes.size() == 17);
}

TEST_CASE("a list inside an object has a limit, unless it is of names") {
  const std::string pod = "kind: Pod\nmetadata: {name: a}\nspec: ";
  CheckRefused(pod + "{containers: [" + Repeat(10'001, "{},") + "]}",
               "Pod/a: spec.containers: has more than the limit of 10000 items");
  const Objects objects =
      Read(pod + "{affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
           "[{topologyKey: a, namespaces: [" + Repeat(10'001, "n#,") + "]}]}}}");
  CHECK(objects.pods.at(0).spec.affinity.at(0).namespaces.size() == 10'001);
}

TEST_CASE("the pods that workloads stand for have a limit on their number and their size") {
  const std::string workload = "---\nkind: Deployment\nmetadata: {name: web#}\nspec:\n  replicas: ";
  CheckRefused(Repeat(1, workload + "2000000000"),
               "Deployment/web0: spec.replicas: brings the pods that workloads are short of to "
               "2000000000, past the limit of 1000000");
  CheckRefused(Repeat(200, workload + "10000\n"),
               "Deployment/web100: spec.replicas: brings the pods that workloads are short of to "
               "1010000, past the limit of 1000000");
  const std::string bulk =
      GENERATE("template: {metadata: {labels: {a: " + std::string(30'000, 'a') + "}}}",
               "template: {spec: {containers: [" + Repeat(300, "{},") + "]}}",
               "template: {spec: {tolerations: [" + Repeat(500, "{key: k#},") + "]}}");
  CheckRefused(workload + "100000\n  " + bulk, "past the limit of 2048 MiB");
}

TEST_CASE("what admission copies into pods has a limit") {
  CheckRefused("kind: LimitRange\nmetadata: {name: a}\nspec: {limits: [{type: Container, max: {" +
                   Repeat(1000, "example.com/r#: 1,") +
                   "}}]}\n---\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [" +
                   Repeat(10'000, "{},") + "]}",
               "LimitRange/a: brings what admission adds to pods past the limit of 512 MiB");
}

TEST_CASE("lists that are compared with others are short") {
  const std::string items = "[" + Repeat(101, "{metadata: {name: a#}}, ") + "]";
  const std::string keys = "[" + Repeat(101, "k#, ") + "]";
  for (const std::string& object :
       {"kind: StatefulSet\nspec: {volumeClaimTemplates: " + items + "}",
        "kind: RuntimeClass\nscheduling: {tolerations: " + items + "}",
        "kind: Pod\nspec: {topologySpreadConstraints: [{topologyKey: z, matchLabelKeys: " + keys +
            "}]}"}) {
    CheckRefused("metadata: {name: a}\n" + object, "has more than the limit of 100 items");
  }
}

TEST_CASE("objects are counted, however they are laid out") {
  const std::string nodes =
      Repeat(99, R"({"kind": "Node", "metadata": {"name": "n#"}},)") + R"({"kind": "Nod"})";
  for (std::string text :
       {"[" + nodes + "]", absl::StrReplaceAll(nodes, {{"},{", "} {"}}),
        "[" + absl::StrReplaceAll(nodes, {{"Nod\"}", "Node\", \"metadata\": {\"name\": \"z\"}}"}}) +
            "]"}) {
    const size_t size = text.size();
    text.append(kJsonPadding, '\0');
    const auto read = [&](size_t room) {
      return ReadJson({text.data(), size}, {"in"}, {.threads = 2, .room = room, .run_bytes = 200})
          .status();
    };
    CHECK(read(100).ok());
    for (const size_t room : {99, 10}) {
      CHECK(absl::StartsWith(read(room).message(),
                             "in: brings the input past the limit of 1000000 objects"));
    }
  }
}

TEST_CASE("a YAML file's documents and items are counted before any is parsed") {
  const std::string half = Repeat(500'000, "---\r\n");
  const std::string broken = "a: b: c\n" + half + Repeat(500'000, "- kind: Node\n  x:\n  - 1\n");
  CHECK(ErrorIn(broken).starts_with("in.yaml: line 1, "));
  CheckRefused(broken + "---", "the limit of 1000000 documents and unindented list items");
}

TEST_CASE("a YAML file with too many workloads is refused before any is parsed") {
  const std::string most = "a: b: c\n" + Repeat(333'333, "---\nkind: Job\n");
  CHECK(ErrorIn(most).starts_with("in.yaml: line 1, "));
  CheckRefused(most + "---\nkind: Job\n",
               "line 666669: brings the input past the limit of 1000000 objects, in which a "
               "workload counts as 3");
}

TEST_CASE("YAML's lines give the count that parsing does") {
  const std::string text = GENERATE(
      "kind: Node\nmetadata: {name: a}\n---\napiVersion: apps/v1\nkind: 'Deployment'\r\n"
      "metadata: {name: a}\n",
      "items:\n- kind: Pod\n  metadata: {name: a}\n# b\n- metadata: {name: b}\n  kind: Job\n"
      "kind: List\n",
      "{metadata: {name: a, kind: Job}, x: 'a, kind: Job', kind: Node}\n---\n"
      R"(- {"kind": "Job", "x": ["\"]"], "metadata": {"name": "a"}})"
      "\n",
      "kind: NodeList\nitems:\n  - metadata: {name: a}\n  - metadata: {name: b}\n  - {}\n",
      "- kind: Node\n  metadata: {name: a}\n  x:\n  - kind: Node\n    y:\n      kind: Node\n");
  const std::string skipped =
      "---\nkind: Node\napiVersion: longhorn.io/v1beta2\nmetadata: {name: a}\n"
      "---\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |\n    ---\n    kind: Pod\n"
      "---\nkind: Pod\nmetadata:\n  name: a\n  annotations: {helm.sh/hook: test}\n"
      "---\napiVersion: example.com/v1\nkind: Bundle\nitems:\n- kind: Node\n"
      "---\nkind: RoleBinding\nsubjects:\n- kind: Node\n";
  CAPTURE(text);
  const size_t objects = CountObjects(ParseObjectSet(text + skipped, "in").value());
  CHECK_FALSE(LinePastRoom(text + skipped, objects));
  CHECK(LinePastRoom(text + skipped, objects - 1));
}

TEST_CASE("depth and merges cannot multiply the work on a large object") {
  CheckRefused("x: " + Repeat(250, "[") + Repeat(410'000, "1,") + Repeat(250, "]"),
               "add up past the limit of 100000000");
  CheckRefused("x: " + Repeat(250, "{<<: ") + "{" + Repeat(17'000, "k#: 1,") + Repeat(251, "}"),
               "past the limit of 4000000 values");
}

TEST_CASE("an early check comes before the pods of workloads are made") {
  const Scratch dir;
  const std::string file = dir.Write("a.yaml", "{kind: Deployment, metadata: {name: a}}");
  CHECK(ErrorOf(LoadManifests({file}, 1, [](const Manifests& read) {
          return absl::InvalidArgumentError(
              absl::StrCat(read.objects.workloads.size(), " and ", read.objects.pods.size()));
        })) == "1 and 0");
}

}  // namespace
}  // namespace plimsoll::kube

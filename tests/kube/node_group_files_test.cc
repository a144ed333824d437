#include "kube/manifest/node_group_files.h"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

namespace plimsoll::kube {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

std::string GroupIn(const std::string& zones, const std::string& name = "a") {
  std::string text =
      absl::StrCat("---\napiVersion: plimsoll/v1\nkind: NodeGroup\nmetadata: {name: ", name,
                   "}\nspec:\n  pricePerHour: 1\n  variants:\n");
  for (const char zone : zones)
    text += std::string("  - metadata: {labels: {zone: ") + zone + "}}\n";
  return text;
}

struct Followed : testing::Scratch {
  void Follow(const std::string& path) {
    files = NodeGroupFiles::Open({path}, [this](const absl::Status& outcome) {
              outcomes.emplace_back(outcome.message());
            }).value();
  }
  // The wall clock is far behind the files' times, so only `uptime` counts.
  NodeGroupFiles::Groups After(absl::Duration wait) {
    files->Current(absl::UnixEpoch(), uptime);
    return files->Current(absl::UnixEpoch(), uptime += wait);
  }
  std::string ZonesAfter(absl::Duration wait) {
    std::string zones;
    const NodeGroupFiles::Groups groups = After(wait);
    for (const NodeGroupManifest& group : *groups) {
      for (const auto& variant : group.variants) {
        for (const auto& [key, value] : variant.node.meta.labels) zones += value;
      }
    }
    return zones;
  }

  std::optional<NodeGroupFiles> files;
  absl::Duration uptime;
  std::vector<std::string> outcomes;
};

TEST_CASE_METHOD(Followed, "node group files are read again when a ConfigMap volume is updated") {
  Write("..1/groups.yaml", GroupIn("x"));
  Write("..2/groups.yaml", GroupIn("xy"));
  fs::create_symlink("..1", Path("..data"));
  fs::create_symlink("..data/groups.yaml", Path("groups.yaml"));
  Follow(GENERATE(true, false) ? path() : Path("groups.yaml"));
  const NodeGroupFiles::Groups first = After(absl::Hours(1));
  CHECK(After(absl::Hours(1)) == first);

  fs::create_symlink("..2", Path("..data_tmp"));
  fs::rename(Path("..data_tmp"), Path("..data"));
  CHECK(ZonesAfter(absl::ZeroDuration()) == "x");
  CHECK(ZonesAfter(absl::Seconds(1)) == "xy");
  CHECK(outcomes == std::vector<std::string>{""});
}

TEST_CASE_METHOD(Followed, "a node group file that changed a while ago is read at the first look") {
  Follow(Write("groups.yaml", GroupIn("x")));
  Write("groups.yaml", GroupIn("xy"));
  CHECK(files->Current(absl::Now() + absl::Seconds(5), uptime)->at(0).variants.size() == 2);
}

TEST_CASE_METHOD(Followed,
                 "a node group file that goes bad is reported once, and changes nothing") {
  Follow(Write("groups.yaml", GroupIn("xy")));
  const std::string text = GENERATE("", "# Soon.\n", "kind: [", "gone");
  Write("groups.yaml", text);
  if (text == "gone") fs::remove(Path("groups.yaml"));
  CHECK(ZonesAfter(absl::Hours(1)) == "xy");
  CHECK(ZonesAfter(absl::Hours(1)) == "xy");
  REQUIRE(outcomes.size() == 1);
  CHECK_THAT(outcomes[0], Contains("groups.yaml"));

  Write("groups.yaml", GroupIn("xyz"));
  CHECK(ZonesAfter(absl::Seconds(1)) == "xyz");
}

TEST_CASE_METHOD(Followed, "a node group file that is caught half written drops no variant") {
  const std::string whole = GroupIn("xy") + GroupIn("z", "b");
  Follow(Write("groups.yaml", whole));
  for (size_t size = 0; size <= whole.size(); ++size) {
    Write("groups.yaml", whole.substr(0, size));
    const std::string zones = ZonesAfter(absl::Seconds(20));
    CAPTURE(size);
    CHECK_THAT(zones, Contains("x") && Contains("y") && Contains("z"));
  }
}

TEST_CASE_METHOD(Followed, "a variant is added at once, and removed after a wait") {
  Follow(Write("groups.yaml", GroupIn("xyw")));
  Write("groups.yaml", GroupIn("xz"));
  CHECK(ZonesAfter(absl::Seconds(1)) == "xzyw");
  CHECK(ZonesAfter(NodeGroupFiles::kRemoveAfter) == "xz");
}

TEST_CASE_METHOD(Followed, "a node group file holds nothing but node groups") {
  const auto [text, complaint] = GENERATE(table<std::string, std::string>({
      {"", "groups.yaml: has no NodeGroup"},
      {GroupIn("x") + "---\n{kind: Service, metadata: {name: s}}", "Service/s: run -f takes only"},
      {"{kind: List, items: [{kind: CapacityQuota, metadata: {name: q}}]}",
       "CapacityQuota/q: run -f takes only"},
      {"{apiVersion: eks.example.com/v1, kind: NodeGroup, metadata: {name: a}}", "plimsoll/v1"},
      {GroupIn("x") + "  price: 1\n", "NodeGroup/a: spec.price: unknown field"},
  }));
  const absl::Status error = NodeGroupFiles::Open({Write("groups.yaml", text)}, nullptr).status();
  CHECK(absl::IsInvalidArgument(error));
  CHECK_THAT(std::string(error.message()), Contains(complaint));
}

}  // namespace
}  // namespace plimsoll::kube

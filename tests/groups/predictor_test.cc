// What a group's next node may be, as its template and members change over time.

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "autoscaler/groups/node_predictor.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/groups/sources.h"
#include "tests/quota/shorthand.h"
#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

using shorthand::Labels;
using shorthand::Quota;
using shorthand::Resources;
using shorthand::Text;
using Names = std::vector<std::string>;

const std::string kZone = "topology.kubernetes.io/zone=";
const std::string kType = "node.kubernetes.io/instance-type=";
constexpr absl::Duration kDay = absl::Hours(24);

kube::Node Template(const std::string& labels, const std::string& capacity) {
  return shorthand::Node("template", labels, capacity);
}

// One group, alone in its cluster.
struct World {
  kube::Node& AddOld(const std::string& labels, const std::string& capacity) {
    const std::string name = absl::StrCat("n", ++made);
    kube::Node& node = objects.nodes.emplace_back(shorthand::Node(name, labels, capacity));
    node.meta.labels["kubernetes.io/hostname"] = name;
    node.meta.created = now - 100 * kDay;
    return node;
  }

  kube::Node& Buy(const std::string& labels, const std::string& capacity) {
    now += absl::Minutes(1);
    kube::Node& node = AddOld(labels, capacity);
    node.meta.created = now;
    return node;
  }

  GroupFacts Evidence() const {
    GroupFacts facts = {given, &declared};
    for (const kube::Node& node : objects.nodes) facts.members.push_back(&node);
    return facts;
  }

  NodeGroup Look(absl::Duration later = absl::Seconds(10)) {
    now += later;
    const NodePredictor predictor(objects, options, now);
    NodeGroup group = {.name = "g"};
    predictor.Learn(Evidence(), history);
    predictor.Predict(Evidence(), history, group);
    return group;
  }

  kube::Node Next(absl::Duration later = absl::Seconds(10)) {
    return Look(later).node_template.value();
  }

  // Each as CPUS, then ZONE if it has one, with "?" if it is unlikely.
  std::string Variants(absl::Duration later = absl::Seconds(10)) {
    NodeGroup group = Look(later);
    if (group.variants.empty()) group.variants = {{group.node_template.value()}};
    Names names;
    for (const NodeVariant& variant : group.variants) {
      names.push_back(variant.node.capacity.at("cpu").ToString() +
                      std::string(ZoneOf(variant.node.meta.labels)) +
                      (variant.unlikely ? "?" : ""));
    }
    std::sort(names.begin(), names.end());
    return absl::StrJoin(names, " ");
  }

  // Whether a quota with this selector would be charged for the next node.
  bool Charges(const std::string& selector) {
    objects.quotas = {Quota("q", selector, "", "nodes=1")};
    NodeGroup group = Look();
    if (group.variants.empty()) group.variants = {{group.node_template.value()}};
    return std::any_of(group.variants.begin(), group.variants.end(), [&](const NodeVariant& v) {
      const auto& needs = objects.quotas[0].selector.requirements;
      return std::all_of(needs.begin(), needs.end(), [&](const kube::Requirement& need) {
        return kube::Matches(need, v.node.meta.labels) ||
               (std::count(v.unsure_labels.begin(), v.unsure_labels.end(), need.key) > 0 &&
                kube::Matches(need, {}));
      });
    });
  }

  void PassDays(int days) {
    for (int day = 0; day < days; ++day) Look(kDay);
  }

  bool Confirmed() const { return IsConfirmed(Evidence(), history); }

  std::optional<kube::Node> given;
  kube::NodeGroupManifest declared;
  kube::Objects objects;
  TemplateOptions options;
  GroupHistory history;
  absl::Time now = absl::FromUnixSeconds(1'800'000'000);
  int made = 0;
};

TEST_CASE("a group whose members are all as its template says has no variants") {
  World world = {Template(kZone + "a,team=x", "cpu=4,memory=16Gi")};
  CHECK(world.Look().variants.empty());
  CHECK_FALSE(world.Confirmed());
  world.Buy(kZone + "a,team=x", "cpu=4,memory=15Gi");
  CHECK(world.Look().variants.empty());
  CHECK(world.Confirmed());
}

TEST_CASE("the variants are the template in each zone, and each kind of member") {
  World world = {Template(kZone + "a", "cpu=4")};
  world.AddOld(kZone + "b", "cpu=16");
  world.AddOld(kZone + "c", "cpu=4");
  CHECK(world.Variants() == "16b 4a 4b 4c");
  CHECK(Text(world.Next().capacity) == "cpu=4,pods=110");
  world.AddOld(kZone + "b", "cpu=16");
  const NodeGroup group = world.Look();
  CHECK(Text(group.node_template->capacity) == "cpu=16,pods=110");
  CHECK(group.variants[0].members == 2);
}

TEST_CASE("architecture and capacity type make variants of one size") {
  World world = {Template("kubernetes.io/arch=amd64", "cpu=4")};
  world.AddOld("kubernetes.io/arch=arm64,karpenter.sh/capacity-type=spot", "cpu=4");
  world.AddOld("kubernetes.io/arch=amd64,karpenter.sh/capacity-type=on-demand", "cpu=4");
  CHECK(world.Variants() == "4 4");
  CHECK(world.Charges("kubernetes.io/arch=arm64"));
  CHECK(world.Charges("karpenter.sh/capacity-type=spot"));
}

TEST_CASE("a label that members differ in makes more variants only for a hard limit on it") {
  World world = {Template("", "cpu=4")};
  for (const std::string rack : {"a", "b", "c"}) world.AddOld("rack=" + rack, "cpu=4");
  const auto variants_with = [&](const std::string& soft, const std::string& hard) {
    world.objects.quotas.clear();
    for (const std::string rack : {"a", "b", "c"})
      world.objects.quotas.push_back(Quota(rack, "rack=" + rack, soft, hard));
    return world.Look().variants.size();
  };
  CHECK(variants_with("nodes=1", "") == 1);
  CHECK(variants_with("", "nodes=1") == 3);
}

TEST_CASE("a node that is still starting is charged for, but nothing is planned on its word") {
  World world = {Template("", "cpu=4")};
  world.Look();
  world.Buy("", "cpu=16").ready = false;
  CHECK(world.Variants() == "16? 4");
  CHECK_FALSE(world.Confirmed());
  world.objects.nodes[0].ready = true;
  CHECK(world.Variants() == "16 4");
}

TEST_CASE("ready members win over the template, and go on winning at zero") {
  World world = {Template("kubernetes.io/os=linux", "cpu=4,memory=16Gi,pods=110,nvidia.com/gpu=1")};
  world.declared.volume_limits = {{"ebs", 39}, {"efs", 5}};
  kube::Node& member =
      world.AddOld("kubernetes.io/os=windows", "cpu=4,memory=15Gi,pods=58,nvidia.com/gpu=4");
  member.allocatable = Resources("cpu=3920m,memory=14Gi,pods=58,nvidia.com/gpu=4");
  member.taints = {{"dedicated", "db"}, {"node.kubernetes.io/memory-pressure"}};
  world.objects.csi_nodes = {{{.name = "n1"}, {{"ebs", 25}}}};
  const NodeGroup group = world.Look();
  const kube::Node& next = group.node_template.value();
  CHECK(Text(next.allocatable) == "cpu=3920m,memory=14Gi,nvidia.com/gpu=4,pods=58");
  CHECK(Text(next.capacity) == "cpu=4,memory=16Gi,nvidia.com/gpu=4,pods=58");
  CHECK(next.taints == std::vector<kube::Taint>{{"dedicated", "db"}});
  CHECK(next.meta.labels == Labels("kubernetes.io/os=windows"));
  CHECK(group.volume_limits == std::map<std::string, int32_t>{{"ebs", 25}, {"efs", 5}});

  world.objects = {};
  world.PassDays(6);
  CHECK(world.Next() == next);
  CHECK(world.Look().volume_limits == group.volume_limits);

  SECTION("until a week has passed, so that a taint that has gone cannot shut the group for ever") {
    world.PassDays(3);
    CHECK(world.Next().taints.empty());
    CHECK(world.Charges("kubernetes.io/os=windows"));
  }
}

TEST_CASE("a template's device is believed unless members show that it never comes") {
  struct Row {
    std::string story, offers;
    bool young;
    int gpus;
  };
  const Row row = GENERATE(values<Row>({
      {"the driver is starting", "", true, 1},
      {"the plugin is down", ",nvidia.com/gpu=0", false, 1},
      {"there is no such card", "", false, 0},
      {"the card is sliced", ",nvidia.com/gpu=0,nvidia.com/mig-1g.10gb=7", true, 0},
  }));
  CAPTURE(row.story);
  World world = {Template("", "cpu=4,nvidia.com/gpu=1")};
  row.young ? world.Buy("", "cpu=4" + row.offers) : world.AddOld("", "cpu=4" + row.offers);
  const kube::Node next = world.Next();
  CHECK(next.allocatable.at("nvidia.com/gpu").Value() == row.gpus);
  CHECK(next.capacity.at("nvidia.com/gpu").Value() == 1);
}

TEST_CASE("a taint is the group's only if all ready members have had it from the start") {
  World world = {Template("", "cpu=4")};
  world.AddOld("", "cpu=4");
  SECTION("one member of two") {
    world.AddOld("", "cpu=4").taints = {{"odd"}};
    CHECK(world.Next().taints.empty());
  }
  SECTION("put on the only member by hand") {
    world.Look();
    world.objects.nodes[0].taints = {{"maintenance"}};
    CHECK(world.Next().taints.empty());
  }
  SECTION("a new node comes with it, and then loses it") {
    world.Look();
    world.objects.nodes.clear();
    world.Buy("", "cpu=4").taints = {{"dedicated"}};
    CHECK(world.Next().taints.size() == 1);
    world.objects.nodes[0].taints.clear();
    CHECK(world.Next().taints.empty());
  }
}

TEST_CASE("a label in which members differ is charged with each value and with none") {
  World world = {Template("", "cpu=4")};
  world.AddOld("team=a,tier=1,env=prod", "cpu=4");
  world.AddOld("team=b,tier=2,env=prod", "cpu=4");
  world.AddOld("env=prod", "cpu=4");
  CHECK(world.Next().meta.labels == Labels("env=prod"));
  const bool at_zero = GENERATE(false, true);
  if (at_zero) world.objects.nodes.clear();
  for (const char* selector : {"team=a", "team=b", "!team", "team=a,tier=2", "team=a,!tier"}) {
    CAPTURE(selector);
    CHECK(world.Charges(selector));
  }
  CHECK_FALSE(world.Charges("team=c"));
  CHECK_FALSE(world.Charges("team=a,env!=prod"));
}

TEST_CASE("a label that a template names holds until a node bought since shows otherwise") {
  World world = {Template("team=a,disk=ssd", "cpu=4")};
  world.AddOld("team=old", "cpu=4");
  CHECK(world.Next().meta.labels == Labels("team=a,disk=ssd"));
  CHECK_FALSE(world.Charges("team=old"));

  world.Buy("team=b", "cpu=4");
  CHECK(world.Next().meta.labels == Labels("team=b,disk=ssd"));
  CHECK(world.Next(absl::Minutes(20)).meta.labels == Labels("team=b"));
  for (const char* selector : {"team=a", "team=b", "disk=ssd", "!disk"}) {
    CAPTURE(selector);
    CHECK(world.Charges(selector));
  }
}

TEST_CASE("--roll-nodes lowers no charge") {
  World world = {Template(kType + "new", "cpu=4")};
  world.AddOld(kType + "old,team=ml", "cpu=16");
  world.options.unshared_labels = {"team", "node.kubernetes.io/instance-type"};
  CHECK(world.Variants() == "16 4");
  world.options.rolls.emplace_back().requirements = {
      {"node.kubernetes.io/instance-type", kube::Requirement::Operator::kIn, {"old"}}};
  CHECK(world.Next().meta.labels == Labels(kType + "new"));
  CHECK(world.Variants() == "16? 4");
  CHECK(world.Charges("team=ml"));
  CHECK(world.Charges(kType + "old"));
}

TEST_CASE("a changed template is believed, and what came before is charged for a while") {
  World world = {Template(kZone + "a", "cpu=16")};
  world.AddOld(kZone + "b", "cpu=32");
  world.Look();
  CHECK(world.Confirmed());
  world.given = Template(kZone + "a", "cpu=4");
  CHECK(world.Variants() == "16a? 16b? 32b? 4a 4b");
  CHECK_FALSE(world.Confirmed());
  CHECK(world.Variants(absl::Hours(2)) == "32b? 4a 4b");
  world.objects.nodes.clear();
  CHECK(world.Variants() == "4a 4b");
  world.Buy(kZone + "a", "cpu=4");
  world.Look();
  CHECK(world.Confirmed());
}

TEST_CASE("a node bought before a change of template confirms nothing by coming after it") {
  World world = {Template("image=old", "cpu=4")};
  world.Look();
  world.given = Template("image=new", "cpu=16");
  world.Look();
  world.Buy("image=old", "cpu=4");
  for (const absl::Duration later : {absl::Seconds(10), absl::Hours(2), absl::Seconds(10)}) {
    const kube::Node next = world.Next(later);
    CHECK(next.meta.labels == Labels("image=new"));
    CHECK(Text(next.capacity) == "cpu=16,pods=110");
    CHECK_FALSE(world.Confirmed());
  }
  world.Buy("image=old", "cpu=4");
  CHECK(world.Next().meta.labels == Labels("image=old"));
  CHECK(world.Variants() == "16 4");
  CHECK(world.Confirmed());
}

TEST_CASE("a label or taint that a template drops is not brought back by the old members") {
  World world = {Template("team=ml", "cpu=4")};
  world.given->taints = {{"dedicated"}};
  world.AddOld("team=ml", "cpu=4").taints = {{"dedicated"}};
  world.Look();
  world.given = Template("", "cpu=4");
  const kube::Node next = world.Next();
  CHECK(next.meta.labels.empty());
  CHECK(next.taints.empty());
  CHECK(world.Charges("team=ml"));
}

TEST_CASE("a template that names another zone at each call has not changed") {
  World world;
  world.AddOld(kZone + "1", "cpu=4");
  const auto name_zone = [&](const std::string& zone) {
    world.given = Template(kZone + zone + ",topology.disk.csi.azure.com/zone=" + zone +
                               ",kubernetes.io/hostname=" + zone,
                           "cpu=4");
    return world.Variants();
  };
  name_zone("1");
  name_zone("2");
  name_zone("0");
  CHECK(name_zone("1") == "40 41 42");
  CHECK(world.Confirmed());
  const GroupHistory before = world.history;
  for (const char* zone : {"2", "1", "0"}) name_zone(zone);
  CHECK(world.history == before);
}

TEST_CASE("a kind of member is forgotten after a week without it, but not by a step of the clock") {
  World world = {Template("", "cpu=4")};
  world.AddOld(kZone + "a", "cpu=4");
  world.AddOld(kZone + "b,odd=yes", "cpu=16");
  world.Look();
  world.objects.nodes.pop_back();
  CHECK(world.Variants(400 * kDay) == "16b 4a 4b");
  world.PassDays(5);
  CHECK(world.Charges("odd=yes"));
  world.PassDays(3);
  CHECK(world.Variants() == "4a");
  CHECK_FALSE(world.Charges("odd=yes"));
}

TEST_CASE("a machine with more GPUs is still charged once it has left, though no label names it") {
  World world;
  world.AddOld("", "cpu=4,nvidia.com/gpu=1");
  world.AddOld("", "cpu=4,nvidia.com/gpu=8");
  world.Look();
  world.objects.nodes.pop_back();
  CHECK(Text(world.Next().capacity) == "cpu=4,nvidia.com/gpu=8,pods=110");
  CHECK(Text(world.Next().allocatable) == "cpu=4,nvidia.com/gpu=1,pods=110");
}

TEST_CASE("a group at zero forgets no size") {
  World world = {Template("", "cpu=4")};
  world.AddOld(kZone + "b", "cpu=16");
  world.Look();
  world.objects.nodes.clear();
  world.PassDays(60);
  CHECK(world.Variants() == "16b? 4b");
}

TEST_CASE("a history stays the same while nodes come and go") {
  World world = {Template(kZone + "a", "cpu=4,memory=16Gi")};
  std::mt19937_64 random(1);
  int changes = 0;
  for (int step = 0; step < 400; ++step) {
    const GroupHistory before = world.history;
    std::vector<kube::Node>& nodes = world.objects.nodes;
    if (nodes.size() > 8) nodes.erase(nodes.begin() + static_cast<int>(random() % nodes.size()));
    const std::string labels = absl::StrCat(kZone, random() % 2 == 0 ? "a" : "b", ",serial=", step);
    const std::string size = absl::StrCat("cpu=4,memory=", 16'000'000 + random() % 4 * 8, "Ki");
    world.Buy("", size).ready = false;
    world.Look();
    nodes.back().meta.labels.merge(Labels(labels));
    nodes.back().ready = true;
    world.Look();
    nodes.back().meta.labels["late"] = "yes";
    nodes.back().capacity["example.com/device"] = nodes.back().allocatable["example.com/device"] =
        kube::Quantity::FromValue(2);
    world.Look();
    changes += step >= 50 && world.history != before;
  }
  CHECK(changes <= 2);  // A zone may be empty once in the day.
  world.Look(absl::Hours(1));
  world.PassDays(20);
  const GroupHistory steady = world.history;
  world.PassDays(3);
  CHECK(world.history == steady);
}

TEST_CASE("past its limits a history merges, and still charges the worst") {
  World world;
  for (int i = 1; i <= 300; ++i) {
    world.AddOld(absl::StrCat(kType, "t", i, ",", kZone, "z", i, ",rack=r", i, ",key", i, "=x"),
                 absl::StrCat("cpu=", i));
  }
  const NodeGroup group = world.Look();
  CHECK(world.history.machine_types.size() == world.options.most_machine_types + 1);
  CHECK(world.history.zones.size() <= 32);
  CHECK(world.history.other_labels.size() <= 32);
  CHECK(std::any_of(group.variants.begin(), group.variants.end(), [](const NodeVariant& variant) {
    return variant.node.capacity.at("cpu").Value() == 300;
  }));
  for (const std::string& selector : Names{kType + "t99", kZone + "z99", "rack=r99", "key99"}) {
    CAPTURE(selector);
    CHECK(world.Charges(selector));
  }
}

TEST_CASE("what is predicted does not depend on the order of the members") {
  World world = {Template(kZone + "z0", "cpu=4,memory=16Gi")};
  std::mt19937_64 random(GENERATE(range(0, 20)));
  for (int i = 0; i < 40; ++i) {
    const auto type = random() % 16;
    world
        .AddOld(
            absl::StrCat(kType, "t", type, ",", kZone, "z", random() % 3, ",rack=", random() % 9),
            absl::StrCat("cpu=", 2 + type / 2 * 2, ",memory=", 15'000 + random() % 9, "Mi"))
        .ready = random() % 5 > 0;
  }
  World other = world;
  std::shuffle(other.objects.nodes.begin(), other.objects.nodes.end(), random);
  CHECK(world.Look().variants == other.Look().variants);
  CHECK(world.history == other.history);
}

TEST_CASE("declared variants settle what may come") {
  World world;
  world.declared.node_template = Template(kZone + "a,team=x", "cpu=4,memory=16Gi");
  world.declared.node_template->allocatable = Resources("cpu=3900m");
  world.declared.variants = {
      {}, {{.meta = {.labels = Labels(kZone + "b")}, .capacity = Resources("cpu=8")}, 0.4}};
  world.AddOld(kZone + "c", "cpu=64");
  CHECK(world.Variants() == "4a 8b");
  CHECK(world.Confirmed());
  const NodeVariant large = world.Look().variants.at(1);
  CHECK(Text(large.node.allocatable) == "cpu=7900m,memory=16Gi,pods=110");
  CHECK(large.node.meta.labels.at("team") == "x");
  CHECK(large.price_per_hour == 0.4);
}

TEST_CASE("from zero a template gains the labels that the cluster's nodes show") {
  const std::string region = ",topology.kubernetes.io/region=r";
  const auto in_zone = [&](const std::string& zone) {
    return absl::StrCat(kZone, zone, region, ",failure-domain.beta.kubernetes.io/region=r",
                        ",failure-domain.beta.kubernetes.io/zone=", zone,
                        ",topology.ebs.csi.aws.com/zone=", zone, ",kubernetes.io/os=linux");
  };
  kube::Objects objects;
  objects.nodes = {shorthand::Node("n1", in_zone("a") + ",topology.k8s.aws/zone-id=az1", "cpu=2")};
  const auto labels_in = [&](const std::string& zone) {
    const kube::NodeGroupManifest manifest = {
        .node_selector = kube::ParseSelector("p=1").value(),
        .node_template = Template(kZone + zone + region, "cpu=4")};
    return GroupsWithoutProvider({manifest}, objects, {}, {})->at(0).node_template->meta.labels;
  };
  CHECK(labels_in("a") == Labels(in_zone("a") + ",p=1,topology.k8s.aws/zone-id=az1"));
  CHECK(labels_in("b") == Labels(in_zone("b") + ",p=1"));
}

TEST_CASE("a Karpenter pool can pick any of its sizes in any of its zones") {
  kube::Objects objects;
  for (const std::string pool : {"karpenter.sh/nodepool=k,", "eks.amazonaws.com/nodegroup=e,"}) {
    objects.nodes.push_back(shorthand::Node(pool + "1", pool + kZone + "a", "cpu=2"));
    objects.nodes.push_back(shorthand::Node(pool + "2", pool + kZone + "b", "cpu=16"));
  }
  const std::vector<NodeGroup> groups = GroupsWithoutProvider({}, objects, {}, {}).value();
  CHECK_FALSE(groups.at(0).picks_variant);
  CHECK(groups.at(0).variants.size() == 2);
  CHECK(groups.at(1).picks_variant);
  CHECK(groups.at(1).variants.size() == 4);
}

TEST_CASE("a group that only a file describes needs a maxSize") {
  const auto groups = GroupsWithoutProvider(
      {{.meta = {.name = "g"}, .source = "in.yaml", .has_max_size = false}}, {}, {}, {});
  CHECK(groups.status().message() ==
        "in.yaml: NodeGroup/g: spec.maxSize: is required, as no plugin gives the group's sizes");
}

}  // namespace
}  // namespace plimsoll::autoscaler

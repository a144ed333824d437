// Reading groups over gRPC from plugins with the habits that real ones have.
#include <cmath>

#include "tests/cloudprovider/raw_peer.h"
#include "tests/cloudprovider/read_groups.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using autoscaler::NodeGroup;
using cloudprovider::Instance;
using cloudprovider::NodeRef;
using Names = std::vector<std::string>;

Instance Running(const std::string& name) { return {"cloud://" + name, Instance::State::kRunning}; }
Instance Creating(const std::string& name) {
  return {"cloud://" + name, Instance::State::kCreating};
}
Instance Deleting(const std::string& name) {
  return {"cloud://" + name, Instance::State::kDeleting};
}
Instance Failed(const std::string& name) {
  return {"cloud://" + name, Instance::State::kCreating, cloudprovider::InstanceError{"Sold"}};
}

// Group "a" has the cluster's two nodes.
struct Cluster {
  absl::StatusOr<ProviderGroups> Read() const {
    return ReadGroups(*Connect(plugin.server->Address()), nodes, options);
  }
  NodeGroup GroupA() const { return Read().value().groups.at(0); }

  TestPlugin plugin;
  TestPlugin::Pool& a = plugin.AddGroup("a", 2, {Running("n1"), Running("n2")});
  std::vector<kube::Node> nodes = {Machine("n1", {{"pool", "a"}}), Machine("n2", {{"pool", "a"}})};
  autoscaler::RegistryOptions options;
};

TEST_CASE_METHOD(Cluster, "a well-behaved plugin's word is taken") {
  plugin.groups[0].min_size = 1;
  plugin.gpu_label = "accelerator";
  plugin.price = [](const NodeRef&) { return 0.25; };
  a.options = cloudprovider::GroupOptions{.utilization_threshold = 0.7, .zero_or_max = true};
  const ProviderGroups read = Read().value();
  const NodeGroup& group = read.groups.at(0);
  CHECK(group.members == Names{"n1", "n2"});
  CHECK(group.min_size == 1);
  CHECK(group.max_size == 10);
  CHECK(group.target_size == 2);  // This plugin's targets are stale until a Refresh.
  CHECK(group.price_per_hour == 0.25);
  CHECK(group.utilization_threshold == 0.7);
  CHECK(group.zero_or_max);
  CHECK(read.gpu_label == "accelerator");
  CHECK(read.warnings.empty());
  CHECK(plugin.asked_about.empty());

  options.provider.gpu_label = "ours";
  CHECK(Read().value().gpu_label == "ours");
}

TEST_CASE_METHOD(Cluster, "a group is charged for all that may become a node") {
  struct Row {
    std::string story;
    int target;
    std::vector<Instance> instances;
    int upcoming, doubtful;
  };
  const Instance n1 = Running("n1");
  const Instance n2 = Running("n2");
  const Row row = GENERATE_COPY(values<Row>({
      {"settled", 2, {n1, n2}, 0, 0},
      {"booting", 3, {n1, n2, Creating("x")}, 1, 0},
      {"running, but newer than the dump", 3, {n1, n2, Running("x")}, 1, 0},
      {"in an unspecified state", 3, {n1, n2, {"cloud://x"}}, 1, 0},
      {"asked for, with no instance yet", 5, {n1, n2, Creating("x")}, 3, 0},
      {"booting before the target moves", 2, {n1, n2, Creating("x")}, 1, 0},
      {"failed", 4, {n1, n2, Failed("x"), Creating("y")}, 1, 1},
      {"being deleted, with its Node gone", 2, {n1, n2, Deleting("x")}, 0, 1},
      {"being deleted, and being replaced", 2, {n1, Deleting("n2")}, 1, 0},
      {"a Node whose instance is gone, and its successor", 2, {n1, Creating("x")}, 1, 0},
      {"powered off, but listed as running", 2, {n1, n2, Running("x"), Running("y")}, 0, 2},
      {"listed twice", 2, {n1, n2, n2}, 0, 1},
      {"not named yet", 4, {n1, n2, Creating(""), Creating("")}, 2, 0},
      {"with no ID at all", 2, {n1, n2, {}}, 0, 1},
      {"IDs are node names", 3, {{"n1"}, {"n2"}, {"n3"}}, 1, 0},
      {"IDs match nothing", 2, {{"101"}, {"102"}}, 0, 0},
      {"IDs match nothing, and the target is largest", 5, {{"101"}, {"102"}, {"103"}}, 3, 0},
      {"IDs match nothing, and the list is largest", 2, {{"101"}, {"102"}, {"103"}}, 0, 1},
      {"the list is always empty", 3, {}, 1, 0},
      {"the list is empty, and the Nodes are most", 1, {}, 0, 0},
  }));
  CAPTURE(row.story);
  a.target = row.target;
  a.instances = row.instances;
  plugin.owner = [](const NodeRef& node) { return node.labels.contains("pool") ? "a" : ""; };

  const NodeGroup group = GroupA();
  CHECK(group.members == Names{"n1", "n2"});
  CHECK(group.upcoming == row.upcoming);
  CHECK(group.doubtful == row.doubtful);
}

TEST_CASE_METHOD(Cluster, "groups are sorted, and sized by NodeGroups alone") {
  plugin.AddGroup("z", 0);
  plugin.AddGroup("m", 1);
  nodes.push_back(Machine("n3"));
  plugin.owner = [](const NodeRef& node) { return node.name == "n3" ? "m" : ""; };
  const std::vector<NodeGroup> groups = Read().value().groups;
  REQUIRE(groups.size() == 3);
  CHECK(groups[1].name == "m");
  CHECK(groups[1].members == Names{"n3"});
  CHECK(groups[1].max_size == 10);  // NodeGroupForNode said 0.
  CHECK(plugin.asked_about.front() == "n3");
}

TEST_CASE_METHOD(Cluster, "an instance joins its Node however its cloud spells the ID") {
  const std::string azure = "azure:///subscriptions/s/resourceGroups/";
  const auto [listed, provider_id, joins] = GENERATE_COPY(table<std::string, std::string, bool>({
      {azure + "mc_rg/vmss/a/virtualMachines/0", azure + "MC_RG/vmss/a/virtualMachines/0", true},
      {azure + "rg/vmss/a/virtualMachines/0", azure + "rg/vmss/b/virtualMachines/0", false},
      {"0", azure + "rg/vmss/b/virtualMachines/0", false},
      {"aws:///eu-1a/i-0abc", "aws:////i-0abc", true},
      {"aws:///eu-1a/i-0abc", "aws:///eu-1a/i-0abd", false},
      {"https://www.googleapis.com/compute/v1/projects/p/zones/z/instances/vm", "gce://p/z/vm",
       true},
      {"gce://p/y/vm", "gce://p/z/vm", false},
      {"openstack:///5d7e", "openstack://region/5D7E", true},
      {"4711", "hcloud://4711", true},
      {"digitalocean://", "digitalocean://", false},
  }));
  CAPTURE(listed, provider_id);
  a.instances[1].id = listed;
  nodes[1].provider_id = provider_id;
  CHECK(GroupA().members == (joins ? Names{"n1", "n2"} : Names{"n1"}));
  CHECK(GroupA().upcoming == (joins ? 0 : 1));
}

TEST_CASE_METHOD(Cluster, "the Node that a machine left behind under its old name is no member") {
  kube::Node old = Machine("old");
  old.provider_id = nodes[1].provider_id;
  old.ready = GENERATE(false, true);
  nodes[1].meta.created = absl::FromUnixSeconds(1);
  nodes.insert(GENERATE(false, true) ? nodes.begin() : nodes.end(), old);
  plugin.owner = [](const NodeRef&) { return "a"; };
  CHECK(GroupA().members == Names{"n1", "n2"});
}

TEST_CASE_METHOD(Cluster, "an ID that two groups list decides nothing") {
  plugin.AddGroup("b", 1, {Running("n2")});
  plugin.owner = [](const NodeRef& node) { return node.name == "n2" ? "b" : ""; };
  CHECK(Read().value().groups.at(1).members == Names{"n2"});
}

TEST_CASE_METHOD(Cluster, "a plugin that claims every node gets only those that could be its own") {
  plugin.owner = [](const NodeRef&) { return "a"; };
  a.node_template = Machine("template", {{"pool", "a"}, {"kubernetes.io/hostname", "random"}});
  nodes.push_back(Machine("boss", {{"pool", "a"}, {"node-role.kubernetes.io/control-plane", ""}}));
  nodes.push_back(Machine("other", {{"pool", "b"}}));
  Names want = {"n1", "n2"};

  SECTION("by its instance list") { nodes.push_back(Machine("lookalike", {{"pool", "a"}})); }
  SECTION("by its template, if the list is empty") { a.instances.clear(); }
  SECTION("none, if the group is empty") {
    a.instances.clear();
    a.target = 0;
    want.clear();
  }
  const ProviderGroups read = Read().value();
  CHECK(read.groups.at(0).members == want);
  CHECK(read.warnings.size() == 1);
}

TEST_CASE_METHOD(Cluster, "a node that the plugin cannot place is unmanaged, and hides no charge") {
  a.instances.clear();
  size_t warnings = 2;
  SECTION("it says \"not mine\" on an error") { warnings = 0; }
  SECTION("it gives the error") {
    plugin.failures["NodeGroupForNode"] = absl::UnknownError("oops");
  }
  SECTION("it names a group that it does not list") {
    plugin.owner = [](const NodeRef& node) { return node.labels.empty() ? "" : "ghost"; };
  }
  const ProviderGroups read = Read().value();
  CHECK(read.groups.at(0).members.empty());
  CHECK(read.groups.at(0).upcoming == 2);
  CHECK(read.warnings.size() == warnings);
}

TEST_CASE_METHOD(Cluster, "any refusal of an optional call means that it is not offered") {
  const auto [error, warns] = GENERATE(table<absl::Status, bool>({
      {absl::UnimplementedError("no such group"), false},
      {absl::UnknownError("Not implemented"), false},
      {absl::InternalError("oops"), true},
      {absl::UnavailableError("the price list is down, though the plugin is not"), true},
  }));
  for (const char* rpc :
       {"NodeGroupTemplateNodeInfo", "NodeGroupGetOptions", "PricingNodePrice", "GPULabel"}) {
    plugin.failures[rpc] = error;
  }
  const ProviderGroups read = Read().value();
  const NodeGroup& group = read.groups.at(0);
  CHECK(group.node_template.value().capacity == nodes[0].capacity);
  CHECK_FALSE(group.price_per_hour.has_value());
  CHECK_FALSE(group.utilization_threshold.has_value());
  CHECK(read.gpu_label.empty());
  CHECK(read.warnings.size() == (warns ? 4 : 0));
}

TEST_CASE_METHOD(Cluster, "a call that says what the only group is may not time out") {
  const std::string rpc = GENERATE("Refresh", "NodeGroups", "NodeGroupTargetSize", "NodeGroupNodes",
                                   "NodeGroupTemplateNodeInfo", "NodeGroupGetOptions", "GPULabel");
  plugin.failures[rpc] = absl::DeadlineExceededError("");
  const absl::Status error = Read().status();
  CHECK(absl::IsDeadlineExceeded(error));
  CHECK(Says(error, plugin.server->Address() + ": " + rpc));
}

TEST_CASE_METHOD(Cluster, "a price or a claim that times out is named, and done without") {
  const std::string rpc = GENERATE("NodeGroupForNode", "PricingNodePrice");
  nodes.push_back(Machine("stranger"));
  plugin.failures[rpc] = absl::DeadlineExceededError("");
  const ProviderGroups read = Read().value();
  CHECK(read.groups.at(0).members == Names{"n1", "n2"});
  CHECK(Says(absl::UnknownError(read.warnings.at(0)), plugin.server->Address() + ": " + rpc));
}

TEST_CASE_METHOD(Cluster, "a plugin that dies before an optional call is reported") {
  for (const char* rpc : {"GPULabel", "NodeGroups"})
    plugin.failures[rpc] = absl::UnavailableError("gone");
  const absl::Status error = Read().status();
  CHECK(absl::IsUnavailable(error));
  CHECK(Says(error, "GPULabel"));
}

TEST_CASE_METHOD(Cluster, "a price of zero is unknown, and a member's price will do") {
  CHECK_FALSE(GroupA().price_per_hour.has_value());
  plugin.price = [](const NodeRef& node) { return node.name == "n1" ? 0.5 : 0; };
  CHECK(GroupA().price_per_hour == 0.5);
}

TEST_CASE_METHOD(Cluster, "a thin template is filled in from members") {
  SECTION("no capacity") { a.node_template = kube::Node{.meta = {.name = "thin"}}; }
  SECTION("no allocatable, and a random host name") {
    a.node_template = Machine("thin", {{"kubernetes.io/hostname", "x7f3"}});
    a.node_template->allocatable.clear();
  }
  const kube::Node node = GroupA().node_template.value();
  CHECK(node.allocatable == nodes[0].allocatable);
  CHECK(node.meta.labels == kube::Labels{{"pool", "a"}});
}

TEST_CASE("a plugin that answers every call with nothing has a group that cannot grow") {
  Replies replies = {{"NodeGroups", Bytes(1, Bytes(1, "a") + Varint(3, 5))}};
  for (const char* rpc : {"Refresh", "NodeGroupTargetSize", "NodeGroupNodes", "GPULabel",
                          "NodeGroupTemplateNodeInfo", "NodeGroupGetOptions"}) {
    replies[rpc] = "";
  }
  const RawPlugin plugin(replies);
  const auto read = ReadGroups(*Connect(plugin.Address()), {},
                               {.provider = {.defaults = {.utilization_threshold = 0.3}}});
  CHECK_FALSE(read.value().groups.at(0).node_template.has_value());
  CHECK(read->warnings.empty());
  CHECK(plugin.LastRequest("NodeGroupGetOptions").find(Double(1, 0.3)) != std::string::npos);
}

TEST_CASE_METHOD(Cluster, "a wrong answer stops its group alone, with the address and the call") {
  std::string rpc = "NodeGroups";
  SECTION("a negative minimum") { plugin.groups[0].min_size = -1; }
  SECTION("a minimum above the maximum") { plugin.groups[0].min_size = 11; }
  SECTION("a negative target") {
    rpc = "NodeGroupTargetSize";
    a.target = -1;
  }
  SECTION("a template with a negative capacity") {
    rpc = "NodeGroupTemplateNodeInfo";
    a.node_template->capacity["cpu"] = kube::Quantity::FromValue(-4);
  }
  const absl::Status error = Read().status();
  CHECK(Says(error, plugin.server->Address() + ": " + rpc));
  CHECK(Says(error, "wrong answer"));

  plugin.AddGroup("b", 0);
  const ProviderGroups read = Read().value();
  CHECK(Says(absl::UnknownError(read.groups.at(0).backoff), rpc));
  CHECK(read.groups.at(1).backoff.empty());
  CHECK(Says(absl::UnknownError(read.warnings.at(0)), "wrong answer"));
}

TEST_CASE_METHOD(Cluster, "a wrong answer that the group can do without is set aside") {
  SECTION("a group twice") { plugin.groups.push_back({.id = "a", .max_size = 20}); }
  SECTION("a group with no ID") { plugin.AddGroup("", 0); }
  SECTION("a threshold that is not a number") {
    a.options = cloudprovider::GroupOptions{.utilization_threshold = std::nan("")};
  }
  SECTION("an impossible price") {
    const double price = GENERATE(std::nan(""), HUGE_VAL, -1.0);
    plugin.price = [price](const NodeRef&) { return price; };
  }
  const ProviderGroups read = Read().value();
  REQUIRE(read.groups.size() == 1);
  const NodeGroup& group = read.groups[0];
  CHECK(group.backoff.empty());
  CHECK(group.max_size == 10);
  CHECK(group.utilization_threshold.value_or(0.5) == 0.5);
  CHECK_FALSE(group.price_per_hour.has_value());
  CHECK(Says(absl::UnknownError(read.warnings.at(0)), "wrong answer"));
}

TEST_CASE_METHOD(Cluster, "a target that no cluster could reach is charged, and not planned onto") {
  a.target = 2'000'000'000;
  const NodeGroup group = GroupA();
  CHECK(group.upcoming == 0);
  CHECK(group.doubtful > 1'000'000'000);
  CHECK_FALSE(group.backoff.empty());
}

}  // namespace
}  // namespace plimsoll::testing

// The client against plugins, and the server against clients, that speak one wire form in raw
// bytes.
#include <fstream>
#include <iterator>

#include "kube/manifest/loader.h"
#include "tests/cloudprovider/raw_peer.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using cloudprovider::Group;
using cloudprovider::GroupOptions;
using cloudprovider::Instance;
using cloudprovider::NodeRef;

constexpr int64_t kNanos = 1'000'000'000;

std::string Entry(int field, const std::string& key, const std::string& value) {
  return Bytes(field, Bytes(1, key) + Bytes(2, value));
}

std::string NodeWithCpu(const std::string& cpu) { return Bytes(3, Entry(1, "cpu", Bytes(1, cpu))); }

GroupOptions SomeOptions() {
  return {0.25, 0.75, absl::Seconds(60), absl::Seconds(120), absl::Milliseconds(1500), true, true};
}

// SomeOptions on the wire.
std::string OptionFields(bool old_form, bool new_form) {
  const std::string old_times = Bytes(3, Varint(1, 60 * kNanos)) +
                                Bytes(4, Varint(1, 120 * kNanos)) +
                                Bytes(5, Varint(1, 3 * kNanos / 2));
  const std::string new_times = Bytes(8, Varint(1, 60)) + Bytes(9, Varint(1, 120)) +
                                Bytes(10, Varint(1, 1) + Varint(2, kNanos / 2));
  return Double(1, 0.25) + Double(2, 0.75) + (old_form ? old_times : "") + Varint(6, 1) +
         Varint(7, 1) + (new_form ? new_times : "");
}

// From second 100 to second 160, in two fields from `first`.
std::string Period(int first, const std::string& nanos = "") {
  return Bytes(first, Varint(1, 100) + nanos) + Bytes(first + 1, Varint(1, 160) + nanos);
}

// Overrides what a plugin must, and some calls whose answers show what the server was sent.
class Echo final : public cloudprovider::CloudProvider {
 public:
  absl::StatusOr<std::vector<Group>> NodeGroups() override {
    return std::vector<Group>{{"a", 1, 5, "note"}};
  }
  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) override {
    return node.labels.empty() ? std::nullopt : std::optional(Group{node.labels.at("pool")});
  }
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override {
    return static_cast<int32_t>(group.size());
  }
  absl::StatusOr<std::vector<Instance>> Instances(const std::string& group) override {
    return std::vector<Instance>{
        {group, Instance::State::kCreating, cloudprovider::InstanceError{"Sold", "out", true}}};
  }
  absl::Status IncreaseSize(const std::string& group, int32_t delta) override {
    return absl::AbortedError(group + std::to_string(delta));
  }
  absl::Status DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) override {
    return absl::AbortedError(group + nodes.at(0).provider_id);
  }
  absl::StatusOr<kube::Node> Template(const std::string&) override { return node_template; }
  absl::StatusOr<GroupOptions> Options(const std::string&, const GroupOptions& given) override {
    return given;
  }
  absl::StatusOr<double> NodePrice(const NodeRef&, absl::Time start, absl::Time end) override {
    return absl::ToDoubleSeconds(end - start);
  }
  absl::StatusOr<double> PodPrice(const kube::Pod& pod, absl::Time start, absl::Time end) override {
    const auto cpus = static_cast<double>(pod.spec.containers.at(0).requests.at("cpu").Value());
    return cpus * absl::ToDoubleSeconds(end - start);
  }
  absl::StatusOr<std::string> GpuLabel() override { return std::string("gpu"); }
  absl::StatusOr<std::vector<std::string>> GpuTypes() override {
    return std::vector<std::string>{"t4"};
  }

  kube::Node node_template = Machine("template");
};

struct ServedEcho {
  absl::StatusOr<std::string> Call(const std::string& rpc, const std::string& request = "") const {
    return RawCall(server->Address(), rpc, request);
  }

  Echo echo;
  std::unique_ptr<cloudprovider::PluginServer> server =
      cloudprovider::ServePlugin(echo, {.address = "127.0.0.1:0"}).value();
};

TEST_CASE("a Go plugin's template is the Node that it was made from, and survives our server") {
  std::ifstream file(PLIMSOLL_TEST_DATA "/vectors/template-node-response.bin", std::ios::binary);
  const RawPlugin plugin(Replies{
      {"NodeGroupTemplateNodeInfo", std::string(std::istreambuf_iterator<char>(file), {})}});
  const kube::Node want =
      kube::LoadManifests({PLIMSOLL_TEST_DATA "/vectors/template-node.json"})->objects.nodes.at(0);
  CHECK(Connect(plugin.Address())->Template("gpu").value() == want);

  ServedEcho served;
  served.echo.node_template = want;
  CHECK(Connect(served.server->Address())->Template("gpu").value() == want);
}

TEST_CASE("the client reads a template in either form, the new one first") {
  const std::string reply = GENERATE(Bytes(1, NodeWithCpu("8")), Bytes(2, NodeWithCpu("8")),
                                     Bytes(1, NodeWithCpu("2")) + Bytes(2, NodeWithCpu("8")));
  const RawPlugin plugin(Replies{{"NodeGroupTemplateNodeInfo", reply}});
  const kube::Node node = Connect(plugin.Address())->Template("a").value();
  CHECK(node.capacity.at("cpu").Value() == 8);
  CHECK(node.ready);  // Though it has no conditions.
}

TEST_CASE("the client sends defaults in both forms, and reads either, the new one first") {
  const std::string fields = GENERATE(OptionFields(true, false), OptionFields(false, true),
                                      Bytes(3, Varint(1, 7)) + OptionFields(false, true));
  const RawPlugin plugin(Replies{{"NodeGroupGetOptions", Bytes(1, fields)}});
  CHECK(Connect(plugin.Address())->Options("a", SomeOptions()).value() == SomeOptions());
  CHECK(plugin.LastRequest("NodeGroupGetOptions") ==
        Bytes(1, "a") + Bytes(2, OptionFields(true, true)));
}

TEST_CASE("the client asks for prices in both forms") {
  const RawPlugin plugin(
      Replies{{"PricingNodePrice", Double(1, 0.5)}, {"PricingPodPrice", Double(1, 2)}});
  const auto client = Connect(plugin.Address());
  const absl::Time start = absl::FromUnixSeconds(100);
  const absl::Time end = absl::FromUnixSeconds(160);
  const std::string old_period = Period(2, Varint(2, 0));

  CHECK(client->NodePrice({"id", "n", {{"k", "v"}}}, start, end).value() == 0.5);
  CHECK(plugin.LastRequest("PricingNodePrice") ==
        Bytes(1, Bytes(1, "id") + Bytes(2, "n") + Entry(3, "k", "v")) + old_period + Period(4));

  kube::Pod pod{.meta = {.name = "web", .namespace_name = "shop"}};
  pod.spec.containers = {{.requests = {{"cpu", kube::Quantity::FromMilli(500)}}}};
  const std::string bytes = Bytes(1, Bytes(1, "web") + Bytes(3, "shop")) +
                            Bytes(2, Bytes(2, Bytes(8, Entry(2, "cpu", Bytes(1, "500m")))));
  CHECK(client->PodPrice(pod, start, end).value() == 2);
  CHECK(plugin.LastRequest("PricingPodPrice") ==
        Bytes(1, bytes) + old_period + Bytes(4, bytes) + Period(5));
}

TEST_CASE("the client's mutations put the group in field 2") {
  const RawPlugin plugin(Replies{{"NodeGroupIncreaseSize", ""},
                                 {"NodeGroupDecreaseTargetSize", ""},
                                 {"NodeGroupDeleteNodes", ""},
                                 {"Cleanup", ""}});
  const auto client = Connect(plugin.Address());
  CHECK(client->IncreaseSize("a", 3).ok());
  CHECK(plugin.LastRequest("NodeGroupIncreaseSize") == Varint(1, 3) + Bytes(2, "a"));
  CHECK(client->DecreaseTargetSize("a", -2).ok());
  CHECK(plugin.LastRequest("NodeGroupDecreaseTargetSize") == Varint(1, -2) + Bytes(2, "a"));
  CHECK(client->DeleteNodes("a", {{.provider_id = "id"}}).ok());
  CHECK(plugin.LastRequest("NodeGroupDeleteNodes") == Bytes(1, Bytes(1, "id")) + Bytes(2, "a"));
  CHECK(client->Cleanup().ok());
}

TEST_CASE("OK with nothing in it means no template, no options and no group") {
  const RawPlugin plugin(Replies{{"NodeGroupTemplateNodeInfo", ""},
                                 {"NodeGroupGetOptions", ""},
                                 {"NodeGroupForNode", GENERATE(std::string(), Bytes(1, ""))}});
  const auto client = Connect(plugin.Address());
  CHECK(absl::IsUnimplemented(client->Template("a").status()));
  CHECK(absl::IsUnimplemented(client->Options("a", {}).status()));
  CHECK_FALSE(client->NodeGroupForNode({.name = "n"}).value().has_value());
}

TEST_CASE("an instance has an error only if it has an error code") {
  const auto instance = [](const std::string& id, const std::string& status) {
    return Bytes(1, Bytes(1, id) + Bytes(2, status));
  };
  const RawPlugin plugin(
      Replies{{"NodeGroupNodes",
               instance("empty", Varint(1, 1) + Bytes(2, "")) + instance("future", Varint(1, 9)) +
                   instance("failed", Varint(1, 2) + Bytes(2, Bytes(1, "Sold") + Varint(3, 1)))}});
  const std::vector<Instance> want = {
      {"empty", Instance::State::kRunning},
      {"future", Instance::State::kUnspecified},
      {"failed", Instance::State::kCreating, cloudprovider::InstanceError{"Sold", "", true}}};
  CHECK(Connect(plugin.Address())->Instances("a").value() == want);
}

TEST_CASE("a template that cannot be decoded is a wrong answer, not a call that is not offered") {
  const std::string reply =
      GENERATE(std::string("\xff\xff"), Bytes(2, "\xff\xff"), Bytes(2, NodeWithCpu("lots")),
               Bytes(2, NodeWithCpu("-1")), Bytes(2, Bytes(2, Bytes(5, Bytes(3, "Sometimes")))));
  const RawPlugin plugin(Replies{{"NodeGroupTemplateNodeInfo", reply}});
  const absl::Status error = Connect(plugin.Address())->Template("a").status();
  CHECK(absl::IsDataLoss(error));
  CHECK(Says(error, plugin.Address() + ": NodeGroupTemplateNodeInfo for \"a\": wrong answer"));
}

TEST_CASE_METHOD(ServedEcho, "the server reads either form and answers in both") {
  const bool old_form = GENERATE(true, false);
  CHECK(Call("NodeGroupGetOptions", Bytes(2, OptionFields(old_form, !old_form))).value() ==
        Bytes(1, OptionFields(true, true)));
  CHECK(Call("PricingNodePrice", Period(old_form ? 2 : 4)).value() == Double(1, 60));

  const std::string pod = Bytes(2, Bytes(2, Bytes(8, Entry(2, "cpu", Bytes(1, "2")))));
  CHECK(Call("PricingPodPrice", old_form ? Bytes(1, pod) + Period(2) : Bytes(4, pod) + Period(5))
            .value() == Double(1, 120));

  echo.node_template = {.capacity = {{"cpu", kube::Quantity::FromValue(8)}}};
  const std::string node = Bytes(1, Bytes(1, "") + Bytes(3, "")) +
                           Bytes(2, Bytes(3, "") + Varint(4, 0)) +
                           Bytes(3, Entry(1, "cpu", Bytes(1, "8")) + Entry(4, "Ready", "True"));
  CHECK(Call("NodeGroupTemplateNodeInfo").value() == Bytes(1, node) + Bytes(2, node));
}

TEST_CASE_METHOD(ServedEcho, "the server's other calls have the protocol's field numbers") {
  CHECK(Call("NodeGroups").value() ==
        Bytes(1, Bytes(1, "a") + Varint(2, 1) + Varint(3, 5) + Bytes(4, "note")));
  CHECK(Call("NodeGroupForNode", Bytes(1, Entry(3, "pool", "b"))).value() ==
        Bytes(1, Bytes(1, "b")));
  CHECK(Call("NodeGroupForNode").value() == Bytes(1, ""));
  CHECK(Call("NodeGroupTargetSize", Bytes(1, "abc")).value() == Varint(1, 3));
  const std::string error = Bytes(1, "Sold") + Bytes(2, "out") + Varint(3, 1);
  CHECK(Call("NodeGroupNodes", Bytes(1, "i")).value() ==
        Bytes(1, Bytes(1, "i") + Bytes(2, Varint(1, 2) + Bytes(2, error))));
  CHECK(Call("NodeGroupIncreaseSize", Varint(1, 2) + Bytes(2, "a")).status() ==
        absl::AbortedError("a2"));
  CHECK(Call("NodeGroupDeleteNodes", Bytes(1, Bytes(1, "id")) + Bytes(2, "a")).status() ==
        absl::AbortedError("aid"));
  CHECK(absl::IsUnimplemented(Call("NodeGroupDecreaseTargetSize", Varint(1, -1)).status()));
  CHECK(Call("GPULabel").value() == Bytes(1, "gpu"));
  CHECK(Call("GetAvailableGPUTypes").value() == Entry(1, "t4", ""));
  CHECK(Connect(server->Address())->GpuTypes().value() == std::vector<std::string>{"t4"});
  CHECK(Call("Refresh").ok());
  CHECK(Call("Cleanup").ok());
}

TEST_CASE_METHOD(ServedEcho, "the server refuses bad requests before the provider sees them") {
  CHECK(absl::IsInvalidArgument(Call("NodeGroupIncreaseSize", Varint(1, -1)).status()));
  CHECK(absl::IsInvalidArgument(Call("NodeGroupDecreaseTargetSize", Varint(1, 1)).status()));
  CHECK(absl::IsInvalidArgument(Call("PricingPodPrice", Bytes(4, "\xff")).status()));
}

TEST_CASE_METHOD(ServedEcho, "the server offers health and reflection") {
  const std::string service = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider";
  const std::string serving = Varint(1, 1);
  CHECK(Call("/grpc.health.v1.Health/Check").value() == serving);
  CHECK(Call("/grpc.health.v1.Health/Check", Bytes(1, service)).value() == serving);
  const std::string listed =
      Call("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", Bytes(7, "*")).value();
  CHECK(listed.find(service) != std::string::npos);
}

}  // namespace
}  // namespace plimsoll::testing

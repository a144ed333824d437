#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cloudprovider/call_error.h"
#include "cloudprovider/grpc/channel.h"
#include "cloudprovider/grpc/limits.h"
#include "cloudprovider/grpc/messages.h"
#include "cloudprovider/grpc/objects.h"
#include "plimsoll/cloudprovider/plugin_client.h"

namespace plimsoll::cloudprovider {
namespace {

// CodeAndMessage could cut off the end of an API server's refusal, which names the missing rule.
std::string Describe(const absl::Status& status) {
  constexpr size_t kMaxRefusalBytes = 1024;
  if (!absl::StrContains(status.message(), "forbidden: User ")) return CodeAndMessage(status);
  return absl::StrCat(absl::StatusCodeToString(status.code()), ": ",
                      absl::CHexEscape(status.message().substr(0, kMaxRefusalBytes)));
}

class PluginClient final : public CloudProvider {
 public:
  PluginClient(PluginChannel channel, std::string address)
      : channel_(std::move(channel)), address_(std::move(address)) {}

  std::string Name() const override { return "plugin " + address_; }

  absl::StatusOr<std::vector<Group>> NodeGroups() override {
    pb::NodeGroupsResponse reply;
    if (auto status = Call({"NodeGroups"}, pb::NodeGroupsRequest(), reply); !status.ok()) {
      return status;
    }
    std::vector<Group> groups;
    for (const pb::NodeGroup& group : reply.nodegroups()) groups.push_back(FromWire(group));
    return groups;
  }

  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) override {
    pb::NodeGroupForNodeRequest request;
    *request.mutable_node() = ToWire(node);
    pb::NodeGroupForNodeResponse reply;
    if (auto status = Call({"NodeGroupForNode", node.name}, request, reply); !status.ok()) {
      return status;
    }
    if (reply.nodegroup().id().empty()) return std::optional<Group>();
    return std::optional(FromWire(reply.nodegroup()));
  }

  absl::StatusOr<int32_t> TargetSize(const std::string& group) override {
    const auto request = RequestFor<pb::NodeGroupTargetSizeRequest>(group);
    pb::NodeGroupTargetSizeResponse reply;
    if (auto status = Call({"NodeGroupTargetSize", group}, request, reply); !status.ok()) {
      return status;
    }
    return reply.targetsize();
  }

  absl::StatusOr<std::vector<Instance>> Instances(const std::string& group) override {
    const auto request = RequestFor<pb::NodeGroupNodesRequest>(group);
    pb::NodeGroupNodesResponse reply;
    const CallName call{"NodeGroupNodes", group};
    const absl::StatusOr<std::string> bytes = Send(call, request);
    if (!bytes.ok()) return bytes.status();
    if (auto status = DecodeToKeep(call, *bytes, reply); !status.ok()) return status;
    std::vector<Instance> instances;
    instances.reserve(reply.instances_size());
    for (const pb::Instance& instance : reply.instances()) instances.push_back(FromWire(instance));
    return instances;
  }

  absl::Status IncreaseSize(const std::string& group, int32_t delta) override {
    auto request = RequestFor<pb::NodeGroupIncreaseSizeRequest>(group);
    request.set_delta(delta);
    return Send({"NodeGroupIncreaseSize", group}, request).status();
  }

  absl::Status DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) override {
    auto request = RequestFor<pb::NodeGroupDeleteNodesRequest>(group);
    for (const NodeRef& node : nodes) *request.add_nodes() = ToWire(node);
    return Send({"NodeGroupDeleteNodes", group}, request).status();
  }

  absl::Status DecreaseTargetSize(const std::string& group, int32_t delta) override {
    auto request = RequestFor<pb::NodeGroupDecreaseTargetSizeRequest>(group);
    request.set_delta(delta);
    return Send({"NodeGroupDecreaseTargetSize", group}, request).status();
  }

  absl::Status Refresh() override {
    budget_.Reset();
    return Send({"Refresh"}, pb::RefreshRequest()).status();
  }

  absl::Status Cleanup() override { return Send({"Cleanup"}, pb::CleanupRequest()).status(); }

  absl::StatusOr<kube::Node> Template(const std::string& group) override {
    const CallName call{"NodeGroupTemplateNodeInfo", group};
    const auto request = RequestFor<pb::NodeGroupTemplateNodeInfoRequest>(group);
    pb::NodeGroupTemplateNodeInfoResponse reply;
    if (auto status = Call(call, request, reply); !status.ok()) return status;
    const std::string& bytes = TemplateIn(reply);
    if (bytes.empty()) return CallError(*this, call, absl::UnimplementedError("no template"));
    wire::Node encoded;
    if (auto status = DecodeToKeep(call, bytes, encoded); !status.ok()) return status;
    absl::StatusOr<kube::Node> node = ReadNode(encoded);
    if (!node.ok()) return WrongAnswer(*this, call, node.status().message());
    return node;
  }

  absl::StatusOr<GroupOptions> Options(const std::string& group,
                                       const GroupOptions& defaults) override {
    const CallName call{"NodeGroupGetOptions", group};
    auto request = RequestFor<pb::NodeGroupAutoscalingOptionsRequest>(group);
    *request.mutable_defaults() = ToWire(defaults);
    pb::NodeGroupAutoscalingOptionsResponse reply;
    if (auto status = Call(call, request, reply); !status.ok()) return status;
    if (!reply.has_nodegroupautoscalingoptions()) {
      return CallError(*this, call, absl::UnimplementedError("no options"));
    }
    return FromWire(reply.nodegroupautoscalingoptions());
  }

  absl::StatusOr<double> NodePrice(const NodeRef& node, absl::Time start, absl::Time end) override {
    pb::PricingNodePriceRequest request;
    *request.mutable_node() = ToWire(node);
    WritePeriod(start, end, request);
    pb::PricingNodePriceResponse reply;
    if (auto status = Call({"PricingNodePrice", node.name}, request, reply); !status.ok()) {
      return status;
    }
    return reply.price();
  }

  absl::StatusOr<double> PodPrice(const kube::Pod& pod, absl::Time start, absl::Time end) override {
    pb::PricingPodPriceRequest request;
    request.set_pod_bytes(EncodePod(pod));
    request.set_pod(request.pod_bytes());
    WritePeriod(start, end, request);
    pb::PricingPodPriceResponse reply;
    if (auto status = Call({"PricingPodPrice", pod.meta.name}, request, reply); !status.ok()) {
      return status;
    }
    return reply.price();
  }

  absl::StatusOr<std::string> GpuLabel() override {
    pb::GPULabelResponse reply;
    if (auto status = Call({"GPULabel"}, pb::GPULabelRequest(), reply); !status.ok()) return status;
    return std::string(reply.label());
  }

  absl::StatusOr<std::vector<std::string>> GpuTypes() override {
    const pb::GetAvailableGPUTypesRequest request;
    pb::GetAvailableGPUTypesResponse reply;
    if (auto status = Call({"GetAvailableGPUTypes"}, request, reply); !status.ok()) return status;
    std::vector<std::string> types;
    for (const auto& type : reply.gputypes()) types.push_back(type.first);
    std::sort(types.begin(), types.end());
    return types;
  }

 private:
  using Message = google::protobuf::Message;

  absl::StatusOr<std::string> Send(const CallName& call, const Message& request) const {
    absl::StatusOr<std::string> reply = channel_.Call(call.rpc, request.SerializeAsString());
    if (reply.ok()) return reply;
    const absl::Status& status = reply.status();
    return CallError(*this, call, absl::Status(status.code(), Describe(status)));
  }

  absl::Status Call(const CallName& call, const Message& request, Message& reply) const {
    const absl::StatusOr<std::string> bytes = Send(call, request);
    if (!bytes.ok()) return bytes.status();
    const absl::Status decoded = DecodeWithinLimits(*bytes, reply).status();
    return decoded.ok() ? decoded : WrongAnswer(*this, call, decoded.message());
  }

  // For what a caller keeps of every group.
  absl::Status DecodeToKeep(const CallName& call, const std::string& bytes, Message& out) {
    const absl::Status decoded = budget_.Decode(call, bytes, out);
    return decoded.ok() ? decoded : WrongAnswer(*this, call, decoded.message());
  }

  const PluginChannel channel_;
  const std::string address_;
  ResponseAllowance budget_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CloudProvider>> ConnectToPlugin(const PluginConfig& config) {
  absl::StatusOr<PluginChannel> channel = PluginChannel::Open(config);
  if (!channel.ok()) return channel.status();
  return std::make_unique<PluginClient>(*std::move(channel), config.address);
}

}  // namespace plimsoll::cloudprovider

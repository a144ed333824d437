#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cloudprovider/grpc/endpoint.h"
#include "cloudprovider/grpc/messages.h"
#include "cloudprovider/grpc/objects.h"
#include "cloudprovider/grpc/unix_socket.h"
#include "plimsoll/cloudprovider/plugin_server.h"
#include "plimsoll/proto/externalgrpc.grpc.pb.h"

namespace plimsoll::cloudprovider {
namespace {

using Context = grpc::ServerContext;

// How long calls in progress have to send their answers once the server stops.
constexpr std::chrono::seconds kShutdownGrace{1};

// The two libraries number their codes alike.
grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

class Service final : public pb::CloudProvider::Service {
 public:
  explicit Service(CloudProvider& provider) : provider_(provider) {}

  grpc::Status NodeGroups(Context*, const pb::NodeGroupsRequest*,
                          pb::NodeGroupsResponse* out) override {
    const auto groups = provider_.NodeGroups();
    if (!groups.ok()) return ToGrpc(groups.status());
    for (const Group& group : *groups) *out->add_nodegroups() = ToWire(group);
    return grpc::Status::OK;
  }

  grpc::Status NodeGroupForNode(Context*, const pb::NodeGroupForNodeRequest* in,
                                pb::NodeGroupForNodeResponse* out) override {
    const auto group = provider_.NodeGroupForNode(FromWire(in->node()));
    if (group.ok()) *out->mutable_nodegroup() = ToWire(group->value_or(Group()));
    return ToGrpc(group.status());
  }

  grpc::Status NodeGroupTargetSize(Context*, const pb::NodeGroupTargetSizeRequest* in,
                                   pb::NodeGroupTargetSizeResponse* out) override {
    const auto target = provider_.TargetSize(in->id());
    if (target.ok()) out->set_targetsize(*target);
    return ToGrpc(target.status());
  }

  grpc::Status NodeGroupNodes(Context*, const pb::NodeGroupNodesRequest* in,
                              pb::NodeGroupNodesResponse* out) override {
    const auto instances = provider_.Instances(in->id());
    if (!instances.ok()) return ToGrpc(instances.status());
    for (const Instance& instance : *instances) *out->add_instances() = ToWire(instance);
    return grpc::Status::OK;
  }

  grpc::Status NodeGroupIncreaseSize(Context*, const pb::NodeGroupIncreaseSizeRequest* in,
                                     pb::NodeGroupIncreaseSizeResponse*) override {
    if (in->delta() <= 0) return {grpc::StatusCode::INVALID_ARGUMENT, "delta must be positive"};
    return ToGrpc(provider_.IncreaseSize(in->id(), in->delta()));
  }

  grpc::Status NodeGroupDecreaseTargetSize(Context*,
                                           const pb::NodeGroupDecreaseTargetSizeRequest* in,
                                           pb::NodeGroupDecreaseTargetSizeResponse*) override {
    if (in->delta() >= 0) return {grpc::StatusCode::INVALID_ARGUMENT, "delta must be negative"};
    return ToGrpc(provider_.DecreaseTargetSize(in->id(), in->delta()));
  }

  grpc::Status NodeGroupDeleteNodes(Context*, const pb::NodeGroupDeleteNodesRequest* in,
                                    pb::NodeGroupDeleteNodesResponse*) override {
    std::vector<NodeRef> nodes;
    for (const pb::ExternalGrpcNode& node : in->nodes()) nodes.push_back(FromWire(node));
    return ToGrpc(provider_.DeleteNodes(in->id(), nodes));
  }

  grpc::Status Refresh(Context*, const pb::RefreshRequest*, pb::RefreshResponse*) override {
    return ToGrpc(provider_.Refresh());
  }

  grpc::Status Cleanup(Context*, const pb::CleanupRequest*, pb::CleanupResponse*) override {
    return ToGrpc(provider_.Cleanup());
  }

  grpc::Status NodeGroupTemplateNodeInfo(Context*, const pb::NodeGroupTemplateNodeInfoRequest* in,
                                         pb::NodeGroupTemplateNodeInfoResponse* out) override {
    const auto node = provider_.Template(in->id());
    if (!node.ok()) return ToGrpc(node.status());
    out->set_nodebytes(EncodeNode(*node));
    out->set_nodeinfo(out->nodebytes());
    return grpc::Status::OK;
  }

  grpc::Status NodeGroupGetOptions(Context*, const pb::NodeGroupAutoscalingOptionsRequest* in,
                                   pb::NodeGroupAutoscalingOptionsResponse* out) override {
    const auto options =
        provider_.Options(in->id(), in->has_defaults() ? FromWire(in->defaults()) : GroupOptions());
    if (options.ok()) *out->mutable_nodegroupautoscalingoptions() = ToWire(*options);
    return ToGrpc(options.status());
  }

  grpc::Status PricingNodePrice(Context*, const pb::PricingNodePriceRequest* in,
                                pb::PricingNodePriceResponse* out) override {
    const auto price = provider_.NodePrice(FromWire(in->node()), PeriodStart(*in), PeriodEnd(*in));
    if (price.ok()) out->set_price(*price);
    return ToGrpc(price.status());
  }

  grpc::Status PricingPodPrice(Context*, const pb::PricingPodPriceRequest* in,
                               pb::PricingPodPriceResponse* out) override {
    const auto pod = DecodePod(in->pod_bytes().empty() ? in->pod() : in->pod_bytes());
    if (!pod.ok()) return ToGrpc(pod.status());
    const auto price = provider_.PodPrice(*pod, PeriodStart(*in), PeriodEnd(*in));
    if (price.ok()) out->set_price(*price);
    return ToGrpc(price.status());
  }

  grpc::Status GPULabel(Context*, const pb::GPULabelRequest*, pb::GPULabelResponse* out) override {
    const auto label = provider_.GpuLabel();
    if (label.ok()) out->set_label(*label);
    return ToGrpc(label.status());
  }

  grpc::Status GetAvailableGPUTypes(Context*, const pb::GetAvailableGPUTypesRequest*,
                                    pb::GetAvailableGPUTypesResponse* out) override {
    const auto types = provider_.GpuTypes();
    if (!types.ok()) return ToGrpc(types.status());
    for (const std::string& type : *types) (*out->mutable_gputypes())[type] = {};
    return grpc::Status::OK;
  }

 private:
  CloudProvider& provider_;
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(
    const std::optional<TlsFiles>& files) {
  if (!files) return grpc::InsecureServerCredentials();
  const absl::StatusOr<Pems> pems = ReadPems(*files);
  if (!pems.ok()) return pems.status();
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = pems->cacert;
  tls.pem_key_cert_pairs.push_back({pems->key, pems->cert});
  return grpc::SslServerCredentials(tls);
}

class RunningServer final : public PluginServer {
 public:
  explicit RunningServer(CloudProvider& provider) : service_(provider) {}

  ~RunningServer() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  }

  bool Listen(const Endpoint& address, const std::shared_ptr<grpc::ServerCredentials>& tls) {
    // gRPC has only process-wide switches for these.
    static std::once_flag once;
    std::call_once(once, [] {
      grpc::EnableDefaultHealthCheckService(true);
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    });
    address_ = address;
    if (address_.name.empty()) address_.name = "[::]";
    grpc::ServerBuilder builder;
    // Two plugins on one port would each get some of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    int port = 0;
    // gRPC would count the slashes of unix:// against the length of the path.
    builder.AddListeningPort(
        address_.kind == Endpoint::Kind::kUnix ? "unix:" + address_.name : address_.ToString(), tls,
        &port);
    builder.RegisterService(&service_);
    server_ = builder.BuildAndStart();
    if (!server_) return false;
    address_.port = static_cast<uint16_t>(port);
    server_->GetHealthCheckService()->SetServingStatus(pb::CloudProvider::service_full_name(),
                                                       true);
    return true;
  }

  std::string Address() const override { return address_.ToString(); }

 private:
  Service service_;
  Endpoint address_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<PluginServer>> ServePlugin(CloudProvider& provider,
                                                          const PluginServerOptions& options) {
  const absl::StatusOr<Endpoint> address = ParseListenAddress(options.address);
  if (!address.ok()) return address.status();
  const auto credentials = Credentials(options.tls);
  if (!credentials.ok()) return credentials.status();
  const std::string failure = absl::StrCat("cannot listen on ", options.address, ": ");
  if (address->kind == Endpoint::Kind::kUnix) {
    if (const absl::Status free = CheckSocketIsFree(address->name); !free.ok())
      return absl::UnavailableError(absl::StrCat(failure, free.message()));
  }
  auto server = std::make_unique<RunningServer>(provider);
  if (server->Listen(*address, *credentials)) return server;
  return absl::UnavailableError(
      absl::StrCat(failure, "the address is in use or is not this machine's",
                   options.tls ? ", or the key does not suit the certificate" : ""));
}

}  // namespace plimsoll::cloudprovider

#include "cloudprovider/grpc/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "cloudprovider/grpc/endpoint.h"
#include "cloudprovider/grpc/limits.h"

namespace plimsoll::cloudprovider {
namespace {

constexpr char kService[] = "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/";
constexpr int kMaxReconnectMillis = 5000;

// The target is a URI: the scheme keeps a host from passing for one, and a zone's % is escaped.
std::string TargetOf(const Endpoint& peer) {
  if (peer.kind != Endpoint::Kind::kTcp) return peer.ToString();
  return "dns:///" + absl::StrReplaceAll(peer.ToString(), {{"%", "%25"}});
}

grpc::ChannelArguments Arguments(const Endpoint& peer) {
  grpc::ChannelArguments arguments;
  // The name that grpc-go wants in the certificate of a server on a socket.
  if (peer.kind != Endpoint::Kind::kTcp)
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  // IncreaseSize is not idempotent, and a service config from DNS could ask for retries.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // An https_proxy is meant for the world outside, and a plugin is nearby.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // By default a plugin that was down for long is tried again only after two minutes.
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kMaxReconnectMillis);
  // Otherwise a new channel inherits the back-off of an old one to the same address.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetMaxReceiveMessageSize(kMaxReplyMebibytes << 20);
  return arguments;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(const PluginConfig& config) {
  if (!config.tls) return grpc::InsecureChannelCredentials();
  const absl::StatusOr<Pems> pems = ReadClientPems(*config.tls);
  if (!pems.ok()) return pems.status();
  return grpc::SslCredentials(
      {.pem_root_certs = pems->cacert, .pem_private_key = pems->key, .pem_cert_chain = pems->cert});
}

absl::StatusOr<std::string> Flatten(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  if (!buffer.DumpToSingleSlice(&slice).ok())
    return absl::DataLossError("the reply has no message");
  return std::string(slice.begin(), slice.end());
}

}  // namespace

PluginChannel::PluginChannel(std::shared_ptr<grpc::Channel> channel, absl::Duration timeout)
    : channel_(std::move(channel)), timeout_(timeout) {}

absl::StatusOr<PluginChannel> PluginChannel::Open(const PluginConfig& config) {
  const absl::StatusOr<Endpoint> peer = ParsePeerAddress(config.address);
  if (!peer.ok()) return peer.status();
  if (config.timeout <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError("timeout: must be positive");
  }
  const auto credentials = Credentials(config);
  if (!credentials.ok()) return credentials.status();
  return PluginChannel(grpc::CreateCustomChannel(TargetOf(*peer), *credentials, Arguments(*peer)),
                       config.timeout);
}

absl::StatusOr<std::string> PluginChannel::Call(const std::string& rpc,
                                                const std::string& request) const {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + timeout_));
  const grpc::Slice slice(request);
  const std::string method = kService + rpc;
  grpc::CompletionQueue queue;
  grpc::ByteBuffer reply;
  grpc::Status status;
  const auto call = grpc::GenericStub(channel_).PrepareUnaryCall(
      &context, method, grpc::ByteBuffer(&slice, 1), &queue);
  call->StartCall();
  call->Finish(&reply, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);

  if (status.ok()) return Flatten(reply);
  // The two libraries number their codes alike.
  const absl::Status error(static_cast<absl::StatusCode>(status.error_code()),
                           status.error_message());
  if (absl::IsDeadlineExceeded(error)) {
    return absl::DeadlineExceededError("no answer, with a grpc_timeout of " +
                                       absl::FormatDuration(timeout_));
  }
  // gRPC has no code of its own for this, and a plugin's words differ in their limit.
  const bool oversized =
      absl::IsResourceExhausted(error) &&
      absl::StrContains(error.message(), absl::StrCat("vs. ", kMaxReplyMebibytes << 20, ")"));
  return oversized ? OversizedReply() : error;
}

absl::Status OversizedReply() {
  return absl::ResourceExhaustedError(
      absl::StrCat("the reply is larger than the limit of ", kMaxReplyMebibytes, " MiB"));
}

}  // namespace plimsoll::cloudprovider

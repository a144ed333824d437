#include "tests/cloudprovider/raw_peer.h"

#include <google/protobuf/unknown_field_set.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <bit>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/synchronization/notification.h"

namespace plimsoll::testing {
namespace {

using Fields = google::protobuf::UnknownFieldSet;

constexpr char kService[] = "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/";

std::string Encoded(const Fields& fields) {
  std::string bytes;
  if (!fields.SerializeToString(&bytes)) bytes.clear();
  return bytes;
}

grpc::ByteBuffer ToBuffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

std::string FromBuffer(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  return buffer.DumpToSingleSlice(&slice).ok() ? std::string(slice.begin(), slice.end()) : "";
}

}  // namespace

std::string Varint(int field, int64_t value) {
  Fields fields;
  fields.AddVarint(field, value);
  return Encoded(fields);
}

std::string Double(int field, double value) {
  Fields fields;
  fields.AddFixed64(field, std::bit_cast<uint64_t>(value));
  return Encoded(fields);
}

std::string Bytes(int field, const std::string& value) {
  Fields fields;
  fields.AddLengthDelimited(field, value);
  return Encoded(fields);
}

absl::StatusOr<std::string> RawCall(const std::string& address, const std::string& method,
                                    const std::string& request) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  const std::string path = method.starts_with('/') ? method : kService + method;
  const grpc::ByteBuffer sent = ToBuffer(request);
  grpc::ClientContext context;
  grpc::ByteBuffer reply;
  grpc::Status status;
  absl::Notification done;
  stub.UnaryCall(&context, path, {}, &sent, &reply, [&](grpc::Status result) {
    status = std::move(result);
    done.Notify();
  });
  done.WaitForNotification();
  if (status.ok()) return FromBuffer(reply);
  return absl::Status(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
}

class RawPlugin::Service final : public grpc::CallbackGenericService {
 public:
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    return new Exchange(*this, context->method().substr(sizeof(kService) - 1));
  }

  RawPlugin::Handler handler;
  std::mutex mutex;
  std::map<std::string, std::string> requests;
  int port = 0;
  std::unique_ptr<grpc::Server> server;

 private:
  class Exchange final : public grpc::ServerGenericBidiReactor {
   public:
    Exchange(Service& service, std::string rpc) : service_(service), rpc_(std::move(rpc)) {
      StartRead(&buffer_);
    }

    // The server's Shutdown waits for every exchange to finish.
    void OnReadDone(bool /*ok*/) override { std::thread(&Exchange::Answer, this).detach(); }
    void OnDone() override { delete this; }

   private:
    void Answer() {
      const std::string request = FromBuffer(buffer_);
      {
        const std::lock_guard lock(service_.mutex);
        service_.requests[rpc_] = request;
      }
      const absl::StatusOr<std::string> reply = service_.handler(rpc_, request);
      if (!reply.ok()) {
        return Finish({static_cast<grpc::StatusCode>(reply.status().code()),
                       std::string(reply.status().message())});
      }
      buffer_ = ToBuffer(*reply);
      StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
    }

    Service& service_;
    std::string rpc_;
    grpc::ByteBuffer buffer_;
  };
};

RawPlugin::RawPlugin(Replies replies)
    : RawPlugin(
          Handler([fixed = std::move(replies)](const std::string& rpc,
                                               const std::string&) -> absl::StatusOr<std::string> {
            const auto reply = fixed.find(rpc);
            if (reply == fixed.end()) return absl::UnimplementedError("");
            return reply->second;
          })) {}

RawPlugin::RawPlugin(Handler handler) : service_(std::make_unique<Service>()) {
  service_->handler = std::move(handler);
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &service_->port);
  builder.RegisterCallbackGenericService(service_.get());
  service_->server = builder.BuildAndStart();
}

RawPlugin::~RawPlugin() { service_->server->Shutdown(); }

std::string RawPlugin::Address() const { return "127.0.0.1:" + std::to_string(service_->port); }

std::string RawPlugin::LastRequest(const std::string& rpc) const {
  const std::lock_guard lock(service_->mutex);
  return service_->requests[rpc];
}

}  // namespace plimsoll::testing

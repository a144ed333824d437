#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "plimsoll/cloudprovider/plugin_client.h"

namespace grpc {
class Channel;
}

namespace plimsoll::cloudprovider {

// Carries encoded calls to one plugin. Thread-safe.
//
// gRPC's typed stubs report a reply that they cannot parse as UNIMPLEMENTED, which would pass for
// an optional call that is not offered. So this assigns in bytes, and its caller parses.
class PluginChannel {
 public:
  static absl::StatusOr<PluginChannel> Open(const PluginConfig& config);

  // Sends `request` once. An error has gRPC's code, and its message may be the plugin's raw text.
  absl::StatusOr<std::string> Call(const std::string& rpc, const std::string& request) const;

 private:
  PluginChannel(std::shared_ptr<grpc::Channel> channel, absl::Duration timeout);

  std::shared_ptr<grpc::Channel> channel_;
  absl::Duration timeout_;
};

// The error of a call whose reply was too large to take in.
absl::Status OversizedReply();

}  // namespace plimsoll::cloudprovider

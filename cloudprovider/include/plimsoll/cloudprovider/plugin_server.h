// Turns any CloudProvider into an externalgrpc plugin.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "plimsoll/cloudprovider/cloud_provider.h"
#include "plimsoll/cloudprovider/tls.h"

namespace plimsoll::cloudprovider {

struct PluginServerOptions {
  // HOST:PORT, where port 0 takes any free port, or unix:///PATH. A socket file that no server is
  // listening on is replaced, and the file is removed when the server stops.
  std::string address = "127.0.0.1:8086";
  std::optional<TlsFiles> tls;  // Absent: plaintext, and any caller is served.
};

// Serves on threads of its own, with gRPC reflection and health. Destroying it stops it, and waits
// for the provider's calls in progress to return.
class PluginServer {
 public:
  virtual ~PluginServer() = default;

  // As a client would give it, with the port that was bound.
  virtual std::string Address() const = 0;
};

// `provider` must outlive the server. Bad `options` are InvalidArgument, and an address that cannot
// be bound, such as one in use, is Unavailable.
absl::StatusOr<std::unique_ptr<PluginServer>> ServePlugin(CloudProvider& provider,
                                                          const PluginServerOptions& options);

}  // namespace plimsoll::cloudprovider

// A CloudProvider that is an externalgrpc plugin in another process.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "plimsoll/cloudprovider/cloud_provider.h"
#include "plimsoll/cloudprovider/tls.h"

namespace plimsoll::cloudprovider {

struct PluginConfig {
  std::string address;          // HOST:PORT, unix:///PATH, or another form in docs/plugins.md.
  std::optional<TlsFiles> tls;  // Absent: plaintext.
  absl::Duration timeout = absl::Seconds(5);  // For each call.
};

// Reads Cluster Autoscaler's cloud-config file for externalgrpc. A failure is InvalidArgument, and
// names the file and the key.
absl::StatusOr<PluginConfig> LoadPluginConfig(const std::string& path);

// Connects at the first call, so it fails only on a bad `config`, with InvalidArgument.
//
// No call is ever retried, and no proxy is used. An error names the address and the call, and keeps
// its gRPC code. A reply over 64 MiB is ResourceExhausted, and one that cannot be decoded, or is
// past another limit in docs/plugins.md, is DataLoss. A reply that lacks its template or options is
// Unimplemented.
absl::StatusOr<std::unique_ptr<CloudProvider>> ConnectToPlugin(const PluginConfig& config);

}  // namespace plimsoll::cloudprovider

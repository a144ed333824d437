// The address and the certificates of either end of a connection.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "plimsoll/cloudprovider/tls.h"

namespace plimsoll::cloudprovider {

struct HostAndPort {
  std::string host;  // May be empty. An IPv6 address keeps its brackets.
  uint16_t port = 0;
};

// Failures here are InvalidArgument, and begin with the name of the setting.
absl::StatusOr<HostAndPort> SplitAddress(const std::string& address);

// The same for an address to call, which needs a real port. No host means this machine.
absl::StatusOr<HostAndPort> SplitPeerAddress(const std::string& address);

struct Pems {
  std::string cert;
  std::string key;
  std::string cacert;
};

absl::StatusOr<Pems> ReadPems(const TlsFiles& files);

// The same, but a client may have neither `cert` nor `key`.
absl::StatusOr<Pems> ReadClientPems(const TlsFiles& files);

}  // namespace plimsoll::cloudprovider

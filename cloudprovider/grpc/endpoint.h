// The address and the certificates of either end of a connection.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "plimsoll/cloudprovider/tls.h"

namespace plimsoll::cloudprovider {

struct Endpoint {
  enum class Kind : uint8_t { kTcp, kUnix, kUnixAbstract };

  // HOST:PORT, unix:///ABSOLUTE, unix:RELATIVE or unix-abstract:NAME.
  std::string ToString() const;

  Kind kind = Kind::kTcp;
  std::string name;  // A socket's path, or a host, which may be empty. IPv6 keeps its brackets.
  uint16_t port = 0;
};

// An address to listen on. Failures here are InvalidArgument, and begin with the name of the
// setting.
absl::StatusOr<Endpoint> ParseListenAddress(const std::string& address);

// An address to call, which may also have grpc-go's schemes dns and passthrough. It needs a real
// port, and no host means this machine.
absl::StatusOr<Endpoint> ParsePeerAddress(const std::string& address);

struct Pems {
  std::string cert;
  std::string key;
  std::string cacert;
};

absl::StatusOr<Pems> ReadPems(const TlsFiles& files);

// The same, but a client may have neither `cert` nor `key`.
absl::StatusOr<Pems> ReadClientPems(const TlsFiles& files);

}  // namespace plimsoll::cloudprovider

#pragma once

#include <string>

namespace plimsoll::cloudprovider {

// Paths of the PEM files for one end of a TLS connection. They are read once. A server needs all
// three. A client with `cacert` alone verifies the server, and shows no certificate.
struct TlsFiles {
  std::string cert;
  std::string key;
  std::string cacert;  // The only authority that is trusted to vouch for the other end.
};

}  // namespace plimsoll::cloudprovider

// Either end of the protocol in bare bytes, so that tests do not lean on our own .proto files.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace plimsoll::testing {

// One encoded field each. A message is its fields in a row.
std::string Varint(int field, int64_t value);
std::string Double(int field, double value);
std::string Bytes(int field, const std::string& value);

// `method` is "/PACKAGE.SERVICE/RPC", or the bare name of one of the plugin's RPCs.
absl::StatusOr<std::string> RawCall(const std::string& address, const std::string& method,
                                    const std::string& request);

using Replies = std::map<std::string, std::string>;  // By RPC.

// Serves on loopback.
class RawPlugin {
 public:
  // Each call has a thread of its own, so a handler may block.
  using Handler = std::function<absl::StatusOr<std::string>(const std::string& rpc,
                                                            const std::string& request)>;

  explicit RawPlugin(Handler handler);
  // Gives each RPC a fixed reply. Any other is UNIMPLEMENTED.
  explicit RawPlugin(Replies replies);
  ~RawPlugin();

  std::string Address() const;
  std::string LastRequest(const std::string& rpc) const;

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace plimsoll::testing

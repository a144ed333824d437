// Bounds on what a plugin may send. Two bytes on the wire can take a hundred in memory, so a reply
// is measured before it is decoded.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloudprovider/call_error.h"

namespace google::protobuf {
class Message;
}

namespace plimsoll::cloudprovider {

inline constexpr int kMaxReplyMebibytes = 64;
inline constexpr int64_t kMaxGroups = 10'000;
inline constexpr int64_t kMaxInstances = 1'000'000;
inline constexpr int64_t kMaxEntries = 100'000;   // In the lists and maps of any other message.
inline constexpr int64_t kMaxFields = 8'000'000;  // At any depth, unknown ones included.

inline constexpr int kMaxRoundMebibytes = 256;
inline constexpr int64_t kMaxRoundEntries = 2'000'000;

// Decodes `bytes` into `out`, and returns how many entries its lists and maps have. A failure is
// ResourceExhausted past a limit, and otherwise InvalidArgument.
absl::StatusOr<int64_t> DecodeWithinLimits(const std::string& bytes,
                                           google::protobuf::Message& out);

// Bounds the instance lists and templates of all groups together, since a caller keeps them all
// from one Refresh to the next. Thread-safe.
class ResponseAllowance {
 public:
  // DecodeWithinLimits, with the reply counted in place of the last one to the same call. One that
  // fails counts nothing.
  absl::Status Decode(const CallName& call, const std::string& bytes,
                      google::protobuf::Message& out);
  void Reset();

 private:
  struct Size {
    int64_t bytes = 0;
    int64_t entries = 0;
  };

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Size> replies_;
  Size total_;
};

}  // namespace plimsoll::cloudprovider

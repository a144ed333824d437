// How a failed call to a provider is worded, and what it says of the call's effect.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::cloudprovider {

struct CallName {
  const char* rpc;      // As the protocol spells it.
  std::string subject;  // The group or node that it is about, if any.
};

// Reads: NOT_FOUND: no such group. Safe to show, whatever the plugin wrote.
inline std::string CodeAndMessage(const absl::Status& status) {
  const std::string message = Printable(std::string(status.message()));
  return absl::StrCat(absl::StatusCodeToString(status.code()), message.empty() ? "" : ": ",
                      message);
}

// Reads: plugin localhost:8086: NodeGroupNodes for "pool-a": ...
inline absl::Status CallError(const CloudProvider& provider, const CallName& call,
                              const absl::Status& cause) {
  const std::string subject = call.subject.empty() ? "" : " for " + Quote(call.subject);
  return {cause.code(),
          absl::StrCat(provider.Name(), ": ", call.rpc, subject, ": ", cause.message())};
}

inline absl::Status WrongAnswer(const CloudProvider& provider, const CallName& call,
                                absl::string_view why) {
  return CallError(provider, call, absl::DataLossError(absl::StrCat("wrong answer: ", why)));
}

// Whether an error may have come from the connection and not from the provider, which may then
// have acted on the call, or may yet.
inline bool IsNoAnswer(const absl::Status& status) {
  return absl::IsDeadlineExceeded(status) || absl::IsUnavailable(status) ||
         absl::IsCancelled(status) || absl::IsDataLoss(status) ||
         (absl::IsInternal(status) && absl::StrContains(status.message(), "RST_STREAM"));
}

// A Go plugin that returns a plain "Not implemented" error sends it as UNKNOWN.
inline bool SaysNotImplemented(const absl::Status& error) {
  return absl::IsUnimplemented(error) ||
         absl::StrContains(absl::AsciiStrToLower(error.message()), "implemented");
}

}  // namespace plimsoll::cloudprovider

// One function for each parser. It takes any bytes, and throws if a property does not hold.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"

namespace plimsoll::fuzz {

void FuzzCel(std::string_view input);
void FuzzDuration(std::string_view input);
void FuzzLedger(std::string_view input);
void FuzzManifest(std::string_view input);
void FuzzQuantity(std::string_view input);
void FuzzSelector(std::string_view input);
void FuzzTemplateNode(std::string_view input);
void FuzzWatch(std::string_view input);

inline void Expect(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

inline void ExpectPrintable(absl::string_view message) {
  Expect(!message.empty() && std::all_of(message.begin(), message.end(), absl::ascii_isprint),
         "a message is one line that is safe for a terminal");
}

inline void ExpectRefusal(const absl::Status& status, absl::StatusCode code) {
  Expect(status.code() == code, "a refusal has the documented code");
  ExpectPrintable(status.message());
}

}  // namespace plimsoll::fuzz

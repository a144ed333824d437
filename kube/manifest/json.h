#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "kube/document/field.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/object_set.h"

namespace plimsoll::kube {

// How many bytes past the end of its text the parser may read. Their values do not matter.
inline constexpr size_t kJsonPadding = 64;
struct JsonOptions {
  int threads = 1;
  size_t room = kMaxObjects;  // What earlier input has left of that limit.
  // A List is parsed a run of items at a time. A run and its DOM should stay in a core's cache.
  size_t run_bytes = size_t{64} << 10;
};

// Decodes any number of JSON documents, one after another. Text that is not JSON is DataLoss, and
// a bad object or a passed limit is InvalidArgument. The result, or the error, is the same for any
// `threads`.
absl::StatusOr<ObjectSet> ReadJson(std::string_view padded_text, Origin origin,
                                   const JsonOptions& options);

class JsonDecoder;

// Decodes short documents one at a time, far faster than ReadJson would for each.
class ShortJsonReader {
 public:
  static constexpr size_t kMostBytes = JsonOptions().run_bytes / 2;

  ShortJsonReader();
  ~ShortJsonReader();

  // After a failure `object_set` may hold a part of the document.
  absl::Status Add(std::string_view padded_text, Origin origin, ObjectSet& object_set);

 private:
  std::unique_ptr<JsonDecoder> decoder_;
};

// The refusal of input that has more than kMaxObjects.
absl::Status TooManyObjects(Origin origin);

}  // namespace plimsoll::kube

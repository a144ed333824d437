#pragma once

#include <nlohmann/json_fwd.hpp>
#include <utility>

#include "absl/functional/function_ref.h"

namespace plimsoll::cli {

using Json = nlohmann::ordered_json;

// Prints one object to standard output as JSON or YAML. It takes the object in parts, so that a
// plan with hundreds of thousands of reasons is never held as a tree.
class DocumentPrinter {
 public:
  explicit DocumentPrinter(bool yaml) : yaml_(yaml) {}

  // Adds the members of `object`, which must have some.
  void Members(Json object);
  // Adds a member that is a list, and makes its items one at a time, in order.
  void List(const char* key, size_t size, absl::FunctionRef<Json(size_t)> item);
  // Stands for `list` as a member of a List's items, and is laid out only once however many have
  // it.
  Json Shared(Json list) const;
  void Finish();

 private:
  const char* Separator() { return std::exchange(begun_, true) ? "," : "{"; }

  bool yaml_;
  bool begun_ = false;
};

}  // namespace plimsoll::cli

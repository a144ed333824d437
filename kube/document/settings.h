#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "kube/document/document.h"
#include "kube/document/field.h"

namespace plimsoll::kube {

// YAML or JSON that is not a manifest, such as a kubeconfig: the first document that is not empty.
// Unlike a manifest's, its failures quote no value, since any may be a credential. It keeps null
// items and repeated keys, and its numbers and booleans stay so in Field::Json().
class Settings {
 public:
  // `source` starts each message. If there is no text, or it cannot be parsed, root() is absent.
  Settings(const absl::StatusOr<std::string>& text, std::string source);
  Settings(const Settings&) = delete;

  Field root() const { return root_; }
  // The first failure, of the text or of a Field. It is InvalidArgument.
  absl::Status status() const { return parsed_.ok() ? document_.status() : parsed_; }

 private:
  Field Parse(const absl::StatusOr<std::string>& text);

  const std::string source_;
  simdjson::dom::parser parser_;
  Document document_;
  absl::Status parsed_;
  const Field root_;
};

}  // namespace plimsoll::kube

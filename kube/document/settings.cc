#include "kube/document/settings.h"

#include <utility>

#include "kube/document/limits.h"
#include "kube/document/yaml.h"

namespace plimsoll::kube {

Settings::Settings(const absl::StatusOr<std::string>& text, std::string source)
    : source_(std::move(source)), root_(Parse(text)) {}

Field Settings::Parse(const absl::StatusOr<std::string>& text) {
  const Origin origin{.source = source_, .is_settings = true};
  std::string problem(text.status().message());
  std::string json = "null";
  if (text.ok()) {
    Copied copied;
    parsed_ = ConvertYaml(*text, origin, copied, [&](std::string first, int /*line*/) {
      json = std::move(first);
      return absl::CancelledError("the rest is not read");
    });
    if (absl::IsCancelled(parsed_)) parsed_ = absl::OkStatus();
  }
  simdjson::dom::element value;
  if (json.size() > kMaxObjectBytes) {
    problem = "expands past " + LimitOfBytes(kMaxObjectBytes);
  } else if (const simdjson::error_code error = parser_.parse(json).get(value)) {
    problem = simdjson::error_message(error);
  }
  if (!problem.empty()) value = parser_.parse(std::string("null")).value_unsafe();
  const Field root = document_.Open(value, origin);
  if (!problem.empty()) root.Invalid(problem);
  return root;
}

}  // namespace plimsoll::kube

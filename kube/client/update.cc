#include "kube/client/update.h"

#include "absl/strings/str_cat.h"

namespace plimsoll::kube {
namespace {

constexpr int kMostConflicts = 6;

}  // namespace

absl::Status Update(Client& client, const std::string& collection, const std::string& name,
                    absl::Duration timeout, absl::FunctionRef<absl::Status(nlohmann::json&)> change,
                    const nlohmann::json* blank) {
  const std::string path = absl::StrCat(collection, "/", Escape(name));
  for (int conflicts = 0;; ++conflicts) {
    const absl::StatusOr<std::string> body =
        client.Send({.path = path, .timeout = timeout, .follows_retry_after = false});
    const bool is_new = absl::IsNotFound(body.status()) && blank != nullptr;
    if (!body.ok() && !is_new) return body.status();
    Call write = {.method = is_new ? "POST" : "PUT",
                  .path = is_new ? collection : path,
                  .timeout = timeout,
                  .follows_retry_after = false};
    try {
      const nlohmann::json before = is_new ? *blank : nlohmann::json::parse(*body);
      nlohmann::json after = before;
      if (absl::Status changed = change(after); !changed.ok() || after == before) return changed;
      write.body = after.dump();
    } catch (const nlohmann::json::exception& error) {
      return absl::InternalError(
          absl::StrCat(path, ": the object is not as expected (JSON error ", error.id, ")"));
    }
    absl::Status written = client.Send(write).status();
    if (!absl::IsAborted(written) || conflicts == kMostConflicts) return written;
  }
}

}  // namespace plimsoll::kube

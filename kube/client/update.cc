#include "kube/client/update.h"

#include "absl/strings/str_cat.h"

namespace plimsoll::kube {

absl::Status ReadModifyWrite(Client& client, const Call& read, int tries,
                             absl::FunctionRef<Write(const absl::StatusOr<std::string>&)> modify) {
  while (true) {
    Write write;
    try {
      write = modify(client.Send(read));
    } catch (const nlohmann::json::exception& error) {
      return absl::InternalError(
          absl::StrCat(read.path, ": the object is not as expected (JSON error ", error.id, ")"));
    }
    if (!write.ok() || !*write) return write.status();
    absl::Status written = client.Send(**write).status();
    if (!absl::IsAborted(written) || --tries == 0) return written;
  }
}

absl::Status Update(Client& client, const std::string& collection, const std::string& name,
                    absl::Duration timeout, absl::FunctionRef<absl::Status(nlohmann::json&)> change,
                    const nlohmann::json* blank) {
  constexpr int kTries = 7;
  const Call read = {.path = absl::StrCat(collection, "/", Escape(name)),
                     .timeout = timeout,
                     .follows_retry_after = false};
  return ReadModifyWrite(
      client, read, kTries, [&](const absl::StatusOr<std::string>& body) -> Write {
        const bool is_new = absl::IsNotFound(body.status()) && blank != nullptr;
        if (!body.ok() && !is_new) return body.status();
        const nlohmann::json before = is_new ? *blank : nlohmann::json::parse(*body);
        nlohmann::json after = before;
        if (absl::Status changed = change(after); !changed.ok()) return changed;
        if (after == before) return std::nullopt;
        return Call{.method = is_new ? "POST" : "PUT",
                    .path = is_new ? collection : read.path,
                    .body = after.dump(),
                    .timeout = timeout,
                    .follows_retry_after = false};
      });
}

}  // namespace plimsoll::kube

// Listing a collection, and following its changes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "kube/client/client.h"
#include "kube/document/document.h"
#include "kube/document/field.h"

namespace plimsoll::kube {

struct Collection {
  std::string path;  // Such as "/api/v1/nodes".
  std::string kind;
  std::string field_selector;
  // For a collection that may not be served: gives `path` before each list, or "" if there is none.
  std::function<absl::StatusOr<std::string>(Client&)> locate;
  bool optional = false;  // If it is forbidden or not served, it counts as empty.
  bool asked_for =
      false;  // By a flag, so that a refusal is worth telling of though it is optional.
};

// Called from one thread at a time.
class Watcher {
 public:
  enum class Change : uint8_t { kListed, kPut, kDeleted };

  virtual ~Watcher() = default;
  // What is listed between these two replaces all that came before. A list may begin and not end.
  virtual void BeginList() = 0;
  virtual void EndList() = 0;
  // `document` tells whether `object` decoded without fault.
  virtual void See(Change change, Field object, const Document& document) = 0;
};

absl::Status List(Client& client, const Collection& collection, Watcher& watcher);

// Whether a watch's `health` says only that its list or stream is on the way: nothing has failed.
bool IsInProgress(const absl::Status& health);

// Lists, then watches, on a thread of its own until destroyed. It gets over any failure by itself.
class Watch {
 public:
  // `client` and `watcher` must outlive it.
  Watch(Client& client, Collection collection, Watcher& watcher);
  ~Watch();

  // Asks it to end, so that several can do so together.
  void Stop();
  // OK while the watcher has been told all that the server has sent. Thread-safe.
  absl::Status health() const;

  // Whether an optional collection counts as empty because it may not be listed. Thread-safe.
  bool is_forbidden() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace plimsoll::kube

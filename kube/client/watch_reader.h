// What the API server's answers to a list and a watch mean. Does no I/O.
#pragma once

#include <simdjson.h>

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "kube/client/watch.h"
#include "kube/document/document.h"

namespace plimsoll::kube {

// Shows a watcher the objects of one collection. An answer of the wrong form is Internal.
class WatchReader {
 public:
  // `path` is for messages. `watcher` must outlive this.
  WatchReader(std::string kind, std::string path, Watcher& watcher, std::string version = "");

  // Returns the token that asks for the next page, which is empty after the last.
  absl::StatusOr<std::string> ReadPage(const std::string& body);

  // One line of a watch. It is OutOfRange if the server says that the watch cannot go on.
  absl::Status ReadEvent(std::string_view line);

  // For a watch with sendInitialEvents: objects count as listed until the bookmark that ends them.
  void ExpectInitialEvents() { in_initial_events_ = true; }
  bool in_initial_events() const { return in_initial_events_; }

  // The resourceVersion from which a watch would miss nothing.
  const std::string& version() const { return version_; }

 private:
  void Show(simdjson::dom::element object, Watcher::Change change);
  void NoteVersion(simdjson::dom::element object);
  absl::Status Garbled() const;

  const std::string kind_;
  const std::string path_;
  Watcher& watcher_;
  std::string version_;
  bool in_initial_events_ = false;
  simdjson::dom::parser parser_;
  Document document_;
};

}  // namespace plimsoll::kube

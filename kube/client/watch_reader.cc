#include "kube/client/watch_reader.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

using simdjson::SUCCESS;
using simdjson::dom::element;

std::string TextAtPointer(element root, std::string_view pointer) {
  std::string_view text;
  return root.at_pointer(pointer).get(text) == SUCCESS ? std::string(text) : "";
}

}  // namespace

WatchReader::WatchReader(std::string kind, std::string path, Watcher& watcher, std::string version)
    : kind_(std::move(kind)),
      path_(std::move(path)),
      watcher_(watcher),
      version_(std::move(version)) {}

absl::StatusOr<std::string> WatchReader::ReadPage(const std::string& body) {
  element page;
  element items;
  if (parser_.parse(body).get(page) != SUCCESS || page["items"].get(items) != SUCCESS) {
    return Garbled();
  }
  if (simdjson::dom::array list; items.get(list) == SUCCESS) {
    for (const element item : list) {
      if (!item.is_object()) return Garbled();
      Show(item, Watcher::Change::kListed);
    }
  } else if (!items.is_null()) {
    return Garbled();  // Taken for an empty list, it would lift every quota.
  }
  NoteVersion(page);
  return TextAtPointer(page, "/metadata/continue");
}

absl::Status WatchReader::ReadEvent(std::string_view line) {
  if (line.empty()) return absl::OkStatus();
  element event;
  element object;
  if (parser_.parse(line.data(), line.size()).get(event) != SUCCESS ||
      event["object"].get(object) != SUCCESS || !object.is_object()) {
    return Garbled();
  }
  const std::string type = TextAtPointer(event, "/type");
  if (type == "ERROR") {
    return absl::OutOfRangeError(absl::StrCat(
        "the watch of ", path_, " ended: ", Printable(TextAtPointer(object, "/message"))));
  }
  if (type == "BOOKMARK") {
    if (TextAtPointer(object, "/metadata/annotations/k8s.io~1initial-events-end") == "true")
      in_initial_events_ = false;
  } else if (in_initial_events_) {
    if (type != "ADDED") return Garbled();
    Show(object, Watcher::Change::kListed);
  } else if (type == "ADDED" || type == "MODIFIED") {
    Show(object, Watcher::Change::kPut);
  } else if (type == "DELETED") {
    Show(object, Watcher::Change::kDeleted);
  } else {
    return Garbled();
  }
  NoteVersion(object);
  return absl::OkStatus();
}

void WatchReader::Show(element object, Watcher::Change change) {
  const Field field = document_.Open(object, {"the API server"});
  field.MarkAsObject(kind_);
  watcher_.See(change, field, document_);
}

// A watch from no version starts at the present, and so misses deletions.
void WatchReader::NoteVersion(element object) {
  std::string version = TextAtPointer(object, "/metadata/resourceVersion");
  if (!version.empty()) version_ = std::move(version);
}

absl::Status WatchReader::Garbled() const {
  return absl::InternalError(path_ + ": the API server's answer is not what was asked for");
}

}  // namespace plimsoll::kube

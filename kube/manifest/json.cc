#include "kube/manifest/json.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kube/manifest/document.h"
#include "kube/manifest/kinds.h"
#include "kube/parallel.h"
#include "kube/text.h"

namespace plimsoll::kube {
namespace {

static_assert(kJsonPadding >= simdjson::SIMDJSON_PADDING);

constexpr size_t kItemsPerChunk = 128;

absl::Status SyntaxError(Origin origin, const std::string& where, simdjson::error_code error) {
  return absl::DataLossError(absl::StrCat(ToAbsl(origin.source), ": ", where,
                                          "not valid JSON: ", simdjson::error_message(error)));
}

// The text of each object under `items`, found without building any. Empty for other documents.
std::vector<std::string_view> SplitItems(std::string_view text) {
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document list;
  simdjson::ondemand::array array;
  if (parser.iterate(text.data(), text.size(), text.size() + kJsonPadding).get(list) ||
      list["items"].get(array)) {
    return {};
  }
  std::vector<std::string_view> items;
  for (auto item : array) {
    simdjson::ondemand::object object;
    if (item.get(object) || object.raw_json().get(items.emplace_back())) return {};
  }
  return items;
}

// Decodes the items of a List a chunk at a time, so that no DOM holds more than one item.
class ListReader {
 public:
  ListReader(std::vector<std::string_view> items, TypeMeta type, Origin origin)
      : items_(std::move(items)),
        type_(type),
        origin_(origin),
        chunks_((items_.size() + kItemsPerChunk - 1) / kItemsPerChunk) {}

  absl::StatusOr<Inventory> Read(int threads) && {
    // Growing would hold two copies of the largest array. Pages that stay unused cost nothing.
    result_.manifests.objects.pods.reserve(items_.size());
    result_.pod_admissions.reserve(items_.size());
    ParallelFor(chunks_.size(), threads, [&](size_t chunk, int /*worker*/) {
      if (!failed_) Deliver(chunk, Decode(chunk));
    });
    if (!status_.ok()) return status_;
    return std::move(result_);
  }

 private:
  using Chunk = std::unique_ptr<absl::StatusOr<Inventory>>;

  absl::StatusOr<Inventory> Decode(size_t chunk) const {
    simdjson::dom::parser parser;
    Document document;
    Inventory inventory;
    inventory.manifests.objects.pods.reserve(kItemsPerChunk);
    const size_t end = std::min(items_.size(), (chunk + 1) * kItemsPerChunk);
    for (size_t i = chunk * kItemsPerChunk; i < end; ++i) {
      simdjson::dom::element item;
      if (const auto error = parser.parse(items_[i].data(), items_[i].size(), false).get(item)) {
        return SyntaxError(origin_, absl::StrCat("items[", i, "]: "), error);
      }
      AddObject(document.Open(item, origin_, i), type_, inventory);
      if (!document.status().ok()) return document.status();
    }
    return inventory;
  }

  // Chunks join the result in order, as soon as those before them have.
  void Deliver(size_t chunk, absl::StatusOr<Inventory> decoded) {
    const std::lock_guard lock(mutex_);
    chunks_[chunk] = std::make_unique<absl::StatusOr<Inventory>>(std::move(decoded));
    while (!failed_ && joined_ < chunks_.size() && chunks_[joined_]) {
      const Chunk next = std::move(chunks_[joined_++]);
      status_ = next->status();
      failed_ = !next->ok();
      if (next->ok()) Append(*std::move(*next), result_);
    }
  }

  const std::vector<std::string_view> items_;
  const TypeMeta type_;
  const Origin origin_;
  std::atomic<bool> failed_ = false;

  std::mutex mutex_;  // Guards the rest.
  std::vector<Chunk> chunks_;
  size_t joined_ = 0;
  absl::Status status_;
  Inventory result_;
};

// Absent unless the text is a single List of objects.
std::optional<absl::StatusOr<Inventory>> ReadList(std::string_view text, Origin origin,
                                                  int threads) {
  std::vector<std::string_view> items = SplitItems(text);
  if (items.empty()) return std::nullopt;
  const size_t begin = items.front().data() - text.data();
  const size_t end = items.back().data() + items.back().size() - text.data();
  const std::string emptied = absl::StrCat(ToAbsl(text.substr(0, begin)), ToAbsl(text.substr(end)));

  simdjson::dom::parser parser;
  simdjson::dom::element list;
  if (parser.parse(emptied).get(list)) return std::nullopt;
  Document document;
  const std::optional<TypeMeta> type = ItemType(document.Open(list, origin));
  if (!type || !document.status().ok()) return std::nullopt;
  return ListReader(std::move(items), *type, origin).Read(threads);
}

absl::StatusOr<Inventory> ReadDocuments(std::string_view text, Origin origin) {
  simdjson::dom::parser parser;
  simdjson::dom::document_stream stream;
  if (const auto error = parser.parse_many(text.data(), text.size(), text.size()).get(stream)) {
    return SyntaxError(origin, "", error);
  }
  Document document;
  Inventory inventory;
  bool any = false;
  for (auto parsed : stream) {
    simdjson::dom::element root;
    if (const auto error = parsed.get(root)) return SyntaxError(origin, "", error);
    AddObject(document.Open(root, origin), {}, inventory);
    if (!document.status().ok()) return document.status();
    any = true;
  }
  // The stream leaves out a last document that is cut short.
  if (!any || stream.truncated_bytes() > 0) {
    return SyntaxError(origin, "", simdjson::INCOMPLETE_ARRAY_OR_OBJECT);
  }
  return inventory;
}

}  // namespace

absl::StatusOr<Inventory> ReadJson(std::string_view padded_text, Origin origin, int threads) {
  std::optional<absl::StatusOr<Inventory>> list = ReadList(padded_text, origin, threads);
  return list ? *std::move(list) : ReadDocuments(padded_text, origin);
}

}  // namespace plimsoll::kube

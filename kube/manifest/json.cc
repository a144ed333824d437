#include "kube/manifest/json.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kube/manifest/chunks.h"
#include "kube/manifest/document.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/kinds.h"
#include "kube/text.h"

namespace plimsoll::kube {
namespace {

static_assert(kJsonPadding >= simdjson::SIMDJSON_PADDING);

constexpr size_t kItemsPerChunk = 128;
// A run of items and its DOM should stay in a core's cache.
constexpr size_t kRunBytes = size_t{64} << 10;
constexpr size_t kMaxRunBytes = 8 * kMebibyte;
constexpr std::string_view kSpace = " \t\r\n";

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

// What is left of a List when `items`, a part of its text, is taken out.
class Envelope {
 public:
  Envelope(std::string_view text, std::string_view items, Origin origin) {
    const size_t begin = items.data() - text.data();
    const std::string emptied =
        absl::StrCat(ToAbsl(text.substr(0, begin)), ToAbsl(text.substr(begin + items.size())));
    simdjson::dom::element root;
    if (parser_.parse(emptied).get(root)) return;
    const Field list = document_.Open(root, origin);
    const std::optional<TypeMeta> type = ItemType(list);
    if (list["items"].IsList() && document_.status().ok()) item_type_ = type;
  }

  // Absent unless the text is a single List.
  const std::optional<TypeMeta>& item_type() const { return item_type_; }

 private:
  simdjson::dom::parser parser_;
  Document document_;
  std::optional<TypeMeta> item_type_;
};

// Cuts a list's items into runs, at commas where the text goes on as the first item begins. Empty
// if that leaves a run too long.
std::vector<std::string_view> GuessRuns(std::string_view items) {
  constexpr size_t kMaxOpening = 64;
  const std::string_view opening = items.substr(0, std::min(items.find(':'), kMaxOpening));
  if (opening.find('{') == std::string_view::npos) return {};
  std::vector<std::string_view> runs;
  for (size_t next = kRunBytes; next <= kMaxRunBytes; ++next) {
    next = items.substr(0, kMaxRunBytes).find(opening, next);
    if (next == std::string_view::npos) break;
    const size_t comma = items.find_last_not_of(kSpace, next - 1);
    if (items[comma] != ',') continue;
    runs.push_back(items.substr(0, comma));
    items.remove_prefix(next);
    next = kRunBytes;
  }
  if (items.size() > kMaxRunBytes) return {};
  runs.push_back(items);
  return runs;
}

class RunDecoder {
 public:
  // Fails where there is anything to report, since a run does not know its items' numbers.
  absl::StatusOr<Inventory> Decode(std::string_view run, TypeMeta type, Origin origin) {
    text_.assign("[").append(run).append("]").append(kJsonPadding, '\0');
    simdjson::dom::array items;
    if (parser_.parse(text_.data(), text_.size() - kJsonPadding, false).get(items)) {
      return absl::CancelledError();
    }
    Inventory inventory;
    inventory.manifests.objects.pods.reserve(std::min(items.size(), 2 * kItemsPerChunk));
    inventory.pod_admissions.reserve(inventory.manifests.objects.pods.capacity());
    for (const simdjson::dom::element item : items) {
      if (!item.is_object()) return absl::CancelledError();
      AddObject(document_.Open(item, origin), type, inventory);
      if (!document_.status().ok()) return absl::CancelledError();
    }
    if (!inventory.manifests.warnings.empty()) return absl::CancelledError();
    return inventory;
  }

 private:
  std::string text_;
  simdjson::dom::parser parser_;
  Document document_;
};

// Reads a sound List with no serial pass over its text, or else nothing. The guesses prove
// themselves: the envelope has no other brackets, and a run that starts at an item parses only if
// it ends at one.
std::optional<Inventory> ReadListByGuess(std::string_view text, Origin origin, int threads) {
  const size_t open = text.substr(0, kRunBytes).find('[');
  const size_t close = text.rfind(']');
  if (close == std::string_view::npos || close <= open) return std::nullopt;
  const std::string_view items = text.substr(open + 1, close - open - 1);
  const Envelope envelope(text, items, origin);
  if (!envelope.item_type()) return std::nullopt;
  const std::vector<std::string_view> runs = GuessRuns(items);
  if (runs.empty()) return std::nullopt;

  std::vector<RunDecoder> decoders(std::min<size_t>(std::max(threads, 1), runs.size()));
  absl::StatusOr<Inventory> read = DecodeChunks(runs.size(), threads, [&](size_t run, int worker) {
    return decoders[worker].Decode(runs[run], *envelope.item_type(), origin);
  });
  return read.ok() ? std::optional(*std::move(read)) : std::nullopt;
}

absl::StatusOr<Inventory> DecodeItems(const std::vector<std::string_view>& items, size_t first,
                                      TypeMeta type, Origin origin) {
  simdjson::dom::parser parser;
  Document document;
  Inventory inventory;
  inventory.manifests.objects.pods.reserve(kItemsPerChunk);
  for (size_t i = first; i < std::min(items.size(), first + kItemsPerChunk); ++i) {
    simdjson::dom::element item;
    if (const auto error = parser.parse(items[i].data(), items[i].size(), false).get(item)) {
      return SyntaxError(origin, absl::StrCat("items[", i, "]: "), error);
    }
    AddObject(document.Open(item, origin, i), type, inventory);
    if (!document.status().ok()) return document.status();
  }
  return inventory;
}

// Absent unless the text is a single List of objects. No DOM holds more than one of them.
std::optional<absl::StatusOr<Inventory>> ReadList(std::string_view text, Origin origin,
                                                  int threads) {
  const std::vector<std::string_view> items = SplitItems(text);
  if (items.empty()) return std::nullopt;
  const Envelope envelope(text, {items.front().data(), items.back().data() + items.back().size()},
                          origin);
  if (!envelope.item_type()) return std::nullopt;
  return DecodeChunks((items.size() + kItemsPerChunk - 1) / kItemsPerChunk, threads,
                      [&](size_t chunk, int /*worker*/) {
                        return DecodeItems(items, chunk * kItemsPerChunk, *envelope.item_type(),
                                           origin);
                      });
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
  if (std::optional<Inventory> quick = ReadListByGuess(padded_text, origin, threads)) {
    return *std::move(quick);
  }
  std::optional<absl::StatusOr<Inventory>> list = ReadList(padded_text, origin, threads);
  return list ? *std::move(list) : ReadDocuments(padded_text, origin);
}

}  // namespace plimsoll::kube

#include "kube/manifest/json.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/document/document.h"
#include "kube/manifest/add_object.h"
#include "kube/manifest/chunks.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/json_outline.h"

namespace plimsoll::kube {
namespace {

static_assert(kJsonPadding >= simdjson::SIMDJSON_PADDING);
static_assert(kMaxJsonDepth == simdjson::DEFAULT_MAX_DEPTH);

constexpr size_t kMostHeadBytes = size_t{64} << 10;  // Of a List, before its items.
constexpr size_t kUsualPodsPerRun = 256;

absl::Status From(Origin origin, const absl::Status& error) {
  return {error.code(),
          absl::StrCat(ToAbsl(origin.source), ": ",
                       origin.line > 0 ? absl::StrCat("line ", origin.line, ": ") : "",
                       error.message())};
}

absl::Status SyntaxError(simdjson::error_code error, const std::string& where = "") {
  if (error == simdjson::DEPTH_ERROR) return absl::InvalidArgumentError(TooDeep(kMaxJsonDepth));
  return absl::DataLossError(
      absl::StrCat(where, "not valid JSON: ", simdjson::error_message(error)));
}

// What is left of a List when `items`, a part of its text, is taken out.
class Envelope {
 public:
  Envelope(std::string_view text, std::string_view items) {
    if (text.size() - items.size() > kMaxObjectBytes) return;
    const size_t begin = items.data() - text.data();
    const std::string emptied =
        absl::StrCat(ToAbsl(text.substr(0, begin)), ToAbsl(text.substr(begin + items.size())));
    simdjson::dom::element root;
    if (parser_.parse(emptied).get(root)) return;
    const Field list = document_.Open(root, {});
    const std::optional<TypeMeta> type = list.IsList() ? TypeMeta() : ItemType(list);
    if ((list.IsList() || list["items"].IsList()) && document_.status().ok()) item_type_ = type;
  }

  // Absent unless the text is a single List or array.
  const std::optional<TypeMeta>& item_type() const { return item_type_; }

 private:
  simdjson::dom::parser parser_;
  Document document_;
  std::optional<TypeMeta> item_type_;
};

}  // namespace

// Keeps its memory from one text to the next.
class JsonDecoder {
 public:
  absl::Status AddDocument(std::string_view padded_text, Origin origin, ObjectSet& object_set) {
    if (padded_text.size() > kMaxObjectBytes) {
      return From(origin, absl::InvalidArgumentError(ObjectTooLarge()));
    }
    simdjson::dom::element root;
    if (const auto error = parser_.parse(padded_text.data(), padded_text.size(), false).get(root)) {
      return From(origin, SyntaxError(error));
    }
    AddObject(document_.Open(root, origin), {}, object_set);
    return document_.status();
  }

  absl::StatusOr<ObjectSet> DecodeRun(const Run& run, TypeMeta type, Origin origin) {
    text_.assign("[").append(run.text).append("]").append(kJsonPadding, '\0');
    simdjson::dom::array items;
    if (const auto error =
            parser_.parse(text_.data(), text_.size() - kJsonPadding, false).get(items)) {
      return From(origin, SyntaxError(error, absl::StrCat("from items[", run.first_item, "]: ")));
    }
    ObjectSet object_set;
    object_set.manifests.objects.pods.reserve(std::min(items.size(), kUsualPodsPerRun));
    object_set.pod_admissions.reserve(object_set.manifests.objects.pods.capacity());
    size_t index = run.first_item;
    for (const simdjson::dom::element item : items) {
      AddObject(document_.Open(item, origin, index++), type, object_set);
      if (!document_.status().ok()) return document_.status();
    }
    return object_set;
  }

 private:
  std::string text_;
  simdjson::dom::parser parser_;
  Document document_;
};

namespace {

absl::StatusOr<ObjectSet> DecodeRuns(const std::vector<Run>& runs, TypeMeta type, Origin origin,
                                     const JsonOptions& options) {
  std::vector<JsonDecoder> decoders(std::min<size_t>(std::max(options.threads, 1), runs.size()));
  return DecodeChunks(runs.size(), options.threads, options.room, [&](size_t run, int worker) {
    return decoders[worker].DecodeRun(runs[run], type, origin);
  });
}

// Reads a long, sound List with no serial pass over its text, or else nothing. The guesses prove
// themselves: the envelope has no other brackets, and a run that starts at an item parses only if
// it ends at one.
std::optional<ObjectSet> ReadListByGuess(std::string_view text, Origin origin,
                                         const JsonOptions& options) {
  if (text.size() < options.run_bytes) return std::nullopt;
  const size_t open = text.substr(0, kMostHeadBytes).find('[');
  if (open == std::string_view::npos) return std::nullopt;
  const size_t close = text.rfind(']');
  if (close == std::string_view::npos || close < open) return std::nullopt;
  const std::string_view items = text.substr(open + 1, close - open - 1);
  const Envelope envelope(text, items);
  if (!envelope.item_type()) return std::nullopt;
  const std::vector<Run> runs = GuessRuns(items, options.run_bytes);
  if (runs.empty()) return std::nullopt;
  absl::StatusOr<ObjectSet> read = DecodeRuns(runs, *envelope.item_type(), origin, options);
  // A message would have the wrong item's number.
  if (!read.ok() || !read->manifests.warnings.empty()) return std::nullopt;
  return *std::move(read);
}

absl::Status AddOutlined(const Outline& outline, Origin origin, const JsonOptions& options,
                         JsonDecoder& decoder, ObjectSet& object_set) {
  if (outline.runs.size() < 2) return decoder.AddDocument(outline.text, origin, object_set);
  const Envelope envelope(outline.text, outline.items);
  if (!envelope.item_type()) return decoder.AddDocument(outline.text, origin, object_set);
  absl::StatusOr<ObjectSet> read = DecodeRuns(outline.runs, *envelope.item_type(), origin, options);
  if (!read.ok()) return read.status();
  Append(*std::move(read), object_set);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ObjectSet> ReadJson(std::string_view padded_text, Origin origin,
                                   const JsonOptions& options) {
  std::optional<ObjectSet> quick = ReadListByGuess(padded_text, origin, options);
  size_t at = quick ? padded_text.size() : 0;
  ObjectSet object_set = quick ? *std::move(quick) : ObjectSet();
  JsonDecoder decoder;
  for (size_t count = 0; (count = CountObjects(object_set)) <= options.room;) {
    at = padded_text.find_first_not_of(kJsonSpace, at);
    if (at == padded_text.npos) return object_set;
    const absl::StatusOr<Outline> outline = OutlineJson(padded_text.substr(at), options.run_bytes);
    if (!outline.ok()) return From(origin, outline.status());
    JsonOptions left = options;
    left.room -= count;
    const absl::Status status = AddOutlined(*outline, origin, left, decoder, object_set);
    if (!status.ok()) return status;
    at += outline->text.size();
  }
  return TooManyObjects(origin);
}

ShortJsonReader::ShortJsonReader() : decoder_(std::make_unique<JsonDecoder>()) {}

ShortJsonReader::~ShortJsonReader() = default;

absl::Status ShortJsonReader::Add(std::string_view padded_text, Origin origin,
                                  ObjectSet& object_set) {
  const absl::Status status = decoder_->AddDocument(padded_text, origin, object_set);
  return status.ok() && CountObjects(object_set) > kMaxObjects ? TooManyObjects(origin) : status;
}

absl::Status TooManyObjects(Origin origin) {
  return From(origin, absl::InvalidArgumentError(absl::StrCat(
                          "brings the input past the limit of ", kMaxObjects,
                          " objects, in which a workload counts as ", kWorkloadWeight)));
}

}  // namespace plimsoll::kube

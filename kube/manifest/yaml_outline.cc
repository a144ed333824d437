#include "kube/manifest/yaml_outline.h"

#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/kinds.h"

namespace plimsoll::kube {
namespace {

using absl::string_view;

constexpr size_t kUnknownIndent = string_view::npos;

struct Weight {
  string_view api_version;
  size_t objects = 0;
};

const absl::flat_hash_map<string_view, Weight>& WeightsByKind() {
  static const auto weights = [] {
    absl::flat_hash_map<string_view, Weight> all;
    ForEachKind([&]<typename T, typename Owner>(const Kind& kind, std::vector<T> Owner::* /*list*/,
                                                auto /*decode*/) {
      all[ToAbsl(kind.name)] = {ToAbsl(kind.api_version),
                                std::is_same_v<T, Workload> ? kWorkloadWeight : 1};
    });
    all.erase("ConfigMap");  // All but one are skipped.
    return all;
  }();
  return weights;
}

string_view Unquoted(string_view value) {
  value = absl::StripAsciiWhitespace(value);
  const bool quoted = value.size() > 1 && (value.front() == '"' || value.front() == '\'');
  return quoted ? value.substr(1, value.size() - 2) : value;
}

// What the top-level keys of a document or a list item say of it.
struct Head {
  // `line` is a member, or a whole mapping in flow style.
  void Note(string_view line) {
    if (absl::StartsWith(line, "{")) return NoteFlow(line);
    const size_t colon = line.find(':');
    if (colon == string_view::npos) return;
    const string_view key = Unquoted(line.substr(0, colon));
    if (key == "kind") kind = Unquoted(line.substr(colon + 1));
    if (key == "apiVersion") api_version = Unquoted(line.substr(colon + 1));
    if (key == "metadata") has_metadata = true;
  }

  void NoteFlow(string_view line) {
    size_t depth = 0;
    size_t begin = 1;
    char quote = 0;
    for (size_t i = 0; i < line.size(); ++i) {
      const char c = line[i];
      if (quote != 0) {
        if (c == '\\' && quote == '"') ++i;
        if (c == quote) quote = 0;
      } else if (c == '"' || c == '\'') {
        quote = c;
      } else if (c == '{' || c == '[') {
        ++depth;
      } else if (c == ',' || c == '}' || c == ']') {
        if (depth == 1 && line[begin] != '{') Note(line.substr(begin, i - begin));
        if (depth == 1) begin = i + 1;
        if (c != ',' && --depth == 0) return;
      }
    }
    kind = "";  // It goes on, perhaps with another project's apiVersion.
  }

  // Zero for whatever may be skipped, such as another project's kind of the same name.
  size_t Objects() const {
    const Weight weight = FindOr(WeightsByKind(), kind);
    const bool is_ours = !api_version || *api_version == weight.api_version;
    return is_ours && !is_hook ? weight.objects : 0;
  }

  string_view kind;
  std::optional<string_view> api_version;
  bool has_metadata = false;
  bool is_hook = false;
};

class DocumentOutline {
 public:
  // `line` has no indentation, and is neither blank nor a comment.
  void Add(string_view line, size_t indent, int number) {
    const bool starts_item = absl::StartsWith(line, "- ");
    if (first_line_ == 0) {
      first_line_ = number;
      in_items_ = starts_item;
      if (starts_item) head_.kind = "List";
    }
    if (indent == 0 && !starts_item) {
      head_.Note(line);
      in_items_ = absl::StripTrailingAsciiWhitespace(line) == "items:";
    } else if (in_items_) {
      if (item_indent_ == kUnknownIndent) item_indent_ = indent;
      if (starts_item && indent == item_indent_) {
        EndItem();
        item_.Note(line.substr(2));
      } else if (indent == item_indent_ + 2) {
        item_.Note(line);
      }
    }
    if (absl::StrContains(line, "helm.sh/hook")) (in_items_ ? item_ : head_).is_hook = true;
  }

  size_t Finish() {
    EndItem();
    // The items of a PodList need not say that they are Pods.
    const bool is_list = absl::ConsumeSuffix(&head_.kind, "List");
    return is_list ? item_objects_ + items_without_kind_ * head_.Objects() : head_.Objects();
  }

  int first_line() const { return first_line_; }

 private:
  void EndItem() {
    const Head item = std::exchange(item_, {});
    item_objects_ += item.Objects();
    if (item.kind.empty() && !item.api_version && item.has_metadata && !item.is_hook)
      ++items_without_kind_;
  }

  int first_line_ = 0;
  Head head_;
  bool in_items_ = false;
  size_t item_indent_ = kUnknownIndent;
  Head item_;
  size_t item_objects_ = 0;
  size_t items_without_kind_ = 0;
};

}  // namespace

std::optional<int> LinePastRoom(std::string_view yaml, size_t room) {
  size_t objects = 0;
  DocumentOutline document;
  int number = 0;
  for (const string_view line : absl::StrSplit(ToAbsl(yaml), '\n')) {
    ++number;
    if (absl::StartsWith(line, "---")) {
      objects += document.Finish();
      if (objects > room) return document.first_line();
      document = {};
      continue;
    }
    const string_view text = absl::StripLeadingAsciiWhitespace(line);
    if (!text.empty() && text.front() != '#') document.Add(text, line.size() - text.size(), number);
  }
  if (objects + document.Finish() > room) return document.first_line();
  return std::nullopt;
}

}  // namespace plimsoll::kube

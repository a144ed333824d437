#include "kube/document/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "kube/document/limits.h"

namespace plimsoll::kube {
namespace {

std::string_view TextOf(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

absl::Status AddScalar(const yaml_event_t& event, JsonBuilder& builder) {
  const auto& scalar = event.data.scalar;
  const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
  const std::string_view tag = TextOf(scalar.tag);
  const bool plain = scalar.style == YAML_PLAIN_SCALAR_STYLE && tag != YAML_STR_TAG;
  return builder.AddScalar(text, plain || tag == YAML_NULL_TAG, TextOf(scalar.anchor));
}

absl::Status Build(const yaml_event_t& event, JsonBuilder& builder) {
  switch (event.type) {
    case YAML_SCALAR_EVENT:
      return AddScalar(event, builder);
    case YAML_ALIAS_EVENT:
      return builder.AddAlias(TextOf(event.data.alias.anchor));
    case YAML_SEQUENCE_START_EVENT:
      return builder.OpenList(TextOf(event.data.sequence_start.anchor));
    case YAML_MAPPING_START_EVENT:
      return builder.OpenMapping(TextOf(event.data.mapping_start.anchor));
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
      return builder.Close();
    default:
      return absl::OkStatus();
  }
}

bool HasTooManyEntries(std::string_view text) {
  size_t entries = 0;
  for (const absl::string_view line : absl::StrSplit(ToAbsl(text), '\n')) {
    const bool starts_entry = absl::StartsWith(line, "---") || absl::StartsWith(line, "- ");
    if (starts_entry && ++entries > kMaxYamlEntries) return true;
  }
  return false;
}

// libyaml's events. It takes the text a little at a time, so it can be stopped inside a scalar.
class Parser {
 public:
  Parser(std::string_view text, std::string_view source) : text_(text), source_(source) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input(&parser_, Read, this);
  }
  Parser(const Parser&) = delete;
  ~Parser() { yaml_parser_delete(&parser_); }

  // The caller deletes the event.
  absl::Status Next(yaml_event_t& event) {
    if (yaml_parser_parse(&parser_, &event) == 0) return Failure();
    last_ = event.start_mark;
    return absl::OkStatus();
  }

  void BeginObject() { object_begin_ = taken_; }

  absl::Status ErrorAt(const yaml_mark_t& mark, absl::string_view message) const {
    return absl::InvalidArgumentError(absl::StrCat(ToAbsl(source_), ": line ", mark.line + 1,
                                                   ", column ", mark.column + 1, ": ", message));
  }

 private:
  static int Read(void* data, unsigned char* buffer, size_t size, size_t* size_read) {
    Parser& self = *static_cast<Parser*>(data);
    if (self.IsObjectTooLarge()) return 0;
    *size_read = self.text_.copy(reinterpret_cast<char*>(buffer), size, self.taken_);
    self.taken_ += *size_read;
    return 1;
  }

  bool IsObjectTooLarge() const { return taken_ - object_begin_ > kMaxObjectBytes; }

  absl::Status Failure() const {
    if (IsObjectTooLarge()) return ErrorAt(last_, ObjectTooLarge());
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    const std::string problem = parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      const std::string_view before = text_.substr(0, parser_.problem_offset);
      return absl::InvalidArgumentError(absl::StrCat(
          ToAbsl(source_), ": line ", std::count(before.begin(), before.end(), '\n') + 1, ": ",
          problem, "; the file must be text in UTF-8, or in UTF-16 with a byte-order mark"));
    }
    const char* hint = text_.find("\u00a0") == std::string_view::npos
                           ? ""
                           : "; the file has no-break spaces, which YAML does not take for spaces";
    if (parser_.context == nullptr) return ErrorAt(parser_.problem_mark, problem + hint);
    if (absl::StrContains(parser_.context, "quoted scalar") &&
        absl::StartsWith(problem, "found unexpected")) {
      return ErrorAt(parser_.context_mark, "this quote is never closed");
    }
    if (absl::EndsWith(problem, "cannot start any token")) {
      return ErrorAt(parser_.problem_mark, "YAML does not allow a tab, @, ` or % here");
    }
    return ErrorAt(parser_.problem_mark, absl::StrCat(problem, " ", parser_.context, " from line ",
                                                      parser_.context_mark.line + 1, hint));
  }

  const std::string_view text_;
  const std::string_view source_;
  yaml_parser_t parser_;
  yaml_mark_t last_{};
  size_t taken_ = 0;
  size_t object_begin_ = 0;
};

}  // namespace

absl::Status ConvertYaml(std::string_view text, Origin origin, Copied& copied,
                         absl::FunctionRef<absl::Status(std::string, int)> visit) {
  if (HasTooManyEntries(text)) {
    return absl::InvalidArgumentError(absl::StrCat(ToAbsl(origin.source),
                                                   ": has more than the limit of ", kMaxYamlEntries,
                                                   " documents and unindented list items"));
  }
  Parser parser(text, origin.source);
  JsonBuilder builder(copied, origin.is_settings);
  int line = 0;
  size_t depth_sum = 0;
  while (true) {
    yaml_event_t event;
    if (absl::Status status = parser.Next(event); !status.ok()) return status;
    const absl::Cleanup delete_event = [&] { yaml_event_delete(&event); };
    // Not at the document's end: a line that is indented too little ends one, and only then fails.
    if (event.type == YAML_DOCUMENT_START_EVENT || event.type == YAML_STREAM_END_EVENT) {
      if (std::string json = builder.TakeDocument(); !json.empty() && json != "null") {
        if (absl::Status status = visit(std::move(json), line); !status.ok()) return status;
      }
    }
    if (event.type == YAML_STREAM_END_EVENT) return absl::OkStatus();
    if (builder.depth() == 0 && event.type != YAML_DOCUMENT_END_EVENT) {
      line = static_cast<int>(event.start_mark.line + 1);
    }
    if (const absl::Status status = Build(event, builder); !status.ok()) {
      return parser.ErrorAt(event.start_mark, status.message());
    }
    depth_sum += builder.depth();
    if (builder.IsBetweenObjects()) {
      parser.BeginObject();
      depth_sum = 0;
    } else if (depth_sum > kMaxYamlDepthSum) {
      return parser.ErrorAt(
          event.start_mark,
          absl::StrCat("the depths of an object's values add up past the limit of ",
                       kMaxYamlDepthSum));
    }
  }
}

}  // namespace plimsoll::kube

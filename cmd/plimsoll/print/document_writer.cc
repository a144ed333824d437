#include "cmd/plimsoll/print/document_writer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

constexpr size_t kBufferBytes = 1 << 16;
// YAML takes a longer key only after "? ".
constexpr size_t kLongestSimpleKey = 1000;

// Whether YAML 1.1 and 1.2 both read the text as a string without quotes.
bool IsPlainYaml(std::string_view text) {
  const auto is_name = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '/' || c == '_';
  };
  if (text.empty() || !absl::ascii_isalpha(text[0])) return false;
  if (!std::all_of(text.begin(), text.end(), is_name)) return false;
  static constexpr const char* kKeywords[] = {"y",   "n",    "yes",   "no",  "on",
                                              "off", "true", "false", "null"};
  return text.size() > 5 ||
         std::none_of(std::begin(kKeywords), std::end(kKeywords), [&](const char* keyword) {
           return absl::EqualsIgnoreCase({text.data(), text.size()}, keyword);
         });
}

}  // namespace

DocumentWriter::DocumentWriter(std::ostream& out, Format format)
    : out_(out), yaml_(format == Format::kYaml), buffer_(yaml_ ? "" : "{") {
  levels_.push_back({.indent = yaml_ ? 0U : 2U, .continues_line = yaml_});
}

void DocumentWriter::String(std::string_view key, std::string_view value) {
  Literal(key, "");
  AppendString(value);
}

void DocumentWriter::Integer(std::string_view key, int64_t value) {
  Literal(key, std::to_string(value));
}

void DocumentWriter::Number(std::string_view key, double value) {
  Literal(key, absl::StrFormat("%.6f", value));
}

void DocumentWriter::Bool(std::string_view key, bool value) {
  Literal(key, value ? "true" : "false");
}

void DocumentWriter::BeginMap(std::string_view key) { Begin(key, false); }

void DocumentWriter::BeginList(std::string_view key) { Begin(key, true); }

void DocumentWriter::End() {
  const Level level = levels_.back();
  levels_.pop_back();
  if (yaml_) {
    if (!level.empty) return;
    if (!level.continues_line) buffer_ += ' ';
    buffer_ += level.is_list ? "[]" : "{}";
  } else {
    if (!level.empty) buffer_.append(1, '\n').append(level.indent - 2, ' ');
    buffer_ += level.is_list ? ']' : '}';
  }
}

void DocumentWriter::Flush() {
  out_ << buffer_ << std::flush;
  buffer_.clear();
}

void DocumentWriter::Finish() {
  End();
  buffer_ += '\n';
  Flush();
}

void DocumentWriter::BeginEntry(std::string_view key) {
  if (buffer_.size() > kBufferBytes) Flush();
  Level& level = levels_.back();
  if (!yaml_ && !level.empty) buffer_ += ',';
  if (!level.empty || !level.continues_line) buffer_.append(1, '\n').append(level.indent, ' ');
  level.empty = false;
  if (level.is_list) {
    if (yaml_) buffer_ += "- ";
    return;
  }
  const size_t start = buffer_.size();
  AppendString(key);
  if (yaml_ && buffer_.size() - start > kLongestSimpleKey) {
    buffer_.insert(start, "? ").append(1, '\n').append(level.indent, ' ');
  }
  buffer_ += ':';
}

void DocumentWriter::Begin(std::string_view key, bool is_list) {
  BeginEntry(key);
  const Level parent = levels_.back();
  if (!yaml_) {
    if (!parent.is_list) buffer_ += ' ';
    buffer_ += is_list ? '[' : '{';
  }
  // As kubectl prints it, a YAML list's dashes line up under its key.
  const bool flush_left = yaml_ && is_list && !parent.is_list;
  levels_.push_back({.is_list = is_list,
                     .indent = parent.indent + (flush_left ? 0 : 2),
                     .continues_line = yaml_ && parent.is_list});
}

void DocumentWriter::Literal(std::string_view key, std::string_view text) {
  BeginEntry(key);
  if (!levels_.back().is_list) buffer_ += ' ';
  buffer_ += text;
}

void DocumentWriter::AppendString(std::string_view text) {
  if (yaml_ && IsPlainYaml(text)) {
    buffer_ += text;
  } else {
    AppendQuoted(buffer_, text);
  }
}

}  // namespace plimsoll::cli

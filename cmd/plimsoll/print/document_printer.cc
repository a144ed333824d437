#include "cmd/plimsoll/print/document_printer.h"

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

std::string Dump(const Json& value) {
  return EscapeControls(value.dump(2, ' ', false, Json::error_handler_t::replace));
}

// JSON and YAML read the result alike.
void AppendQuoted(std::string& out, const std::string& text) {
  if (IsVisibleAscii(text) && text.find('"') == text.npos && text.find('\\') == text.npos) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += Dump(text);
  }
}

void AppendScalar(std::string& out, const Json& value) {
  if (value.is_string()) return AppendQuoted(out, value.get_ref<const std::string&>());
  if (value.is_binary()) {  // Text from Shared.
    out.append(reinterpret_cast<const char*>(value.get_binary().data()), value.get_binary().size());
  } else if (value.is_number_float()) {
    absl::StrAppendFormat(&out, "%.6f", value.get<double>());
  } else {
    out += value.is_number() ? std::to_string(value.get<int64_t>()) : value.dump();
  }
}

// nlohmann cannot print six decimal places, and decodes a long annotation several times slower than
// it was loaded. Such values are taken out, and it prints "<discarded>" in their place.
void TakeOutScalars(Json& value, std::vector<Json>& taken) {
  constexpr size_t kLongText = 256;
  if (value.is_structured()) {
    for (Json& member : value) TakeOutScalars(member, taken);
  } else if (value.is_number_float() || value.is_binary() ||
             (value.is_string() && value.get_ref<std::string&>().size() > kLongText)) {
    taken.push_back(std::exchange(value, Json(Json::value_t::discarded)));
  }
}

// Appends `value` as JSON, but for the brackets of its `depth` outermost levels.
void AppendJson(std::string& out, Json& value, size_t depth) {
  constexpr std::string_view kGap = "<discarded>";
  std::vector<Json> taken;
  TakeOutScalars(value, taken);
  const std::string text = Dump(value);
  const size_t closing = depth * (depth + 1);  // "\n]", "\n  ]\n]" and so on.
  size_t done = closing - 1;
  for (const Json& scalar : taken) {
    // A string may hold the same word, but never at the end of a line.
    size_t gap = text.find(kGap, done);
    while (text[gap + kGap.size() + (text[gap + kGap.size()] == ',' ? 1 : 0)] != '\n')
      gap = text.find(kGap, gap + 1);
    AppendScalar(out.append(text, done, gap - done), scalar);
    done = gap + kGap.size();
  }
  out.append(text, done, text.size() - closing - done);
}

// Without quotes only where YAML 1.1 and 1.2 both read a string.
void AppendYamlString(std::string& out, const std::string& text) {
  static constexpr const char* kKeywords[] = {"y",   "n",    "yes",   "no",  "on",
                                              "off", "true", "false", "null"};
  const auto is_keyword = [&](const char* word) { return absl::EqualsIgnoreCase(text, word); };
  const auto is_name = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '/' || c == '_';
  };
  if (!absl::ascii_isalpha(text[0]) || !std::ranges::all_of(text, is_name) ||
      (text.size() <= 5 && std::ranges::any_of(kKeywords, is_keyword))) {
    return AppendQuoted(out, text);
  }
  out += text;
}

// Appends block YAML to a line that has reached column `indent`. libyaml's emitter would be several
// times slower, and would leave changes of writing direction unescaped.
void AppendYaml(std::string& out, const Json& value, size_t indent) {
  constexpr size_t kLongestSimpleKey = 1000;  // YAML takes a longer key only after "? ".
  if (value.is_string()) return AppendYamlString(out, value.get_ref<const std::string&>());
  if (value.is_primitive() || value.empty()) return AppendScalar(out, value);
  const auto new_line = [&out](size_t column) { out.append(1, '\n').append(column, ' '); };
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (member != value.begin()) new_line(indent);
    if (value.is_array()) {
      AppendYaml(out.append("- "), *member, indent + 2);
      continue;
    }
    const size_t start = out.size();
    AppendYamlString(out, member.key());
    if (out.size() - start > kLongestSimpleKey) {
      out.insert(start, "? ");
      new_line(indent);
    }
    // As kubectl prints it, a list's dashes line up under its key.
    const size_t inner = member->is_object() ? indent + 2 : indent;
    const bool on_this_line = member->empty() || (member->is_primitive() && !member->is_binary());
    out += on_this_line ? ": " : ":";
    if (!on_this_line) new_line(inner);
    AppendYaml(out, *member, inner);
  }
}

}  // namespace

void DocumentPrinter::Members(Json object) {
  std::string out;
  if (yaml_) {
    AppendYaml(out, object, 0);
    out += '\n';
  } else {
    AppendJson(out.append(Separator()), object, 1);
  }
  std::cout << out;
}

void DocumentPrinter::List(const char* key, size_t size, absl::FunctionRef<Json(size_t)> item) {
  constexpr size_t kBufferBytes = 1 << 16;
  if (size == 0) return Members({{key, Json::array()}});
  std::string out =
      yaml_ ? absl::StrFormat("%s:", key) : absl::StrFormat("%s\n  \"%s\": [", Separator(), key);
  Json nested = Json::array({Json::array({nullptr})});  // Indents an item as the document would.
  for (size_t i = 0; i < size; ++i) {
    nested[0][0] = item(i);
    if (yaml_) {
      AppendYaml(out.append("\n"), nested[0], 0);
    } else {
      AppendJson(out.append(i > 0 ? "," : ""), nested, 2);
    }
    if (out.size() < kBufferBytes) continue;
    std::cout << out;
    out.clear();
  }
  std::cout << out << (yaml_ ? "\n" : "\n  ]");
}

Json DocumentPrinter::Shared(Json list) const {
  if (list.empty()) return list;
  std::string text;
  if (yaml_) {
    AppendYaml(text, list, 2);
  } else {
    Json nested = Json::array({Json::array({Json::array({std::move(list)})})});
    AppendJson(text, nested, 3);
    text.erase(0, text.find('['));
  }
  return Json::binary({text.begin(), text.end()});
}

void DocumentPrinter::Finish() { std::cout << (yaml_ ? "" : "\n}\n"); }

}  // namespace plimsoll::cli

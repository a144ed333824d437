#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/flags/settings.h"

namespace plimsoll::cli {

// Writes one map as JSON or block YAML as it is described, so that a plan with hundreds of
// thousands of reasons is never held as a tree. Inside a list, keys are not written.
class DocumentWriter {
 public:
  DocumentWriter(std::ostream& out, Format format);

  void String(std::string_view key, std::string_view value);
  void Integer(std::string_view key, int64_t value);
  void Number(std::string_view key, double value);
  void Bool(std::string_view key, bool value);

  void BeginMap(std::string_view key = {});
  void BeginList(std::string_view key);
  void End();

  // Sends what is written so far.
  void Flush();
  // Ends the document's own map.
  void Finish();

 private:
  struct Level {
    bool is_list = false;
    bool empty = true;
    size_t indent = 0;
    bool continues_line = false;  // YAML: its first entry goes on the line already begun.
  };

  void BeginEntry(std::string_view key);
  void Begin(std::string_view key, bool is_list);
  void Literal(std::string_view key, std::string_view text);
  void AppendString(std::string_view text);

  std::ostream& out_;
  const bool yaml_;
  std::string buffer_;
  std::vector<Level> levels_;
};

}  // namespace plimsoll::cli

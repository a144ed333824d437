#include "cmd/plimsoll/report/html.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {

std::string Escape(std::string_view text) {
  return absl::StrReplaceAll(
      TerminalSafe(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string Element(const char* tag, const Cell& cell) {
  // By Tone.
  static constexpr const char* kClasses[] = {
      "", " class=strong", " class=faint", " class=good", " class=caution", " class=bad"};
  return absl::StrCat("<", tag, kClasses[static_cast<size_t>(cell.tone)], ">", Escape(cell.text),
                      "</", tag, ">");
}

std::string HtmlTable(const Table& table, const std::vector<std::string>& pictures) {
  std::string html = "<div class='card scroll'><table><thead><tr>";
  for (const Column& column : table.columns) {
    absl::StrAppend(&html, column.numeric ? "<th class=n>" : "<th>", Escape(column.title), "</th>");
  }
  absl::StrAppend(&html, pictures.empty() ? "" : "<th>OVER TIME</th>", "</tr></thead><tbody>\n");
  for (size_t row = 0; row < table.rows.size(); ++row) {
    html += "<tr>";
    for (size_t i = 0; i < table.columns.size(); ++i) {
      const Cell& cell = table.rows[row][i];
      html += table.columns[i].numeric ? absl::StrCat("<td class=n>", Escape(cell.text), "</td>")
                                       : Element("td", cell);
    }
    absl::StrAppend(&html, pictures.empty() ? "" : "<td>" + pictures[row] + "</td>", "</tr>\n");
  }
  return html + "</tbody></table></div>\n";
}

std::string Folded(std::string_view caption, const std::string& markup) {
  return absl::StrCat("<details><summary>", Escape(caption), "</summary>\n", markup,
                      "</details>\n");
}

}  // namespace plimsoll::cli

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cloudprovider/check/enum_table.h"
#include "cmd/plimsoll/print/check_wording.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

using check::Severity;

constexpr size_t kIndent = 4;
constexpr size_t kLabelWidth = 20;

Cell SeverityCell(Severity severity) {
  constexpr Tone kTones[] = {Tone::kBad, Tone::kCaution, Tone::kPlain};
  return {absl::AsciiStrToLower(NameOf(severity)), check::RowOf(kTones, severity)};
}

void ShowParagraph(Screen& screen, std::string label, const std::string& text, size_t label_width) {
  for (const std::string& line : Wrap(text, kIndent + label_width)) {
    label.resize(label_width, ' ');
    screen.Line({{std::string(kIndent, ' ')}, {std::exchange(label, ""), Tone::kFaint}, {line}});
  }
}

void ShowCalls(Screen& screen, const check::Report& report) {
  Table table{.columns = {{"CALL"}, {"SENT", true}, {"RESULT"}, {"FINDINGS"}}};
  for (size_t i = 0; i < check::kRpcCount; ++i) {
    const auto rpc = static_cast<check::Rpc>(i);
    Cell result = report.calls[i] > 0 ? Cell{"ok", Tone::kGood} : Cell{"skipped", Tone::kFaint};
    std::vector<std::string> codes;
    for (const check::Finding& finding : report.findings) {
      if (finding.rpc != rpc) continue;
      if (codes.empty()) result = SeverityCell(SeverityOf(finding.code));
      codes.emplace_back(NameOf(finding.code));
    }
    table.rows.push_back(
        {{NameOf(rpc)}, {absl::StrCat(report.calls[i])}, result, {absl::StrJoin(codes, ", ")}});
  }
  screen.Show(std::move(table));
}

void ShowFinding(Screen& screen, const check::Finding& finding) {
  const FindingWords words = WordsFor(finding);
  screen.Line({{"  "},
               SeverityCell(SeverityOf(finding.code)),
               {" "},
               {NameOf(finding.code), Tone::kStrong}});
  ShowParagraph(screen, "", words.message, 0);
  std::string label = "Seen";
  for (const check::Example& example : finding.examples) {
    ShowParagraph(screen, std::exchange(label, ""), DescribeExample(example), kLabelWidth);
  }
  if (const int64_t more = finding.count - std::ssize(finding.examples); more > 0) {
    ShowParagraph(screen, "", absl::StrCat("and ", more, " more"), kLabelWidth);
  }
  const bool same = words.autoscaler_cost.empty();
  ShowParagraph(screen, same ? "Cost" : "Plimsoll", words.cost, kLabelWidth);
  ShowParagraph(screen, "Cluster Autoscaler", words.autoscaler_cost, kLabelWidth);
}

void ShowSkipped(Screen& screen, const std::vector<check::Skip>& skipped) {
  std::map<check::Gap, std::vector<std::string>> calls;
  for (const check::Skip& skip : skipped) {
    calls[skip.gap].push_back(
        absl::StrCat(NameOf(skip.rpc), skip.count > 0 ? absl::StrCat(" (", skip.count, ")") : ""));
  }
  screen.Heading("Not checked");
  for (const auto& [gap, names] : calls) {
    for (const std::string& line : Wrap(absl::StrJoin(names, ", "), 2))
      screen.Line({{"  " + line}});
    ShowParagraph(screen, "", WordsFor(gap), 0);
  }
}

void ShowExercise(Screen& screen, const check::Exercise& exercise) {
  screen.Heading("Sent to group " + exercise.group);
  Table table{.columns = {{}, {}}};
  for (const check::Mutation& call : exercise.mutations) {
    table.rows.push_back({{DescribeCall(call)},
                          {DescribeAnswer(call), call.answer.ok() ? Tone::kGood : Tone::kBad}});
  }
  screen.Show(std::move(table));
  screen.Line({{"  " + DescribeLag(exercise)}});
  if (exercise.Restored()) {
    screen.Line({{absl::StrCat("  The group is as it was, with a target of ",
                               exercise.target_before, ".")}});
    return;
  }
  screen.Heading("LEFT OVER in group " + exercise.group + ": put this right by hand");
  for (const std::string& line : DescribeLeftovers(exercise))
    screen.Line({{"  "}, {line, Tone::kBad}});
}

}  // namespace

void ShowCheck(Screen& screen, const std::string& address, const check::Report& report) {
  screen.Heading(absl::StrCat("Plugin ", address, ": ", Count(report.groups, "group"), ", ",
                              Count(report.instances, "instance"), ", wire form ",
                              absl::AsciiStrToLower(NameOf(report.wire_form))));
  ShowCalls(screen, report);
  std::optional<check::Rpc> heading;
  for (const check::Finding& finding : report.findings) {
    if (std::exchange(heading, finding.rpc) != finding.rpc) screen.Heading(NameOf(finding.rpc));
    ShowFinding(screen, finding);
  }
  ShowSkipped(screen, report.skipped);
  if (report.exercise) ShowExercise(screen, *report.exercise);

  const int64_t errors = report.Count(Severity::kError);
  screen.Heading(absl::StrCat(errors == 0 ? "Passed: " : "Failed: ", Count(errors, "error"), ", ",
                              Count(report.Count(Severity::kWarning), "warning"), ", ",
                              Count(report.Count(Severity::kNote), "note")));
}

}  // namespace plimsoll::cli

#include <optional>
#include <string>
#include <vector>

#include "cmd/plimsoll/print/check_report.h"
#include "cmd/plimsoll/print/check_wording.h"
#include "cmd/plimsoll/print/documents.h"

namespace plimsoll::cli {
namespace {

void WriteInstances(DocumentWriter& out, const char* key, const std::vector<std::string>& ids) {
  out.BeginList(key);
  for (const std::string& id : ids) out.String({}, id);
  out.End();
}

void WriteFinding(DocumentWriter& out, const check::Finding& finding) {
  const FindingWords words = WordsFor(finding);
  out.BeginMap();
  out.String("call", NameOf(finding.rpc));
  out.String("code", NameOf(finding.code));
  out.String("severity", NameOf(SeverityOf(finding.code)));
  out.String("message", words.message);
  out.String("cost", words.cost);
  if (!words.autoscaler_cost.empty()) out.String("clusterAutoscalerCost", words.autoscaler_cost);
  out.Integer("count", finding.count);
  out.BeginList("examples");
  for (const check::Example& example : finding.examples) {
    if (const std::string text = DescribeExample(example); !text.empty()) out.String({}, text);
  }
  out.End();
  out.End();
}

void WriteSkip(DocumentWriter& out, const check::Skip& skip) {
  out.BeginMap();
  out.String("call", NameOf(skip.rpc));
  out.String("code", NameOf(skip.gap));
  out.String("message", WordsFor(skip.gap));
  if (skip.count > 0) out.Integer("count", skip.count);
  out.End();
}

void WriteLag(DocumentWriter& out, const check::Exercise& exercise) {
  const auto write = [&out](const char* key, std::optional<absl::Duration> span) {
    if (span) out.Number(key, absl::ToDoubleSeconds(absl::Trunc(*span, absl::Milliseconds(1))));
  };
  out.BeginMap("lag");
  write("targetSeconds", exercise.lag.target);
  write("instancesSeconds", exercise.lag.instances);
  write("deletionSeconds", exercise.lag.deletion);
  write("settleSeconds", exercise.settle_time);
  if (const std::optional<bool> covered = exercise.SettleTimeCoversLag())
    out.Bool("covered", *covered);
  out.End();
}

void WriteExercise(DocumentWriter& out, const check::Exercise& exercise) {
  out.BeginMap("exercise");
  out.String("nodeGroup", exercise.group);
  out.Bool("restored", exercise.Restored());
  out.Integer("targetBefore", exercise.target_before);
  if (exercise.target_after) out.Integer("targetAfter", *exercise.target_after);
  WriteInstances(out, "extraInstances", exercise.extra_instances);
  WriteInstances(out, "missingInstances", exercise.missing_instances);
  WriteLag(out, exercise);
  out.BeginList("mutations");
  for (const check::Mutation& call : exercise.mutations) {
    out.BeginMap();
    out.String("call", NameOf(call.rpc));
    out.Integer("delta", call.delta);
    WriteInstances(out, "instances", call.instances);
    out.String("answer", DescribeAnswer(call));
    out.Bool("mayYetAct", call.may_yet_act);
    out.End();
  }
  out.End();
  out.End();
}

}  // namespace

void WriteCheck(DocumentWriter& out, const std::string& address, const check::Report& report) {
  WriteKind(out, "ProviderCheck");
  out.String("address", address);
  out.Bool("passed", report.Count(check::Severity::kError) == 0);
  out.String("wireForm", NameOf(report.wire_form));
  out.Integer("groups", report.groups);
  out.Integer("instances", report.instances);

  out.BeginList("calls");
  for (size_t i = 0; i < check::kRpcCount; ++i) {
    out.BeginMap();
    out.String("call", NameOf(static_cast<check::Rpc>(i)));
    out.Integer("sent", report.calls[i]);
    out.End();
  }
  out.End();
  out.BeginList("findings");
  for (const check::Finding& finding : report.findings) WriteFinding(out, finding);
  out.End();
  out.BeginList("skipped");
  for (const check::Skip& skip : report.skipped) WriteSkip(out, skip);
  out.End();
  if (report.exercise) WriteExercise(out, *report.exercise);
}

}  // namespace plimsoll::cli

#include "autoscaler/reporting/status_text.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "kube/client/encode.h"

namespace plimsoll::autoscaler {
namespace {

using Condition = StatusText::Condition;
using Section = StatusText::Section;

constexpr size_t kMaxBytes = 900'000;  // A ConfigMap holds 1 MiB.
constexpr size_t kMaxErrorLength = 500;

void Set(Condition& condition, const char* status, absl::Time now) {
  if (condition.status != status) condition = {status, now};
}

const char* Activity(const NodeCounts& counts) {
  return counts.upcoming + counts.starting > 0 ? "InProgress" : "NoActivity";
}

void Judge(Section& section, bool healthy, const char* scale_up, absl::Time now) {
  Set(section.health, healthy ? "Healthy" : "Unhealthy", now);
  Set(section.scale_up, scale_up, now);
  Set(section.scale_down, section.candidates > 0 ? "CandidatesPresent" : "NoCandidates", now);
}

void Follow(Section& section, const LoopStatus::Group& group, absl::Time now) {
  section.counts = group.counts;
  section.target = group.spec.target_size.value_or(0);
  section.min_size = group.spec.min_size;
  section.max_size = group.spec.max_size;
  section.backoff = group.backoff.substr(0, kMaxErrorLength);
  section.backoff_code = group.backoff_code.substr(0, kMaxErrorLength);
  section.candidates = group.unneeded;
  const char* scale_up = group.backoff.empty() ? Activity(group.counts) : "Backoff";
  Judge(section, group.healthy, group.healthy ? scale_up : "Unhealthy", now);
}

// A JSON string is a YAML one, once the control characters that JSON allows are escaped too.
std::string Quoted(const std::string& text) {
  static const auto escapes = [] {
    std::vector<std::pair<std::string, std::string>> all = {
        {R"(\\)", R"(\\)"}, {R"(\u00)", R"(\x)"}, {"\ufeff", R"(\ufeff)"}};
    for (int c = 0x80; c <= 0xa0; ++c)
      all.emplace_back(absl::StrFormat("\xc2%c", c), absl::StrFormat(R"(\x%x)", c));
    return all;
  }();
  return absl::StrReplaceAll(kube::Dump(text), escapes);
}

// A policy has its own status, and --roll-nodes has only this.
std::string RollsYaml(const std::vector<RollStatus>& rolls) {
  if (rolls.empty() || !rolls.back().policy.name.empty()) return "";
  const kube::DisruptionPolicy::Status& roll = rolls.back().now;
  return absl::StrCat("roll:\n  done: ", roll.done, "\n  due: ", roll.due,
                      "\n  underWay: ", roll.under_way,
                      "\n  waitingFor: ", Quoted(roll.waiting_for), "\n");
}

// Each line starts with its line break.
std::string SectionYaml(const Section& section, bool is_group, absl::Time probed) {
  std::string out;
  const auto line = [&](const auto&... parts) {
    absl::StrAppend(&out, is_group ? "\n    " : "\n  ", parts...);
  };
  const auto begin = [&](const char* key, const Condition& condition) {
    line(key, ":");
    line("  status: ", condition.status);
  };
  const auto end = [&](const Condition& condition) {
    line("  lastProbeTime: \"", kube::Timestamp(probed), "\"");
    line("  lastTransitionTime: \"", kube::Timestamp(condition.since), "\"");
  };

  begin("health", section.health);
  line("  nodeCounts:");
  line("    registered:");
  line("      total: ", section.counts.registered());
  line("      ready: ", section.counts.ready);
  line("      notStarted: ", section.counts.starting);
  line("      beingDeleted: ", section.counts.leaving);
  line("      unready:");
  line("        total: ", section.counts.unready);
  line("    longUnregistered: ", section.counts.overdue);
  line("    unregistered: ", section.counts.upcoming);
  if (is_group) {
    line("  cloudProviderTarget: ", section.target);
    line("  minSize: ", section.min_size);
    line("  maxSize: ", section.max_size);
  }
  end(section.health);

  begin("scaleUp", section.scale_up);
  if (!section.backoff.empty()) {
    line("  backoffInfo:");
    line("    errorCode: ", Quoted(section.backoff_code));
    line("    errorMessage: ", Quoted(section.backoff));
  }
  end(section.scale_up);

  begin("scaleDown", section.scale_down);
  line("  candidates: ", section.candidates);
  end(section.scale_down);
  return out;
}

}  // namespace

bool StatusText::Update(const LoopStatus& status) {
  running_ = true;
  probed_ = status.time;
  Section cluster = cluster_;
  cluster.counts = status.counts;
  cluster.candidates = status.unneeded_nodes;
  Judge(cluster, status.healthy, Activity(status.counts), status.time);

  std::map<std::string, Section> groups;
  for (const LoopStatus::Group& group : status.groups) {
    Section& section = groups[group.spec.name];
    if (const auto old = groups_.find(group.spec.name); old != groups_.end()) section = old->second;
    Follow(section, group, status.time);
  }
  std::string rolls = RollsYaml(status.rolls);
  const bool changed = cluster != cluster_ || groups != groups_ || rolls != rolls_;
  rolls_ = std::move(rolls);
  cluster_ = std::move(cluster);
  groups_ = std::move(groups);
  return changed;
}

bool StatusText::SetMessage(std::vector<std::string> lines) {
  return std::exchange(message_, std::move(lines)) != message_;
}

std::string StatusText::ToYaml(absl::Time now) const {
  std::vector<std::string> message = message_;
  std::string sections;
  if (running_) {
    absl::StrAppend(&sections, "clusterWide:", SectionYaml(cluster_, /*is_group=*/false, probed_),
                    "\nnodeGroups:", groups_.empty() ? "\n  []" : "");
    for (const auto& [name, section] : groups_) {
      if (sections.size() >= kMaxBytes) {
        message.emplace_back("not all node groups fit in a ConfigMap");
        break;
      }
      absl::StrAppend(&sections, "\n  - name: ", Quoted(name),
                      SectionYaml(section, /*is_group=*/true, probed_));
    }
    sections += "\n";
  }
  std::string out = absl::StrCat("time: ", FormatTime(now),
                                 "\nautoscalerStatus: ", running_ ? "Running\n" : "Initializing\n");
  if (!message.empty())
    absl::StrAppend(&out, "message: |-\n  ", absl::StrJoin(message, "\n  "), "\n");
  return out + rolls_ + sections;
}

std::string StatusText::FormatTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%E*S +0000 UTC", time, absl::UTCTimeZone());
}

}  // namespace plimsoll::autoscaler

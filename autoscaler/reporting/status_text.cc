#include "autoscaler/reporting/status_text.h"

#include <yaml-cpp/yaml.h>

#include <utility>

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

void EmitCounts(YAML::Emitter& out, const NodeCounts& counts) {
  out << "nodeCounts" << YAML::BeginMap << "registered" << YAML::BeginMap;
  out << "total" << counts.registered() << "ready" << counts.ready;
  out << "notStarted" << counts.starting << "beingDeleted" << counts.leaving;
  out << "unready" << YAML::BeginMap << "total" << counts.unready << YAML::EndMap << YAML::EndMap;
  out << "longUnregistered" << counts.overdue << "unregistered" << counts.upcoming << YAML::EndMap;
}

void EmitSection(YAML::Emitter& out, const Section& section, bool is_group, absl::Time probed) {
  const auto begin = [&](const char* key, const Condition& condition) {
    out << key << YAML::BeginMap << "status" << condition.status;
  };
  const auto time = [&](const char* key, absl::Time value) {
    out << key << YAML::DoubleQuoted << kube::Timestamp(value);
  };
  const auto end = [&](const Condition& condition) {
    time("lastProbeTime", probed);
    time("lastTransitionTime", condition.since);
    out << YAML::EndMap;
  };

  begin("health", section.health);
  EmitCounts(out, section.counts);
  if (is_group) {
    out << "cloudProviderTarget" << section.target;
    out << "minSize" << section.min_size << "maxSize" << section.max_size;
  }
  end(section.health);

  begin("scaleUp", section.scale_up);
  if (!section.backoff.empty()) {
    out << "backoffInfo" << YAML::BeginMap;
    out << "errorCode" << YAML::DoubleQuoted << section.backoff_code;
    out << "errorMessage" << YAML::DoubleQuoted << section.backoff << YAML::EndMap;
  }
  end(section.scale_up);

  begin("scaleDown", section.scale_down);
  out << "candidates" << section.candidates;
  end(section.scale_down);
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
  const bool changed = cluster != cluster_ || groups != groups_;
  cluster_ = std::move(cluster);
  groups_ = std::move(groups);
  return changed;
}

std::string StatusText::ToYaml(absl::Time now) const {
  YAML::Emitter out;
  out << YAML::BeginMap << "time" << FormatTime(now);
  out << "autoscalerStatus" << (running_ ? "Running" : "Initializing");
  if (running_) {
    out << "clusterWide" << YAML::BeginMap;
    EmitSection(out, cluster_, /*is_group=*/false, probed_);
    out << YAML::EndMap << "nodeGroups" << YAML::BeginSeq;
    auto group = groups_.begin();
    for (; group != groups_.end() && out.size() < kMaxBytes; ++group) {
      out << YAML::BeginMap << "name" << YAML::DoubleQuoted << group->first;
      EmitSection(out, group->second, /*is_group=*/true, probed_);
      out << YAML::EndMap;
    }
    out << YAML::EndSeq;
    if (group != groups_.end())
      out << "message"
          << "not all node groups fit in a ConfigMap";
  }
  out << YAML::EndMap << YAML::Newline;
  return out.c_str();
}

std::string StatusText::FormatTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%E*S +0000 UTC", time, absl::UTCTimeZone());
}

}  // namespace plimsoll::autoscaler

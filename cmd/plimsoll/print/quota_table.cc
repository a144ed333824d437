#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/str_format.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/terminal/text.h"
#include "quota/amount.h"

namespace plimsoll::cli {
namespace {

using kube::Quantity;

constexpr int kBarCells = 20;

std::optional<Quantity> Find(const kube::ResourceList& list, const std::string& resource) {
  const auto found = list.find(resource);
  if (found == list.end()) return std::nullopt;
  return found->second;
}

// One limited resource of one quota. It has at least one of the two limits.
struct Usage {
  Quantity used;
  Quantity upcoming;
  Quantity total;
  std::optional<Quantity> soft;
  std::optional<Quantity> hard;
};

double Share(const Quantity& amount, const Quantity& limit) {
  if (limit.IsZero()) return amount.IsZero() ? 0 : 1;
  return amount.Approximate() / limit.Approximate();
}

// The bar spans the higher limit. Room that only a replacement may use is dotted.
std::string Bar(const Usage& usage) {
  const Quantity span = usage.hard ? *usage.hard : *usage.soft;
  const auto cells = [&span](const Quantity& amount) {
    if (amount.IsZero()) return 0;
    if (amount >= span) return kBarCells;
    // Some is never drawn as none, nor nearly all as all.
    const int rounded = static_cast<int>(std::lround(Share(amount, span) * kBarCells));
    return std::clamp(rounded, 1, kBarCells - 1);
  };
  const int used = cells(usage.used);
  const int total = cells(usage.total);
  const int soft = cells(usage.soft.value_or(span));
  std::string bar;
  for (int i = 0; i < kBarCells; ++i)
    bar += i < used ? "█" : i < total ? "▒" : i < soft ? "░" : "·";
  return bar;
}

Cell Standing(const Usage& usage, const Quantity& lowest) {
  if (usage.hard && usage.total > *usage.hard) return {"hard limit exceeded", Tone::kBad};
  if (usage.total > lowest) return {"soft limit exceeded", Tone::kBad};
  if (usage.total == lowest) return {"full", Tone::kCaution};
  return {"", Tone::kGood};
}

Row UsageRow(const kube::CapacityQuota& quota, const std::string& resource, const Quantity& used) {
  Usage usage{.used = used,
              .upcoming = Find(quota.status.upcoming, resource).value_or(Quantity()),
              .total = used,
              .soft = Find(quota.soft, resource),
              .hard = Find(quota.hard, resource)};
  usage.total += usage.upcoming;
  const Quantity lowest = usage.soft ? *usage.soft : *usage.hard;
  Cell standing = Standing(usage, lowest);
  for (const kube::Condition& condition : quota.status.conditions) {
    if (resource == kube::kPricePerHour && condition.reason == quota::kPriceUnknown)
      standing = {condition.message, Tone::kBad};
  }
  const double percent = std::floor(100 * Share(usage.total, lowest) + 1e-9);
  return {{},
          {resource},
          {Bar(usage), standing.tone},
          {lowest.IsZero() ? "-" : absl::StrFormat("%.0f%%", percent)},
          {Readable(resource, used)},
          {usage.upcoming.IsZero() ? "" : "+" + Readable(resource, usage.upcoming)},
          {Readable(resource, usage.soft)},
          {Readable(resource, usage.hard)},
          standing};
}

}  // namespace

void ShowQuotas(Screen& screen, const std::vector<kube::CapacityQuota>& quotas) {
  if (quotas.empty()) {
    screen.Line({{"The input has no CapacityQuota."}});
    return;
  }
  Table table{.columns = {{"QUOTA"},
                          {"RESOURCE"},
                          {"USAGE"},
                          {"", true},
                          {"USED", true},
                          {"UPCOMING", true},
                          {"SOFT", true},
                          {"HARD", true},
                          {"STATE"}},
              .indent = 0};
  for (const kube::CapacityQuota& quota : quotas) {
    const size_t first = table.rows.size();
    for (const auto& [resource, used] : quota.status.used) {
      table.rows.push_back(UsageRow(quota, resource, used));
    }
    if (quota.status.used.empty()) table.rows.push_back({{}, {"no limits", Tone::kFaint}});
    table.rows[first][0] = {quota.meta.name, Tone::kStrong};
  }
  screen.Show(std::move(table));
  screen.Line({});
  screen.Line({{"█ used  ▒ upcoming  ░ free  · past the soft limit", Tone::kFaint}});
}

}  // namespace plimsoll::cli

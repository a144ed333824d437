#include "autoscaler/groups/registry/provider_cache.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/registry/health.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cloudprovider/call_error.h"

namespace plimsoll::autoscaler {
namespace {

// Templates, prices and options seldom change, and may be slow to ask for.
constexpr absl::Duration kDescriptionLife = absl::Minutes(1);
// Some plugins answer "not mine" on an error, so that answer does not last for ever.
constexpr absl::Duration kDisownedLife = absl::Hours(1);
constexpr absl::Duration kUnsureClaimLife = absl::Seconds(30);
constexpr int kTriesInARow = 3;
// As in Cluster Autoscaler. Listing instances is the call that most often reaches the cloud's API.
constexpr absl::Duration kIdleInstancesLife = absl::Minutes(2);

// A cycle waits for its reads, so a group that takes longer than this sits some cycles out.
constexpr absl::Duration kSlowRead = absl::Seconds(1);
constexpr int kRestPerRead = 10;
constexpr absl::Duration kLongestRest = absl::Minutes(2);
// A plugin that serialises its calls answers each later the more there are at once. Groups that
// take longer than this are read fewer at a time, so that no call nears its deadline.
constexpr absl::Duration kCrowdedRead = absl::Seconds(2);

absl::Status Unlisted() {
  return absl::NotFoundError("the cloud provider no longer lists the group");
}

absl::Status CheckGroup(const cloudprovider::CloudProvider& provider,
                        const cloudprovider::Group& group) {
  if (!group.cannot_resize.empty())
    return absl::FailedPreconditionError(Printable(group.cannot_resize));
  if (group.min_size >= 0 && group.min_size <= group.max_size) return absl::OkStatus();
  return cloudprovider::WrongAnswer(provider, {"NodeGroups"},
                                    absl::StrCat(Quote(group.id), " has minSize ", group.min_size,
                                                 " and maxSize ", group.max_size));
}

}  // namespace

absl::Status ProviderCache::Entry::fault() const {
  absl::Status first = listing_error;
  first.Update(size_error);
  first.Update(description_error);
  return first;
}

ProviderCache::ProviderCache(cloudprovider::CloudProvider& provider, const Clock& clock,
                             ProviderCacheOptions options)
    : provider_(provider),
      clock_(clock),
      options_(std::move(options)),
      gpu_label_(options_.gpu_label),
      gpu_label_tries_left_(gpu_label_.empty() ? options_.odd_errors_to_believe : 0) {}

template <typename T>
void ProviderCache::Update(T& stored, T value) {
  if (stored == value) return;
  stored = std::move(value);
  changed_ = true;
}

bool ProviderCache::TakeChanged() {
  return changed_.exchange(false) || clock_.Now() >= claims_expire_;
}

std::vector<std::string> ProviderCache::warnings() const {
  std::vector<std::string> all = gpu_label_warnings_;
  all.insert(all.end(), listing_warnings_.begin(), listing_warnings_.end());
  all.insert(all.end(), claim_warnings_.begin(), claim_warnings_.end());
  return all;
}

void ProviderCache::Remember(const std::string& group, absl::Time last_listed) {
  const Entry entry = {.reading = {.group = {.id = group}},
                       .listed_at = std::min(last_listed, clock_.Now()),
                       .listing_error = Unlisted()};
  if (entries_.try_emplace(group, entry).second) changed_ = true;
}

absl::Status ProviderCache::ReadGpuLabel() {
  while (gpu_label_tries_left_ > 0) {
    ProviderReader reader = Reader();
    const absl::StatusOr<std::string> label = reader.ReadGpuLabel();
    if (!label.ok()) return label.status();
    gpu_label_ = *label;
    gpu_label_warnings_ = reader.warnings();
    gpu_label_tries_left_ = reader.warnings().empty() ? 0 : gpu_label_tries_left_ - 1;
  }
  return absl::OkStatus();
}

absl::Status ProviderCache::ReadAll() {
  const absl::Time now = clock_.Now();
  if (absl::Status refreshed = provider_.Refresh(); !refreshed.ok()) return refreshed;
  if (absl::Status labelled = ReadGpuLabel(); !labelled.ok()) return labelled;
  ProviderReader reader = Reader();
  const auto groups = reader.ListGroups();
  if (!groups.ok()) return groups.status();
  listing_warnings_ = reader.warnings();

  for (auto& [name, entry] : entries_) entry.listing_error = Unlisted();
  std::vector<Entry*> due;
  for (const cloudprovider::Group& group : *groups) {
    Entry& entry = entries_[group.id];
    // A rollout begins with a new template.
    if (group.cannot_delete != entry.reading.group.cannot_delete)
      entry.described_at = std::min(entry.described_at, now - kDescriptionLife);
    Update(entry.reading.group, group);
    entry.listed_at = now;
    entry.listing_error = CheckGroup(provider_, group);
    if (group.cannot_delete.empty()) entry.deletable_at = now;
    // Read clears this if the target has moved.
    entry.instances_skipped =
        idle_ && entry.at_rest && entry.size_error.ok() && now - entry.read_at < kIdleInstancesLife;
    if (now >= entry.skipped_until) due.push_back(&entry);
  }
  ReadEach(due);
  for (Entry* entry : due) {
    if (entry->size_error.ok() && !entry->instances_skipped) entry->read_at = now;
  }
  // A group that is no longer listed may still have nodes on the way.
  const auto long_gone = [&](const auto& entry) {
    return now - entry.second.listed_at > options_.defaults.max_provision_time;
  };
  if (std::erase_if(entries_, long_gone) > 0) changed_ = true;
  return absl::OkStatus();
}

void ProviderCache::ReadSkipped() {
  const absl::Time now = clock_.Now();
  std::vector<Entry*> due;
  for (auto& [name, entry] : entries_) {
    if (std::exchange(entry.instances_skipped, false) && entry.IsListed() &&
        now >= entry.skipped_until)
      due.push_back(&entry);
  }
  ReadEach(due);
}

void ProviderCache::ReadEach(const std::vector<Entry*>& entries) {
  for (size_t first = 0; first < entries.size();) {
    std::vector<absl::Duration> took(std::min<size_t>(threads_, entries.size() - first));
    ParallelFor(took.size(), threads_, [&](size_t i, int) { took[i] = Read(*entries[first + i]); });
    first += took.size();
    if (*std::max_element(took.begin(), took.end()) > kCrowdedRead) {
      threads_ = std::max(threads_ / 2, 1);
    } else if (std::ssize(took) == threads_) {
      threads_ = std::min(threads_ * 2, options_.concurrent_reads);
    }
  }
}

absl::Duration ProviderCache::Read(Entry& entry) {
  const absl::Time began = clock_.Now();
  ReadSize(entry);
  // Where a call has just timed out, the next would too.
  if (began - entry.described_at >= kDescriptionLife &&
      !absl::IsDeadlineExceeded(entry.size_error)) {
    Describe(entry);
  }
  const absl::Duration took = clock_.Now() - began;
  if (took > kSlowRead)
    entry.skipped_until = clock_.Now() + std::min(took * kRestPerRead, kLongestRest);
  return took;
}

void ProviderCache::ReadSize(const std::string& group) {
  Entry& entry = entries_.at(group);
  const absl::Time now = clock_.Now();
  entry.skipped_until = absl::InfinitePast();
  entry.instances_skipped = false;
  if (const absl::Status refreshed = provider_.Refresh(); refreshed.ok()) {
    ReadSize(entry);
  } else {
    entry.size_error = refreshed;
  }
  if (entry.size_error.ok()) entry.read_at = now;
}

void ProviderCache::ForgetSize(Entry& entry) {
  Update(entry.has_target, false);
  Update(entry.reading.target, 0);
  Update(entry.reading.has_instances, false);
  Update(entry.reading.instances, {});
}

void ProviderCache::ReadSize(Entry& entry) {
  GroupReading& reading = entry.reading;
  const absl::StatusOr<int32_t> target = ReadTarget(provider_, reading.group.id);
  const bool had_failed = !std::exchange(entry.size_error, target.status()).ok();
  if (!target.ok()) {
    // A provider goes on listing a group that was deleted, which must not hold quota for ever.
    if (clock_.Now() - entry.target_read_at > kLongestTermination) ForgetSize(entry);
    return;
  }
  entry.target_read_at = clock_.Now();
  entry.instances_skipped = entry.instances_skipped && *target == reading.target;
  if (entry.instances_skipped) return;
  auto instances = provider_.Instances(reading.group.id);
  entry.size_error = instances.status();
  if (instances.ok()) {
    if (had_failed) changed_ = true;
    Update(reading.has_instances, true);
    Update(reading.instances, *std::move(instances));
  } else if (clock_.Now() - entry.read_at > options_.defaults.max_provision_time) {
    // The list is out of date for good.
    ForgetSize(entry);
  }
  Update(reading.target, *target);
  Update(entry.has_target, true);
}

// A failure leaves `value` as it was.
template <typename T, typename Ask>
absl::Status ProviderCache::ReadOptional(Entry& entry, std::optional<T>& value, Ask ask) {
  for (int tries = 1;; ++tries) {
    ProviderReader reader = Reader();
    absl::StatusOr<std::optional<T>> answer = ask(reader);
    if (!answer.ok()) return answer.status();
    const bool odd = !*answer && !reader.warnings().empty();
    if (odd && ++entry.odd_errors < options_.odd_errors_to_believe) {
      if (tries < kTriesInARow) continue;
      return absl::UnavailableError(reader.warnings().front());
    }
    entry.warnings.insert(entry.warnings.end(), reader.warnings().begin(), reader.warnings().end());
    if (!odd) Update(value, *std::move(answer));
    return absl::OkStatus();
  }
}

void ProviderCache::ReadTemplate(Entry& entry) {
  entry.warnings.clear();
  entry.description_error = ReadOptional(
      entry, entry.reading.node_template,
      [&](ProviderReader& reader) { return reader.ReadTemplate(entry.reading.group.id); });
}

void ProviderCache::ReadTemplate(const std::string& group) {
  Entry& entry = entries_.at(group);
  const std::vector<std::string> warnings = entry.warnings;
  ReadTemplate(entry);
  entry.warnings = warnings;
  if (!entry.description_error.ok()) entry.described_at = absl::InfinitePast();
}

void ProviderCache::Describe(Entry& entry) {
  GroupReading& reading = entry.reading;
  const bool first = entry.described_at == absl::InfinitePast();
  ReadTemplate(entry);
  if (entry.description_error.ok()) {
    entry.description_error = ReadOptional(entry, reading.options, [&](ProviderReader& reader) {
      return reader.ReadOptions(reading.group.id);
    });
  }
  if (!entry.description_error.ok()) {
    // The last description serves for planning, and the template is read again before any growth.
    if (!first) entry.description_error = absl::OkStatus();
    return;
  }
  if (entry.warnings.empty()) entry.odd_errors = 0;
  entry.described_at = clock_.Now();

  ProviderReader reader = Reader();
  std::optional<double> price;
  if (reading.node_template) price = reader.ReadPricePerHour(*reading.node_template);
  if (!price && entry.member) price = reader.ReadPricePerHour(*entry.member);
  if (price) Update(reading.price_per_hour, price);
  entry.warnings.insert(entry.warnings.end(), reader.warnings().begin(), reader.warnings().end());
}

void ProviderCache::SetMember(const std::string& group, const kube::Node* member) {
  Entry& entry = entries_.at(group);
  if (member == nullptr || entry.reading.price_per_hour) return entry.member.reset();
  if (std::exchange(entry.member, *member) || !entry.fault().ok()) return;
  ProviderReader reader = Reader();
  entry.reading.price_per_hour = reader.ReadPricePerHour(*member);
  entry.warnings.insert(entry.warnings.end(), reader.warnings().begin(), reader.warnings().end());
}

Claims ProviderCache::ClaimsFor(const std::vector<const kube::Node*>& nodes,
                                absl::Duration settle_time) {
  const absl::Time now = clock_.Now();
  std::map<std::string, Claim> kept;
  std::vector<const kube::Node*> strangers;
  for (const kube::Node* node : nodes) {
    const auto claim = claims_.find(node->meta.name);
    if (claim != claims_.end() && claim->second.provider_id == node->provider_id &&
        now < claim->second.expires) {
      kept.insert(*claim);
    } else {
      strangers.push_back(node);
    }
  }
  ProviderReader reader = Reader();
  absl::StatusOr<Claims> answers = reader.ReadClaims(strangers);
  if (!strangers.empty()) claim_warnings_ = reader.warnings();
  if (!answers.ok()) claim_warnings_.emplace_back(answers.status().message());
  const bool answered = answers.ok() && reader.warnings().empty();
  Claims said = answers.value_or(Claims());
  if (!said.group_by_node.empty()) indiscriminate_ = said.indiscriminate;
  for (const kube::Node* node : strangers) {
    const std::string& group = said.group_by_node[node->meta.name];
    // A Node can register before the provider knows of its machine.
    const bool sure = answered && !(node->meta.created > now - settle_time);
    const absl::Time expires =
        group.empty() ? now + (sure ? kDisownedLife : kUnsureClaimLife) : absl::InfiniteFuture();
    kept[node->meta.name] = {node->provider_id, group, expires};
  }
  claims_expire_ = absl::InfiniteFuture();
  claims_ = std::move(kept);

  Claims claims = {.indiscriminate = indiscriminate_};
  for (const auto& [node, claim] : claims_) {
    claims_expire_ = std::min(claims_expire_, claim.expires);
    if (!claim.group.empty()) claims.group_by_node[node] = claim.group;
  }
  return claims;
}

}  // namespace plimsoll::autoscaler

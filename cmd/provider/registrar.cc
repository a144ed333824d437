#include "cmd/provider/registrar.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "base/parallel.h"
#include "cmd/provider/node_api.h"
#include "cmd/provider/slice_api.h"

namespace plimsoll::provider {
namespace {

constexpr absl::Duration kPollInterval = absl::Milliseconds(25);
constexpr int kWriters = 8;

}  // namespace

Registrar::Registrar(kube::Client& client, const cloudprovider::SimulatedCloud& cloud, Image image,
                     Warnings& warnings)
    : client_(client), cloud_(cloud), image_(std::move(image)), warnings_(warnings) {
  Survey(absl::Now());
}

Registrar::~Registrar() {
  stopping_.Notify();
  if (thread_.joinable()) thread_.join();
}

void Registrar::Start() {
  kubelets_.emplace(client_, warnings_);
  thread_ = std::thread([this] { Run(); });
}

void Registrar::Run() {
  do {
    const absl::Time now = absl::Now();
    if (surveyed_revision_ != cloud_.revision() || now >= next_boot_) Survey(now);
    if (now >= next_write_) WriteDueNodes(now);
  } while (!stopping_.WaitForNotificationWithTimeout(kPollInterval));
}

void Registrar::Survey(absl::Time now) {
  surveyed_revision_ = cloud_.revision();
  next_boot_ = absl::InfiniteFuture();
  next_write_ = now;
  std::set<std::string> booted;
  cloud_.ForEachMachine([&](const cloudprovider::SimulatedGroup& group,
                            const cloudprovider::SimulatedMachine& machine) {
    if (machine.boots_at > now) next_boot_ = std::min(next_boot_, machine.boots_at);
    if (!machine.HasKubelet(now)) return;
    booted.insert(machine.name);
    if (members_.contains(machine.name)) return;
    const auto has_slices = [](const auto& variant) {
      return !variant.node.resource_slices.empty();
    };
    // Multiples of the golden ratio spread evenly, however many there are.
    const double share =
        machine.given ? 0 : std::fmod(static_cast<double>(members_.size()) * std::numbers::phi, 1);
    members_[machine.name] = {.group = group.group.id,
                              .machine = machine,
                              .has_slices = !group.node_template.resource_slices.empty() ||
                                            absl::c_any_of(group.variants, has_slices),
                              .due = now + image_.register_within * share};
  });
  for (auto& [name, member] : members_) {
    if (member.deleted || booted.contains(name)) continue;
    member.deleted = true;
    member.due = now;
  }
}

absl::Status Registrar::Register(Member& member, const Image& image) {
  const std::string& name = member.machine.name;
  if (!member.registered) kubelets_->NodeJoined(name);
  absl::Status status = member.registered
                            ? MarkNodeReady(client_, name)
                            : RegisterNode(client_, member.group, member.machine, image);
  if (!status.ok()) return status;
  member.ready =
      std::exchange(member.registered, true) || image.ready_delay == absl::ZeroDuration();
  if (!member.ready || member.has_slices)
    member.due = absl::Now() + (member.ready ? image.slice_delay : image.ready_delay);
  return status;
}

absl::Status Registrar::Write(Member& member) {
  const std::string& name = member.machine.name;
  if (member.deleted) {
    absl::Status status = DeregisterNode(client_, name);
    if (status.ok()) kubelets_->NodeLost(name);
    return status.ok() && member.has_slices ? DeleteSlices(client_, name) : status;
  }
  if (member.ready) return PublishSlices(client_, member.machine.Slices());
  return Register(member, member.machine.given ? Image() : image_);
}

void Registrar::WriteDueNodes(absl::Time now) {
  std::vector<Member*> due;
  for (auto& [name, member] : members_) {
    if (member.due <= now) due.push_back(&member);
  }
  ParallelFor(due.size(), kWriters, [&](size_t i, int /*worker*/) {
    Member& member = *due[i];
    member.due = absl::InfiniteFuture();
    const absl::Status written = Write(member);
    if (written.ok()) return;
    warnings_.Note(written);
    member.due = absl::Now() + kRetryInterval;
  });

  const size_t gone = std::erase_if(members_, [](const auto& entry) {
    return entry.second.deleted && entry.second.due == absl::InfiniteFuture();
  });
  // A new machine may be waiting for a name that has just come free.
  if (gone > 0) surveyed_revision_.reset();
  next_write_ = absl::InfiniteFuture();
  for (const auto& [name, member] : members_) next_write_ = std::min(next_write_, member.due);
}

}  // namespace plimsoll::provider

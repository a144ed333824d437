#include "rack.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace example {
namespace {

namespace fs = std::filesystem;

constexpr int32_t kSlots = 8;

cloud::Group GroupNamed(const std::string& name) { return {.id = name, .max_size = kSlots}; }

absl::Status FileError(const fs::path& file, std::error_code error) {
  return absl::UnavailableError(file.string() + ": " + error.message());
}

}  // namespace

fs::path RackFolder() {
  const char* folder = std::getenv("RACK");
  return folder != nullptr ? folder : "rack";
}

absl::StatusOr<std::vector<cloud::Group>> Rack::NodeGroups() {
  std::vector<cloud::Group> groups;
  for (const auto& [name, cores] : cores_) groups.push_back(GroupNamed(name));
  return groups;
}

absl::StatusOr<std::optional<cloud::Group>> Rack::NodeGroupForNode(const cloud::NodeRef& node) {
  for (const auto& [name, cores] : cores_) {
    if (node.provider_id.starts_with("rack://" + name + "/")) return GroupNamed(name);
  }
  return std::nullopt;
}

absl::StatusOr<int32_t> Rack::TargetSize(const std::string& group) {
  const auto on = SlotsOn(group);
  if (!on.ok()) return on.status();
  return static_cast<int32_t>(on->size());
}

absl::StatusOr<std::vector<cloud::Instance>> Rack::Instances(const std::string& group) {
  const auto on = SlotsOn(group);
  if (!on.ok()) return on.status();
  std::vector<cloud::Instance> instances;
  for (const auto& [id, slot] : *on) instances.push_back({id, cloud::Instance::State::kRunning});
  return instances;
}

absl::Status Rack::IncreaseSize(const std::string& group, int32_t delta) {
  const absl::StatusOr<int32_t> size = TargetSize(group);
  if (!size.ok()) return size.status();
  if (delta <= 0 || delta > kSlots - *size) return absl::OutOfRangeError("bad delta");
  std::error_code error;
  fs::create_directories(folder_ / group, error);
  if (error) return FileError(folder_ / group, error);

  for (int slot = 0; slot < kSlots && delta > 0; ++slot) {
    // The file comes first and goes last, so that a crash leaves no machine on and uncounted.
    const fs::path file = folder_ / group / std::to_string(slot);
    std::FILE* created = std::fopen(file.c_str(), "wx");
    if (created == nullptr && errno == EEXIST) continue;
    if (created == nullptr) return FileError(file, {errno, std::generic_category()});
    std::fclose(created);
    if (absl::Status on = Power("on", group, std::to_string(slot)); !on.ok()) return on;
    --delta;
  }
  return delta == 0 ? absl::OkStatus() : absl::ResourceExhaustedError("every machine is on");
}

absl::Status Rack::DeleteNodes(const std::string& group, const std::vector<cloud::NodeRef>& nodes) {
  const auto on = SlotsOn(group);
  if (!on.ok()) return on.status();
  for (const cloud::NodeRef& node : nodes) {
    if (!on->contains(node.provider_id)) return absl::NotFoundError("not a machine of this group");
  }
  for (const cloud::NodeRef& node : nodes) {
    const std::string& slot = on->at(node.provider_id);
    if (absl::Status off = Power("off", group, slot); !off.ok()) return off;
    std::error_code error;
    fs::remove(folder_ / group / slot, error);
    if (error) return FileError(folder_ / group / slot, error);
  }
  return absl::OkStatus();
}

absl::StatusOr<kube::Node> Rack::Template(const std::string& group) {
  if (!cores_.contains(group)) return absl::NotFoundError("no such group");
  kube::Node node;
  node.meta.name = group + "-template";
  node.meta.labels = {{"kubernetes.io/hostname", node.meta.name}, {"kubernetes.io/os", "linux"}};
  node.capacity = {{"cpu", kube::Quantity::FromValue(cores_.at(group))},
                   {"memory", kube::Quantity::Parse("64Gi").value()},
                   {"pods", kube::Quantity::FromValue(110)}};
  node.allocatable = node.capacity;
  return node;
}

absl::StatusOr<std::map<std::string, std::string>> Rack::SlotsOn(const std::string& group) const {
  if (!cores_.contains(group)) return absl::NotFoundError("no such group");
  std::map<std::string, std::string> on;
  for (int i = 0; i < kSlots; ++i) {
    const std::string slot = std::to_string(i);
    std::error_code error;
    if (fs::exists(folder_ / group / slot, error)) on["rack://" + group + "/" + slot] = slot;
    if (error) return FileError(folder_ / group / slot, error);
  }
  return on;
}

absl::Status Rack::Power(std::string state, std::string group, std::string slot) const {
  std::string program = folder_ / "power";
  if (access(program.c_str(), F_OK) != 0) return absl::OkStatus();
  char* const words[] = {program.data(), state.data(), group.data(), slot.data(), nullptr};
  pid_t child = 0;
  if (const int error = posix_spawn(&child, words[0], nullptr, nullptr, words, environ)) {
    return FileError(program, {error, std::generic_category()});
  }
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0) return absl::OkStatus();
  return absl::UnavailableError(program + " could not switch " + state + " " + group + "/" + slot);
}

}  // namespace example

#include "kube/devices/cel.h"

#include "absl/algorithm/container.h"
#include "tests/fuzz/harness.h"

namespace plimsoll::fuzz {

void FuzzCel(std::string_view input) {
  using Type = kube::DeviceAttribute::Type;
  const absl::StatusOr<kube::cel::Program> program = kube::cel::Program::Compile(input);
  if (!program.ok()) return ExpectPrintable(program.status().message());
  kube::Device device = {
      .name = "gpu-0",
      .attributes = {{"", "model", Type::kString, "a100"},
                     {"", "index", Type::kInt, "3"},
                     {"", "mig", Type::kBool, "true"},
                     {"pci.io", "driver", Type::kVersion, "1.2.3-rc.1"}},
      .capacity = {{"", "memory", kube::Quantity::FromValue(int64_t{40} << 30)}}};
  int64_t cost = 0;
  const absl::StatusOr<bool> verdict = program->Matches("gpu.io", device, cost);
  if (!verdict.ok()) ExpectPrintable(verdict.status().message());

  // Devices are taken for one kind if they differ only in what no selector reads.
  const auto read = program->NamesRead();
  if (!read || absl::c_linear_search(*read, "model")) return;
  device.attributes[0].value = "h100";
  Expect(program->Matches("gpu.io", device, cost) == verdict,
         "an attribute that is not read changes nothing");
}

}  // namespace plimsoll::fuzz

// Replies that would take too much memory are refused before they are decoded.
#include "tests/cloudprovider/raw_peer.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

constexpr size_t kLargestReply = (64 << 20) - 16;

std::string Times(size_t count, const std::string& field) {
  std::string bytes = field;
  while (bytes.size() < count * field.size()) bytes += bytes;
  return bytes.substr(0, count * field.size());
}

std::string Flood(const std::string& field) { return Times(kLargestReply / field.size(), field); }

TEST_CASE("a reply may pass gRPC's usual 4 MiB, but not 64 MiB") {
  const RawPlugin large(Replies{{"GPULabel", Bytes(1, std::string(5 << 20, 'x'))}});
  CHECK(Connect(large.Address())->GpuLabel().value().size() == 5 << 20);
  const RawPlugin huge(Replies{{"GPULabel", Bytes(1, std::string(64 << 20, 'x'))}});
  const absl::Status error = Connect(huge.Address())->GpuLabel().status();
  CHECK(absl::IsResourceExhausted(error));
  CHECK(Says(error, "larger than the limit of 64 MiB"));
}

TEST_CASE("a plugin may list 10,000 groups, and no more") {
  const RawPlugin most(Replies{{"NodeGroups", Times(10'000, Bytes(1, ""))}});
  CHECK(Connect(most.Address())->NodeGroups().value().size() == 10'000);
  const RawPlugin more(Replies{{"NodeGroups", Times(10'001, Bytes(1, ""))}});
  CHECK(Says(Connect(more.Address())->NodeGroups().status(),
             "NodeGroups: wrong answer: it has more than the limit of 10000 groups"));
}

TEST_CASE("a group may have a million instances, and all groups two million until a Refresh") {
  const RawPlugin plugin(
      Replies{{"NodeGroupNodes", Times(1'000'000, Bytes(1, ""))}, {"Refresh", ""}});
  const auto client = Connect(plugin.Address());
  for (const char* group : {"a", "b", "a"}) {
    CHECK(client->Instances(group).value().size() == 1'000'000);
  }
  CHECK(Says(client->Instances("c").status(), "more than the limit of 2000000 entries"));
  REQUIRE(client->Refresh().ok());
  CHECK(client->Instances("c").ok());
}

TEST_CASE("all groups' instances may take 256 MiB") {
  const RawPlugin plugin(
      Replies{{"NodeGroupNodes", Bytes(1, Bytes(1, std::string(60 << 20, 'x')))}});
  const auto client = Connect(plugin.Address());
  for (const char* group : {"a", "b", "c", "d"}) CHECK(client->Instances(group).ok());
  CHECK(Says(client->Instances("e").status(), "more than the limit of 256 MiB"));
}

TEST_CASE("a reply that is full of empty messages is refused") {
  const RawPlugin plugin(
      Replies{{"NodeGroupNodes", Flood(Bytes(1, ""))},
              {"GPULabel", Flood(Bytes(9, ""))},
              {"NodeGroupTemplateNodeInfo", Bytes(2, Bytes(2, Flood(Bytes(5, ""))))}});
  const auto client = Connect(plugin.Address());
  CHECK(Says(client->Instances("a").status(), "more than the limit of 1000000 instances"));
  CHECK(Says(client->GpuLabel().status(), "more than the limit of 8000000 fields"));
  CHECK(Says(client->Template("a").status(), "more than the limit of 100000 entries"));
}

TEST_CASE("unknown fields of every kind are passed over, and a reply that is cut short is not") {
  const std::string fixed32("\x5d\1\2\3\4");
  const std::string reply =
      Varint(8, -1) + Double(9, 1) + Bytes(10, "\xff") + fixed32 + Bytes(1, "gpu");
  const RawPlugin whole(Replies{{"GPULabel", reply}});
  CHECK(Connect(whole.Address())->GpuLabel().value() == "gpu");
  const RawPlugin cut(Replies{{"GPULabel", reply.substr(0, reply.size() - 1)}});
  CHECK(Says(Connect(cut.Address())->GpuLabel().status(), "it cannot be decoded"));
}

}  // namespace
}  // namespace plimsoll::testing

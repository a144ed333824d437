// plimsoll-provider, run as a user runs it.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "autoscaler/groups/sources.h"
#include "kube/manifest/loader.h"
#include "tests/cloudprovider/raw_peer.h"
#include "tests/cloudprovider/read_groups.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

namespace plimsoll::testing {
namespace {

using Arguments = std::vector<std::string>;

constexpr char kGroup[] = R"(apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: a}
spec:
  maxSize: 5
  targetSize: 2
  template: {status: {capacity: {cpu: 4}}}
)";

class Provider {
 public:
  explicit Provider(Arguments arguments, const std::string& listen = "127.0.0.1:0") {
    arguments.insert(arguments.begin(), {PLIMSOLL_PROVIDER, "--listen", listen});
    std::vector<char*> argv;
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    REQUIRE(posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    output_ = fdopen(ends[0], "r");
  }
  Provider(const Provider&) = delete;
  ~Provider() {
    if (pid_ != 0) Stop(SIGKILL);
    fclose(output_);
  }

  // The rest of the first line that has `words`, if one has.
  std::optional<std::string> After(const std::string& words) {
    std::string line;
    for (int c = fgetc(output_); c != EOF; c = fgetc(output_)) {
      if (c != '\n') {
        line += static_cast<char>(c);
      } else if (const size_t at = line.find(words); at != std::string::npos) {
        return line.substr(at + words.size());
      }
    }
    return std::nullopt;
  }

  std::string Address() { return After("listening on ").value(); }

  int ExitCode() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  int Stop(int signal) {
    kill(pid_, signal);
    return ExitCode();
  }

 private:
  pid_t pid_ = 0;
  FILE* output_ = nullptr;
};

TEST_CASE("the real dump's groups are the same through the plugin as from the files") {
  const std::string groups = PLIMSOLL_TEST_DATA "/real-dump/groups.yaml";
  const std::string dump = PLIMSOLL_TEST_DATA "/real-dump/cluster.json";
  const std::string label = "k8s.amazonaws.com/accelerator";
  Provider provider({"-f", groups, "-f", dump, "--gpu-label", label});
  const kube::Manifests files = kube::LoadManifests({groups, dump}).value();
  const auto want = autoscaler::GroupsWithoutProvider(
      files.node_groups, {.nodes = files.objects.nodes}, {.gpu_label = label}, absl::Now());

  const auto read = ReadGroups(*Connect(provider.Address()), files.objects.nodes, {});
  CHECK(read.value().gpu_label == label);
  CHECK(read->warnings.empty());
  REQUIRE(read->groups.size() == want.value().size());
  for (size_t i = 0; i < want->size(); ++i) {
    const autoscaler::NodeGroup& group = read->groups[i];
    CAPTURE(group.name);
    CHECK(group.members == (*want)[i].members);
    CHECK(group.max_size == (*want)[i].max_size);
    CHECK(group.upcoming + group.doubtful == 0);
    CHECK(group.price_per_hour == (*want)[i].price_per_hour);
    CHECK(group.node_template == (*want)[i].node_template);
  }
  CHECK(provider.Stop(SIGINT) == 0);
}

TEST_CASE("a target beyond the members starts as booting instances") {
  const Scratch dir;
  Provider provider({"-f", dir.Write("a.yaml", kGroup), "--boot-delay=1h"});
  const auto instances = Connect(provider.Address())->Instances("a").value();
  REQUIRE(instances.size() == 2);
  CHECK(instances[0].state == cloudprovider::Instance::State::kCreating);
}

TEST_CASE("flags give the cloud and its groups their habits") {
  const Scratch dir;
  Provider provider(
      {"-f", dir.Write("a.yaml", kGroup), "--error-after-effect", "--silent-stock-out=a"});
  const auto client = Connect(provider.Address());
  CHECK(!client->IncreaseSize("a", 1).ok());
  CHECK(client->TargetSize("a").value() == 3);
  CHECK(client->Instances("a").value().size() == 2);
}

TEST_CASE("reflection describes the health service, so that grpcurl can call it") {
  const Scratch dir;
  Provider provider({"-f", dir.Write("a.yaml", kGroup)});
  const auto described =
      RawCall(provider.Address(), "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
              Bytes(4, "grpc.health.v1.Health"));
  CHECK(described.value().find("HealthCheckRequest") != std::string::npos);
}

TEST_CASE("SIGTERM ends it cleanly though a call is hanging") {
  const Scratch dir;
  Provider provider({"-f", dir.Write("a.yaml", kGroup), "--increase-hang=1h"});
  const std::string address = provider.Address();
  // On a busy machine a call may expire before it is sent.
  while (Connect(address)->TargetSize("a").value() == 2) {
    CHECK(
        absl::IsDeadlineExceeded(Connect(address, absl::Milliseconds(100))->IncreaseSize("a", 1)));
  }
  CHECK(provider.Stop(SIGTERM) == 0);
}

TEST_CASE("a port that is in use is exit 1") {
  const Scratch dir;
  const TestPlugin first;
  Provider second({"-f", dir.Write("a.yaml", kGroup)}, first.server->Address());
  REQUIRE(second.After("cannot listen on " + first.server->Address()));
  CHECK(second.ExitCode() == 1);
}

TEST_CASE("bad flags or input are exit 2, and help is not") {
  const Scratch dir;
  const std::string file = dir.Write("a.yaml", kGroup);
  const struct {
    Arguments arguments;
    std::string words;
    int code;
  } rows[] = {
      {{}, "--filename is required", 2},
      {{"-f", dir.Path("none.yaml")}, "none.yaml", 2},
      {{"-f", dir.Write("empty.yaml", "")}, "is empty", 2},
      {{"-f", dir.Write("other.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: n}}")},
       "no NodeGroup",
       2},
      {{"-f", file, "--boot-delay=soon"}, "--boot-delay", 2},
      {{"-f", file, "--stale-reads=often"}, "--stale-reads", 2},
      {{"-f", file, "--stock-out=b"}, "names the group", 2},
      {{"-f", file, "--cert", file}, "--cert requires", 2},
      {{"-f", file, "--cert", file, "--key", file, "--cacert", file}, "not a PEM file", 2},
      {{"--help"}, "Examples:", 0},
      {{"--version"}, "plimsoll-provider ", 0},
  };
  for (const auto& row : rows) {
    CAPTURE(row.words);
    Provider provider(row.arguments);
    REQUIRE(provider.After(row.words));
    CHECK(provider.ExitCode() == row.code);
  }
}

}  // namespace
}  // namespace plimsoll::testing

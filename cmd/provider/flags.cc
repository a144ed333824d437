#include "cmd/provider/flags.h"

#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <random>

#include "base/duration.h"
#include "base/text.h"

namespace plimsoll::provider {
namespace {

constexpr char kAbout[] =
    "A Cluster Autoscaler externalgrpc plugin whose cloud exists only in memory.\n";

constexpr char kExamples[] = R"(Examples:
  Serve some groups, with a cluster's nodes as their first instances:
    plimsoll-provider -f groups.yaml -f cluster.yaml

  Take any free port (the address is printed), and answer too late for the default timeout:
    plimsoll-provider -f groups.yaml --listen 127.0.0.1:0 --increase-hang=8s

  Be the machines and kubelets of a control plane that has none:
    plimsoll-provider -f groups.yaml --kubeconfig test-cluster.yaml

  Look at it:
    grpcurl -plaintext 127.0.0.1:8086 \
      clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/NodeGroups

Exit status: 0 after SIGINT or SIGTERM, 1 if it cannot listen, 2 for bad flags or input.)";

void AddDuration(CLI::App& app, const std::string& name, absl::Duration& value,
                 const std::string& help) {
  const auto parse = [name, &value](const std::string& text) {
    const std::optional<absl::Duration> parsed = ParseDuration(text);
    if (!parsed || *parsed < absl::ZeroDuration()) {
      throw CLI::ValidationError(name,
                                 Quote(text) + " must be a duration of 0 or more, such as 2s");
    }
    value = *parsed;
  };
  app.add_option_function<std::string>(name, parse, help)
      ->type_name("DURATION")
      ->default_str(value == absl::InfiniteDuration() ? "" : absl::FormatDuration(value));
}

template <typename Value>
void AddChoice(CLI::App& app, const std::string& name, Value& value,
               const std::map<std::string, Value>& choices, const std::string& help) {
  const auto choose = [&value, choices](const std::string& text) { value = choices.at(text); };
  app.add_option_function<std::string>(name, choose, help)->check(CLI::IsMember(choices));
}

void AddCloudHabits(CLI::App& app, cloudprovider::CloudHabits& habits) {
  using Lag = cloudprovider::CloudHabits::Lag;
  using Decrease = cloudprovider::CloudHabits::Decrease;
  AddDuration(app, "--stale-for", habits.stale_for, "Reads lag by this much");
  AddChoice<Lag>(app, "--stale-reads", habits.lag,
                 {{"steady", Lag::kSteady},
                  {"cached", Lag::kCache},
                  {"after-write", Lag::kAfterWrite},
                  {"instances", Lag::kInstances}},
                 "How they lag");
  AddDuration(app, "--launch-gap", habits.launch_gap,
              "Machines are made, and join the target, this far apart");
  app.add_flag("--error-after-effect", habits.error_after_effect,
               "IncreaseSize takes effect and returns an error");
  AddChoice<Decrease>(app, "--decrease", habits.decrease,
                      {{"works", Decrease::kWorks},
                       {"refuses", Decrease::kRefuses},
                       {"does-nothing", Decrease::kDoesNothing}},
                      "What DecreaseTargetSize does");
  AddDuration(app, "--termination-delay", habits.termination_delay,
              "A deleted instance stays listed, with no state");
  app.add_flag("--lingering-nodes", habits.nodes_linger, "Its Node stays for as long");
  AddDuration(app, "--target-falls-back-after", habits.target_falls_back_after,
              "What a silent stock-out leaves unfilled drops out of the target");
  app.add_flag("--placeholders", habits.placeholders,
               "List placeholders and no states, as AWS does");
  app.add_flag("--bare-ids", habits.bare_ids, "List booting instances under one bare prefix");
  app.add_flag("--repeated-ids", habits.repeated_ids, "List new instances twice");
  app.add_flag("--azure-ids", habits.azure_ids,
               "List long IDs, in another case than their Nodes have");
}

void AddGroupHabits(CLI::App& app, std::map<std::string, GroupFlags>& groups) {
  const auto add = [&](const std::string& name, void (*set)(GroupFlags&), const std::string& help) {
    const auto set_each = [&groups, set](const std::vector<std::string>& names) {
      for (const std::string& group : names) set(groups[group]);
    };
    app.add_option_function<std::vector<std::string>>(name, set_each, help)->type_name("GROUP");
  };
  add(
      "--stock-out", [](GroupFlags& g) { g.stock_out = true; }, "Its new instances fail");
  add(
      "--silent-stock-out", [](GroupFlags& g) { g.silent_stock_out = true; },
      "Its target rises, and nothing comes");
  add(
      "--unreadable", [](GroupFlags& g) { g.habits.unreadable = true; },
      "Its instances cannot be listed");
  add(
      "--min-over-max", [](GroupFlags& g) { g.habits.min_over_max = true; },
      "Its minSize is above its maxSize");
  add(
      "--options-without-times", [](GroupFlags& g) { g.habits.options_without_times = true; },
      "Its options give no durations");
  add(
      "--nominal-template", [](GroupFlags& g) { g.habits.nominal_template = true; },
      "Its template says that all capacity is allocatable");
  add(
      "--small-template", [](GroupFlags& g) { g.habits.half_size_template = true; },
      "Its template names half of its machines' cpu");
  add(
      "--random-zone", [](GroupFlags& g) { g.habits.random_zone = true; },
      "Its template names any variant's zone");
}

void AddOddVariants(CLI::App& app, cloudprovider::SimulatedCloudOptions& cloud) {
  const auto enable = [&cloud] {
    cloud.odd_variant = [engine = std::mt19937_64()](size_t count) mutable {
      return std::optional<size_t>(engine() % count);
    };
  };
  app.add_flag_callback("--odd-variants", enable, "A new node is any variant, not the likely one");
}

void AddImage(CLI::App& app, Image& image) {
  AddDuration(app, "--ready-delay", image.ready_delay, "A new Node is not ready for this long");
  app.add_option("--extra-taint", image.taint_keys,
                 "A new Node keeps this NoSchedule taint, which its template lacks")
      ->type_name("KEY");
  for (const char* name : {"--ready-delay", "--extra-taint"})
    app.get_option(name)->needs("--kubeconfig");
}

void AddTls(CLI::App& app, cloudprovider::TlsFiles& tls) {
  CLI::Option* cert = app.add_option("--cert", tls.cert, "Serve mutual TLS with this certificate");
  CLI::Option* key = app.add_option("--key", tls.key, "The certificate's key");
  CLI::Option* cacert = app.add_option("--cacert", tls.cacert, "The authority that signs clients");
  cert->type_name("PEM")->needs(key)->needs(cacert);
  key->type_name("PEM")->needs(cert);
  cacert->type_name("PEM")->needs(cert);
}

}  // namespace

std::variant<Flags, ExitCode> ParseFlags(int argc, char** argv) {
  Flags flags{.cloud = {.boot_delay = absl::Seconds(2)}};
  cloudprovider::TlsFiles tls;
  CLI::App app(kAbout, "plimsoll-provider");
  app.footer(kExamples);
  app.set_version_flag("--version", "plimsoll-provider " PLIMSOLL_VERSION);
  app.add_option("-f,--filename", flags.files, "NodeGroups and Nodes: a file, a folder or -")
      ->type_name("PATH")
      ->required();
  app.add_option("--listen", flags.server.address, "Where to serve; port 0 takes any free port")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  app.add_option("--kubeconfig", flags.kubeconfig,
                 "Register instances as Nodes of this test cluster, and stand in for its kubelets")
      ->type_name("PATH");
  AddDuration(app, "--boot-delay", flags.cloud.boot_delay, "From IncreaseSize to a running node");
  AddDuration(app, "--increase-hang", flags.cloud.increase_hang,
              "IncreaseSize takes effect at once and answers this late");
  AddDuration(app, "--increase-lag", flags.cloud.increase_lag,
              "IncreaseSize takes effect this late, and answers then");
  app.add_option("--gpu-label", flags.cloud.gpu_label, "The node label whose value is a GPU type")
      ->type_name("KEY");
  AddImage(app, flags.image);
  AddTls(app, tls);
  AddCloudHabits(app, flags.cloud.habits);
  AddOddVariants(app, flags.cloud);
  AddGroupHabits(app, flags.groups);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return kDone;
  } catch (const CLI::ParseError& error) {
    std::cerr << "plimsoll-provider: " << Printable(error.what()) << "\nTry --help.\n";
    return kBadInput;
  }
  if (app.count("--cert") > 0) flags.server.tls = tls;
  return flags;
}

}  // namespace plimsoll::provider

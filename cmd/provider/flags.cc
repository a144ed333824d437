#include "cmd/provider/flags.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <optional>

#include "kube/duration.h"
#include "kube/text.h"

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
    const std::optional<absl::Duration> parsed = kube::ParseDuration(text);
    if (!parsed || *parsed < absl::ZeroDuration()) {
      throw CLI::ValidationError(name,
                                 Quote(text) + " must be a duration of 0 or more, such as 2s");
    }
    value = *parsed;
  };
  app.add_option_function<std::string>(name, parse, help)
      ->type_name("DURATION")
      ->default_str(absl::FormatDuration(value));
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
  AddTls(app, tls);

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

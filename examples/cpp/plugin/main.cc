// A whole externalgrpc plugin, for a rack of eight machines that are switched on and off.
#include <csignal>
#include <iostream>

#include "../rack/rack.h"
#include "plimsoll/cloudprovider/plugin_server.h"

namespace cloud = plimsoll::cloudprovider;

int main(int argc, char** argv) {
  // Blocked before the server's threads start, so that only sigwait sees them.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  example::Rack rack({{"rack", 16}});
  const auto server = cloud::ServePlugin(rack, {.address = argc > 1 ? argv[1] : "127.0.0.1:8086"});
  if (!server.ok()) {
    std::cerr << server.status() << '\n';
    return 1;
  }
  std::cout << "listening on " << (*server)->Address() << std::endl;
  int received = 0;
  sigwait(&stop, &received);
}

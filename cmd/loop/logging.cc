#include "cmd/loop/logging.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>
#include <string>

#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

// Cluster Autoscaler's chart passes --v=4, which must not log a line for every pod.
constexpr int32_t kDebugVerbosity = 5;

class JsonFormatter final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const auto level = spdlog::level::to_string_view(entry.level);
    const std::string line =
        JsonLogLine({level.data(), level.size()}, {entry.payload.data(), entry.payload.size()});
    out.append(line.data(), line.data() + line.size());
  }
  std::unique_ptr<formatter> clone() const override { return std::make_unique<JsonFormatter>(); }
};

}  // namespace

void StartLogging(const Settings& settings) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("plimsoll"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  if (settings.logs_json) spdlog::set_formatter(std::make_unique<JsonFormatter>());
  spdlog::set_level(settings.verbosity >= kDebugVerbosity ? spdlog::level::debug
                                                          : spdlog::level::info);
}

}  // namespace plimsoll::cli

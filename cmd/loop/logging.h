#pragma once

#include "cmd/flags/settings.h"

namespace plimsoll::cli {

// Sends the log to standard error, as --v and --logging-format say.
void StartLogging(const Settings& settings);

}  // namespace plimsoll::cli

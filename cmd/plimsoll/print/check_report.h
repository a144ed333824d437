// What check-provider prints.
#pragma once

#include <string>

#include "cloudprovider/check/report.h"
#include "cmd/plimsoll/print/document_writer.h"
#include "cmd/plimsoll/print/screen.h"

namespace plimsoll::cli {

void ShowCheck(Screen& screen, const std::string& address,
               const cloudprovider::check::Report& report);
void WriteCheck(DocumentWriter& out, const std::string& address,
                const cloudprovider::check::Report& report);

}  // namespace plimsoll::cli

#pragma once

#include <iostream>

#include "absl/status/status.h"
#include "cmd/flags/settings.h"
#include "cmd/plimsoll/print/document_printer.h"
#include "cmd/plimsoll/print/screen.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {

// Standard output in the format that was asked for. Each part is given with both its printers.
class Output {
 public:
  explicit Output(Format format)
      : table_(format == Format::kTable),
        screen_(std::cout, WantsColour()),
        document_(format == Format::kYaml) {}

  template <typename Show, typename Write>
  void Print(Show show, Write write) {
    if (table_) {
      show(screen_);
    } else {
      write(document_);
    }
    std::cout.flush();
  }

  absl::Status Finish() {
    if (!table_) document_.Finish();
    return FlushOutput();
  }

 private:
  bool table_;
  Screen screen_;
  DocumentPrinter document_;
};

// For output that has one part. Both printers are handed `what`.
template <typename Show, typename Write, typename... What>
absl::Status PrintAs(Format format, Show show, Write write, const What&... what) {
  Output output(format);
  output.Print([&](Screen& screen) { show(screen, what...); },
               [&](DocumentPrinter& out) { write(out, what...); });
  return output.Finish();
}

}  // namespace plimsoll::cli

#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kube/client/client.h"

namespace plimsoll::kube {

using Write = absl::StatusOr<std::optional<Call>>;

// Sends `read`, and then the write, if any, that `modify` makes of its answer. If the write meets a
// conflict it starts again, up to `tries` in all. A JSON exception from `modify` is an error.
absl::Status ReadModifyWrite(Client& client, const Call& read, int tries,
                             absl::FunctionRef<Write(const absl::StatusOr<std::string>&)> modify);

// Reads an object, lets `change` alter it and writes it back whole, so that fields which we do not
// know are kept. If another writer came between, it starts again. Nothing is written if `change`
// fails or alters nothing. With `blank`, an object that does not exist is made from that.
absl::Status Update(Client& client, const std::string& collection, const std::string& name,
                    absl::Duration timeout, absl::FunctionRef<absl::Status(nlohmann::json&)> change,
                    const nlohmann::json* blank = nullptr);

}  // namespace plimsoll::kube

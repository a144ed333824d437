#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kube/client/client.h"

namespace plimsoll::kube {

// Reads an object, lets `change` alter it and writes it back whole, so that fields which we do not
// know are kept. If another writer came between, it starts again. Nothing is written if `change`
// fails or alters nothing. With `blank`, an object that does not exist is made from that.
absl::Status Update(Client& client, const std::string& collection, const std::string& name,
                    absl::Duration timeout, absl::FunctionRef<absl::Status(nlohmann::json&)> change,
                    const nlohmann::json* blank = nullptr);

}  // namespace plimsoll::kube

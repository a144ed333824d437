#pragma once

#include <string_view>

#include "kube/document/field.h"
#include "kube/manifest/object_set.h"

namespace plimsoll::kube {

struct TypeMeta {
  std::string_view api_version;
  std::string_view kind;
};

// If `object` is a List, the type of those of its items that do not state their own.
std::optional<TypeMeta> ItemType(Field object);

// Decodes an object, or a list of them, by its kind. Skips kinds that do not bear on scaling.
void AddObject(Field object, TypeMeta default_type, ObjectSet& object_set);

}  // namespace plimsoll::kube

#pragma once

#include <string>
#include <utility>
#include <vector>

#include "autoscaler/scheduling/class_set.h"
#include "autoscaler/scheduling/interner.h"
#include "autoscaler/scheduling/node_classes.h"
#include "autoscaler/scheduling/shape.h"
#include "autoscaler/scheduling/volumes.h"

namespace plimsoll::autoscaler {

// Tells `classes` which node labels the shape will ask about.
void RegisterNodeRequirements(const Shape& shape, bool seeks_node, NodeClasses& classes);

// Fills in the parts of a shape that do not depend on other pods: requests, tokens and classes.
class ShapeCompiler {
 public:
  ShapeCompiler(NodeClasses& classes, Interner<ClassSet>& class_sets);

  // Unless it `seeks_node`, no class allows the shape.
  void Compile(Shape& shape, const kube::ResourceList& requests, bool seeks_node);
  SharedVolume Share(const Attachment& attachment);

  // Each column's name, and whether it is a CSI driver's limit.
  std::vector<std::pair<std::string, bool>> Columns() && { return std::move(columns_).Values(); }

 private:
  void AddRequests(Shape& shape, const kube::ResourceList& requests);
  void AddTokens(Shape& shape);
  void AddVerdicts(Shape& shape);
  ClassSet MatchingAll(const std::vector<kube::NodeSelector>& selectors) const;

  NodeClasses& classes_;
  Interner<ClassSet>& class_sets_;
  Interner<std::pair<std::string, bool>> columns_;
  Interner<std::string> tokens_;
};

}  // namespace plimsoll::autoscaler

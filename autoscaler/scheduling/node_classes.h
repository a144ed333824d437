#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/class_set.h"
#include "autoscaler/scheduling/hashing.h"
#include "autoscaler/scheduling/ids.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::autoscaler {

bool Tolerates(const std::vector<kube::Toleration>& tolerations, const kube::Taint& taint);

// Sorts nodes into classes by their taints and by the label values that some selector mentions,
// then answers selectors for whole classes. First Mention every selector, then Classify once.
// Arguments must outlive it.
class NodeClasses {
 public:
  struct Template {
    const kube::Node* node;
    const kube::Node* model;  // A registered node like it, or null.
  };

  void MentionKey(std::string_view key);
  void MentionFeature(std::string_view feature);
  void Mention(const kube::NodeSelectorTerm& term);
  void Mention(const kube::Labels& pairs);
  void Mention(const kube::NodeSelector& selector);

  // Returns the class of each node, then of each template. A template stands for nodes whose names
  // nothing can have mentioned.
  std::vector<ClassId> Classify(const std::vector<const kube::Node*>& nodes,
                                const std::vector<Template>& templates);

  const ClassSet& All() const { return all_; }
  const ClassSet& Having(std::string_view key) const;
  ClassSet Matching(const kube::Labels& pairs) const;
  ClassSet Matching(const kube::NodeSelector& selector) const;
  ClassSet Matching(const kube::NodeSelectorTerm& term) const;
  ClassSet Declaring(const std::vector<std::string>& features) const;
  const ClassSet& Tolerated(const std::vector<kube::Toleration>& tolerations);
  const ClassSet& Uncordoned() const { return uncordoned_; }

 private:
  struct Key {
    bool numeric = false;  // Gt or Lt reads it, so every value matters.
    absl::flat_hash_map<std::string_view, std::vector<ClassId>> classes_by_value;
    ClassSet present{0};
  };
  // A node's mentioned keys, each with its value if that is mentioned too.
  using Signature = std::vector<std::pair<std::string_view, std::string_view>>;

  using Features = std::vector<std::string_view>;

  void Mention(std::string_view key, const kube::Requirement& requirement);
  Signature SignatureOf(const kube::Node& node, bool is_template) const;
  Features MissingFrom(const kube::Node& node) const;
  void AddMatching(std::string_view key, std::string_view value, ClassSet& classes) const;
  ClassSet Matching(std::string_view key, const kube::Requirement& requirement) const;

  absl::flat_hash_map<std::string_view, Key> keys_;
  std::vector<std::pair<std::vector<kube::Taint>, std::vector<ClassId>>> classes_by_taints_;
  absl::flat_hash_map<ByValue<std::vector<kube::Toleration>>, ClassSet> tolerated_;
  std::map<std::string_view, ClassSet> lacking_;  // By feature.
  ClassSet none_{0};
  ClassSet all_{0};
  ClassSet uncordoned_{0};
};

}  // namespace plimsoll::autoscaler

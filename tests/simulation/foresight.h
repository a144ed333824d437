#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/simulation/world.h"

namespace plimsoll::testing {

// What any autoscaler could have known of each group's nodes, worked out from the world's truth.
class Foresight {
 public:
  using Kinds = std::vector<std::shared_ptr<const kube::Node>>;

  // Call it after each change of the cloud.
  void Update(const Simulation& simulation);

  // The variants that were declared at `time`, the template then, and what members had shown.
  Kinds KindsOf(const std::string& group, absl::Time time) const;
  // Those, and what any member may have shown, however briefly.
  Kinds AllKindsOf(const std::string& group, absl::Time time) const;
  // Whether only a template spoke for the group: no member had shown what comes of that one.
  bool IsUnproven(const std::string& group, absl::Time time) const;
  bool HasChangedSince(const std::string& group, absl::Time time) const;
  // Whether the machine's Node could be seen by `time`, and known for its group's.
  bool HadShown(const std::string& machine, absl::Time time) const;

 private:
  struct Definition {
    absl::Time since;
    std::vector<kube::Node> kinds;  // The template, and then each declared variant.
  };
  struct Member {
    std::string group;
    std::shared_ptr<const kube::Node> model;
    absl::Time asked_at;
    absl::Time shows_at;
    absl::Time stops_at;
    absl::Time may_show_at;  // With luck in when the cloud is read.
  };

  void UpdateDefinitions(const Simulation& simulation);
  const Definition& DefinitionAt(const std::string& group, absl::Time time) const;
  static bool IsRemembered(const Member& member, absl::Time time);

  std::map<std::string, std::vector<Definition>> definitions_;
  std::map<std::string, Member> members_;
};

}  // namespace plimsoll::testing

#include "autoscaler/actuation/ledger.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/stored_json.h"
#include "base/text.h"

namespace plimsoll::autoscaler {

using stored::Json;
using stored::Names;

static Names NamesOf(Ledger::Request::Call) { return {"Increase", "Delete", "Decrease"}; }
static Names NamesOf(Ledger::Request::Answer) { return {"None", "OK", "Error"}; }
static Names NamesOf(Ledger::Removal::Phase) {
  return {"Tainting", "Evicting", "Deleting", "Deleted", "Undoing"};
}
static Names NamesOf(Ledger::ReplacementRecord::Phase) {
  return {"Launching", "Booting", "Draining", "Failed"};
}
static Names NamesOf(Replacement::Order) { return {"LaunchFirst", "TerminateFirst"}; }

// Each record's fields are listed once, for both writing and reading.
template <typename Visit>
void Fields(Ledger::Request& r, Visit visit) {
  visit("group", r.group);
  visit("call", r.call);
  visit("priorTarget", r.prior_target);
  visit("delta", r.delta);
  visit("sent", r.sent);
  visit("expires", r.expires);
  visit("answer", r.answer);
  visit("labels", r.labels);
  visit("capacity", r.capacity);
  visit("instances", r.instances);
  visit("priorSize", r.prior_size);
  visit("priorUpcoming", r.prior_upcoming);
  visit("newestNode", r.newest_node);
  visit("shown", r.shown);
  visit("progressed", r.progressed);
}

template <typename Visit>
void Fields(Ledger::Removal& r, Visit visit) {
  visit("node", r.node);
  visit("group", r.group);
  visit("phase", r.phase);
  visit("since", r.since);
  visit("cordoned", r.cordoned);
  visit("drains", r.drains);
  visit("forced", r.forced);
  visit("replacement", r.replacement);
  visit("cleanup", r.cleanup);
  visit("reason", r.reason);
  visit("evicted", r.evicted);
}

template <typename Visit>
void Fields(Ledger::ReplacementRecord::Addition& a, Visit visit) {
  visit("group", a.group);
  visit("delta", a.delta);
  visit("requested", a.requested);
  visit("nodes", a.nodes);
  visit("newestNode", a.newest_node);
}

template <typename Visit>
void Fields(Ledger::ReplacementRecord& s, Visit visit) {
  visit("id", s.id);
  visit("order", s.order);
  visit("reason", s.reason);
  visit("phase", s.phase);
  visit("since", s.since);
  visit("remove", s.remove);
  visit("add", s.add);
  visit("policies", s.policies);
}

template <typename Visit>
void Fields(InFlight::Begun& b, Visit visit) {
  visit("policy", b.policy);
  visit("reason", b.reason);
  visit("time", b.time);
  visit("nodes", b.nodes);
}

template <typename Visit>
void Fields(Ledger::Roll& r, Visit visit) {
  visit("done", r.done);
  visit("finished", r.finished);
}

template <typename Visit>
void Fields(Ledger::Displaced& d, Visit visit) {
  visit("bound", d.bound);
  visit("ready", d.ready);
  visit("pending", d.pending);
  visit("group", d.group);
  visit("roll", d.roll);
  visit("nodes", d.nodes);
}

template <typename Visit>
void Fields(Ledger::Provisioning& p, Visit visit) {
  visit("request", p.request);
  visit("uid", p.uid);
  visit("groups", p.groups);
  visit("newestNode", p.newest_node);
  visit("since", p.since);
  visit("failure", p.failure);
}

template <typename Visit>
void Fields(Ledger::Written& w, Visit visit) {
  visit("time", w.time);
  visit("bootID", w.boot_id);
  visit("uptimeMilliseconds", w.uptime_ms);
}

template <typename Visit>
void Fields(Ledger& l, Visit visit) {
  visit("serial", l.serial);
  visit("requests", l.requests);
  visit("removals", l.removals);
  visit("replacements", l.replacements);
  visit("stoppedRolls", l.stopped_rolls);
  visit("id", l.id);
  visit("written", l.written);
  visit("memory", l.memory);
  visit("displaced", l.displaced);
  visit("backoffs", l.backoffs);
  visit("usedNodes", l.used_nodes);
  visit("begun", l.begun);
  visit("rolls", l.rolls);
  visit("provisioning", l.provisioning);
}

namespace {

void AddFieldsOfVersion2(Json& json) {
  Ledger::Written never;
  json.update({{"id", ""}, {"written", stored::Write(never)}, {"memory", ""}});
  Json& requests = json.at("requests");
  stored::Require(requests.is_array(), requests, "a list");
  for (Json& request : requests)
    request.update({{"priorSize", nullptr},
                    {"priorUpcoming", 0},
                    {"newestNode", request.at("expires")},
                    {"shown", 0},
                    {"progressed", request.at("sent")}});
}

void AddFieldsOfVersion3(Json& json) {
  json.update({{"displaced", Json::object()},
               {"backoffs", Json::object()},
               {"usedNodes", Json::array()},
               {"begun", Json::array()},
               {"rolls", Json::object()}});
  Json& removals = json.at("removals");
  stored::Require(removals.is_array(), removals, "a list");
  Json& replacements = json.at("replacements");
  stored::Require(replacements.is_array(), replacements, "a list");
  for (Json& replacement : replacements) {
    replacement.update(
        {{"reason", replacement.at("roll").get<bool>() ? "Drifted" : "Underutilized"},
         {"policies", Json::array()}});
  }
  for (Json& removal : removals) {
    removal["cleanup"] = removal.at("forced") == true && removal.at("replacement") == 0;
    removal["evicted"] = removal.at("phase") != "Tainting";
    removal["reason"] = removal.at("drains") == true ? "Underutilized" : "Empty";
    for (const Json& replacement : replacements) {
      if (replacement.at("id") == removal.at("replacement"))
        removal["reason"] = replacement.at("reason");
    }
  }
}

bool HasSoundCounts(const Ledger& ledger) {
  for (const Ledger::Request& request : ledger.requests) {
    if ((request.delta > 0) != (request.call == Ledger::Request::Call::kIncrease)) return false;
  }
  for (const Ledger::ReplacementRecord& replacement : ledger.replacements) {
    for (const Ledger::ReplacementRecord::Addition& add : replacement.add) {
      if (add.delta <= 0) return false;
    }
  }
  return absl::c_all_of(ledger.begun, [](const InFlight::Begun& begun) { return begun.nodes > 0; });
}

}  // namespace

Ledger::Removal* Ledger::RemovalOf(const std::string& node) {
  const auto removal = absl::c_find_if(removals, [&](const Removal& r) { return r.node == node; });
  return removal == removals.end() ? nullptr : &*removal;
}

std::string FormatLedger(const Ledger& ledger) {
  Ledger copy = ledger;
  Json json = stored::Write(copy);
  json["version"] = Ledger::kVersion;
  return stored::Dump(json);
}

absl::StatusOr<Ledger> ParseLedger(const std::string& text) {
  Ledger ledger;
  if (text.empty()) return ledger;
  try {
    Json json = Json::parse(text);
    const Json version = json.at("version");
    stored::Require(version.is_number_integer() && version > 0, version, "a version");
    if (version > Ledger::kVersion) {
      return absl::FailedPreconditionError(
          absl::StrCat("the ledger has version ", version.dump(),
                       ", from a newer Plimsoll; this one reads version ", Ledger::kVersion));
    }
    if (version < 2) AddFieldsOfVersion2(json);
    if (version < 3) AddFieldsOfVersion3(json);
    if (version < 4) json["provisioning"] = Json::array();
    stored::Read(json, ledger);
  } catch (const std::exception& error) {
    return absl::FailedPreconditionError("the ledger is unreadable: " + Printable(error.what()));
  }
  if (!HasSoundCounts(ledger))
    return absl::FailedPreconditionError("the ledger is unreadable: a delta has the wrong sign");
  return ledger;
}

}  // namespace plimsoll::autoscaler

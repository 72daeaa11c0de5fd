#include "advisor/workload/corrections.hpp"

#include <algorithm>

namespace advisor {
namespace {

RemoteRun read_remote_run(const JsonView& json) {
  return {json["instance"].text(), json["nodes"].integer(1),   json["workers"].integer(),
          json["helper"].text(),   json["helpers"].integer(1), json["samples_per_s"].positive()};
}

Json remote_run_json(const RemoteRun& run) {
  return Json::object({{"instance", run.instance},
                       {"nodes", run.nodes},
                       {"workers", run.workers},
                       {"helper", run.helper},
                       {"helpers", run.helpers},
                       {"samples_per_s", run.samples_per_s}});
}

LastRun read_last_run(const JsonView& json) {
  return {json["instance"].text(), json["nodes"].integer(1), json["workers"].integer(),
          json.text_or_empty("storage")};
}

Json last_run_json(const LastRun& run) {
  return Json::object({{"instance", run.instance},
                       {"nodes", run.nodes},
                       {"workers", run.workers},
                       {"storage", Json::text_or_null(run.storage)}});
}

} // namespace

const Observed* observed_on(const std::vector<Observed>& observed, std::string_view where) {
  const auto found = std::ranges::find(observed, where, &Observed::where);
  return found == observed.end() ? nullptr : &*found;
}

std::optional<Observed> observed_with(const Corrections& corrections, std::string_view placement) {
  for (const auto& [where, factor] : corrections.offloaded) {
    if (where.starts_with(placement)) {
      return Observed{where.substr(where.find(':') + 1), factor};
    }
  }
  return std::nullopt;
}

void forget_cpu_runs(Corrections& corrections) {
  corrections.cpu.reset();
  corrections.offloaded.clear();
  corrections.remote.clear();
}

Observed read_observed(const JsonView& json) {
  return {json.text_or_empty("where"), json["factor"].number(1e-6, 1e6)};
}

Json to_json(const Observed& observed) {
  return Json::object({{"where", Json::text_or_null(observed.where)}, {"factor", observed.factor}});
}

Corrections read_corrections(const JsonView& json) {
  return {json.optional("cpu", read_observed),  json["cpu_workers"].integer(1),
          json.list("fetch", read_observed),    json.list("offloaded", read_observed),
          json.list("remote", read_remote_run), json.optional("last_run", read_last_run)};
}

Json to_json(const Corrections& corrections) {
  const auto observed_json = [](const Observed& observed) { return to_json(observed); };
  return Json::object(
      {{"cpu", corrections.cpu ? to_json(*corrections.cpu) : Json()},
       {"cpu_workers", corrections.cpu_workers},
       {"fetch", Json::array(corrections.fetch, observed_json)},
       {"offloaded", Json::array(corrections.offloaded, observed_json)},
       {"remote", Json::array(corrections.remote, remote_run_json)},
       {"last_run", corrections.last_run ? last_run_json(*corrections.last_run) : Json()}});
}

} // namespace advisor

#include "advisor/base/locations.hpp"
#include "advisor/base/sandbox.hpp"
#include "advisor/base/units.hpp"
#include "advisor/catalog/catalog.hpp"
#include "advisor/output/layout.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/probe/gpu_probe.hpp"
#include "advisor/probe/machine.hpp"
#include "console.hpp"

#include <fmt/core.h>

namespace advisor::cli {
namespace {

struct DoctorArgs {
  Text python;
  OutputFlags output;
};

Need examine_data() {
  try {
    load_catalog(data_directory() / "catalogs");
    load_calibration(data_directory() / "profiles");
    return {"Catalogs and profiles", true, data_directory().string()};
  } catch (const Error& error) {
    return {"Catalogs and profiles", false, error.what()};
  }
}

Exit run_doctor(const DoctorArgs& flags) {
  const bool json = wants_json(flags.output);
  const LocalMachine machine = this_machine();
  std::vector<Need> needs = {examine_data(),
                             {"CPU", true,
                              fmt::format("{}: {:g} vCPUs and {} GiB", machine.cpu_model,
                                          usable_vcpus(machine), format_number(machine.ram_gib))}};
  for (const Need& need : examine_machine(flags.python.value_or("python3"))) {
    needs.push_back(need);
  }
  const Protection protection = examine_protection();
  needs.push_back({"Sandbox", protection.present, in_words(protection.description)});
  std::string text;
  for (const Need& need : needs) {
    text += paragraph(need.detail,
                      fmt::format("{:<9}{:<23}", need.present ? "ok" : "missing", need.name));
  }
  const Json checks = Json::array(needs, [](const Need& need) { return to_json(need); });
  print_result(flags.output.path,
               json ? Json::object({{"schema_version", schema_version}, {"checks", checks}}).dump()
                    : text);
  return needs.front().present ? Exit::done : Exit::failure; // all the rest is optional
}

} // namespace

Command doctor_command() {
  const auto flags = std::make_shared<DoctorArgs>();
  return {
      "doctor",
      "Say what this machine has, and what is missing",
      {"doctor", "doctor --python .venv/bin/python"},
      {{"Machine",
        {{"--python", "PATH", "The interpreter to look into; default: python3", &flags->python}}},
       describe(flags->output)},
      [flags] { return run_doctor(*flags); }};
}

} // namespace advisor::cli

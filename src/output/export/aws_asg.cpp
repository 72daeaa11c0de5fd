#include "disk.hpp"
#include "targets.hpp"
#include "yaml.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr std::size_t most_types = 40;

Json launch_template(const Deployment& job) {
  const std::string given = job.required(job.options().launch_template, "--launch-template",
                                         "its name or id, and any :VERSION");
  const auto colon = given.find(':');
  if (colon == 0 || colon + 1 == given.size()) {
    throw InputError(
        fmt::format(
            "--launch-template: '{}' lacks a name or a version. Write it like base or base:3.",
            given),
        "launch-template");
  }
  constexpr std::size_t shortest_id = 11;
  const std::string name = given.substr(0, colon);
  const bool is_id = name.starts_with("lt-") && name.size() >= shortest_id &&
                     name.find_first_not_of("0123456789abcdef", 3) == std::string::npos;
  return Json::object(
      {{is_id ? "LaunchTemplateId" : "LaunchTemplateName", name},
       {"Version", colon == std::string::npos ? "$Default" : given.substr(colon + 1)}});
}

std::string disks_phrase(const Deployment& job, NodeRole role) {
  const Candidate& row = job.row();
  std::string phrase = fmt::format(
      "a gp3 root disk of {} GiB",
      format_number(role == NodeRole::helper ? planned_disk_gib(job, role) : row.boot_disk_gib));
  if (role == NodeRole::trainer && buys_data_disk(row) && row.storage) {
    phrase += fmt::format(", and an {} of {} GiB at {} IOPS and {} MiB/s", row.storage->tier,
                          format_number(row.storage->size_gib),
                          format_number(row.storage->iops.value_or(0)),
                          format_number(row.storage->mib_s.value_or(0)));
  }
  return phrase;
}

} // namespace

std::string auto_scaling_group(Deployment& job) {
  const Candidate& row = job.row();
  const NodeRole role = job.options().helpers ? NodeRole::helper : NodeRole::trainer;
  if (role == NodeRole::helper && !row.helpers) {
    throw InputError("--helpers: this plan has none. Leave it out.", "helpers");
  }
  // A subnet lies in one zone, and a group spreads its machines over all that it is given.
  std::vector<std::string> wanted = job.options().subnets;
  if (job.must_share_a_zone() && wanted.size() > 1) {
    wanted.resize(1);
    job.note(fmt::format("the machines must share a zone, so they all go to the first subnet, {}.",
                         wanted.front()));
  }
  const std::string subnets = join(wanted, ",");
  job.require(subnets + job.options().launch_template, "--subnets and --launch-template",
              "where the machines go, and what they boot");
  const HelperReport helpers = row.helpers.value_or(HelperReport{});
  std::vector<std::string> types =
      role == NodeRole::helper ? std::vector{helpers.instance} : job.instance_types();
  types.resize(std::min(types.size(), most_types));
  const int count = role == NodeRole::helper ? helpers.count : row.nodes;
  const Json machines = Json::object({{"LaunchTemplateSpecification", launch_template(job)},
                                      {"Overrides", Json::array(types, [](const std::string& type) {
                                         return Json::object({{"InstanceType", type}});
                                       })}});
  // By default, both strategies would go by hourly price and ignore our order.
  const Json distribution =
      Json::object({{"OnDemandAllocationStrategy", "prioritized"},
                    {"OnDemandBaseCapacity", 0},
                    {"OnDemandPercentageAboveBaseCapacity", job.is_spot() ? 0 : 100},
                    {"SpotAllocationStrategy", "capacity-optimized-prioritized"}});
  const Json group = Json::object(
      {{"AutoScalingGroupName", job.name() + (role == NodeRole::helper ? "-helpers" : "")},
       {"MinSize", 0},
       {"MaxSize", count},
       {"DesiredCapacity", count},
       {"VPCZoneIdentifier",
        job.required(subnets, "--subnets", "where the machines go, as a comma-separated list")},
       {"MixedInstancesPolicy",
        Json::object({{"LaunchTemplate", machines}, {"InstancesDistribution", distribution}})},
       {"Tags", Json::array(job.environment(role), [](const auto& entry) {
          return Json::object(
              {{"Key", entry.first}, {"Value", entry.second}, {"PropagateAtLaunch", true}});
        })}});
  job.note(fmt::format("create it with --region {}. A group cannot carry disks, so its launch "
                       "template must have {}. The workers are in its tags.",
                       row.region, disks_phrase(job, role)));
  if (row.helpers && role == NodeRole::trainer) {
    job.note(fmt::format("the plan needs a second group, of {} x {}: export it with --helpers.",
                         helpers.count, helpers.instance));
  }
  job.note_rdma("give the launch template EFA interfaces and a cluster placement group");
  job.note_machines_only();
  return group.dump();
}

} // namespace advisor

#include "machine_flags.hpp"

#include "advisor/catalog/custom_shape.hpp"
#include "advisor/catalog/described.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/probe/machine.hpp"
#include "advisor/probe/reference.hpp"
#include "advisor/workload/unit.hpp"
#include "console.hpp"
#include "search_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor::cli {
namespace {

int count_of(const std::string& text, std::string_view flag, int least, int most) {
  return static_cast<int>(parse_count(text, flag, least, most));
}

void refuse(std::initializer_list<std::pair<const char*, const Text*>> flags,
            std::string_view why) {
  for (const auto& [name, text] : flags) {
    if (*text) {
      throw InputError(fmt::format("{} does not go with {}. Leave it out.", name, why), name);
    }
  }
}

// With --gpu, a host type means its shape with those GPUs attached.
void find_shape(const std::string& typed, const MachineFlags& flags, const Catalog& catalog,
                MachineRequest& request) {
  const std::string name = resolve_instance(catalog, typed);
  if (name.ends_with("-custom")) {
    throw InputError(fmt::format("{0} is a series. Name one shape, as {0}-VCPUS-MIB, or let "
                                 "`recommend --instance {0}` size it.",
                                 name));
  }
  Filters filters{.instances = {name}};
  if (flags.cloud) {
    filters.clouds = {resolve_cloud(catalog, *flags.cloud)};
  }
  if (flags.gpu) {
    filters.gpus = resolve_gpus(catalog, *flags.gpu);
  }
  std::vector<std::string> shapes;
  for (const Cloud& cloud : catalog.clouds) {
    for (const Instance& instance : cloud.instances) {
      const bool exact = instance.name == name;
      if (!instance.gpu.empty() && (exact || instance.machine_type == name)) {
        shapes.push_back(fmt::format("{} ({}, {:g} x {})", instance.name, cloud.name, instance.gpus,
                                     instance.gpu));
      }
      const bool count_matches = flags.gpus
                                     ? instance.gpus == count_of(*flags.gpus, "--gpus", 1, 64)
                                     : exact || instance.gpus == 1;
      if (first_unmet(filters, cloud, instance) == Constraint::none && count_matches &&
          !instance.gpu.empty() && (exact || flags.gpu)) {
        request.cloud = &cloud;
        request.instance = &instance;
      }
    }
  }
  if (request.instance == nullptr) {
    throw InputError(
        shapes.empty()
            ? fmt::format("{} has no GPU. `advisor catalog list` shows the machines that do.", name)
            : fmt::format("{} is not sold that way. Choose from: {}.", name, join(shapes, "; ")));
  }
  if (const std::string reason = why_not_modelled(catalog, *request.instance); !reason.empty()) {
    throw InputError(fmt::format("{} cannot be predicted: {} ({:.2g} x {}). `advisor catalog list` "
                                 "shows the machines that can.",
                                 name, reason, request.instance->gpus, request.instance->gpu));
  }
}

void choose_instance(const std::string& name, const MachineFlags& flags, const Catalog& catalog,
                     MachineRequest& request) {
  refuse({{"--vcpus", &flags.vcpus},
          {"--cpu", &flags.cpu},
          {"--ram-gib", &flags.ram_gib},
          {"--network-gbps", &flags.network_gbps},
          {"--network", &flags.network}},
         "--instance, whose shape is fixed");
  find_shape(name, flags, catalog, request);
  const Instance& instance = *request.instance;
  if (flags.market) {
    request.market = parse_name<Market>(*flags.market, "--market");
  }
  request.offer = usual_offer(*request.cloud, instance, request.market);
  if (const std::string region = flags.region ? resolve_region(catalog, *flags.region) : "any";
      region != "any") {
    request.offer = find_offer(instance, region);
    if (request.offer == nullptr) {
      throw InputError(fmt::format("{0} is not sold in {1}. `advisor catalog list --instance {0} "
                                   "--region any` shows where it is.",
                                   instance.name, region));
    }
  }
}

Instance described_machine(const std::string& gpu, const MachineFlags& flags,
                           const Catalog& catalog) {
  MachineDescription description{.gpu = &resolve_gpu(catalog, gpu),
                                 .gpus = count_of(flags.gpus.value_or("1"), "--gpus", 1, 64)};
  if (flags.vcpus) {
    description.vcpus = count_of(*flags.vcpus, "--vcpus", 1, 4096);
  }
  if (flags.cpu) {
    description.cpu = resolve_cpu(catalog, *flags.cpu);
  }
  if (flags.ram_gib) {
    description.ram_gib = parse_bytes(*flags.ram_gib, "--ram-gib", gib) / gib;
  }
  if (flags.network_gbps) {
    description.network_gbps = parse_gbps(*flags.network_gbps, "--network-gbps");
  }
  if (flags.network) {
    description.network = parse_name<Network>(*flags.network, "--network");
  }
  return to_instance(description, catalog);
}

Instance local_machine(const Catalog& catalog, bool with_gpus) {
  const LocalMachine local = this_machine();
  const double vcpus = usable_vcpus(local);
  HostCpu cpu = slow_host_cpu(catalog);
  cpu.name = local.cpu_model;
  cpu.threads_per_core = threads_per_core(local);
  MachineDescription description{.vcpus = vcpus, .cpu = cpu, .ram_gib = local.ram_gib};
  if (with_gpus && !local.gpus.empty()) {
    description.gpu = match_device(catalog, local.gpus.front(), 0);
    description.gpus = description.gpu != nullptr ? static_cast<int>(local.gpus.size()) : 0;
    if (description.gpu == nullptr) {
      print_warning(fmt::format("this machine's {} is not in the catalog, so it is left out.",
                                local.gpus.front()));
    }
  }
  return to_instance(description, catalog);
}

const StorageTier* choose_tier(const std::string& typed, const Catalog& catalog,
                               const Cloud* cloud) {
  const std::string name = resolve_tier(catalog, typed);
  for (const Cloud& owner : catalog.clouds) {
    if (const StorageTier* tier = find_tier(owner, name);
        tier != nullptr && (cloud == nullptr || cloud == &owner || name == owner.object_store)) {
      return tier;
    }
  }
  throw InputError(
      fmt::format("{0} has no {1}. `advisor catalog list storage --cloud {0}` shows what it has.",
                  cloud != nullptr ? cloud->name : "the catalog", name));
}

void choose_placement(const MachineFlags& flags, const Catalog& catalog, MachineRequest& request) {
  const bool helpers = flags.remote_instance || flags.remote_nodes;
  request.placement =
      parse_name<Placement>(flags.placement.value_or(helpers ? "remote" : "cpu"), "--placement");
  if (request.placement != Placement::remote) {
    refuse({{"--remote-instance", &flags.remote_instance}, {"--remote-nodes", &flags.remote_nodes}},
           fmt::format("--placement {}", name_of(request.placement)));
  }
  if (flags.remote_instance && request.cloud != nullptr) {
    request.helper =
        find_instance(*request.cloud, resolve_instance(catalog, *flags.remote_instance));
    if (request.helper == nullptr || !is_cpu_machine(*request.helper)) {
      throw InputError(fmt::format("--remote-instance: {} is no CPU-only machine of {}. Name one, "
                                   "or leave the flag out.",
                                   *flags.remote_instance, request.cloud->name),
                       "remote-instance");
    }
  }
  if (flags.remote_nodes) {
    request.helper_count = count_of(*flags.remote_nodes, "--remote-nodes", 0, max_nodes);
    request.placement = request.helper_count == 0 ? Placement::cpu : request.placement;
  }
}

} // namespace

FlagGroup describe(MachineFlags& flags) {
  return {
      "Machine (--instance, --gpu or --local)",
      {{"--instance", "NAME", "A catalog machine", &flags.instance},
       {"--cloud", "CLOUD", "Its cloud", &flags.cloud},
       {"--region", "REGION", "Default: the cloud's usual one", &flags.region},
       {"--market", "M", "on-demand (default), spot, flex or block", &flags.market},
       {"--gpu", "ID", "An unpriced machine with this GPU", &flags.gpu},
       {"--gpus", "N", "Per node; default: 1", &flags.gpus},
       {"--vcpus", "N", "Per node; default: what clouds sell with that GPU", &flags.vcpus},
       {"--cpu", "NAME", "A generation, such as skylake or zen3", &flags.cpu},
       {"--ram-gib", "N", "Per node; default: what clouds sell with that GPU", &flags.ram_gib},
       {"--network-gbps", "N", "Of each node", &flags.network_gbps},
       {"--network", "KIND", "tcp or rdma; default: rdma above 50 Gbit/s", &flags.network},
       {"--local", "", "This machine", &flags.local},
       {"--cpu-step-rate", "RATE", "With --local: train on one CPU thread, at this rate",
        &flags.cpu_step_rate},
       {"--nodes", "N", "Default: 1", &flags.nodes},
       {"--workers", "N", "Loader workers per node; default: the cheapest choice", &flags.workers},
       {"--storage", "TIER", "Default: the cheapest choice", &flags.storage},
       {"--storage-iops", "N", "To provision; default: the cheapest choice", &flags.storage_iops},
       {"--storage-mib-s", "N", "The same for throughput", &flags.storage_mib_s},
       {"--data-format", "F", "files or records; default: the data's own", &flags.data_format},
       {"--placement", "P", "cpu (default), gpu-augment, gpu-decode or remote", &flags.placement},
       {"--remote-instance", "NAME", "The helpers' type; default: the cheapest choice",
        &flags.remote_instance},
       {"--remote-nodes", "N", "How many of them, for all nodes", &flags.remote_nodes}}};
}

ChosenMachine choose_machine(const MachineFlags& flags, Catalog& catalog) {
  ChosenMachine machine;
  MachineRequest& request = machine.request;
  if (flags.local) {
    refuse({{"--instance", &flags.instance},
            {"--gpu", &flags.gpu},
            {"--gpus", &flags.gpus},
            {"--vcpus", &flags.vcpus},
            {"--cpu", &flags.cpu},
            {"--ram-gib", &flags.ram_gib},
            {"--network-gbps", &flags.network_gbps},
            {"--network", &flags.network}},
           "--local");
    machine.instance = std::make_unique<Instance>(local_machine(catalog, !flags.cpu_step_rate));
  } else if (flags.instance) {
    add_custom_shape(catalog, *flags.instance);
    choose_instance(*flags.instance, flags, catalog, request);
  } else if (flags.gpu) {
    machine.instance = std::make_unique<Instance>(described_machine(*flags.gpu, flags, catalog));
  } else {
    throw InputError("name a machine: --instance NAME, --gpu ID or --local.");
  }
  if (!flags.local) {
    refuse({{"--cpu-step-rate", &flags.cpu_step_rate}}, "any machine but --local");
  }
  if (machine.instance) {
    refuse({{"--cloud", &flags.cloud}, {"--region", &flags.region}, {"--market", &flags.market}},
           "a machine that is in no catalog");
    request.instance = machine.instance.get();
  }
  request.nodes = count_of(flags.nodes.value_or("1"), "--nodes", 1, max_nodes);
  if (flags.workers) {
    request.workers = count_of(*flags.workers, "--workers", 0, 65536);
  }
  if (flags.storage && !(flags.local && lower(*flags.storage) == "local")) {
    request.storage = choose_tier(*flags.storage, catalog, request.cloud);
  }
  if (!flags.storage && (flags.storage_iops || flags.storage_mib_s)) {
    throw InputError("--storage-iops and --storage-mib-s provision one tier. Give --storage too.",
                     "storage-iops");
  }
  if (flags.storage_iops) {
    request.storage_iops = parse_amount(*flags.storage_iops, "--storage-iops");
  }
  if (flags.storage_mib_s) {
    request.storage_mib_s = parse_mib_s(*flags.storage_mib_s, "--storage-mib-s");
  }
  if (flags.data_format) {
    request.data_format = parse_name<DataFormat>(*flags.data_format, "--data-format");
  }
  choose_placement(flags, catalog, request);
  return machine;
}

void measure_local(const MachineFlags& flags, ChosenMachine& machine, Job& job) {
  std::optional<double> step_per_s;
  if (flags.cpu_step_rate) {
    step_per_s = in_job_units(parse_rate(*flags.cpu_step_rate, "--cpu-step-rate"), job.profile,
                              "--cpu-step-rate", job.profile.recipe.batch_size);
  }
  use_local_probes(machine, job, step_per_s, [] { return time_reference(); });
}

} // namespace advisor::cli

#include "advisor/search/machine.hpp"

#include "advisor/search/best_setup.hpp"
#include "setups.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

void check_request(const Job& job, const MachineRequest& request) {
  const Instance& instance = *request.instance;
  if (request.workers && *request.workers > 0 && *request.workers < instance.gpus) {
    throw InputError(
        fmt::format("--workers counts a whole node, and each of its {0} GPUs needs a worker. "
                    "Give at least {0}, or 0 to load in the training processes.",
                    instance.gpus));
  }
  if (const std::string_view why = why_not_placed(job, request.placement); !why.empty()) {
    throw InputError(fmt::format("--placement {} does not suit this job: {}. Leave it out.",
                                 name_of(request.placement), why));
  }
  if (request.placement != Placement::remote) {
    return;
  }
  if (request.offer == nullptr) {
    throw InputError("--placement remote rents helpers beside the machine, so it needs an "
                     "--instance that is on sale.");
  }
  if (request.storage != nullptr && data_read_by(job) != nullptr && !is_shared(*request.storage)) {
    throw InputError(fmt::format("helpers cannot read {}. With --placement remote, choose a shared "
                                 "file system or an object store, or leave out --storage.",
                                 request.storage->name));
  }
}

Menu menu_for(const Job& job, const MachineRequest& request) {
  Menu menu{.cloud = request.cloud,
            .tiers = tiers_for(job, request.cloud),

            .workers = request.workers,
            .helper_count = request.helper_count,
            .storage_iops = request.storage_iops,
            .storage_mib_s = request.storage_mib_s};
  if (request.storage != nullptr && data_read_by(job) != nullptr) {
    if (request.cloud != nullptr && std::ranges::count(menu.tiers, request.storage) == 0) {
      throw InputError(
          fmt::format("{0} has no {1}, and the data is not there. `advisor catalog list "
                      "storage --cloud {0}` shows what it has.",
                      request.cloud->name, request.storage->name));
    }
    menu.tiers = {request.storage};
  }
  if (request.placement == Placement::remote) {
    menu.helper_types = helper_types_of(job, *request.cloud, request.helper);
  }
  return menu;
}

std::string why_nothing(const MachineRequest& request, const Site& site) {
  const auto is_sold = [](const HelperSale& sale) { return sale.offer != nullptr; };
  if (request.placement == Placement::remote &&
      std::ranges::none_of(site.helpers.at(request.market).by_type, is_sold)) {
    return fmt::format(
        "{} has no {} price in {}. Choose another --remote-instance, --region or --market.",
        request.helper != nullptr ? request.helper->name : "a CPU-only machine",
        name_of(request.market), request.offer->region);
  }
  return fmt::format("{} cannot have {}. Leave out --storage to get the cheapest that it can.",
                     request.instance->name,
                     request.storage != nullptr ? request.storage->name : "any storage");
}

} // namespace

Setup best_setup(const Job& job, const MachineRequest& request, const Target& target) {
  check_request(job, request);
  const Instance& instance = *request.instance;
  Menu menu = menu_for(job, request);

  const std::string_view region = request.offer != nullptr ? std::string_view(request.offer->region)
                                  : request.cloud != nullptr
                                      ? std::string_view(request.cloud->default_region)
                                      : "";
  const Sale sale{request.offer, request.market, &add_site(job, menu, region)};
  const Branch branch{&menu,
                      &instance,
                      {&sale, 1},
                      request.nodes,
                      request.data_format.value_or(own_format(job)),
                      request.placement,
                      placed(job, estimate_device(job, instance, request.nodes), request.placement,
                             instance.gpus * request.nodes)};

  std::optional<Setup> best;
  for_each_setup(job, branch, target, {.visit = [&](const Setup& setup) {
                   if (!best || ranks_before(setup, *best, target)) {
                     best = setup;
                   }
                 }});
  if (!best) {
    throw InputError(why_nothing(request, *sale.site));
  }
  return *best;
}

Candidate predict_machine(const Job& job, const MachineRequest& request) {
  const Configuration config = best_setup(job, request, {}).config;
  Candidate candidate = evaluate(job, config);
  const Volume& volume = config.storage;
  const auto check = [&](std::optional<double> asked, double got, const char* flag) {
    if (asked && volume.tier != nullptr && (got < *asked || got > 1.5 * *asked)) {
      candidate.warnings.push_back(fmt::format(
          "{} cannot be had at {} {}: it has {}.", volume.tier->name, flag, format_number(*asked),
          got < unlimited ? format_number(got) : "no such limit"));
    }
  };
  check(request.storage_iops, volume.iops, "--storage-iops");
  check(request.storage_mib_s, volume.mib_s, "--storage-mib-s");
  return candidate;
}

} // namespace advisor

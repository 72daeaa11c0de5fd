#include "advisor/search/machine.hpp"

#include "advisor/search/best_setup.hpp"
#include "options.hpp"
#include "setups.hpp"

#include <algorithm>

namespace advisor {
namespace {

void check_request(const Job& job, const MachineRequest& request) {
  const Instance& instance = *request.instance;
  if (request.workers && *request.workers > 0 && *request.workers < instance.gpus) {
    throw InputError({"too-few-workers", {{"gpus", instance.gpus}}, "workers"});
  }
  if (const auto why = why_not_placed(job.input, request.placement)) {
    throw InputError(
        {"placement-unsuited", {{"placement", request.placement}, {"why", why}}, "placement"});
  }
  if (request.placement != Placement::remote) {
    return;
  }
  if (request.offer == nullptr) {
    throw InputError({"helpers-need-instance", {}, "placement"});
  }
  if (request.storage != nullptr && data_read_by(job.input) != nullptr &&
      !is_shared(*request.storage)) {
    throw InputError({"helpers-cannot-read", {{"tier", request.storage->name}}, "storage"});
  }
}

Menu menu_for(const Job& job, const Training& training, const MachineRequest& request) {
  Menu menu{.cloud = request.cloud,
            .files = training.files,
            .helper_batch = training.usual_batch,
            .tiers = tiers_for(job, request.cloud),

            .workers = request.workers,
            .helper_count = request.helper_count,
            .storage_iops = request.storage_iops,
            .storage_mib_s = request.storage_mib_s};
  if (request.storage != nullptr && data_read_by(job.input) != nullptr) {
    if (request.cloud != nullptr && std::ranges::count(menu.tiers, request.storage) == 0) {
      throw InputError({"tier-of-another-cloud",
                        {{"cloud", request.cloud->name}, {"tier", request.storage->name}},
                        "storage"});
    }
    menu.tiers = {request.storage};
  }
  if (request.placement == Placement::remote) {
    menu.helper_types = helper_types_of(job.input, menu, request.helper);
  }
  return menu;
}

Finding why_nothing(const MachineRequest& request, const Site& site) {
  const auto is_sold = [](const HelperSale& sale) { return sale.offer != nullptr; };
  if (request.placement == Placement::remote &&
      std::ranges::none_of(site.helpers.at(request.market).by_type, is_sold)) {
    return {"helpers-unpriced",
            {{"helper", request.helper != nullptr ? request.helper->name : ""},
             {"market", request.market},
             {"region", request.offer->region}}};
  }
  return {"storage-not-possible",
          {{"instance", request.instance->name},
           {"tier", request.storage != nullptr ? request.storage->name : ""}},
          "storage"};
}

} // namespace

Setup best_setup(const Job& job, const MachineRequest& request, const Target& target) {
  check_request(job, request);
  const Instance& instance = *request.instance;
  const Training& training = request.training != nullptr ? *request.training : job.training;
  Menu menu = menu_for(job, training, request);

  const std::string_view region = request.offer != nullptr ? std::string_view(request.offer->region)
                                  : request.cloud != nullptr
                                      ? std::string_view(request.cloud->default_region)
                                      : "";
  const Sale sale{request.offer, request.market, &add_site(job, menu, region)};
  Branch branch{&menu,
                &instance,
                {&sale, 1},
                request.nodes,
                request.data_format.value_or(own_format(job.input)),
                request.placement,
                &training};
  branch.device = placed(
      job.input, estimate_device(job.work, config_of(branch), *job.catalog, *job.calibration),
      request.placement, instance.gpus * request.nodes);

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
  const auto check = [&](std::optional<double> asked, double got, const char* field) {
    if (asked && volume.tier != nullptr && (got < *asked || got > 1.5 * *asked)) {
      candidate.warnings.push_back({"storage-not-as-asked",
                                    {{"tier", volume.tier->name},
                                     {"field", field},
                                     {"asked", asked},
                                     {"got", got < unlimited ? got : 0}},
                                    field});
    }
  };
  check(request.storage_iops, volume.iops, "storage-iops");
  check(request.storage_mib_s, volume.mib_s, "storage-mib-s");
  return candidate;
}

} // namespace advisor

#include "disk.hpp"

#include "advisor/perf/input/fetch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

struct Wanted {
  double gib = 0;
  double iops = 0;
  double mib_s = 0;
};

// The rates of staging or of the fastest epoch, whichever is higher.
Wanted used_by(const Deployment& job, Wanted provisioned) {
  const Candidate& row = job.row();
  const auto& dataset = job.plan().workload.dataset;
  const double staging_s = row.hours_by_phase.staging * seconds_per_hour;
  if (!dataset || staging_s == 0) {
    return provisioned;
  }
  const double per_s = std::max(row.samples_per_s.high / row.nodes,
                                static_cast<double>(dataset->samples) / staging_s);
  const SampleSize sample = stored_size(*dataset);
  return {provisioned.gib,
          std::min(provisioned.iops,
                   per_s * reads_per_sample(sample, row.data_format, StorageKind::block)),
          std::min(provisioned.mib_s, per_s * sample.bytes / mib)};
}

std::optional<Volume> volume_for(const Cloud& cloud, const Instance& instance,
                                 const DiskChoice& choice, const Wanted& wanted) {
  const StorageTier* tier = find_tier(cloud, choice.tier);
  if (tier == nullptr) {
    return std::nullopt;
  }
  const auto volume =
      provision(*tier, instance, wanted.gib / space_needed_gib(*tier, 1),
                choice.iops.value_or(wanted.iops), choice.mib_s.value_or(wanted.mib_s));
  const bool enough = volume && volume->size_gib >= wanted.gib - 1e-6 &&
                      volume->iops >= wanted.iops - 1e-6 && volume->mib_s >= wanted.mib_s - 1e-6 &&
                      volume->iops <= choice.max_iops && volume->mib_s <= choice.max_mib_s;
  return enough ? volume : std::nullopt;
}

std::string phrase_of(const Volume& volume) {
  return fmt::format("{} ({} GiB, {} IOPS, {} MiB/s)", volume.tier->name,
                     format_number(volume.size_gib), format_number(volume.iops),
                     format_number(volume.mib_s));
}

double boot_gib(const Deployment& job, NodeRole role) {
  const double node_gib = job.row().boot_disk_gib;
  return role == NodeRole::helper ? std::min(node_gib, job.calibration().assumptions.boot_disk_gib)
                                  : node_gib;
}

// What the plan's bill has for one machine's disks.
std::vector<Volume> planned_disks(const Deployment& job, NodeRole role, const Instance& instance,
                                  bool with_data) {
  const Candidate& row = job.row();
  std::vector<Volume> disks;
  if (const Volume boot = boot_volume(job.cloud(), boot_gib(job, role)); boot.tier != nullptr) {
    disks.push_back(boot);
  }
  if (const StorageTier* tier =
          with_data && row.storage ? find_tier(job.cloud(), row.storage->tier) : nullptr;
      tier != nullptr && row.storage && !comes_with(*tier, instance)) {
    disks.push_back({tier, row.storage->size_gib, row.storage->iops.value_or(0),
                     row.storage->mib_s.value_or(0)});
  }
  return disks;
}

} // namespace

bool buys_data_disk(const Candidate& row) {
  // Without a length there is no bill to tell by, and no data either.
  return stores_on(row, StorageKind::block) ||
         (stores_on(row, StorageKind::local) &&
          std::ranges::count(row.cost_lines, "storage-capacity", &CostLine::item) > 0);
}

bool takes_usual_boot_disk(const Cloud& cloud, const Instance& instance) {
  const StorageTier* boot = find_tier(cloud, cloud.boot_disk);
  return boot == nullptr || attaches_to(*boot, instance);
}

bool takes_only_hyperdisk(const Deployment& job, NodeRole role) {
  const Candidate& row = job.row();
  const Instance* listed = find_instance(
      job.cloud(), role == NodeRole::helper && row.helpers ? row.helpers->instance : row.instance);
  return listed != nullptr && !takes_usual_boot_disk(job.cloud(), *listed);
}

std::vector<DiskChoice> ebs_choices() { return {{"ebs-gp3", "gp3"}, {"ebs-io2", "io2"}}; }

double planned_disk_gib(const Deployment& job, NodeRole role) {
  const Candidate& row = job.row();
  const bool with_data = role == NodeRole::trainer && buys_data_disk(row);
  return boot_gib(job, role) + (with_data && row.storage ? row.storage->size_gib : 0);
}

Disk root_disk(Deployment& job, NodeRole role, const std::vector<DiskChoice>& choices,
               double least_gib) {
  const Candidate& row = job.row();
  const bool helper = role == NodeRole::helper && row.helpers;
  const Instance* listed = helper ? nullptr : find_instance(job.cloud(), row.instance);
  Instance instance = listed != nullptr ? *listed : Instance{.block_mib_s = unlimited};
  instance.family.clear(); // the choices are those that it takes
  const bool with_data = !helper && buys_data_disk(row);
  const std::vector<Volume> planned = planned_disks(job, role, instance, with_data);
  Wanted wanted{std::max(planned_disk_gib(job, role), least_gib)};
  if (with_data && row.storage) {
    wanted = {wanted.gib, row.storage->iops.value_or(0), row.storage->mib_s.value_or(0)};
  }

  const DiskChoice* chosen = nullptr;
  Volume best;
  for (const Wanted& enough : {wanted, used_by(job, wanted)}) {
    const bool settled = chosen != nullptr;
    for (const DiskChoice& choice : choices) {
      const auto volume =
          settled ? std::nullopt : volume_for(job.cloud(), instance, choice, enough);
      // A local disk does not go through the link that a volume must.
      const bool linked =
          !stores_on(row, StorageKind::local) || enough.mib_s <= instance.block_mib_s;
      if (volume && linked &&
          (chosen == nullptr ||
           usd_per_month(*volume, row.region) < usd_per_month(best, row.region))) {
        chosen = &choice;
        best = *volume;
      }
    }
  }
  if (chosen == nullptr || planned.empty()) {
    job.refuse(fmt::format("none of its disks matches {}. Make the plan with --storage ram,{}, or "
                           "export it to terraform",
                           planned.empty() ? "the plan's" : phrase_of(planned.back()),
                           job.cloud().object_store));
  }

  double added = usd_per_month(best, row.region);
  std::vector<std::string> phrases;
  for (const Volume& disk : planned) {
    added -= usd_per_month(disk, row.region);
    phrases.push_back(phrase_of(disk));
  }
  if (std::abs(added) > 1e-6 || best.tier != planned.back().tier) {
    const int machines = helper && row.helpers ? row.helpers->count : row.nodes;
    job.add_cost(fmt::format("each {} gets one {} in place of {}", helper ? "helper" : "node",
                             phrase_of(best), join(phrases, " and ")),
                 machines * added / hours_per_month);
  }
  const auto if_sold = [](bool sold, double rate) {
    return sold ? std::optional(static_cast<int>(rate)) : std::nullopt;
  };
  return {chosen->label, static_cast<int>(std::ceil(best.size_gib)),
          if_sold(best.tier->sells_iops, best.iops), if_sold(best.tier->sells_mib_s, best.mib_s)};
}

} // namespace advisor

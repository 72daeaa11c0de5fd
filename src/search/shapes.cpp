#include "advisor/search/shapes.hpp"

#include "advisor/catalog/custom_shape.hpp"
#include "advisor/evaluate/prediction.hpp"
#include "advisor/perf/host_memory.hpp"
#include "advisor/perf/input/cpu_stage.hpp"
#include "options.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {

std::vector<Instance> shapes_for(const Job& job, const Training& training, const Cloud& cloud,
                                 const ShapeRule& rule, Placement placement) {
  const auto fixed = fixed_shapes_of(cloud, rule);
  auto trial = custom_shape(fixed, rule, rule.max_vcpus, rule.max_ram_gib);
  const auto device = trial ? placed(job.input,
                                     estimate_device(job.work, {{.instance = &*trial}, &training},
                                                     *job.catalog, *job.calibration),
                                     placement, rule.gpus)
                            : std::nullopt;
  if (!trial || !device) {
    return {};
  }
  const PipelineCost* pipeline = host_pipeline(job.input, placement, device);
  const DatasetSummary* dataset = data_read_by(job.input, DataFormat::records); // the larger form
  const double enough_per_s = device->combined_per_s * clear_lead;
  std::vector<Instance> shapes;
  const auto add = [&](int vcpus, double wanted_gib) {
    const auto ram_gib = sold_ram_gib(rule, vcpus, wanted_gib);
    // With no more RAM than its vCPUs include, it is a fixed shape at a premium.
    const bool is_new =
        ram_gib > rule.included_ram_gib_per_vcpu * vcpus &&
        (shapes.empty() || shapes.back().vcpus != vcpus || shapes.back().ram_gib != ram_gib);
    if (auto shape =
            ram_gib && is_new ? custom_shape(fixed, rule, vcpus, *ram_gib) : std::nullopt) {
      shapes.push_back(std::move(*shape));
    }
    return ram_gib.has_value();
  };

  bool fed = false;
  bool cached = dataset == nullptr;
  for (int vcpus = static_cast<int>(rule.gpus) + 1; vcpus <= rule.max_vcpus && !(fed && cached);
       ++vcpus) {
    if (!sells_vcpus(rule, vcpus)) {
      continue;
    }
    trial->vcpus = vcpus;
    const int workers = pipeline != nullptr ? filling_workers(*trial) : 0;
    const double needed_gib = host_memory_gib(
        job.input, job.calibration->assumptions,
        {{.instance = &*trial, .workers = workers, .placement = placement}, &training}, device);
    const bool runs = fed || add(vcpus, needed_gib);
    cached = dataset == nullptr || add(vcpus, needed_gib + dataset->bytes / gib);
    if (runs && !fed && !shapes.empty()) {
      const Instance& shape = shapes.back();
      fed = pipeline == nullptr ||
            worker_rate(*pipeline, shape, workers, 0, 1).samples_per_s >= enough_per_s;
    }
  }
  return shapes;
}

std::vector<Instance> with_other_vcpus(const Instance& instance) {
  std::vector<Instance> shapes;
  for (const int per_gpu : swept_counts) {
    if (per_gpu > 1) {
      Instance& shape = shapes.emplace_back(instance);
      shape.vcpus = per_gpu * std::max(1.0, std::floor(instance.gpus));
      shape.ram_gib = instance.ram_gib * std::max(1.0, shape.vcpus / instance.vcpus);
    }
  }
  return shapes;
}

} // namespace advisor

// Fits link rates to nccl-tests, then what training exposes of them to multi-GPU runs.

#include "advisor/base/statistics.hpp"
#include "advisor/perf/step/sync.hpp"
#include "parts.hpp"
#include "report.hpp"
#include "solver.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

namespace advisor::fit {
namespace {

struct Cluster {
  Instance instance;
  const Gpu* gpu = nullptr;
  int nodes = 1;
};

struct Scaling {
  std::string source;
  std::string code_base;
  std::string group;
  Cluster cluster;
  double gradient_bytes = 0;
  double one_gpu_step_s = 0;
  double step_s = 0;
};

// Empty where the source does not say enough about the machine.
std::optional<Cluster> cluster_of(const Published& run) {
  if (!is_data_centre(*run.gpu) || !run.scales) {
    return std::nullopt;
  }
  if (run.instance != nullptr) {
    Instance machine = *run.instance;
    machine.gpus = static_cast<double>(run.gpus) / run.nodes;
    return run.gpus % run.nodes == 0 && run.nodes <= 8
               ? std::optional(Cluster{machine, run.gpu, run.nodes})
               : std::nullopt;
  }
  const double pcie_gb_s = 12.0 * std::pow(2, run.gpu->pcie_generation - 3);
  const Instance machine{
      .gpus = 1.0 * run.gpus, .nvlink = has_nvlink_board(*run.gpu), .host_to_gpu_gb_s = pcie_gb_s};
  return run.gpus <= 8 ? std::optional(Cluster{machine, run.gpu, 1}) : std::nullopt;
}

std::vector<Scaling> scalings_in(const Table& table) {
  // Series, then GPUs and nodes.
  std::map<std::string, std::map<std::pair<int, int>, std::pair<Scaling, std::vector<double>>>>
      series;
  for (const Published& run : table.runs) {
    const auto* rate = std::get_if<GpuRate>(&run.observation.seen);
    const auto cluster = rate != nullptr ? cluster_of(run) : std::nullopt;
    if (!cluster) {
      continue;
    }
    const int batch = recipe_of(run).batch_size.value_or(1);
    const std::string group = run.source + " " + run.model->name;
    const std::string key = fmt::format("{} {} {} {} {} ", group, name_of(recipe_of(run).precision),
                                        run.software_version, run.gpu->id, batch);
    auto& [scaling, steps] = series[key][{run.gpus, cluster->nodes}];
    scaling = {run.source, run.code_base, group, *cluster, run.model->parameters * 4};
    steps.push_back(batch / rate->samples_per_s);
  }
  std::vector<Scaling> scalings;
  for (auto& [key, sizes] : series) {
    const auto one = sizes.find({1, 1});
    for (auto& [size, entry] : sizes) {
      if (one != sizes.end() && size.first > 1) {
        entry.first.one_gpu_step_s = median(one->second.second);
        entry.first.step_s = median(entry.second);
        scalings.push_back(entry.first);
      }
    }
  }
  return scalings;
}

double seconds_for(double bytes, const Cluster& cluster, const SyncCalibration& calibration) {
  return allreduce_seconds(bytes, cluster.instance, *cluster.gpu, cluster.nodes, calibration);
}

double log_error(const Scaling& run, const SyncCalibration& calibration) {
  const double exposed_s = exposed_sync_seconds(
      seconds_for(run.gradient_bytes, run.cluster, calibration), run.one_gpu_step_s,
      run.cluster.instance.gpus * run.cluster.nodes, calibration);
  return std::log((run.one_gpu_step_s + exposed_s) / run.step_s);
}

void fit_links(const std::vector<Transfer>& transfers, SyncCalibration& links) {
  solve({{&links.nvlink_efficiency},
         {&links.nvlink_latency_us},
         {&links.rdma_efficiency},
         {&links.rdma_latency_us}},
        std::vector<double>(transfers.size(), 1), [&](std::size_t i) {
          const Transfer& seen = transfers[i];
          return std::log(
              allreduce_seconds(seen.bytes, seen.instance, *seen.gpu, seen.nodes, links) /
              seen.seconds);
        });
}

void fit_exposure(const std::vector<Scaling>& runs, SyncCalibration& calibration) {
  solve({{&calibration.pcie_efficiency},
         {&calibration.tcp_gb_s},
         {&calibration.tcp_latency_us_per_gpu},
         {&calibration.overlap, 0.3},
         {&calibration.straggler}},
        std::vector<double>(runs.size(), 1),
        [&](std::size_t i) { return log_error(runs[i], calibration); });
}

} // namespace

Json fit_sync(Inputs& inputs, Folds& folds) {
  const SyncCalibration links = folds.get("links", SyncCalibration{}, [&](SyncCalibration& start) {
    fit_links(inputs.table.transfers, start);
  });
  const std::vector<Scaling> runs = scalings_in(inputs.table);
  const auto without = [&](const std::string& kind, std::string Scaling::* field,
                           const std::string& left_out) {
    return folds.get(kind + " " + left_out, links, [&](SyncCalibration& start) {
      std::vector<Scaling> rest = runs;
      std::erase_if(rest, [&](const Scaling& run) { return run.*field == left_out; });
      fit_exposure(rest, start);
    });
  };
  std::map<std::string, SyncCalibration> by_group;
  std::set<std::string> sources;
  std::set<std::string> code_bases;
  std::vector<double> one_node;
  std::vector<double> many_nodes;
  for (const Scaling& run : runs) {
    if (!by_group.contains(run.group)) {
      by_group[run.group] = without("series", &Scaling::group, run.group);
    }
    if (sources.insert(run.source).second) { // for whole runs that repeat a source's
      without("source", &Scaling::source, run.source);
    }
    if (code_bases.insert(run.code_base).second) { // and for whole jobs
      without("code", &Scaling::code_base, run.code_base);
    }
    (run.cluster.nodes > 1 ? many_nodes : one_node).push_back(log_error(run, by_group[run.group]));
  }
  SyncCalibration& calibration = inputs.calibration.sync;
  if (!folds.is_saved()) {
    calibration = links;
    fit_exposure(runs, calibration);
  }
  std::vector<double> all = one_node;
  all.insert(all.end(), many_nodes.begin(), many_nodes.end());
  report("N GPUs or nodes from one GPU, series held out", all);
  report("The same, one node", one_node);
  report("The same, several nodes", many_nodes);
  std::ranges::transform(runs, all.begin(),
                         [&](const Scaling& run) { return log_error(run, calibration); });
  report("Not held out: the shipped sync constants", all);
  return Json::object({{"one_node_spread", to_json(spread_of(one_node))},
                       {"many_nodes_spread", to_json(spread_of(many_nodes))},
                       {"constants", constants_json(calibration)}});
}

} // namespace advisor::fit

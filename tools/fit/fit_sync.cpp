// Fits link rates to nccl-tests, then what training exposes of them to multi-GPU runs.

#include "advisor/base/statistics.hpp"
#include "advisor/perf/step/sync.hpp"
#include "report.hpp"
#include "runs.hpp"
#include "solver.hpp"

#include <cmath>
#include <set>

namespace advisor::fit {
namespace {

struct Cluster {
  Instance instance;
  const Gpu* gpu = nullptr;
  int nodes = 1;
};

struct Transfer {
  Cluster cluster;
  double bytes = 0;
  double seconds = 0;
};

struct Scaling {
  std::string group;
  Cluster cluster;
  double gradient_bytes = 0;
  double one_gpu_step_s = 0;
  double step_s = 0;
};

std::vector<Transfer> read_transfers(const Inputs& inputs) {
  std::vector<Transfer> transfers;
  for (const Row& row : read_table(inputs.measurements / "allreduce.csv")) {
    const std::string& platform = row.at("platform");
    const Instance* known = find_instance(inputs.catalog, platform.substr(platform.find(' ') + 1));
    const int nodes = integer(row, "nodes");
    const double gpus = number(row, "gpus");
    const double bytes = number(row, "bytes");
    // Gradients are megabytes; and across nodes we need to know the link.
    if (bytes >= mib && (nodes == 1 || known != nullptr)) {
      const Instance machine = known != nullptr ? *known : Instance{.gpus = gpus, .nvlink = true};
      transfers.push_back({{machine, find_gpu(inputs.catalog, row.at("gpu_id")), nodes},
                           bytes,
                           bytes * 2 * (gpus - 1) / gpus / (number(row, "busbw_gbs") * 1e9)});
    }
  }
  return transfers;
}

// Empty where the source does not say enough about the machine.
std::optional<Cluster> cluster_of(const Row& row, const Catalog& catalog) {
  const Gpu* gpu = find_gpu(catalog, row.at("gpu_id"));
  const int gpus = integer(row, "gpus");
  if (gpu == nullptr || !is_data_centre(*gpu) || row.at("source") == "tf-benchmarks" ||
      mentions(row, "notes", "DataParallel")) {
    return std::nullopt;
  }
  if (row.at("source") == "pollux") {
    const int nodes = std::stoi(row.at("notes").substr(std::string_view("nodes=").size()));
    Instance machine = *find_instance(catalog, "g4dn.12xlarge");
    machine.gpus = static_cast<double>(gpus) / nodes;
    return gpus % nodes == 0 && nodes <= 8 ? std::optional(Cluster{machine, gpu, nodes})
                                           : std::nullopt;
  }
  const bool sxm = has_nvlink_board(*gpu);
  const double pcie_gb_s = 12.0 * std::pow(2, gpu->pcie_generation - 3);
  const Instance machine{.gpus = 1.0 * gpus, .nvlink = sxm, .host_to_gpu_gb_s = pcie_gb_s};
  return gpus <= 8 ? std::optional(Cluster{machine, gpu, 1}) : std::nullopt;
}

std::vector<Scaling> read_scalings(Inputs& inputs) {
  // Series, then GPUs and nodes.
  std::map<std::string, std::map<std::pair<int, int>, std::pair<Scaling, std::vector<double>>>>
      series;
  for (const Row& row : read_table(inputs.measurements / "gpu_throughput.csv")) {
    const auto cluster = measures_the_gpu(row) ? cluster_of(row, inputs.catalog) : std::nullopt;
    const ModelDescription* model = cluster ? inputs.models.find(row) : nullptr;
    if (!cluster || model == nullptr) {
      continue;
    }
    std::string key;
    for (const char* column :
         {"source", "model", "precision", "framework_version", "gpu_id", "batch_per_gpu"}) {
      key += row.at(column) + " ";
    }
    auto& [scaling, steps] = series[key][{integer(row, "gpus"), cluster->nodes}];
    scaling = {row.at("source") + " " + model->name, *cluster, model->parameters * 4};
    steps.push_back(number(row, "gpus") * number(row, "batch_per_gpu") /
                    number(row, "samples_per_s"));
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

SyncCalibration fit_exposure(SyncCalibration calibration, const std::vector<Scaling>& runs) {
  solve({{&calibration.pcie_efficiency},
         {&calibration.tcp_gb_s},
         {&calibration.tcp_latency_us_per_gpu},
         {&calibration.overlap, 0.3},
         {&calibration.straggler}},
        std::vector<double>(runs.size(), 1),
        [&](std::size_t i) { return log_error(runs[i], calibration); });
  return calibration;
}

} // namespace

Json fit_sync(Inputs& inputs) {
  SyncCalibration links;
  const std::vector<Transfer> transfers = read_transfers(inputs);
  solve({{&links.nvlink_efficiency},
         {&links.nvlink_latency_us},
         {&links.rdma_efficiency},
         {&links.rdma_latency_us}},
        std::vector<double>(transfers.size(), 1), [&](std::size_t i) {
          return std::log(seconds_for(transfers[i].bytes, transfers[i].cluster, links) /
                          transfers[i].seconds);
        });

  const std::vector<Scaling> runs = read_scalings(inputs);
  std::set<std::string> groups;
  std::vector<double> one_node;
  std::vector<double> many_nodes;
  for (const Scaling& first : runs) {
    if (!groups.insert(first.group).second) {
      continue;
    }
    std::vector<Scaling> rest = runs;
    std::erase_if(rest, [&](const Scaling& run) { return run.group == first.group; });
    const SyncCalibration without = fit_exposure(links, rest);
    for (const Scaling& run : runs) {
      if (run.group == first.group) {
        (run.cluster.nodes > 1 ? many_nodes : one_node).push_back(log_error(run, without));
      }
    }
  }
  SyncCalibration calibration = inputs.sync = fit_exposure(links, runs);
  std::vector<double> all = one_node;
  all.insert(all.end(), many_nodes.begin(), many_nodes.end());
  const std::vector validation = {report("N GPUs or nodes from one GPU, series held out", all),
                                  report("The same, one node", one_node),
                                  report("The same, several nodes", many_nodes)};
  return Json::object({{"validation", validation},
                       {"one_node_spread", to_json(spread_of(one_node))},
                       {"many_nodes_spread", to_json(spread_of(many_nodes))},
                       {"constants", constants_json(calibration)}});
}

} // namespace advisor::fit

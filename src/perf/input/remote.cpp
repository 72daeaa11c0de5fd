#include "advisor/perf/input/remote.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double nearly_level = 0.95; // of a curve's ceiling

int all_vcpus(const Instance& instance) { return static_cast<int>(std::ceil(instance.vcpus)); }

double link_bytes_per_s(const Input& input, const Instance& instance) {
  return instance.network_gbps * 1e9 / 8 * input.remote.link_share;
}

// As in a bound, which must hold for any storage and any fewer workers.
bool is_storage_open(const Input& input, const Configuration& config) {
  return config.storage.tier == nullptr && data_read_by(input) != nullptr;
}

// What a node could take in if it did nothing else.
double receivable_per_s(const PipelineCost& receiving, const Instance& instance, double factor) {
  return worker_rate(receiving, instance, all_vcpus(instance), 0, factor).samples_per_s;
}

// Its own workers' reading shares the link.
double node_link_per_s(const Input& input, const Instance& instance, double own_per_s) {
  const DatasetSummary* dataset = data_read_by(input);
  const double own_bytes = dataset != nullptr ? own_per_s * read_size(*dataset).bytes : 0;
  return std::max(link_bytes_per_s(input, instance) - own_bytes, 0.0) /
         input.remote.helping.tensor_bytes;
}

double gained_per_s(const RemoteCurve& curve, double offered_per_s) {
  const double linear = curve.gain * offered_per_s;
  return curve.ceiling_per_s < unlimited
             ? -curve.ceiling_per_s * std::expm1(-linear / curve.ceiling_per_s)
             : linear;
}

// The share of a received sample that is not paid for with the node's own output.
double net_share(double own_per_s, double receivable) {
  return std::max(1 - own_per_s / receivable, 0.0);
}

struct Point {
  double offered_per_s = 0;
  double received_per_s = 0;
};

// Least squares. For a given bend the curve is linear in its height, so only the bend is searched.
RemoteCurve fit_curve(const std::vector<Point>& points) {
  const double most = std::ranges::max(points, {}, &Point::offered_per_s).offered_per_s;
  RemoteCurve best;
  double least_squares = unlimited;
  constexpr int bends = 200;
  for (int step = 0; step <= bends; ++step) {
    const RemoteCurve unit{1, step == 0 ? unlimited : most * std::pow(10, 1 - 3.0 * step / bends)};
    double product = 0;
    double norm = 0;
    for (const Point& point : points) {
      product += gained_per_s(unit, point.offered_per_s) * point.received_per_s;
      norm += std::pow(gained_per_s(unit, point.offered_per_s), 2);
    }
    const double height = product / norm;
    const RemoteCurve curve{height, height * unit.ceiling_per_s, most};
    double squares = 0;
    for (const Point& point : points) {
      squares += std::pow(gained_per_s(curve, point.offered_per_s) / point.received_per_s - 1, 2);
    }
    if (squares < least_squares - 1e-9) { // one run alone shows no bend
      least_squares = squares;
      best = curve;
    }
  }
  return best;
}

} // namespace

Remote remote_of(const PipelineCost& own, const std::vector<RemoteRun>& runs,
                 const Catalog& catalog, const Calibration& calibration) {
  const PlacementCalibration& fitted = calibration.placements;
  Remote remote{
      .helping = own,
      .receiving = {.worker_ms = std::max(fitted.receive_ms_per_mib * own.tensor_bytes / mib, 1e-6),
                    .main_ms = own.main_ms,
                    .pin_ms = own.pin_ms,
                    .same_on_every_vcpu = own.same_on_every_vcpu},
      .link_share = calibration.assumptions.tensor_link_share,
      .system_gib = calibration.assumptions.system_gib};
  remote.helping.worker_ms += fitted.send_ms_per_mib * own.tensor_bytes / mib;

  std::vector<Point> points;
  for (const RemoteRun& run : runs) {
    const Instance* node = find_instance(catalog, run.instance);
    const Instance* helper = find_instance(catalog, run.helper);
    if (node == nullptr || helper == nullptr) {
      continue;
    }
    const double own_per_s = worker_rate(own, *node, run.workers, 0, 1).samples_per_s *
                             crowding_factor(own, *node, run.workers, 0, 0);
    const double each =
        worker_rate(remote.helping, *helper, 2 * all_vcpus(*helper), 0, 1).samples_per_s;
    const double share = net_share(own_per_s, receivable_per_s(remote.receiving, *node, 1));
    const double added = run.samples_per_s / run.nodes - own_per_s;
    points.push_back(
        {each * run.helpers / run.nodes, std::max(share > 0 ? added / share : 0, 1e-3)});
  }
  if (!points.empty()) {
    remote.curve = fit_curve(points);
  }
  return remote;
}

int helper_workers(const Input& input, const Configuration& config, double wait_s) {
  const PipelineCost& cost = input.remote.helping;
  const Instance& helper = *config.helpers.instance;
  // Twice what the waits call for, since a worker's share of a core is only estimated.
  const double waiting = 2 * (1e3 * wait_s + cost.wait_ms) * helper.cpu.speed / cost.worker_ms;
  const double wanted =
      std::ceil(helper.vcpus * std::min<double>(1 + waiting, waiting_workers_per_vcpu));
  const double ram_holds =
      (helper.ram_gib - input.remote.system_gib - cost.main_gib) /
      std::max(worker_memory_gib(input, cost, config.training->usual_batch), 1e-3);
  const auto shards = max_worker_processes(input, config.placement);
  const double spare_shards =
      shards ? (static_cast<double>(*shards) -
                (is_storage_open(input, config) ? 0.0 : 1.0 * config.nodes * config.workers)) /
                   config.helpers.count
             : unlimited;
  return static_cast<int>(std::max(std::min({wanted, ram_holds, spare_shards}), 0.0));
}

WorkerRate offered_rate(const Input& input, const Configuration& config, double wait_s, double z) {
  const PipelineCost& cost = input.remote.helping;
  const Instance& helper = *config.helpers.instance;
  const int workers =
      helper_workers(input, config, is_storage_open(input, config) ? unlimited : wait_s);
  if (workers == 0) {
    return {};
  }
  const Spread spread = cpu_evidence(cost, helper, all_vcpus(helper)).spread;
  WorkerRate rate = worker_rate(cost, helper, workers, wait_s, factor_at(spread, z));
  const double per_node = 1.0 * config.helpers.count / config.nodes;
  rate.samples_per_s *= per_node;
  rate.without_waiting_per_s *= per_node;
  return rate;
}

double sendable_per_s(const Input& input, const Configuration& config) {
  return link_bytes_per_s(input, *config.helpers.instance) * config.helpers.count / config.nodes /
         input.remote.helping.tensor_bytes;
}

double most_gained_per_s(const Input& input, const Training& training, const Instance& helper) {
  const Configuration config{{.helpers = {&helper, 1}}, &training};
  return std::min(input.remote.curve.gain * offered_rate(input, config, 0, 0).samples_per_s,
                  sendable_per_s(input, config));
}

HelpedRate helped_rate(const Input& input, const Configuration& config, const WorkerRate& own,
                       const WorkerRate& offered, double cpu_factor) {
  const Remote& remote = input.remote;
  const double receivable = receivable_per_s(remote.receiving, *config.instance, cpu_factor);
  const auto total = [&](double own_per_s, double received_per_s) {
    return own_per_s + std::min(received_per_s, receivable) * net_share(own_per_s, receivable);
  };
  const double reading_per_s = is_storage_open(input, config) ? 0 : own.without_waiting_per_s;
  const double linked =
      std::min(config.helpers.count > 0 ? sendable_per_s(input, config) : unlimited,
               node_link_per_s(input, *config.instance, reading_per_s));
  return {.cpu = {total(own.samples_per_s, gained_per_s(remote.curve, offered.samples_per_s)),
                  total(own.without_waiting_per_s,
                        gained_per_s(remote.curve, offered.without_waiting_per_s)),
                  offered.mostly_waiting},
          .links_per_s = linked < receivable ? total(own.samples_per_s, linked) : unlimited};
}

double offer_needed_per_s(const Input& input, const Instance& instance, double own_per_s,
                          double wanted_per_s) {
  const RemoteCurve& curve = input.remote.curve;
  const double receivable = receivable_per_s(input.remote.receiving, instance, 1);
  const double share = net_share(own_per_s, receivable);
  if (wanted_per_s <= own_per_s || share == 0) {
    return 0;
  }
  const double received =
      std::min({(wanted_per_s - own_per_s) / share, receivable,
                node_link_per_s(input, instance, own_per_s), nearly_level * curve.ceiling_per_s});
  const double linear = curve.ceiling_per_s < unlimited
                            ? -curve.ceiling_per_s * std::log1p(-received / curve.ceiling_per_s)
                            : received;
  return linear / curve.gain;
}

} // namespace advisor

#include "advisor/perf/input/cpu_stage.hpp"
#include "advisor/perf/input/fetch.hpp"

#include "advisor/perf/step/sync.hpp"
#include "advisor/search/machine.hpp"
#include "catch.hpp"
#include "paper.hpp"

#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>
#include <random>
#include <span>

using namespace advisor;

namespace {

Candidate on_first_machine(Paper& paper, MachineRequest request) {
  request.cloud = &paper.cloud();
  request.instance = &paper.cloud().instances.front();
  request.offer = &request.instance->offers.front();
  return predict_machine(paper.job(), request);
}

// Of one node, over 3,000 samples. The first `shielded` of them are never evicted.
double simulated_hit_rate(int room, int shielded, int nodes) {
  constexpr int samples = 3000;
  constexpr int timed_epochs = 10;
  std::mt19937 random(7);
  std::vector<int> order(samples);
  std::iota(order.begin(), order.end(), 0);
  std::list<int> recent;
  std::vector<std::list<int>::iterator> place(samples, recent.end());
  double hits = 0;
  for (int epoch = -4 * nodes; epoch < timed_epochs; ++epoch) {
    hits = epoch == 0 ? 0 : hits;
    std::shuffle(order.begin(), order.end(), random);
    for (const int sample : std::span(order).first(samples / nodes)) {
      if (sample < shielded) {
        ++hits;
        continue;
      }
      if (place[sample] != recent.end()) {
        ++hits;
        recent.erase(place[sample]);
      } else if (std::ssize(recent) == room - shielded) {
        place[recent.back()] = recent.end();
        recent.pop_back();
      }
      place[sample] = recent.insert(recent.begin(), sample);
    }
  }
  return hits * nodes / (timed_epochs * samples);
}

} // namespace

TEST_CASE("a second hardware thread is a fraction of a core, and the trainer keeps a vCPU") {
  const Instance host{.vcpus = 8,
                      .cpu = {.speed = 0.5, .threads_per_core = 2, .second_thread_gain = 0.25},
                      .gpus = 1};
  const PipelineCost cost{.worker_ms = 5};
  CHECK(worker_rate(cost, host, 3, 0, 1).samples_per_s == Approx(300));
  CHECK(worker_rate(cost, host, 7, 0, 1).samples_per_s == Approx(500 * 7 / 8.0));
  CHECK(worker_rate(cost, host, 30, 0, 1).samples_per_s == Approx(500 * 7 / 8.0));
}

TEST_CASE("the main process caps a rank however many workers it has") {
  const PipelineCost cost{.worker_ms = 1, .main_ms = 0.5};
  CHECK(worker_rate(cost, {.vcpus = 64, .gpus = 1}, 60, 0, 1).samples_per_s == Approx(2000));
  CHECK(worker_rate(cost, {.vcpus = 64, .gpus = 2}, 60, 0, 1).samples_per_s == Approx(4000));
}

TEST_CASE("only a process that feeds a GPU pins its batches, and slow code does not slow that") {
  PipelineCost cost{.worker_ms = 1, .main_ms = 0.2, .pin_ms = 0.3};
  const auto rate = [&](double gpus) {
    return worker_rate(cost, {.vcpus = 64, .gpus = gpus}, 60, 0, 1).samples_per_s;
  };
  CHECK(rate(0) == Approx(5000));
  CHECK(rate(1) == Approx(2000));
  use_observed(cost, {.factor = 0.5}, 1, {});
  CHECK(rate(1) == Approx(1e3 / 0.7));
}

TEST_CASE("waiting for storage takes workers' time, and more workers win it back") {
  const Instance host{.vcpus = 5, .gpus = 1};
  const PipelineCost cost{.worker_ms = 10};
  CHECK(worker_rate(cost, host, 4, 0.03, 1).samples_per_s == Approx(100));
  CHECK(worker_rate(cost, host, 4, 0.03, 1).mostly_waiting);
  CHECK(worker_rate(cost, host, 16, 0.03, 1).samples_per_s == Approx(400));
}

TEST_CASE("busy cores slow each other down, which second threads make up for on a full host") {
  const PipelineCost cost{.worker_ms = 10, .scaling = {.core_exponent = 0.1}};
  const auto rate = [&](int threads_per_core, int workers) {
    const HostCpu cpu{.threads_per_core = threads_per_core, .second_thread_gain = 0.25};
    return worker_rate(cost, {.vcpus = 64, .cpu = cpu}, workers, 0, 1).samples_per_s;
  };
  CHECK(rate(1, 2) == Approx(200));
  CHECK(rate(1, 64) == Approx(6400 / std::sqrt(2.0)));
  CHECK(rate(2, 32) == rate(1, 32));
  CHECK(rate(2, 64) == Approx(4000));
  for (int workers = 1; workers < 80; ++workers) { // which the search's bounds rely on
    CHECK(rate(2, workers + 1) >= rate(2, workers));
  }
}

TEST_CASE(
    "more runnable workers than vCPUs lose rate, but those that wait or are held back do not") {
  PipelineCost cost{.worker_ms = 10,
                    .scaling = {.crowding_exponent = 0.5, .crowding_spread = {0.5, 0.6}}};
  const Instance host{.vcpus = 8};
  CHECK(crowding_factor(cost, host, 8, 0, -z_90) == 1);
  CHECK(crowding_factor(cost, host, 32, 0, 0) == Approx(0.5));
  CHECK(crowding_factor(cost, host, 32, 0, -z_90) == Approx(0.25));
  CHECK(crowding_factor(cost, host, 32, 0, z_90) == 1);
  CHECK(crowding_factor(cost, host, 32, 0.03, 0) == Approx(1));
  CHECK(crowding_factor(cost, host, 56, 0.03, 0) == Approx(0.5));
  cost.ceiling_per_s = 300;
  CHECK(crowding_factor(cost, host, 32, 0, 0) == 1);
}

TEST_CASE("a prediction loses to crowding, and the choice of workers avoids it") {
  Paper paper;
  paper.sell("host", 4, 1);
  paper.calibration.workers.crowding_exponent = 0.5;
  CHECK(on_first_machine(paper, {.workers = 16}).samples_per_s.mid == Approx(150));
  CHECK(on_first_machine(paper, {}).samples_per_s.mid == Approx(300));
}

TEST_CASE("each epoch starts the workers again, and waits for their first batches") {
  Paper paper;
  paper.sell("host", 32, 1);
  paper.profile.samples = 8000;
  paper.profile.epochs = 100;
  paper.profile.recipe.batch_size = 100;
  paper.calibration.workers.worker_start_s = 0.05;
  const auto epoch_s = [&](int workers) {
    return must(on_first_machine(paper, {.workers = workers}).hours).mid * 3600 / 100;
  };
  CHECK(epoch_s(20) == Approx(10).epsilon(1e-3)); // threads live on
  paper.calibration.loaders.front().queued_batches_per_worker = 2;
  CHECK(epoch_s(20) == Approx(1 + 1 + 10).epsilon(1e-3));
  CHECK(epoch_s(4) == Approx(0.2 + 20).epsilon(1e-3)); // the GPU catches up
}

TEST_CASE("the LRU formula matches a simulated cache") {
  for (const int room : {600, 1500, 2700}) {
    CHECK(simulated_hit_rate(room, 0, 1) == Approx(lru_hit_rate(room, 3000)).margin(0.015));
  }
}

TEST_CASE("the page cache formula matches a simulated cache with a shielded part") {
  for (const auto& [room, shielded] : {std::pair(600, 96), {1500, 600}, {2700, 1944}}) {
    CHECK(simulated_hit_rate(room, shielded, 1) ==
          Approx(shuffled_hit_rate(room, 3000)).margin(0.015));
    const DatasetSummary files{.format = "image-folder", .bytes = 3000 * gib};
    CHECK(simulated_hit_rate(room, shielded, 4) ==
          Approx(cache_hit_rate(room, files, 4, 0)).margin(0.015));
  }
}

TEST_CASE("the page cache formula is near what Linux does, and its range reaches down to LRU") {
  // Files of 112 KiB in a control group of 150 MiB, over ten shuffled epochs on ext4.
  const DatasetSummary files{.format = "image-folder", .bytes = gib};
  for (const auto& [cached, hits] : {std::pair(0.97, 0.95),
                                     {0.90, 0.74},
                                     {0.80, 0.66},
                                     {0.69, 0.49},
                                     {0.60, 0.36},
                                     {0.49, 0.23},
                                     {0.35, 0.12}}) {
    CHECK(cache_hit_rate(cached, files, 1, 0) == Approx(hits).margin(0.05));
    CHECK(cache_hit_rate(cached, files, 1, -z_90) == Approx(lru_hit_rate(cached, 1)));
    CHECK(cache_hit_rate(cached, files, 1, -z_90) < hits);
  }
}

TEST_CASE(
    "data that is read in a fixed order gets nothing from a cache that is a little too small") {
  DatasetSummary records{.format = "webdataset", .bytes = 100 * gib, .shards = 1};
  CHECK(cache_hit_rate(95, records, 1, 0) == 0);
  CHECK(cache_hit_rate(100, records, 1, -z_90) == 1);
  records.shards = 500;
  CHECK(cache_hit_rate(95, records, 1, 0) == Approx(shuffled_hit_rate(95, 100)));
  CHECK(cache_hit_rate(95, records, 1, -z_90) == 0);
}

TEST_CASE("the first epoch is cold, and later ones come from the page cache if the data fits") {
  Paper paper;
  Instance& host = paper.sell("host", 16, 1);
  paper.use_files(36'000, mib); // 35 GiB
  paper.profile.epochs = 11;
  const StorageTier& disk = paper.offer_storage({.name = "disk", .max_mib_s = 100});

  const Candidate cached = on_first_machine(paper, {.storage = &disk});
  CHECK(cached.first_epoch_samples_per_s == Approx(100));
  CHECK(cached.samples_per_s.mid == Approx(800));
  CHECK_FALSE(cached.stages.front().range);
  CHECK(must(cached.hours).mid * 3600 == Approx(360 + 360 + 10 * 45)); // staging, cold, warm

  host.ram_gib = 36'000 / 2048.0; // half of it
  const Candidate thrashing = on_first_machine(paper, {.storage = &disk});
  CHECK(thrashing.bottleneck == Stage::fetch);
  CHECK(thrashing.samples_per_s.mid == Approx(100 / (1 - 0.265)).epsilon(1e-3));

  host.block_mib_s = 50; // the instance's link is the lower limit
  CHECK(on_first_machine(paper, {.storage = &disk}).first_epoch_samples_per_s == Approx(50));
}

TEST_CASE("loose files in a bucket are capped by readers over latency; records are not") {
  Paper paper;
  paper.sell("host", 16, 1);
  paper.use_files(100'000, 150'000);
  paper.profile.cpu_time = {"", 0.01};
  paper.bucket().latency_ms = 30;
  paper.bucket().prices.front().usd_per_1k_reads = 0.0004;
  const Candidate loose = on_first_machine(paper, {.workers = 8, .storage = &paper.bucket()});
  CHECK(loose.samples_per_s.mid == Approx(267).epsilon(0.01));
  CHECK(loose.bottleneck == Stage::fetch);
  CHECK(loose.cost_lines.back().usd == Approx(0.04));
  CHECK(on_first_machine(
            paper, {.workers = 8, .storage = &paper.bucket(), .data_format = DataFormat::records})
            .bottleneck == Stage::gpu);
}

TEST_CASE("a burst in a storage probe is not the rate, and never a cloud tier's") {
  const StorageProbe probe{
      .mean_read_bytes = mib,
      .small_reads = {{1, 100, 10}, {4, 250, 16}, {16, 125, 128}, {64, 125, 512}},
      .sequential_mib_s = 900};
  CHECK(probed_tier(probe, DataFormat::files).max_mib_s == 125);
  StorageProbe rate_limited = probe;
  rate_limited.unloaded_latency_ms = 0.9;
  CHECK(probed_tier(rate_limited, DataFormat::files).latency_ms ==
        Approx(0.2)); // a MiB is 4.5 reads
  CHECK(probed_tier(probe, DataFormat::records).max_mib_s == 900);
  Paper paper;
  paper.sell("host", 16, 1);
  paper.use_files(1'000'000, mib);
  paper.profile.storage_probe = probe;
  const StorageTier& disk = paper.offer_storage({.name = "disk", .max_mib_s = 60});
  CHECK(on_first_machine(paper, {.storage = &disk}).samples_per_s.mid == Approx(60));
}

TEST_CASE("floats over a slow link to the GPU set the limit") {
  Paper paper;
  paper.sell("host", 16, 1).host_to_gpu_gb_s = 0.301056; // 500 images of 224x224x3 floats
  const Candidate candidate = on_first_machine(paper, {});
  CHECK(candidate.bottleneck == Stage::transfer);
  CHECK(candidate.samples_per_s.mid == Approx(500));
  CHECK(must(candidate.gpu_utilization) == Approx(0.625));
}

TEST_CASE("without workers, loading and the step add up") {
  Paper paper;
  paper.sell("host", 16, 1);
  CHECK(on_first_machine(paper, {.workers = 0}).samples_per_s.mid ==
        Approx(1 / (0.01 + 1 / 800.0)));
}

TEST_CASE("an all-reduce runs at its slowest link, and hides behind the backward pass") {
  const SyncCalibration sync{.nvlink_efficiency = 0.5,
                             .nvlink_latency_us = 0,
                             .tcp_gb_s = 1,
                             .tcp_latency_us_per_gpu = 0,
                             .overlap = 1,
                             .straggler = 0};
  const Instance host{.gpus = 4, .nvlink = true, .network_gbps = 4};
  const Gpu gpu{.nvlink_gb_s = 300};
  CHECK(allreduce_seconds(1e9, host, gpu, 1, sync) == Approx(1.5 / 150));
  CHECK(allreduce_seconds(1e9, host, gpu, 2, sync) == Approx(1.75 / 0.5));
  CHECK(exposed_sync_seconds(0.1, 0.3, 8, sync) == Approx(0).margin(1e-12));
  CHECK(exposed_sync_seconds(0.5, 0.3, 8, sync) == Approx(0.3));
}

TEST_CASE("a fixed global batch is split and accumulated, never changed") {
  Paper paper;
  paper.profile.recipe.global_batch = 1200;
  const auto on = [&](int gpus) {
    return batching_for(must(paper.job().work), paper.profile.recipe, paper.catalog.gpus.front(),
                        {gpus}, paper.calibration.memory);
  };
  const auto split = [&](int gpus) {
    REQUIRE(on(gpus).batch_divides);
    const Batching batching = on(gpus);
    return std::pair(batching.micro, batching.accumulation);
  };
  CHECK(split(1) == std::pair(100, 12));
  CHECK(split(8) == std::pair(75, 2));
  CHECK(split(24) == std::pair(50, 1));
  CHECK_FALSE(on(7).batch_divides);
  paper.profile.recipe.global_batch = 1048; // 131 a GPU, a prime
  CHECK(split(8) == std::pair(131, 1));
  paper.catalog.gpus.front().memory_gib = 8; // 128 samples fill it
  CHECK(split(8) == std::pair(1, 131));
  for (int global = 1; global < 1000; ++global) {
    paper.profile.recipe.global_batch = global;
    CHECK(split(1).first * split(1).second == global);
  }
  paper.profile.recipe.global_batch = 1200;
  paper.profile.recipe.batch_size = 100;
  CHECK_FALSE(on(8).batch_divides);
}

#pragma once

#include "advisor/catalog/catalog.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/workload/profile.hpp"
#include "command.hpp"
#include "console.hpp"
#include "evidence_flags.hpp"
#include "loader_flags.hpp"
#include "model_flags.hpp"
#include "price_flags.hpp"

namespace advisor::cli {

struct WorkloadFlags {
  Text profile;
  Texts train_configs;
  ModelFlags model;
  EvidenceFlags evidence;
  Texts data;
  Text tokenizer;
  Text dataset;
  Text data_location;
  Text samples;
  Text data_size;
  bool shrink_images = false;
  bool convert_media = false;
  Text frames;
  Text frame_stride;
  Text clip_seconds;
  Text sample_rate;
  Text epochs;
  Text trials;
  Text validation_samples;
  Text checkpoint_every;
  Text checkpoint_mib_s;
  Text keep_checkpoints;
  Text spot_life;
  LoaderFlags loader;
  Text cpu_ms;
  Text time_limit;
};

// The workload's groups, and then `others`.
std::vector<FlagGroup> describe(WorkloadFlags& flags, const std::vector<FlagGroup>& others);

enum class Purpose : unsigned char {
  gpu_prediction,
  cpu_prediction,
  saving,
  saving_with_gpu_probe
};

// The saved profile, if any, under a trainer's files, under the other flags. Probes last, once
// every flag has passed, and prints the probes' warnings. `saved_to` is where the result will be
// written, if it is a profile.
Profile build_profile(const WorkloadFlags& typed, const Catalog& catalog, Purpose purpose,
                      const Text& saved_to = std::nullopt);

// What a prediction or a plan starts from. Making one refuses an output that cannot be written.
struct Basics {
  Basics(const PriceFlags& prices, const OutputFlags& output);

  bool json = false;
  Catalog catalog;
  Calibration calibration;
};

} // namespace advisor::cli

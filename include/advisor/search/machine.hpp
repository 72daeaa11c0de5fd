#pragma once

#include "advisor/evaluate/candidate.hpp"

#include <optional>

namespace advisor {

// One machine, with whatever the user fixed. What is left open takes the cheapest choice, or on an
// unpriced machine the fastest.
struct MachineRequest {
  const Cloud* cloud = nullptr;
  const Instance* instance = nullptr;
  const Offer* offer = nullptr;
  Market market = Market::on_demand;
  int nodes = 1;
  std::optional<int> workers;
  const StorageTier* storage = nullptr; // null: any of the cloud's, or none without a cloud
  std::optional<double> storage_iops;   // at least, as far as the tier sells them
  std::optional<double> storage_mib_s;
  std::optional<DataFormat> data_format;
  Placement placement = Placement::cpu;
  const Instance* helper = nullptr;
  std::optional<int> helper_count;
  const Training* training = nullptr; // null: the job's own
};

// Throws an InputError if the machine cannot have the storage, workers or placement asked for.
Candidate predict_machine(const Job& job, const MachineRequest& request);

} // namespace advisor

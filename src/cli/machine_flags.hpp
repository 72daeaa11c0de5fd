#pragma once

#include "advisor/search/local.hpp"
#include "command.hpp"

namespace advisor::cli {

struct MachineFlags {
  Text instance;
  Text cloud;
  Text region;
  Text market;
  Text gpu;
  Text gpus;
  Text vcpus;
  Text cpu;
  Text ram_gib;
  Text network_gbps;
  Text network;
  bool local = false;
  Text cpu_step_rate;
  Text nodes;
  Text workers;
  Text storage;
  Text storage_iops;
  Text storage_mib_s;
  Text data_format;
  Text placement;
  Text remote_instance;
  Text remote_nodes;
};

FlagGroup describe(MachineFlags& flags);

// Adds a custom shape that is named to the catalog.
ChosenMachine choose_machine(const MachineFlags& flags, Catalog& catalog);

// Fills in what `--local` takes from the probes: this CPU's speed and this storage.
void measure_local(const MachineFlags& flags, ChosenMachine& machine, Job& job);

} // namespace advisor::cli

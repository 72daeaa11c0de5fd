#include "shared.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>

namespace advisor::trainers {
namespace {

std::string with_fsdp_prefix(std::string_view keys) {
  return "fsdp_" + replaced(std::string(keys), "|", "|fsdp_") + "|" + std::string(keys);
}

// FSDP 1 has names and numbers for these, and FSDP 2 says whether to shard again after forward.
std::optional<Sharding> sharding_named(const std::string& strategy) {
  constexpr auto rows = std::to_array<std::pair<std::string_view, Sharding>>(
      {{"full_shard|1|true", Sharding::fsdp},
       {"shard_grad_op|2|false", Sharding::zero2},
       {"no_shard|3", Sharding::ddp},
       {"hybrid_shard|hybrid_shard_zero2|4|5", Sharding::hsdp}});
  const auto* row =
      std::ranges::find_if(rows, [&](const auto& each) { return matches(strategy, each.first); });
  return row != rows.end() ? std::optional(row->second) : std::nullopt;
}

} // namespace

void read_fsdp(const Section& config, const std::vector<std::string>& options, Reading& reading) {
  const std::string strategy_keys = with_fsdp_prefix("sharding_strategy|reshard_after_forward");
  std::string strategy = "full_shard";
  for (const std::string& option : options) {
    strategy = sharding_named(option) ? option : strategy;
  }
  strategy = config.word(strategy_keys, strategy);
  const auto sharding = sharding_named(strategy);
  if (!sharding) {
    config.fail(strategy_keys,
                {"trainer-wants-choice",
                 {{"choices", split("FULL_SHARD|SHARD_GRAD_OP|HYBRID_SHARD|NO_SHARD", '|')}}});
  }
  if (matches(strategy, "hybrid_shard_zero2|5")) {
    config.name_unmodelled(strategy_keys);
  }
  const bool has_replicas = reading.recipe().sharding == Sharding::hsdp;
  reading.state(config, "sharding", has_replicas ? Sharding::hsdp : *sharding);
  if (config.is_on(with_fsdp_prefix("offload_params|cpu_offload")) ||
      std::ranges::count(options, "offload") > 0) {
    reading.offload({Offloaded::optimizer, Offloaded::parameters});
  }
  if (config.is_on(with_fsdp_prefix("activation_checkpointing"))) {
    reading.set("recompute", Recompute::full);
  }
  config.name_other_keys(
      {.costly = with_fsdp_prefix("auto_wrap_policy=transformer_based_wrap|min_num_params|xla*|"
                                  "mixed_precision_policy|ignored_modules"),
       .harmless = with_fsdp_prefix(
           "version|*state_dict_type|cpu_ram_efficient_loading|sync_module_states|use_orig_params|"
           "transformer_layer_cls_to_wrap|*_prefetch|limit_all_gathers|cpu_offload_pin_memory")});
}

void read_fsdp_keys(const Section& file, Reading& reading) {
  const std::vector<std::string> options =
      split(replaced(lower(join(file.texts("fsdp"), ",")), " ", ","), ',');
  if (!options.empty() && truth_of(options.front()).value_or(true)) {
    read_fsdp(settings_at(file, "fsdp_config", reading), options, reading);
  }
  file.skip("fsdp_config");
}

void read_mesh(const Section& mesh, const std::string& prefix, Reading& reading) {
  reading.state_count(mesh, prefix + "tp_size", "tp");
  const int cp = mesh.count(prefix + "cp_size", 1, max_degree).value_or(1);
  const int sp = mesh.count(prefix + "sp_size", 1, max_degree).value_or(1);
  if (std::max(cp, sp) > 1) {
    reading.state(mesh, "cp", std::max(cp, sp));
  }
  const int replicas = mesh.count(prefix + "dp_replicate_size").value_or(1);
  if (mesh.count(prefix + "dp_shard_size").value_or(1) > 1 && replicas > 1) {
    reading.set("sharding", Sharding::hsdp);
  }
  mesh.name_other_keys({.harmless = "*_backend|*_handler|*cp_comm_strategy|*sp_*"});
}

} // namespace advisor::trainers

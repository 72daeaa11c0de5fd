#include "advisor/workload/training.hpp"

namespace advisor {

StepSettings read_step_settings(const JsonView& json) {
  return {json["batch"].integer(1, max_batch), json["precision"].name<Precision>(),
          json["layout"].name<Layout>()};
}

Json to_json(const StepSettings& settings) {
  return Json::object(
      {{"batch", settings.batch}, {"precision", settings.precision}, {"layout", settings.layout}});
}

Training read_training(const JsonView& json) {
  const auto optimizer = json.find("optimizer");
  return {.optimizer = optimizer ? std::optional(optimizer->name<Optimizer>()) : std::nullopt,
          .checkpointing = json["activation_checkpointing"].flag(),
          .sharding = json["sharding"].name<Sharding>(),
          .lora_rank = json["lora_rank"].integer(0, max_lora_rank),
          .half_weights = json["half_weights"].flag(),
          .attention = json["attention"].name<Attention>(),
          .software = json["software"].name<Software>()};
}

Json to_json(const Training& training) {
  return Json::object({{"optimizer", training.optimizer},
                       {"activation_checkpointing", training.checkpointing},
                       {"sharding", training.sharding},
                       {"lora_rank", training.lora_rank},
                       {"half_weights", training.half_weights},
                       {"attention", training.attention},
                       {"software", training.software}});
}

} // namespace advisor

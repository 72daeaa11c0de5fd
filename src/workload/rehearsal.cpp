#include "advisor/workload/rehearsal.hpp"

namespace advisor {

Rehearsal read_rehearsal(const JsonView& json) {
  return {.passes = json["passes"].integer(1),
          .parameters = json["parameters"].positive(),
          .trainable_parameters = json["trainable_parameters"].number(),
          .forward_flops = json["forward_flops"].number(),
          .training_flops = json["training_flops"].number(),
          .ranks = json["ranks"].integer(1),
          .workers =
              json.optional("workers", [](const JsonView& count) { return count.integer(); })};
}

Json to_json(const Rehearsal& rehearsal) {
  return Json::object({{"passes", rehearsal.passes},
                       {"parameters", rehearsal.parameters},
                       {"trainable_parameters", rehearsal.trainable_parameters},
                       {"forward_flops", rehearsal.forward_flops},
                       {"training_flops", rehearsal.training_flops},
                       {"ranks", rehearsal.ranks},
                       {"workers", rehearsal.workers}});
}

} // namespace advisor

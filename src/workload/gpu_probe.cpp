#include "advisor/workload/gpu_probe.hpp"

namespace advisor {
namespace {

OperatorTime read_operator_time(const JsonView& json) {
  return {json["index"].integer(), json["ms"].positive()};
}

CopyRates read_copies(const JsonView& json) {
  return {json["memory_gb_s"].positive(), json["pinned_gb_s"].positive(),
          json["pageable_gb_s"].positive()};
}

GpuDecode read_decode(const JsonView& json) {
  return {.backend = json["backend"].text(),
          .decodable_share = json["decodable_share"].number(0, 1),
          .samples_per_s = json["samples_per_s"].positive(),
          .kernel_ms = json["kernel_ms"].number(),
          .host_cpu_ms = json["host_cpu_ms"].number(),
          .augment_ms = json["augment_ms"].number()};
}

GpuSharing read_sharing(const JsonView& json) {
  return {json["samples_per_s"].number(), json["slowdown"].positive(),
          json["ms_per_sample"].number(), json["memory_gib"].number()};
}

Json copies_json(const CopyRates& rates) {
  return Json::object({{"memory_gb_s", rates.memory_gb_s},
                       {"pinned_gb_s", rates.pinned_gb_s},
                       {"pageable_gb_s", rates.pageable_gb_s}});
}

Json decode_json(const GpuDecode& decode) {
  return Json::object({{"backend", decode.backend},
                       {"decodable_share", decode.decodable_share},
                       {"samples_per_s", decode.samples_per_s},
                       {"kernel_ms", decode.kernel_ms},
                       {"host_cpu_ms", decode.host_cpu_ms},
                       {"augment_ms", decode.augment_ms}});
}

Json sharing_json(const GpuSharing& sharing) {
  return Json::object({{"samples_per_s", sharing.samples_per_s},
                       {"slowdown", sharing.slowdown},
                       {"ms_per_sample", sharing.ms_per_sample},
                       {"memory_gib", sharing.memory_gib}});
}

} // namespace

StepSettings read_step_settings(const JsonView& json) {
  return {json["batch"].integer(1, max_batch), json["precision"].name<Precision>(),
          json["layout"].name<Layout>()};
}

GpuProbe read_gpu_probe(const JsonView& json) {
  return {.gpu = json["gpu"].text(),
          .gpu_memory_gib = json["gpu_memory_gib"].positive(),
          .timer = json["timer"].text(),
          .settings = read_step_settings(json["settings"]),
          .input_size = json["input_size"].integer(1),
          .operators = json.list("operators", read_operator_time),
          .copies = json.optional("copies", read_copies),
          .decode = json.optional("decode", read_decode),
          .sharing = json.optional("sharing", read_sharing),
          .warnings = json.findings()};
}

Json to_json(const GpuProbe& probe) {
  const auto operator_json = [](const OperatorTime& time) {
    return Json::object({{"index", time.index}, {"ms", time.ms}});
  };
  return Json::object({{"gpu", probe.gpu},
                       {"gpu_memory_gib", probe.gpu_memory_gib},
                       {"timer", probe.timer},
                       {"settings", Json::object({{"batch", probe.settings.batch},
                                                  {"precision", probe.settings.precision},
                                                  {"layout", probe.settings.layout}})},
                       {"input_size", probe.input_size},
                       {"operators", Json::array(probe.operators, operator_json)},
                       {"copies", probe.copies ? copies_json(*probe.copies) : Json()},
                       {"decode", probe.decode ? decode_json(*probe.decode) : Json()},
                       {"sharing", probe.sharing ? sharing_json(*probe.sharing) : Json()},
                       {"warnings", probe.warnings},
                       {"findings", findings_json(probe.warnings)}});
}

} // namespace advisor

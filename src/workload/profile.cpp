#include "advisor/workload/profile.hpp"
#include "advisor/workload/unit.hpp"

#include <algorithm>

namespace advisor {
namespace {

template <class T> Json part_json(const std::optional<T>& part) {
  return part ? to_json(*part) : Json();
}

Observed read_observed(const JsonView& json) {
  return {json.text_or_empty("where"), json["factor"].number(1e-6, 1e6)};
}

RemoteRun read_remote_run(const JsonView& json) {
  return {json["instance"].text(), json["nodes"].integer(1),   json["workers"].integer(),
          json["helper"].text(),   json["helpers"].integer(1), json["samples_per_s"].positive()};
}

Json remote_run_json(const RemoteRun& run) {
  return Json::object({{"instance", run.instance},
                       {"nodes", run.nodes},
                       {"workers", run.workers},
                       {"helper", run.helper},
                       {"helpers", run.helpers},
                       {"samples_per_s", run.samples_per_s}});
}

LastRun read_last_run(const JsonView& json) {
  return {json["instance"].text(), json["nodes"].integer(1), json["workers"].integer(),
          json.text_or_empty("storage")};
}

Json last_run_json(const LastRun& run) {
  return Json::object({{"instance", run.instance},
                       {"nodes", run.nodes},
                       {"workers", run.workers},
                       {"storage", Json::text_or_null(run.storage)}});
}

Corrections read_corrections(const JsonView& json) {
  return {json.optional("cpu", read_observed),     json["cpu_workers"].integer(1),
          json.list("fetch", read_observed),       json.list("sync", read_observed),
          json.list("offloaded", read_observed),   json.list("remote", read_remote_run),
          json.optional("last_run", read_last_run)};
}

Json corrections_json(const Corrections& corrections) {
  const auto observed_json = [](const Observed& observed) {
    return Json::object(
        {{"where", Json::text_or_null(observed.where)}, {"factor", observed.factor}});
  };
  return Json::object(
      {{"cpu", corrections.cpu ? observed_json(*corrections.cpu) : Json()},
       {"cpu_workers", corrections.cpu_workers},
       {"fetch", Json::array(corrections.fetch, observed_json)},
       {"sync", Json::array(corrections.sync, observed_json)},
       {"offloaded", Json::array(corrections.offloaded, observed_json)},
       {"remote", Json::array(corrections.remote, remote_run_json)},
       {"last_run", corrections.last_run ? last_run_json(*corrections.last_run) : Json()}});
}

} // namespace

const Observed* observed_on(const std::vector<Observed>& observed, std::string_view where) {
  const auto found = std::ranges::find(observed, where, &Observed::where);
  return found == observed.end() ? nullptr : &*found;
}

std::optional<Observed> observed_with(const Corrections& corrections, std::string_view placement) {
  for (const auto& [where, factor] : corrections.offloaded) {
    if (where.starts_with(placement)) {
      return Observed{where.substr(where.find(':') + 1), factor};
    }
  }
  return std::nullopt;
}

void use_dataset(Profile& profile, DatasetSummary dataset) {
  profile.dataset = std::move(dataset);
  profile.samples.reset();
  profile.cpu_probe.reset();
  profile.storage_probe.reset();
  forget_cpu_runs(profile.corrections);
  profile.corrections.fetch.clear();
  profile.warnings.clear();
}

std::optional<Profile> with_resized_images(Profile profile) {
  if (!profile.dataset || !profile.cpu_probe || !profile.cpu_probe->resized ||
      profile.loader_probe || profile.cpu_probe->output_size != input_size_of(profile)) {
    return std::nullopt;
  }
  const ResizeProbe resized = *profile.cpu_probe->resized;
  DatasetSummary& dataset = *profile.dataset;
  dataset.mean_image_bytes = image_bytes_per_sample(dataset) * resized.bytes_ratio;
  dataset.bytes *= resized.bytes_ratio;
  dataset.mean_pixels = dataset.mean_pixels.value_or(0) * resized.pixels_ratio;
  for (const NativeStage stage : native_stages) {
    profile.cpu_probe->stage_ms[stage] *= resized.stage_ratios[stage];
  }
  profile.cpu_probe->unpack_ms *= resized.bytes_ratio;
  profile.cpu_probe->resized.reset();
  return profile;
}

void forget_cpu_runs(Corrections& corrections) {
  corrections.cpu.reset();
  corrections.offloaded.clear();
  corrections.remote.clear();
}

std::vector<std::string> warnings_of(const Profile& profile) {
  std::vector<std::string> warnings = profile.warnings;
  const auto add = [&](const auto& part) {
    if (part) {
      warnings.insert(warnings.end(), part->warnings.begin(), part->warnings.end());
    }
  };
  add(profile.model);
  if (const std::string uncosted = profile.model ? uncosted_warning(*profile.model) : "";
      !uncosted.empty()) {
    warnings.push_back(uncosted);
  }
  add(profile.loader_probe);
  add(profile.trace);
  add(profile.gpu_probe);
  return warnings;
}

StepSettings settings_of(const Profile& profile) {
  return {batch_per_gpu_of(profile), profile.precision, profile.layout};
}

int batch_per_gpu_of(const Profile& profile) {
  constexpr int without_model = 64;
  return profile.batch_per_gpu.value_or(profile.model ? profile.model->batch_per_gpu
                                                      : without_model);
}

std::string unit_of(const Profile& profile) {
  return profile.unit.empty() ? "samples" : profile.unit;
}

double units_per_sample(const Profile& profile) {
  const auto& probe = profile.loader_probe;
  if (probe && !profile.unit.empty()) {
    const LoaderRun& run = probe->runs.back();
    return run.batch_samples / run.batch_items.value_or(probe->batch_size);
  }
  const bool tokens =
      profile.unit == "tokens" && profile.model && profile.model->input == InputKind::text;
  return tokens ? input_size_of(profile) : 1;
}

int input_size_of(const Profile& profile) {
  return profile.input_size.value_or(profile.model ? profile.model->input_size
                                                   : default_input_size);
}

std::optional<std::int64_t> samples_of(const Profile& profile) {
  return profile.dataset ? profile.dataset->samples : profile.samples;
}

Profile read_profile(const JsonView& json) {
  if (json.text_or_empty("kind") != "profile") {
    json.fail(
        "this is not a profile (its 'kind' differs). Make one with `advisor profile -o FILE`");
  }
  const auto up_to = [](int most) {
    return [most](const JsonView& value) { return value.integer(1, most); };
  };
  const auto cpu_time = [](const JsonView& item) {
    return KnownCpuTime{item.text_or_empty("cpu"), item["ms"].positive()};
  };
  const auto positive = [](const JsonView& value) { return value.positive(); };
  const auto samples = [](const JsonView& value) {
    return static_cast<std::int64_t>(value.number(1, 1e16));
  };
  return {.model = json.optional("model", read_model),
          .input_size = json.optional("input_size", up_to(max_input_size)),
          .batch_per_gpu = json.optional("batch_per_gpu", up_to(max_batch)),
          .global_batch = json.optional("global_batch", up_to(max_batch)),
          .precision = json["precision"].name<Precision>(),
          .layout = json["layout"].name<Layout>(),
          .training = json.optional("training", read_training).value_or(Training{}),
          .epochs = json["epochs"].number(1e-9, 1e6),
          .checkpoint_every_s = json.optional("checkpoint_every_s", positive),
          .checkpoint_mib_s = json.optional("checkpoint_mib_s", positive),
          .kept_checkpoints = json.optional("keep_checkpoints", up_to(max_kept_checkpoints)),
          .spot_life_s = json.optional("spot_life_s", positive),
          .samples = json.optional("samples", samples),
          .loader = json["loader"].text(),
          .unit = canonical_unit(json.text_or_empty("unit")),
          .dataset = json.optional("dataset", read_dataset_summary),
          .data_location = json.optional("data_location", read_location).value_or(DataLocation{}),
          .cpu_probe = json.optional("cpu_probe", read_cpu_probe),
          .storage_probe = json.optional("storage_probe", read_storage_probe),
          .loader_probe = json.optional("loader_probe", read_loader_probe),
          .gpu_rates = json.list("gpu_rates", read_gpu_rate),
          .trace = json.optional("trace", read_trace_summary),
          .gpu_probe = json.optional("gpu_probe", read_gpu_probe),
          .cpu_time = json.optional("cpu_time", cpu_time),
          .corrections = json.optional("corrections", read_corrections).value_or(Corrections{}),
          .warnings = json.texts("warnings")};
}

Profile load_profile(const std::filesystem::path& path) {
  return read_profile(JsonView::load(path));
}

DataLocation read_location(const JsonView& json) {
  return {json["cloud"].text(), json["region"].text()};
}

Json to_json(const DataLocation& location) {
  return location.cloud.empty()
             ? Json()
             : Json::object({{"cloud", location.cloud}, {"region", location.region}});
}

Json to_json(const Profile& profile) {
  const Json cpu_time = profile.cpu_time
                            ? Json::object({{"cpu", Json::text_or_null(profile.cpu_time->cpu)},
                                            {"ms", profile.cpu_time->ms}})
                            : Json();
  return Json::object({{"schema_version", schema_version},
                       {"kind", "profile"},
                       {"input_size", profile.input_size},
                       {"batch_per_gpu", profile.batch_per_gpu},
                       {"global_batch", profile.global_batch},
                       {"precision", profile.precision},
                       {"layout", profile.layout},
                       {"training", to_json(profile.training)},
                       {"epochs", profile.epochs},
                       {"checkpoint_every_s", profile.checkpoint_every_s},
                       {"checkpoint_mib_s", profile.checkpoint_mib_s},
                       {"keep_checkpoints", profile.kept_checkpoints},
                       {"spot_life_s", profile.spot_life_s},
                       {"samples", profile.samples},
                       {"loader", profile.loader},
                       {"unit", Json::text_or_null(profile.unit)},
                       {"dataset", part_json(profile.dataset)},
                       {"data_location", to_json(profile.data_location)},
                       {"cpu_probe", part_json(profile.cpu_probe)},
                       {"storage_probe", part_json(profile.storage_probe)},
                       {"loader_probe", part_json(profile.loader_probe)},
                       {"gpu_rates", Json::array(profile.gpu_rates,
                                                 [](const auto& rate) { return to_json(rate); })},
                       {"trace", part_json(profile.trace)},
                       {"gpu_probe", part_json(profile.gpu_probe)},
                       {"cpu_time", cpu_time},
                       {"corrections", corrections_json(profile.corrections)},
                       {"warnings", profile.warnings},
                       {"model", part_json(profile.model)}});
}

} // namespace advisor

#include "advisor/workload/profile.hpp"

#include "advisor/workload/evidence.hpp"
#include "advisor/workload/unit.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

template <class T> Json part_json(const std::optional<T>& part) {
  return part ? to_json(*part) : Json();
}

bool uses_shipped_loader(const Profile& profile) {
  return !profile.loader_probe && !profile.cpu_time && profile.loader != synthetic_loader;
}

bool implies_dpo(const Profile& profile) {
  const TextSummary* text = text_of(profile);
  return text != nullptr && text->paired && !profile.stated.contains("objective");
}

// With the tokens of each sample's images.
Lengths whole_lengths(const Profile& profile, const TextSummary& text) {
  const double images = profile.model ? profile.model->image_tokens : 0;
  Lengths lengths = text.lengths;
  for (double& part : lengths.parts) {
    part += images;
  }
  lengths.longest += images;
  return lengths;
}

// Packed documents run on into the next row. Without a model or a stated size, nothing says where
// text would be cut.
double cut_length(const Profile& profile, const TextSummary& text) {
  const bool runs_on = profile.recipe.packing && text.layout == "text";
  return !runs_on && (profile.model || profile.input_size) ? input_size_of(profile) : HUGE_VAL;
}

void add_text_warnings(const Profile& profile, const TextSummary& text,
                       std::vector<Finding>& warnings) {
  constexpr double notable_loss = 0.01;
  if (const TruncationLoss loss = loss_at(whole_lengths(profile, text), cut_length(profile, text));
      loss.tokens > notable_loss) {
    warnings.push_back({"text-truncated",
                        {{"input_size", input_size_of(profile)},
                         {"paired", text.paired},
                         {"rows_percent", 100 * loss.sequences},
                         {"tokens_percent", 100 * loss.tokens}},
                        "input-size"});
  }
  if (implies_dpo(profile)) {
    warnings.push_back({"dpo-implied", {}, "objective", Severity::note});
  }
}

// A model that transcribes speech has the length of its text as its input size.
bool takes_only_text(const ModelDescription& model, SampleKind data) {
  const auto reads_media = [](const Operator& op) {
    return op.in_tower || is_convolution(op.kind);
  };
  return model.input == InputKind::text &&
         (data == SampleKind::image || std::ranges::none_of(model.operators, reads_media));
}

void add_frames_warning(const Profile& profile, std::vector<Finding>& warnings) {
  if (!profile.dataset || !profile.model || profile.model->input != InputKind::image ||
      kind_of_samples(*profile.dataset) == SampleKind::audio) {
    return;
  }
  const double images = (profile.dataset->decodes_per_sample - profile.dataset->masks_per_sample) *
                        (profile.media_probe ? profile.media_probe->work.frames_kept : 1);
  if (constexpr double several = 1.5; images > several) {
    warnings.push_back(
        {"one-image-of-several", {{"model", profile.model->name}, {"images", images}}, "model"});
  }
}

template <class Seen> std::vector<Json> all_json(const Observations& observations) {
  std::vector<Json> all;
  for (const Observation& observation : observations) {
    if (shows<Seen>(observation)) {
      all.push_back(observation_json(observation));
    }
  }
  return all;
}

template <class Seen> Json first_json(const Observations& observations) {
  const std::vector<Json> all = all_json<Seen>(observations);
  return all.empty() ? Json() : all.front();
}

} // namespace

void use_model(Profile& profile, ModelDescription model, bool precision_stated) {
  const bool was_bf16 = profile.model && profile.model->saved_in == Precision::bf16;
  // Weights that were trained in bfloat16 often overflow in float16.
  if (!precision_stated && !was_bf16 && profile.recipe.precision == Precision::amp) {
    profile.recipe.precision = model.saved_in.value_or(Precision::amp);
  }
  // FlashAttention's own kernels can compute it, and these two stacks come with them.
  const bool has_kernels =
      profile.recipe.software == Software::liger || profile.recipe.software == Software::megatron;
  if (!profile.stated.contains("attention") &&
      (model.needs_plain_attention || (profile.model && profile.model->needs_plain_attention))) {
    profile.recipe.attention =
        model.needs_plain_attention && !has_kernels ? Attention::plain : Attention::fused;
  }
  profile.model = std::move(model);
}

void use_dataset(Profile& profile, DatasetSummary dataset) {
  if (implies_dpo(profile)) {
    profile.recipe.objective = TrainingGoal::sft;
  }
  profile.dataset = std::move(dataset);
  if (implies_dpo(profile)) {
    profile.recipe.objective = TrainingGoal::dpo;
  }
  profile.samples.reset();
  profile.cpu_probe.reset();
  profile.media_probe.reset();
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

std::optional<Profile> with_converted_media(Profile profile) {
  if (!profile.dataset || !profile.dataset->media || !profile.media_probe ||
      !profile.media_probe->converted || profile.loader_probe) {
    return std::nullopt;
  }
  const ConvertedMedia converted = *profile.media_probe->converted;
  DatasetSummary& dataset = *profile.dataset;
  MediaSummary& media = *dataset.media;
  const double file_bytes = converted.bytes_per_second * media.mean_seconds;
  dataset.bytes = file_bytes * static_cast<double>(dataset.samples) * dataset.decodes_per_sample;
  dataset.mean_image_bytes = file_bytes;
  dataset.read_share = std::clamp(converted.work.read_bytes / file_bytes, 1e-9, 1.0);
  if (media.kind == SampleKind::video) {
    media.codec = "h264";
    media.frame_pixels = converted.work.pixels_kept / std::max(converted.work.frames_kept, 1.0);
  } else {
    media.codec = "pcm_s16le";
    media.rate_hz = profile.media_probe->clip.sample_rate_hz;
  }
  profile.media_probe->work = converted.work;
  profile.media_probe->converted.reset();
  return profile;
}

void check_data_suits_model(const Profile& profile) {
  if (!profile.dataset) {
    return;
  }
  const std::string& dataset = profile.dataset->name;
  const TextSummary* text = text_of(profile);
  const SampleKind kind = kind_of_samples(*profile.dataset);
  if (text == nullptr && uses_shipped_loader(profile) && profile.model &&
      takes_only_text(*profile.model, kind)) {
    throw InputError({"images-for-text",
                      {{"model", profile.model->name},
                       {"dataset", dataset},
                       {"kind", kind == SampleKind::image ? "images" : name_of(kind)}}});
  }
  if (text != nullptr && profile.model && profile.model->input == InputKind::image) {
    throw InputError({"text-for-images", {{"model", profile.model->name}, {"dataset", dataset}}});
  }
  if (text != nullptr && !text->paired && profile.recipe.objective == TrainingGoal::dpo) {
    throw InputError(
        {"dpo-without-pairs", {{"dataset", dataset}, {"layout", text->layout}}, "objective"});
  }
}

void assume_input_keeps_up(Profile& profile, bool is_named) {
  const bool images = profile.model && profile.model->input == InputKind::image;
  if (uses_shipped_loader(profile) && !profile.dataset && !is_named &&
      profile.loader == Profile{}.loader &&
      (!images || first_seen<TraceSummary>(profile.observations) != nullptr)) {
    profile.loader = synthetic_loader;
    profile.warnings.push_back({"no-data", {}, "data"});
  }
}

Profile without_assumed_input(Profile profile) {
  if (std::erase_if(profile.warnings, [](const Finding& each) { return each.code == "no-data"; }) >
      0) {
    profile.loader = Profile{}.loader;
  }
  return profile;
}

const TextSummary* text_of(const Profile& profile) {
  return profile.dataset && profile.dataset->text ? &*profile.dataset->text : nullptr;
}

bool has_input_stages(const Profile& profile) {
  return profile.loader != synthetic_loader &&
         (text_of(profile) == nullptr || !uses_shipped_loader(profile));
}

std::vector<Finding> warnings_of(const Profile& profile) {
  std::vector<Finding> warnings = profile.warnings;
  const auto add = [&](const auto& part) {
    if (part) { // NOLINT(readability-implicit-bool-conversion): optionals and pointers alike
      warnings.insert(warnings.end(), part->warnings.begin(), part->warnings.end());
    }
  };
  if (const TextSummary* text = text_of(profile)) {
    add_text_warnings(profile, *text, warnings);
  }
  add_frames_warning(profile, warnings);
  add(profile.model);
  if (const auto uncosted = profile.model ? uncosted_warning(*profile.model) : std::nullopt) {
    warnings.push_back(*uncosted);
  }
  add(profile.loader_probe);
  add(first_seen<TraceSummary>(profile.observations));
  add(first_seen<GpuProbe>(profile.observations));
  return warnings;
}

int batch_per_gpu_of(const Profile& profile) {
  constexpr int without_model = 64;
  return profile.recipe.batch_size.value_or(profile.model ? profile.model->batch_per_gpu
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
  const bool is_text =
      text_of(profile) != nullptr || (profile.model && profile.model->input == InputKind::text);
  return profile.unit == "tokens" && is_text ? tokens_per_sample(profile) : 1;
}

std::optional<Lengths> lengths_of(const Profile& profile) {
  const TextSummary* text = text_of(profile);
  return text != nullptr
             ? std::optional(truncated(whole_lengths(profile, *text), cut_length(profile, *text)))
             : std::nullopt;
}

double tokens_per_sample(const Profile& profile) {
  const auto lengths = lengths_of(profile);
  const int sequences = profile.recipe.objective == TrainingGoal::dpo ? 2 : 1;
  return sequences * (lengths ? mean_length(*lengths) : input_size_of(profile));
}

int input_size_of(const Profile& profile) {
  return profile.input_size.value_or(profile.model ? profile.model->input_size
                                                   : default_input_size);
}

std::optional<std::int64_t> samples_of(const Profile& profile) {
  if (!profile.dataset) {
    return profile.samples;
  }
  if (!profile.dataset->text) {
    return profile.dataset->samples;
  }
  const double units = static_cast<double>(profile.dataset->samples) * units_per_sample(profile);
  return std::llround(std::clamp(units, 1.0, static_cast<double>(max_samples)));
}

Profile read_profile(const JsonView& json) {
  if (json.text_or_empty("kind") != "profile") {
    json.fail({"not-a-profile"});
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
  const std::vector<std::string> stated = json.texts("stated");
  Profile profile{
      .model = json.optional("model", read_model),
      .input_size = json.optional("input_size", up_to(max_input_size)),
      .recipe = read_job_recipe(json),
      .stated = {stated.begin(), stated.end()},
      .epochs = json["epochs"].number(1e-9, 1e6),
      .trials = json.optional("trials", up_to(max_trials)).value_or(1),
      .validation_samples =
          json.optional("validation_samples", [](const JsonView& value) { return value.count(); }),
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
      .media_probe = json.optional("media_probe", read_media_probe),
      .storage_probe = json.optional("storage_probe", read_storage_probe),
      .loader_probe = json.optional("loader_probe", read_loader_probe),
      .rehearsal = json.optional("rehearsal", read_rehearsal),
      .source = json.optional("source", read_job_source),
      .cpu_time = json.optional("cpu_time", cpu_time),
      .corrections = json.optional("corrections", read_corrections).value_or(Corrections{}),
      .warnings = json.findings()};
  // Only where there are any, as a profile may name an input size that a flag is about to replace.
  if (!read_observations(json, {}).empty()) {
    profile.observations = read_observations(json, circumstances_of(profile));
  }
  return profile;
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
  const Observations& seen = profile.observations;
  const Json cpu_time = profile.cpu_time
                            ? Json::object({{"cpu", Json::text_or_null(profile.cpu_time->cpu)},
                                            {"ms", profile.cpu_time->ms}})
                            : Json();
  return Json::object({{"schema_version", schema_version},
                       {"kind", "profile"},
                       {"input_size", profile.input_size}})
      .merge(job_recipe_json(profile.recipe))
      .merge(Json::object(
          {{"stated", std::vector(profile.stated.begin(), profile.stated.end())},
           {"epochs", profile.epochs},
           {"trials", profile.trials},
           {"validation_samples", profile.validation_samples},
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
           {"media_probe", part_json(profile.media_probe)},
           {"storage_probe", part_json(profile.storage_probe)},
           {"loader_probe", part_json(profile.loader_probe)},
           {"rehearsal", part_json(profile.rehearsal)},
           {"source", part_json(profile.source)},
           {"gpu_rates", all_json<GpuRate>(seen)},
           {"trace", first_json<TraceSummary>(seen)},
           {"gpu_probe", first_json<GpuProbe>(seen)},
           {"cpu_time", cpu_time},
           {"corrections", to_json(profile.corrections).set("sync", all_json<ExchangeSpeed>(seen))},
           {"warnings", profile.warnings},
           {"findings", findings_json(profile.warnings)},
           {"model", part_json(profile.model)}}));
}

} // namespace advisor

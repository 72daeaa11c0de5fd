#include "runs.hpp"

#include "advisor/base/statistics.hpp"
#include "advisor/catalog/described.hpp"
#include "advisor/perf/step/sync.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace advisor::fit {
namespace {

// Variants of one design must be held out together, whatever they are called.
std::string family_of(const std::string& model) {
  static const std::vector<std::pair<std::string, std::string>> families = {
      {"bert", "bert"},
      {"mpt", "gpt"},
      {"t5_", "t5"},
      {"convnext", "convnext"},
      {"focalnet", "convnext"},
      {"res", "resnet"},
      {"senet", "resnet"},
      {"efficientnet", "mobile"},
      {"mobilenet", "mobile"},
      {"mnas", "mobile"},
      {"mixnet", "mobile"},
      {"tinynet", "mobile"},
      {"fbnet", "mobile"},
      {"rexnet", "mobile"},
      {"lcnet", "mobile"},
      {"nas", "mobile"},
      {"vit", "vit"},
      {"eit", "vit"},
      {"cait", "vit"},
      {"xcit", "vit"},
      {"swin", "vit"},
      {"vgg", "plain"},
      {"alexnet", "plain"}};
  for (const auto& [part, family] : families) {
    if (model.find(part) != std::string::npos) {
      return family;
    }
  }
  return "other";
}

// Two sources ran on EC2, where the GPU names the host. The others' hosts are not known.
double host_speed(const Row& row, const Gpu& gpu, const Catalog& catalog) {
  for (const Cloud& cloud : catalog.clouds) {
    if (cloud.name == "aws" &&
        (row.at("source") == "aws-devos50" || row.at("source") == "pollux")) {
      return std::ranges::find(cloud.instances, row.at("gpu_id"), &Instance::gpu)->cpu.speed;
    }
  }
  return usual_host_speed(catalog, gpu);
}

bool runs_nvidias_examples(const Row& row) {
  return row.at("source").starts_with("lambda") || row.at("source") == "nvidia-dle";
}

Attention attention_of(const Row& row) {
  const bool before_fusion = row.at("source") == "timm" || row.at("source") == "pollux";
  return before_fusion || runs_nvidias_examples(row) ? Attention::plain : Attention::fused;
}

Software software_of(const Row& row) {
  const auto version = row.find("framework_version");
  const std::string text = version != row.end() ? version->second : "";
  // NVIDIA's containers moved to PyTorch 2 in 2023.
  const bool first = text.starts_with("pytorch 1.") ||
                     (text.starts_with("pytorch NGC") && text < "pytorch NGC 23");
  return text.starts_with("tensorflow") ? Software::tensorflow_1
         : first                        ? Software::pytorch_1
                                        : Software::pytorch_2;
}

} // namespace

StepSetup setup_of(const Row& row) {
  constexpr int litgpt_rank = 8; // its recipes adapt fewer layers at a higher rank
  const std::string& notes = row.at("notes");
  const auto accumulation = notes.find("grad_accum=");
  const bool text = row.at("model").starts_with("bert");
  const bool image = row.contains("task") && row.at("task") == "image-classification";
  return {.settings = {integer(row, "batch_per_gpu"),
                       parse_name<Precision>(row.at("precision"), "precision"),
                       row.contains("layout") && row.at("layout") == "nhwc" ? Layout::nhwc
                                                                            : Layout::nchw},
          .training = {.optimizer = image || mentions(row, "notes", "SGD")
                                        ? std::optional(Optimizer::sgd)
                                        : std::nullopt,
                       .checkpointing = mentions(row, "notes", "act_ckpt=True"),
                       .sharding = mentions(row, "notes", "FSDP") ? Sharding::fsdp : Sharding::ddp,
                       .lora_rank = mentions(row, "notes", "lora.yaml") ? litgpt_rank : 0,
                       .half_weights = text && runs_nvidias_examples(row), // apex O2
                       .attention = attention_of(row),
                       .software = software_of(row)},
          .tf32_matmul = !mentions(row, "notes", "fp32 matmul"),
          .gpus = integer(row, "gpus"),
          .accumulation = accumulation == std::string::npos
                              ? 1
                              : std::stoi(notes.substr(notes.find('=', accumulation) + 1))};
}

MeasuredModels::MeasuredModels(std::filesystem::path folder, const std::vector<Row>& model_stats)
    : folder_(std::move(folder)) {
  for (const Row& row : model_stats) {
    stats_[row.at("model") + "@" + row.at("input_size")] = row;
  }
}

const ModelDescription* MeasuredModels::find(const Row& row) {
  const std::string key = row.at("model") + "@" + row.at("input_size");
  const auto path = folder_ / (key + ".json");
  const Training training{.attention = attention_of(row)};
  const auto [entry, is_new] = loaded_.try_emplace(key + std::string(name_of(training.attention)));
  auto& model = entry->second;
  if (is_new && std::filesystem::exists(path)) {
    ModelDescription read = read_model(JsonView::load(path));
    const auto stats = stats_.find(key);
    if (stats == stats_.end() ||
        std::abs(read.parameters / 1e6 / number(stats->second, "params_m") - 1) < 0.01) {
      model = as_trained(std::move(read), training);
    }
  }
  return model ? &*model : nullptr;
}

bool measures_the_gpu(const Row& row) {
  const bool loader_bound =
      row.at("source") == "milabench" && row.at("model") == "resnet50" && row.at("data") == "real";
  return !loader_bound && !mentions(row, "notes", "SUSPECT") && !row.at("batch_per_gpu").empty();
}

bool is_data_centre(const Gpu& gpu) { return gpu.id.find("rtx") == std::string::npos; }

std::vector<Run> gpu_runs(Inputs& inputs) {
  std::map<std::string, std::pair<Run, std::vector<double>>> groups;
  for (const Row& row : read_table(inputs.measurements / "gpu_throughput.csv")) {
    if (row.at("gpus") != (mentions(row, "notes", "FSDP") ? "8" : "1") || !measures_the_gpu(row)) {
      continue;
    }
    const ModelDescription* model = inputs.models.find(row);
    const Gpu* gpu = find_gpu(inputs.catalog, row.at("gpu_id"));
    if (model == nullptr || gpu == nullptr) {
      continue;
    }
    StepSetup setup = setup_of(row);
    setup.cpu_speed = host_speed(row, *gpu, inputs.catalog);
    const double sync_s =
        allreduce_seconds(exchange_of(model->parameters, model->parameters, setup).bytes,
                          {.gpus = 1.0 * setup.gpus, .nvlink = true}, *gpu, 1, inputs.sync);
    const int batch = setup.settings.batch;
    // One architecture under several names counts once; a batch sweep once per power of four.
    const std::string key = fmt::format(
        "{} {} {} {} {} {} {}", row.at("source"), model->parameters, forward_macs(*model), gpu->id,
        row.at("precision"), name_of(setup.settings.layout), std::floor(std::log2(batch) / 2));
    auto& [run, rates] =
        groups
            .try_emplace(key,
                         Run{row.at("source"), family_of(model->name), model, gpu, setup, 0, sync_s,
                             usual_host_speed(inputs.catalog, *gpu)},
                         std::vector<double>{})
            .first->second;
    if (run.setup.settings.batch == batch && run.setup.training == setup.training) {
      rates.push_back(number(row, "samples_per_s") / setup.gpus);
    }
  }
  std::vector<Run> runs;
  for (auto& [key, group] : groups) {

    group.first.samples_per_s = median(group.second);
    runs.push_back(group.first);
  }
  return runs;
}

} // namespace advisor::fit

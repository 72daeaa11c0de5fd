#include "runs.hpp"

#include "advisor/base/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace advisor::fit {
namespace {

// Variants of one design must be held out together, whatever they are called.
std::string family_of(const std::string& model) {
  static const std::vector<std::pair<std::string, std::string>> families = {
      {"bert", "bert"},        {"convnext", "convnext"}, {"focalnet", "convnext"},
      {"res", "resnet"},       {"senet", "resnet"},      {"efficientnet", "mobile"},
      {"mobilenet", "mobile"}, {"mnas", "mobile"},       {"mixnet", "mobile"},
      {"tinynet", "mobile"},   {"fbnet", "mobile"},      {"rexnet", "mobile"},
      {"lcnet", "mobile"},     {"nas", "mobile"},        {"vit", "vit"},
      {"eit", "vit"},          {"cait", "vit"},          {"xcit", "vit"},
      {"swin", "vit"},         {"vgg", "plain"},         {"alexnet", "plain"}};
  for (const auto& [part, family] : families) {
    if (model.find(part) != std::string::npos) {
      return family;
    }
  }
  return "other";
}

// Two sources ran on EC2, where the GPU names the host. The others' hosts are not known.
double host_speed(const Row& row, const Catalog& catalog) {
  for (const Cloud& cloud : catalog.clouds) {
    if (cloud.name == "aws" &&
        (row.at("source") == "aws-devos50" || row.at("source") == "pollux")) {
      return std::ranges::find(cloud.instances, row.at("gpu_id"), &Instance::gpu)->cpu.speed;
    }
  }
  return 1;
}

} // namespace

MeasuredModels::MeasuredModels(std::filesystem::path folder, const std::vector<Row>& model_stats)
    : folder_(std::move(folder)) {
  for (const Row& row : model_stats) {
    stats_[row.at("model") + "@" + row.at("input_size")] = row;
  }
}

const ModelDescription* MeasuredModels::find(const Row& row) {
  const std::string key = row.at("model") + "@" + row.at("input_size");
  const auto path = folder_ / row.at("source") / (key + ".json");
  const auto [entry, is_new] = loaded_.try_emplace(path.string());
  auto& model = entry->second;
  if (is_new && std::filesystem::exists(path)) {
    ModelDescription read = read_model(JsonView::load(path));
    const auto stats = stats_.find(key);
    if (stats == stats_.end() ||
        std::abs(read.parameters / 1e6 / number(stats->second, "params_m") - 1) < 0.01) {
      model = std::move(read);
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

std::vector<Run> one_gpu_runs(Inputs& inputs) {
  std::map<std::string, std::pair<Run, std::vector<double>>> groups;
  for (const Row& row : read_table(inputs.measurements / "gpu_throughput.csv")) {
    if (row.at("gpus") != "1" || !measures_the_gpu(row)) {
      continue;
    }
    const ModelDescription* model = inputs.models.find(row);
    const Gpu* gpu = find_gpu(inputs.catalog, row.at("gpu_id"));
    if (model == nullptr || gpu == nullptr) {
      continue;
    }
    const StepSetup setup{
        integer(row, "batch_per_gpu"), parse_name<Precision>(row.at("precision"), "precision"),
        row.at("layout") == "nhwc" ? Layout::nhwc : Layout::nchw, host_speed(row, inputs.catalog)};
    // One architecture under several names counts once; a batch sweep once per power of four.
    const std::string key = fmt::format(
        "{} {} {} {} {} {} {}", row.at("source"), model->parameters, forward_macs(*model), gpu->id,
        row.at("precision"), name_of(setup.layout), std::floor(std::log2(setup.batch) / 2));
    auto& [run, rates] =
        groups
            .try_emplace(key, Run{row.at("source"), family_of(model->name), model, gpu, setup},
                         std::vector<double>{})
            .first->second;
    if (run.setup.batch == setup.batch) {
      rates.push_back(number(row, "samples_per_s"));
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

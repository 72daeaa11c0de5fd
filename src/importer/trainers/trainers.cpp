// Tells whose each file is, and reads them in an order that does not depend on the given one.

#include "shared.hpp"

#include <algorithm>

namespace advisor {
namespace trainers {
namespace {

enum class Role : std::uint8_t { trainer, launcher, engine };

struct FileKind {
  std::string_view name;
  Dialect dialect;
  Role role;
  std::string_view marks; // keys, of which one is enough
  void (*read)(const Section&, Reading&);
  bool interpolates = false;
};

// The first that fits counts, since the later ones have keys that the earlier ones share.
constexpr auto file_kinds = std::to_array<FileKind>({
    {"Accelerate", Dialect::accelerate, Role::launcher, "distributed_type|compute_environment",
     read_accelerate},
    {"torchtune", Dialect::torchtune, Role::trainer,
     "model._component_|checkpointer._component_|tokenizer._component_|policy_model._component_",
     read_torchtune, true},
    {"Axolotl", Dialect::axolotl, Role::trainer, "base_model|sequence_len", read_axolotl},
    {"LLaMA-Factory", Dialect::llamafactory_v1, Role::trainer,
     "train_dataset|peft_config.name|dist_config.name|model_class", read_llamafactory_v1, true},
    {"LLaMA-Factory", Dialect::llamafactory, Role::trainer,
     "stage|finetuning_type|cutoff_len|template|dataset|dataset_dir|lora_target|lora_rank",
     read_llamafactory, true},
    {"TRL", Dialect::trl, Role::trainer,
     "model_name_or_path|dataset_name|datasets|max_length|max_seq_length|packing|use_peft|beta|"
     "loss_type|num_generations|max_completion_length",
     read_trl},
    {"transformers", Dialect::transformers, Role::trainer,
     "per_device_train_batch_size|num_train_epochs", read_transformers},
    {"DeepSpeed", Dialect::deepspeed, Role::engine,
     "zero_optimization|train_batch_size|train_micro_batch_size_per_gpu|bf16.enabled|fp16.enabled",
     read_deepspeed},
});

const FileKind& kind_of(Document& document) {
  const auto* kind = std::ranges::find_if(
      file_kinds, [&](const FileKind& each) { return Section(document).mentions(each.marks); });
  if (kind == file_kinds.end()) {
    throw InputError({"trainer-unknown", {{"file", document.path.string()}}, "train-config"});
  }
  return *kind;
}

TrainerJob read_files(const std::vector<std::filesystem::path>& paths, Reading& reading) {
  std::map<Role, std::pair<const FileKind*, Document*>> files;
  for (const std::filesystem::path& path : paths) {
    Document& document = reading.open(path);
    const FileKind& kind = kind_of(document);
    if (const auto [first, is_new] = files.try_emplace(kind.role, &kind, &document); !is_new) {
      throw InputError({"trainer-twice",
                        {{"first", first->second.second->path.string()},
                         {"first_kind", first->second.first->name},
                         {"second", path.string()},
                         {"second_kind", kind.name}},
                        "train-config"});
    }
    if (kind.interpolates) {
      interpolate(document.root, path.string());
    }
  }
  for (const auto& [role, file] : files) {
    const Section section(*file.second);
    file.first->read(section, reading);
    reading.job.files.push_back({section.path().string(), file.first->dialect});
    if (role == Role::trainer) {
      read_needs_to_start(*file.second, reading);
    }
  }
  if (const auto& key = reading.deepspeed_key; key && !files.contains(Role::engine)) {
    const Section settings = settings_at(key->first, key->second, reading);
    read_deepspeed(settings, reading);
    if (settings.path() != key->first.path()) {
      reading.job.files.push_back({settings.path().string(), Dialect::deepspeed});
    }
  }
  return reading.finish();
}

} // namespace
} // namespace trainers

TrainerJob import_trainer_files(const std::vector<std::filesystem::path>& paths,
                                const TrainerOverrides& overrides) {
  trainers::Reading reading(overrides);
  return trainers::read_files(paths, reading);
}

bool is_from_trainer_file(const Finding& finding) { return finding.code.starts_with("trainer-"); }

bool is_about_trainer_data(const Finding& finding) {
  return finding.code.starts_with("trainer-data-");
}

} // namespace advisor

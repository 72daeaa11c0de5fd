// What a trainer's file needs on another machine, beyond its recipe.

#include "shared.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>

namespace advisor::trainers {
namespace {

constexpr std::string_view input_keys =
    "base_model|base_model_config|tokenizer_config|lora_model_dir|model|model_name_or_path|"
    "adapter_name_or_path|checkpointer.checkpoint_dir|tokenizer.path|tokenizer.merges_file|"
    "dataset_dir|dataset_name|train_dataset|*dataset*.path|*dataset*.source|*dataset*.data_files*";

// NOLINTNEXTLINE(misc-no-recursion): a tree is at most `max_nesting` deep
void add_paths(const Section& file, const Node& node, const std::string& key, TextsByKey& paths) {
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const Node& child = node.children[i];
    const std::string name = node.kind == NodeKind::list ? std::to_string(i) : child.key;
    add_paths(file, child, key.empty() ? name : join({key, name}, "."), paths);
  }
  if (node.kind != NodeKind::scalar || !matches(key, input_keys)) {
    return;
  }
  // We look beside the file too, where its trainer looks only in the working folder.
  if (const auto found = node.text.starts_with('~') ? std::nullopt : locate(file, node.text)) {
    paths[key] = found->string();
  } else if (is_outside(node.text)) {
    paths[key] = node.text;
  }
}

} // namespace

void read_needs_to_start(Document& document, Reading& reading) {
  const Section file(document);
  TrainerJob& job = reading.job;
  job.output = file.peek("output_dir");
  add_paths(file, document.root, "", job.paths);
  if (const auto steps = whole_number(file.peek("warmup_steps|lr_scheduler.num_warmup_steps"))) {
    job.to_start["warmup_steps"] = std::to_string(*steps);
  }
  if (const Node* plugins = child_of(document.root, "plugins")) {
    std::vector<std::string> names;
    for (const Node& plugin : plugins->children) {
      if (!plugin.text.ends_with("LigerPlugin")) {
        names.push_back(plugin.text.substr(plugin.text.rfind('.') + 1));
      }
    }
    if (!names.empty()) {
      job.to_start["plugins"] = join(names, ", ");
    }
  }
  // TRL and torchtune choose the method by their command, and we know only the usual two.
  if (file.has("quantizer") ||
      std::ranges::count(job.findings, "trainer-priced-as-dpo", &Finding::code) > 0) {
    job.to_start["method"] = "other";
  }
}

} // namespace advisor::trainers

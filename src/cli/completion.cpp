#include "advisor/base/locations.hpp"
#include "advisor/output/export.hpp"
#include "advisor/workload/shipped.hpp"
#include "console.hpp"
#include "price_flags.hpp"
#include "shell_files.hpp"

#include <set>

namespace advisor::cli {
namespace {

enum class Shell : std::uint8_t { bash, zsh };
constexpr auto spellings(Shell /*tag*/) { return std::to_array<std::string_view>({"bash", "zsh"}); }

template <class Enum> std::vector<std::string> names_of() {
  const auto names = spellings(Enum{});
  return {names.begin(), names.end()};
}

Choices shipped_choices() {
  std::map<std::string, std::set<std::string>> names;
  const auto add = [&](const char* key, const auto& items, auto name) {
    for (const auto& item : items) {
      names[key].insert(item.*name);
    }
  };
  const Catalog catalog = load_machines({});
  add("cloud", catalog.clouds, &Cloud::name);
  add("gpu", catalog.gpus, &Gpu::id);
  for (const Cloud& cloud : catalog.clouds) {
    add("storage", cloud.storage, &StorageTier::name);
    for (const Instance& instance : cloud.instances) {
      add("region", instance.offers, &Offer::region);
      if (why_not_modelled(catalog, instance).empty()) {
        names["instance"].insert(instance.name);
      }
    }
  }
  const auto profiles = data_directory() / "profiles";
  add("model", shipped_models(profiles), &ModelDescription::name);
  add("dataset", shipped_datasets(profiles), &DatasetSummary::name);
  add("loader", shipped_loaders(profiles), &LoaderDescription::name);
  Choices choices = {{"to", export_targets()},
                     {"market", names_of<Market>()},
                     {"placement", names_of<Placement>()},
                     {"data-format", names_of<DataFormat>()}};
  for (const RecipeField& field : recipe_fields()) {
    if (!field.names.empty()) {
      choices[replaced(std::string(field.key), "_", "-")] = field.names;
    }
  }
  for (const auto& [key, words] : names) {
    choices[key] = {words.begin(), words.end()};
  }
  choices["current"] = choices["instance"];
  choices["current-storage"] = choices["storage"];
  return choices;
}

} // namespace

Command completion_command() {
  const auto flags = std::make_shared<std::pair<Text, Text>>();
  return {"completion",
          "Print a shell's completion script",
          {"completion bash >> ~/.bash_completion"},
          {{"Script",
            {{"shell", "bash|zsh", "Which shell", &flags->first}, output_flag(flags->second)}}},
          [flags] {
            const auto shell = parse_name<Shell>(flags->first.value_or(""), "shell");
            const auto write = shell == Shell::bash ? bash_completion : zsh_completion;
            print_result(flags->second, write(all_commands(), shipped_choices()));
            return Exit::done;
          }};
}

Command manual_command() {
  const auto path = std::make_shared<Text>();
  return {"manual",
          "Print the manual page",
          {"manual | man -l -"},
          {{"Output", {output_flag(*path)}}},
          [path] {
            print_result(*path, manual_page(all_commands()));
            return Exit::done;
          }};
}

} // namespace advisor::cli

#include "file_copies.hpp"

#include "advisor/base/shell_words.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace advisor {
namespace {

// Every trainer that reads YAML has brought PyYAML. A key such as `a=x|y` is set only if it is x or
// y.
constexpr std::string_view copying_function = R"x(copy_with() {
  python3 -c 'import json, os, sys
source, copy, changes = sys.argv[1:]
text = open(source, encoding="utf-8-sig").read()
if not source.endswith(".json"): import yaml
config = json.loads(text) if source.endswith(".json") else yaml.safe_load(text)
for path, value in json.loads(os.path.expandvars(changes)).items():
    path, _, only_from = path.partition("=")
    place, names = config, [int(name) if name.isdigit() else name for name in path.split(".")]
    for name in names[:-1]:
        below = place[name] if isinstance(place, list) else place.get(name)
        place[name] = below.copy() if isinstance(below, (dict, list)) else {}
        place = place[name]
    if value is None: place.pop(names[-1], None)
    elif not only_from or str(place.get(names[-1])).lower() in only_from.split("|"): place[names[-1]] = value
with open(copy, "w") as file:
    json.dump(config, file) if source.endswith(".json") else yaml.safe_dump(config, file)' "$@"
}
export ADVISOR_COPIES="$(mktemp -d)"
)x";

std::string name_of_copy(const SourceFile& file) {
  return fmt::format("$ADVISOR_COPIES/{}.{}", name_of(file.dialect),
                     file.path.ends_with(".json") ? "json" : "yaml");
}

} // namespace

std::string copy_of(const SourceFile& file) { return '"' + name_of_copy(file) + '"'; }

void add_launcher_entries(const JobSource& source, const Candidate& row, EntriesByFile& entries) {
  const SourceFile* trainer = trainer_file_in(source);
  const SourceFile* engine = file_in(source, Dialect::deepspeed);
  const auto own = source.own.find("distributed_type");
  const std::string type = own != source.own.end() ? own->second : "";
  if (engine != nullptr && trainer != nullptr && type != "deepspeed") {
    const bool is_v1 = trainer->dialect == Dialect::llamafactory_v1;
    entries[trainer->dialect].push_back(
        {is_v1 ? "dist_config.config_file" : "deepspeed", copy_of(*engine)});
  }
  if (file_in(source, Dialect::accelerate) == nullptr) {
    return;
  }
  const int gpus = row.nodes * row.gpus_per_node;
  Entries& launcher = entries[Dialect::accelerate];
  launcher.insert(launcher.end(), {{"num_processes", std::to_string(gpus)},
                                   {"num_machines", std::to_string(row.nodes)},
                                   {"gpu_ids", "null"},
                                   gpus > 1 ? Entry{"distributed_type=no|false", R"("MULTI_GPU")"}
                                            : Entry{"distributed_type=multi_gpu", R"("NO")"}});
  if (type == "deepspeed") {
    launcher.push_back(engine != nullptr
                           ? Entry{"deepspeed_config.deepspeed_config_file", copy_of(*engine)}
                           : Entry{"deepspeed_config.gradient_accumulation_steps",
                                   std::to_string(row.accumulation_steps)});
  }
}

std::string copying_files(const JobSource& source, EntriesByFile entries) {
  std::string script(source.files.empty() ? "" : copying_function);
  for (const SourceFile& file : source.files) {
    std::vector<std::string> members;
    for (const Entry& entry : entries[file.dialect]) {
      members.push_back(fmt::format("{}: {}", json_text(entry.key), entry.json));
    }
    script += fmt::format("copy_with {} {} {} || exit\n", shell_word(file.path), copy_of(file),
                          shell_quoted("{\n  " + join(members, ",\n  ") + "\n}"));
  }
  return script;
}

} // namespace advisor

#include "advisor/workload/job_source.hpp"

#include "advisor/base/text.hpp"

#include <algorithm>

namespace advisor {
namespace {

Json texts_json(const TextsByKey& texts) {
  Json json = Json::object();
  for (const auto& [key, value] : texts) {
    json.set(key, value);
  }
  return json;
}

} // namespace

TextsByKey read_texts_by_key(const JsonView& json, std::string_view key) {
  TextsByKey texts;
  if (const auto found = json.find(key)) {
    for (const auto& [name, value] : found->members()) {
      texts[name] = value.text();
    }
  }
  return texts;
}

const SourceFile* file_in(const JobSource& source, Dialect dialect) {
  const auto found = std::ranges::find(source.files, dialect, &SourceFile::dialect);
  return found != source.files.end() ? &*found : nullptr;
}

const SourceFile* trainer_file_in(const JobSource& source) {
  const auto found = std::ranges::find_if(
      source.files, [](const SourceFile& file) { return file.dialect < Dialect::script; });
  return found != source.files.end() ? &*found : nullptr;
}

bool names_data(std::string_view key) {
  const std::string name = fold(key);
  return name.starts_with("data") || name.starts_with("traindata") || name == "traindir" ||
         name == "trainfile";
}

JobSource read_job_source(const JsonView& json) {
  const auto file = [](const JsonView& item) {
    return SourceFile{item["path"].text(), item["dialect"].name<Dialect>()};
  };
  return {.command = json.text_or_empty("command"),
          .files = json.list("files", file),
          .data = json.text_or_empty("data"),
          .output = json.text_or_empty("output"),
          .own = read_texts_by_key(json, "own"),
          .paths = read_texts_by_key(json, "paths"),
          .changes = read_texts_by_key(json, "changes"),
          .options = read_texts_by_key(json, "options"),
          .is_one_process = json.flag_or_false("one_process")};
}

Json to_json(const JobSource& source) {
  const auto file = [](const SourceFile& each) {
    return Json::object({{"path", each.path}, {"dialect", each.dialect}});
  };
  return Json::object({{"command", Json::text_or_null(source.command)},
                       {"files", Json::array(source.files, file)},
                       {"data", Json::text_or_null(source.data)},
                       {"output", Json::text_or_null(source.output)},
                       {"own", texts_json(source.own)},
                       {"paths", texts_json(source.paths)},
                       {"changes", texts_json(source.changes)},
                       {"options", texts_json(source.options)},
                       {"one_process", source.is_one_process}});
}

} // namespace advisor

#include "yaml.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace advisor {
namespace {

// A script is easier to read as a block, which holds plain lines exactly.
bool fits_a_block(const std::string& text) {
  return text.ends_with('\n') && !text.ends_with("\n\n") && text.front() > ' ' &&
         std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); });
}

void emit(YAML::Emitter& out, const JsonView& node, bool keeps_nulls = false) {
  const std::string text = node.dump();
  if (text.starts_with('{')) {
    out << YAML::BeginMap;
    for (const auto& [key, value] : node.members()) {
      if (!value.is_null() || keeps_nulls) {
        out << YAML::Key << key << YAML::Value;
        emit(out, value, key == "secrets");
      }
    }
    out << YAML::EndMap;
  } else if (text.starts_with('[')) {
    out << YAML::BeginSeq;
    for (const JsonView& item : node.items()) {
      emit(out, item);
    }
    out << YAML::EndSeq;
  } else if (text.starts_with('"')) {
    out << (fits_a_block(node.text()) ? YAML::Literal : YAML::DoubleQuoted) << node.text();
  } else if (node.is_null()) {
    out << YAML::Null;
  } else if (text == "true" || text == "false") {
    out << node.flag();
  } else {
    out << node.count();
  }
}

} // namespace

std::string to_yaml(const std::vector<Json>& documents) {
  std::string text;
  for (const Json& document : documents) {
    YAML::Emitter out;
    out.SetOutputCharset(YAML::EscapeNonAscii); // some readers take U+2028 for a line end
    emit(out, JsonView::parse(document.dump(), "an export"));
    text += (text.empty() ? "" : "---\n") + std::string(out.c_str()) + "\n";
  }
  return text;
}

} // namespace advisor

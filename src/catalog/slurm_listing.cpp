// Reads what scontrol and sinfo print.

#include "advisor/base/json.hpp"
#include "advisor/catalog/slurm.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

using Fields = std::map<std::string, std::string>; // by folded name

constexpr double most_gpus_a_node = 64;
constexpr std::size_t most_list_items = 1000;

[[noreturn]] void refuse_slurm(std::string_view field, std::string_view text) {
  throw InputError({"bad-slurm-value", {{"field", field}, {"text", text.substr(0, 80)}}, "slurm"});
}

// A comma inside brackets does not part a list.
std::vector<std::string> slurm_list(std::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char c : text) {
    depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    c == ',' && depth == 0 ? void(items.emplace_back()) : items.back().push_back(c);
  }
  std::erase_if(items, [](const std::string& item) { return item.empty() || item == "(null)"; });
  return items;
}

// sinfo marks the least of several with a plus.
double slurm_number(std::string_view field, std::string_view text, double most) {
  const auto number = decimal_number(text.substr(0, text.find('+')));
  if (!number || *number < 0 || *number > most) {
    refuse_slurm(field, text);
  }
  return *number;
}

// Such as gpu:8, gpu:tesla:2 and gpu:a40:1(S:0,2). Other resources, such as shards, are left out.
std::map<std::string, int> gpus_in(std::string_view gres) {
  std::map<std::string, int> gpus;
  for (const std::string& item : slurm_list(gres)) {
    std::vector<std::string> parts = split(item.substr(0, item.find('(')), ':');
    std::erase(parts, "no_consume");
    if (parts.empty() || lower(parts.front()) != "gpu") {
      continue;
    }
    // A listing that was cut to a column's width has lost the count.
    if (parts.size() == 1 || !whole_number(parts.back())) {
      refuse_slurm("Gres", item);
    }
    int& count = gpus[parts.size() > 2 ? parts[1] : ""];
    count = static_cast<int>(
        std::min(count + slurm_number("Gres", parts.back(), most_gpus_a_node), most_gpus_a_node));
  }
  std::erase_if(gpus, [](const auto& entry) { return entry.second == 0; });
  return gpus;
}

// A star marks a node that does not respond. One that is busy or powered down will still serve.
bool can_serve(const std::string& state) {
  const std::string text = lower(state);
  return std::ranges::none_of(
      std::array{"down", "drain", "drng", "fail", "futr", "future", "inval", "maint", "unk",
                 "not_responding", "no_respond", "*", "$"},
      [&](const char* word) {
        return replaced(replaced(replaced(text, "powered_down", ""), "powering_down", ""),
                        "power_down", "")
                   .find(word) != std::string::npos;
      });
}

// gpu[01-03,7] is four names.
void expand_hosts(const std::string& hosts, std::vector<std::string>& names) {
  const auto open = hosts.find('[');
  const auto close = hosts.find(']', open);
  if (close == std::string::npos) {
    names.push_back(hosts);
    return;
  }
  constexpr std::size_t longest_hosts = 10'000;
  if (hosts.size() > longest_hosts || std::ranges::count(hosts, '[') > 4) {
    refuse_slurm("NodeList", hosts);
  }
  for (const std::string& range : split(hosts.substr(open + 1, close - open - 1), ',')) {
    const std::string first = range.substr(0, range.find('-'));
    const std::string last = range.substr(range.find('-') + 1);
    const auto end = static_cast<std::int64_t>(slurm_number("NodeList", last, 1e9));
    for (auto i = static_cast<std::int64_t>(slurm_number("NodeList", first, 1e9)); i <= end; ++i) {
      if (names.size() >= max_slurm_nodes) {
        throw InputError({"too-many-slurm-nodes", {{"most", max_slurm_nodes}}, "slurm"});
      }
      expand_hosts(fmt::format("{}{:0{}}{}", hosts.substr(0, open), i, first.size(),
                               hosts.substr(close + 1)),
                   names);
    }
  }
}

// Minutes, M:S, H:M:S, or days and a hyphen before H, H:M or H:M:S.
double slurm_hours(const std::string& text) {
  if (fold(text) == "unlimited" || fold(text) == "infinite" || fold(text) == "none") {
    return unlimited;
  }
  const auto hyphen = text.find('-');
  const bool has_days = hyphen != std::string::npos;
  const std::vector<std::string> parts = split(text.substr(hyphen + 1), ':');
  double hours = has_days ? 24 * slurm_number("MaxTime", text.substr(0, hyphen), 1e6) : 0;
  double unit_hours = has_days || parts.size() == 3 ? 1 : 1.0 / 60;
  for (const std::string& part : parts) {
    hours += unit_hours * slurm_number("MaxTime", part, 1e9);
    unit_hours /= 60;
  }
  if (parts.size() > 3 || hours <= 0) {
    refuse_slurm("MaxTime", text);
  }
  return hours;
}

std::string field_of(const Fields& fields, std::initializer_list<const char*> names) {
  const auto* name = std::ranges::find_if(names, [&](const char* n) { return fields.contains(n); });
  return name != names.end() ? fields.at(*name) : "";
}

void add_node(SlurmSite& site, const Fields& fields) {
  const std::string reserved = field_of(fields, {"memspeclimit", "specializedmemory"});
  SlurmNode node{
      .cpus = static_cast<int>(slurm_number(
          "CPUs", field_of(fields, {"cpuefctv", "effectivecpus", "cputot", "cpus"}), most_vcpus)),
      .memory_mib = slurm_number("memory", field_of(fields, {"realmemory", "memory"}), 1e9) -
                    (reserved.empty() ? 0 : slurm_number("MemSpecLimit", reserved, 1e9)),
      .gpus = gpus_in(field_of(fields, {"gres"})),
      .features = slurm_list(field_of(fields, {"availablefeatures", "availfeatures", "features"})),
      .partitions = slurm_list(replaced(field_of(fields, {"partitions", "partition"}), "*", "")),
      .is_usable = can_serve(field_of(fields, {"state"}) + field_of(fields, {"stateflags"}))};
  if (std::max(node.partitions.size(), node.features.size()) > most_list_items) {
    refuse_slurm("Partitions", field_of(fields, {"partitions", "partition"}));
  }
  for (const std::string& name : node.partitions) {
    if (fields.contains("timelimit")) {
      site.partitions[name].max_hours = slurm_hours(fields.at("timelimit"));
    }
    if (fields.contains("avail")) {
      site.partitions[name].is_up = lower(fields.at("avail")) == "up";
    }
  }
  std::vector<std::string> names;
  for (const std::string& hosts :
       slurm_list(field_of(fields, {"nodename", "nodelist", "hostnames", "name"}))) {
    expand_hosts(hosts, names);
  }
  for (const std::string& name : names) { // a node repeats for each of its partitions
    std::vector<std::string>& partitions =
        site.nodes.try_emplace(name, node).first->second.partitions;
    partitions.insert(partitions.end(), node.partitions.begin(), node.partitions.end());
    std::ranges::sort(partitions);
    partitions.erase(std::ranges::unique(partitions).begin(), partitions.end());
  }
  if (site.nodes.size() > max_slurm_nodes) {
    throw InputError({"too-many-slurm-nodes", {{"most", max_slurm_nodes}}, "slurm"});
  }
}

void add_partition(SlurmSite& site, const Fields& fields) {
  const auto limit = [&](const char* name) {
    const std::string text = field_of(fields, {name});
    return text.empty() || fold(text) == "unlimited" ? unlimited : slurm_number(name, text, 1e12);
  };
  SlurmPartition& partition = site.partitions[fields.at("partitionname")];
  partition = {.is_up = !fields.contains("state") || lower(fields.at("state")) == "up",
               .max_hours =
                   fields.contains("maxtime") ? slurm_hours(fields.at("maxtime")) : unlimited,
               .max_nodes = limit("maxnodes"),
               .max_cpus_per_node = limit("maxcpuspernode"),
               .max_mib_per_node = limit("maxmempernode"),
               .max_mib_per_cpu = limit("maxmempercpu")};
  for (const std::string& item : slurm_list(field_of(fields, {"tresbillingweights"}))) {
    const auto equals = item.find('=');
    const auto weight = decimal_number(item.substr(equals + 1)); // not memory's, which has a unit
    if (weight > 0 && weight < 1e9) {
      partition.weights[lower(item.substr(0, equals))] = weight.value_or(0);
    }
  }
}

std::vector<std::string> slurm_words(std::string_view line) {
  return split(replaced(std::string(line), "\t", " "), ' ');
}

// Records of Key=value, on one line or many. The first of a key counts, since free text such as a
// Reason comes last.
void read_scontrol(SlurmSite& site, const std::vector<std::string>& lines) {
  Fields fields;
  const auto finish = [&] {
    if (fields.contains("nodename")) {
      add_node(site, fields);
    } else if (fields.contains("partitionname")) {
      add_partition(site, fields);
    }
    fields.clear();
  };
  for (const std::string& line : lines) {
    if (line.starts_with("NodeName=") || line.starts_with("PartitionName=")) {
      finish();
    }
    for (const std::string& word : slurm_words(line)) {
      if (const auto equals = word.find('='); equals != std::string::npos) {
        fields.try_emplace(fold(word.substr(0, equals)), word.substr(equals + 1));
      }
    }
  }
  finish();
}

std::vector<std::string> sinfo_cells(const std::string& line) {
  if (line.find('|') == std::string::npos) {
    return slurm_words(line);
  }
  std::vector<std::string> cells(1);
  for (const char c : line) {
    c == '|' ? void(cells.emplace_back()) : cells.back().push_back(c);
  }
  std::ranges::transform(cells, cells.begin(),
                         [](const std::string& cell) { return std::string(trim(cell)); });
  return cells;
}

void read_sinfo(SlurmSite& site, const std::vector<std::string>& lines) {
  const auto is_header = [](const std::string& line) {
    return line.find("NODELIST") != std::string::npos ||
           line.find("HOSTNAMES") != std::string::npos;
  };
  const auto header = std::ranges::find_if(lines, is_header);
  std::vector<std::string> columns = {"nodelist", "state",     "gres",     "cpus",
                                      "memory",   "partition", "timelimit"};
  if (header != lines.end()) {
    columns = sinfo_cells(*header);
    std::ranges::transform(columns, columns.begin(), fold);
  }
  for (const char* needed : {"gres", "cpus", "memory", "partition"}) {
    if (std::ranges::count(columns, needed) == 0) {
      throw InputError({"sinfo-lacks-column", {{"column", needed}}, "slurm"});
    }
  }
  const std::size_t least_cells = header != lines.end() ? columns.size() : columns.size() - 1;
  for (auto line = header != lines.end() ? header + 1 : lines.begin(); line != lines.end();
       ++line) {
    const std::vector<std::string> cells = sinfo_cells(*line);
    if (is_header(*line) || line->starts_with('#') || line->find("sinfo ") != std::string::npos) {
      continue; // or the command, pasted with what it printed
    }
    if (cells.size() < least_cells) {
      throw InputError({"not-a-slurm-listing", {}, "slurm"});
    }
    Fields fields;
    for (std::size_t i = 0; i < std::min(cells.size(), columns.size()); ++i) {
      fields[columns[i]] = cells[i];
    }
    add_node(site, fields);
  }
}

// A list's items with commas between, as the text listings have them.
std::string json_as_field(const JsonView& value) {
  std::string text = value.is_null() || value.is_object() ? "" : value.dump();
  if (value.is_list()) {
    text = text.substr(1, text.size() - 2);
  }
  return replaced(text, "\"", "");
}

void read_slurm_json(SlurmSite& site, const JsonView& json) {
  if (!json.is_object() || !json.find("nodes")) {
    throw InputError({"not-a-slurm-listing", {}, "slurm"});
  }
  for (const JsonView& node : json["nodes"].items()) {
    Fields fields;
    for (const auto& [name, value] : node.members()) {
      fields[fold(name)] = json_as_field(value);
    }
    add_node(site, fields);
  }
}

} // namespace

void add_slurm_listing(SlurmSite& site, std::string_view text, const std::string& origin) {
  const auto json =
      trim(text).starts_with('{') ? std::optional(JsonView::parse(text, origin)) : std::nullopt;
  try {
    const std::vector<std::string> lines =
        split(json ? "" : text, text.find('\n') == std::string_view::npos ? '\r' : '\n');
    const auto starts_record = [](const std::string& line) {
      return line.starts_with("NodeName=") || line.starts_with("PartitionName=");
    };
    if (json) {
      read_slurm_json(site, *json);
    } else if (std::ranges::any_of(lines, starts_record)) {
      read_scontrol(site, lines);
    } else if (lines.empty()) {
      throw InputError({"not-a-slurm-listing", {}, "slurm"});
    } else {
      read_sinfo(site, lines);
    }
  } catch (const InputError& error) {
    rethrow_in(origin, error);
  }
}

} // namespace advisor

#include "launcher.hpp"

#include "shell_words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace advisor {
namespace {

// The others wait that long for a machine that replaces a lost one.
constexpr int rendezvous_wait_s = 3600;

std::string torchrun_flags(const Candidate& row) {
  const std::string each = fmt::format("--nproc-per-node {}", row.gpus_per_node);
  return row.nodes == 1
             ? each
             : fmt::format("--nnodes {} {} --node-rank $NODE_RANK --master-addr "
                           "$MASTER_ADDR --master-port $MASTER_PORT --rdzv-conf timeout={}",
                           row.nodes, each, rendezvous_wait_s);
}

std::string accelerate_flags(const Candidate& row) {
  return fmt::format("--num_machines {} --num_processes {} --machine_rank $NODE_RANK "
                     "--main_process_ip $MASTER_ADDR --main_process_port $MASTER_PORT",
                     row.nodes, row.nodes * row.gpus_per_node);
}

// torchrun takes its defaults from the PET_ variables, so one inside the user's script joins too.
std::string rendezvous_variables(const Candidate& row, const Rendezvous& rendezvous) {
  return fmt::format("export MASTER_ADDR={} MASTER_PORT={} NODE_RANK={} NNODES={}\n"
                     "export PET_MASTER_ADDR=$MASTER_ADDR PET_MASTER_PORT=$MASTER_PORT "
                     "PET_NODE_RANK=$NODE_RANK PET_NNODES=$NNODES PET_NPROC_PER_NODE={}\n",
                     rendezvous.first_node, rendezvous_port, rendezvous.node_rank, row.nodes,
                     row.gpus_per_node);
}

enum class Starter : std::uint8_t { python, torchrun, accelerate };

// One of a script's commands, which may be the one that trains.
struct Start {
  Starter starter = Starter::python;
  std::string_view name; // its last word, as in `accelerate launch`
  ShellWords arguments;
};

std::optional<Start> start_in(const ShellWords& words) {
  static const std::set<std::string_view> passed_over = {"uv",    "poetry", "run",  "env", "time",
                                                         "nohup", "exec",   "then", "do",  "if"};
  const auto program = std::ranges::find_if(words, [](std::string_view word) {
    return !passed_over.contains(word) && word.find('=') == std::string_view::npos;
  });
  const auto word = [&](std::ptrdiff_t place) {
    return place < words.end() - program ? program[place] : std::string_view();
  };
  const auto named_by = [&](Starter starter, std::ptrdiff_t last) {
    return Start{starter, word(last), {program + last + 1, words.end()}};
  };
  const std::string_view name = word(0).substr(word(0).rfind('/') + 1);
  const std::string_view module = word(1) == "-m" ? word(2) : "";
  if (name == "torchrun") {
    return named_by(Starter::torchrun, 0);
  }
  if (name == "accelerate" && word(1) == "launch") {
    return named_by(Starter::accelerate, 1);
  }
  if (!name.starts_with("python") || module == "pip" || module == "venv") {
    return std::nullopt;
  }
  if (module.starts_with("torch.distributed.")) {
    return named_by(Starter::torchrun, 2);
  }
  return words.front() == "exec" ? std::nullopt : std::optional(named_by(Starter::python, 0));
}

// Those under a launcher, or else every Python program.
std::vector<Start> trainers_in(std::string_view script) {
  std::vector<Start> starts;
  for (const ShellWords& words : commands_in(script)) {
    if (auto start = start_in(words)) {
      starts.push_back(std::move(*start));
    }
  }
  const auto is_python = [](const Start& start) { return start.starter == Starter::python; };
  if (!std::ranges::all_of(starts, is_python)) {
    std::erase_if(starts, is_python);
  }
  return starts;
}

// The command's own flags come after ours, and would win.
void refuse_other_machines(const Candidate& row, const Start& start) {
  const std::map<std::string, int> counts = {{"nnodes", row.nodes},
                                             {"nummachines", row.nodes},
                                             {"nprocpernode", row.gpus_per_node},
                                             {"numprocesses", row.nodes * row.gpus_per_node}};
  const ShellWords& words = start.arguments;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view flag = words[i].substr(0, words[i].find('='));
    const std::string_view value = flag != words[i]       ? words[i].substr(flag.size() + 1)
                                   : i + 1 < words.size() ? words[i + 1]
                                                          : "";
    const std::string key = flag.starts_with("--") ? fold(flag) : "";
    const bool miscounts =
        counts.contains(key) && whole_number(value).value_or(counts.at(key)) != counts.at(key);
    const bool meets_itself =
        key == "standalone" ||
        ((key == "noderank" || key == "machinerank") && whole_number(value)) ||
        ((key == "rdzvendpoint" || key == "masteraddr" || key == "mainprocessip") &&
         (value.starts_with("localhost") || value.starts_with("127.")));
    if (miscounts || (meets_itself && row.nodes > 1)) {
      throw InputError(fmt::format("--command: with its {}, it would not train on the plan's {} x "
                                   "{} GPUs together. Leave that flag out.",
                                   flag, row.nodes, row.gpus_per_node),
                       "command");
    }
  }
}

// What takes the place of its name.
std::string with_launcher(const Candidate& row, const Start& start) {
  if (start.starter == Starter::torchrun) {
    return fmt::format("{} {}", start.name, torchrun_flags(row));
  }
  if (start.starter == Starter::accelerate) {
    // --multi_gpu would clash with a config or a flag that asks for FSDP or DeepSpeed.
    const bool chosen = std::ranges::any_of(start.arguments, [](std::string_view word) {
      return word.starts_with("--use_") || word.starts_with("--config_file");
    });
    return row.nodes == 1
               ? "launch"
               : fmt::format("launch {}{}", chosen ? "" : "--multi_gpu ", accelerate_flags(row));
  }
  if (start.name != "python" && start.name != "python3") {
    return fmt::format("{0} -m torch.distributed.run {1} --no-python {0}", start.name,
                       torchrun_flags(row));
  }
  const bool has_options = !start.arguments.empty() && start.arguments.front().starts_with('-');
  return fmt::format("torchrun {}{}", torchrun_flags(row),
                     has_options ? fmt::format(" --no-python {}", start.name) : "");
}

} // namespace

std::string launching(Deployment& job, const Rendezvous& rendezvous) {
  const Candidate& row = job.row();
  const std::string& given = job.options().command;
  const std::vector<Start> starts = trainers_in(given);
  const bool is_bare = !starts.empty() && starts.front().starter == Starter::python;
  for (const Start& start : is_bare ? std::vector<Start>() : starts) {
    refuse_other_machines(row, start);
  }
  if (given.empty() || row.nodes * row.gpus_per_node == 1) {
    return given;
  }
  if (is_bare && starts.size() > 1) {
    throw InputError("--command runs several Python programs, and the one that trains needs a "
                     "process for each GPU. Write `torchrun` in place of its `python`.",
                     "command");
  }
  std::string launched = given;
  for (const Start& start : std::views::reverse(starts)) {
    launched.replace(static_cast<std::size_t>(start.name.data() - given.data()), start.name.size(),
                     with_launcher(row, start));
  }
  if (starts.empty()) {
    job.note(fmt::format("the command runs once on each node, and must start a process for each "
                         "GPU, as `torchrun {}` does.",
                         torchrun_flags(row)));
  } else if (is_bare) {
    job.note("the plan has a process for each GPU, so the Python program runs under torchrun. If "
             "it starts them itself, put `exec` before it.");
  }
  return (row.nodes > 1 ? rendezvous_variables(row, rendezvous) : "") + launched;
}

} // namespace advisor

#include "launcher.hpp"

#include "starts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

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

// Its DeepSpeed would otherwise reach the other nodes by ssh.
std::string accelerate_flags(const Candidate& row) {
  return fmt::format(
      "--num_machines {} --num_processes {}{}", row.nodes, row.nodes * row.gpus_per_node,
      row.nodes == 1 ? ""
                     : " --machine_rank $NODE_RANK --main_process_ip $MASTER_ADDR "
                       "--main_process_port $MASTER_PORT --deepspeed_multinode_launcher standard");
}

// torchrun takes its defaults from the PET_ variables, so one inside the user's script joins too.
std::string rendezvous_variables(const Candidate& row, const Rendezvous& rendezvous) {
  return fmt::format("export MASTER_ADDR={} MASTER_PORT={} NODE_RANK={} NNODES={}\n"
                     "export PET_MASTER_ADDR=$MASTER_ADDR PET_MASTER_PORT=$MASTER_PORT "
                     "PET_NODE_RANK=$NODE_RANK PET_NNODES=$NNODES PET_NPROC_PER_NODE={}\n",
                     rendezvous.first_node, rendezvous.port, rendezvous.node_rank, row.nodes,
                     row.gpus_per_node);
}

bool would_train_elsewhere(const Candidate& row, const Argument& argument) {
  const std::map<std::string, int> counts = {{"nnodes", row.nodes},
                                             {"nummachines", row.nodes},
                                             {"nprocpernode", row.gpus_per_node},
                                             {"numprocesses", row.nodes * row.gpus_per_node}};
  const std::string key = argument.key.starts_with("--") ? fold(argument.key) : "";
  const std::string value = argument.value.value_or("");
  const bool miscounts =
      counts.contains(key) && whole_number(value).value_or(counts.at(key)) != counts.at(key);
  const bool meets_itself =
      key == "standalone" || ((key == "noderank" || key == "machinerank") && whole_number(value)) ||
      ((key == "rdzvendpoint" || key == "masteraddr" || key == "mainprocessip") &&
       (value.starts_with("localhost") || value.starts_with("127.")));
  return miscounts || (meets_itself && row.nodes > 1) ||
         (key == "multigpu" && row.nodes * row.gpus_per_node == 1);
}

[[noreturn]] void refuse_flag(const Candidate& row, std::string_view flag) {
  throw InputError(
      fmt::format("--command: with its {}, it would not train on the plan's {} x {} GPUs "
                  "together. Leave that flag out.",
                  flag, row.nodes, row.gpus_per_node),
      "command");
}

// The command's own flags come after ours, and would win. The one that the plan was made from was
// for the machines of that day, so it loses them.
std::string without_other_machines(const Deployment& job, const std::string& command) {
  static const std::vector<std::string> of_a_launcher = {
      "nnodes",   "nummachines", "nprocpernode",  "numprocesses",    "standalone",
      "noderank", "machinerank", "masteraddr",    "masterport",      "rdzvendpoint",
      "rdzvid",   "rdzvbackend", "mainprocessip", "mainprocessport", "multigpu",
      "gpuids",   "numgpus",     "numnodes",      "hostfile"};
  const Candidate& row = job.row();
  std::vector<ScriptEdit> edits;
  for (const Start& start : trainers_in(command)) {
    for (const Argument& argument : arguments_of(start)) {
      const std::string key = fold(argument.key);
      if (job.runs_own_command() && argument.is_launchers && argument.key.starts_with("--") &&
          std::ranges::count(of_a_launcher, key) > 0) {
        const bool is_switch = key == "standalone" || key == "multigpu";
        edits.push_back(
            {is_switch ? argument.whole.substr(0, argument.key.size()) : argument.whole, ""});
      } else if (argument.is_launchers && would_train_elsewhere(row, argument)) {
        refuse_flag(row, argument.key);
      }
    }
  }
  for (const ShellWords& words : commands_in(command)) {
    for (const std::string_view word : words) {
      const std::string text = literal_of(word).value_or("");
      if (!text.starts_with("CUDA_VISIBLE_DEVICES=")) {
        continue;
      }
      if (job.runs_own_command()) {
        edits.push_back({word, "CUDA_DEVICE_ORDER=PCI_BUS_ID"}); // it keeps the shell's grammar
      } else if (std::ssize(split(text, ',')) < row.gpus_per_node && !text.ends_with('=')) {
        refuse_flag(row, "CUDA_VISIBLE_DEVICES");
      }
    }
  }
  return edited(command, edits);
}

bool has_flag(const Start& start, std::initializer_list<std::string_view> beginnings) {
  return std::ranges::any_of(start.arguments, [&](std::string_view word) {
    return std::ranges::any_of(beginnings, [&](auto each) { return word.starts_with(each); });
  });
}

ScriptEdit under_torchrun(const Candidate& row, const Start& start) {
  if (start.name != "python" && start.name != "python3") {
    return {start.name, fmt::format("{0} -m torch.distributed.run {1} --no-python {0}", start.name,
                                    torchrun_flags(row))};
  }
  const bool has_options = !start.arguments.empty() && start.arguments.front().starts_with('-');
  return {start.name, fmt::format("torchrun {}{}", torchrun_flags(row),
                                  has_options ? fmt::format(" --no-python {}", start.name) : "")};
}

[[noreturn]] void refuse_nodes(const Candidate& row, const Start& start, std::string_view remedy) {
  throw InputError(fmt::format("`{}` cannot join the plan's {} nodes by itself. {}, or make the "
                               "plan with --max-nodes 1.",
                               start.program, row.nodes, remedy),
                   "command");
}

// Without an endpoint of its own, `tune run` trains alone on each node.
std::vector<ScriptEdit> tune_edits(const Candidate& row, const Start& start) {
  const bool is_alone = row.nodes * row.gpus_per_node == 1;
  std::vector<ScriptEdit> edits;
  for (const std::string_view word : start.arguments) {
    const std::string recipe(word);
    if (!is_alone && recipe.ends_with("_single_device") && recipe.find('/') == std::string::npos) {
      edits.push_back({word, replaced(recipe, "_single_device", "_distributed")});
    }
  }
  if (!is_alone || std::ranges::any_of(start.arguments, [](std::string_view word) {
        return word.ends_with("_distributed");
      })) {
    edits.push_back(
        {start.name,
         fmt::format("run {}{}", torchrun_flags(row),
                     row.nodes > 1 ? " --rdzv-endpoint $MASTER_ADDR:$MASTER_PORT" : "")});
  }
  return edits;
}

std::vector<ScriptEdit> launcher_edits(const Candidate& row, const Start& start) {
  const bool is_alone = row.nodes * row.gpus_per_node == 1;
  const auto after_name = [&](const std::string& flags) {
    return std::vector<ScriptEdit>{{start.name, fmt::format("{} {}", start.name, flags)}};
  };
  const std::string_view last = start.arguments.empty() ? start.name : start.arguments.back();
  switch (start.starter) {
  case Starter::accelerate: // --multi_gpu would clash with a config or a flag for FSDP or DeepSpeed
    return after_name(
        (is_alone || has_flag(start, {"--use_", "--config_file"}) ? "" : "--multi_gpu ") +
        accelerate_flags(row));
  case Starter::deepspeed: // it takes every GPU of a node, and would reach the others by ssh
    if (row.nodes > 1) {
      refuse_nodes(row, start, "Give a --command with `torchrun` in its place");
    }
    return {};
  case Starter::ultralytics: // its GPUs are among its settings
    if (row.nodes > 1) {
      refuse_nodes(row, start, "Give a --command that calls it from a script under `torchrun`");
    }
    return {};
  case Starter::llamafactory:
    return {{start.program, fmt::format("env FORCE_TORCHRUN=1 NPROC_PER_NODE={} {}",
                                        row.gpus_per_node, start.program)}};
  case Starter::torchtune:
    return tune_edits(row, start);
  case Starter::trl: // which launcher its own command takes differs by version
    if (has_flag(start, {"--accelerate_config", "--config_file"})) {
      return after_name(accelerate_flags(row));
    }
    if (is_alone && row.recipe.sharding == Sharding::ddp && !row.recipe.half_weights) {
      return {};
    }
    return {{from_to(start.program, start.name),
             fmt::format("torchrun {} -m trl.scripts.{}", torchrun_flags(row), start.name)}};
  default:
    break;
  }
  if (is_alone) {
    return {};
  }
  if (start.starter == Starter::axolotl) {
    const bool has_dashes = std::ranges::count(start.arguments, "--") > 0;
    return {{end_of_arguments(start), " --launcher torchrun"},
            {last.substr(last.size()), (has_dashes ? " " : " -- ") + torchrun_flags(row)}};
  }
  return start.starter == Starter::torchrun ? after_name(torchrun_flags(row))
                                            : std::vector{under_torchrun(row, start)};
}

} // namespace

std::string launching(Deployment& job, const std::string& command, const Rendezvous& rendezvous) {
  const Candidate& row = job.row();
  const std::string given = without_other_machines(job, command);
  const std::vector<Start> starts = trainers_in(given);
  const bool is_bare = !starts.empty() && starts.front().starter == Starter::python;
  const int gpus = row.nodes * row.gpus_per_node;
  if (gpus > 1 && (job.runs_own_command() || is_bare) && job.source().is_one_process) {
    throw InputError(
        fmt::format("the plan has {} GPUs, and the script that it was made from trains in one "
                    "process. Make the plan with --max-gpus 1, or add DistributedDataParallel to "
                    "the script and make it again.",
                    gpus),
        "command");
  }
  if (gpus > 1 && is_bare && starts.size() > 1) {
    throw InputError("the command runs several Python programs, and the one that trains needs a "
                     "process for each GPU. Give a --command with `torchrun` in place of its "
                     "`python`.",
                     "command");
  }
  std::vector<ScriptEdit> edits;
  for (const Start& start : starts) {
    std::ranges::move(launcher_edits(row, start), std::back_inserter(edits));
  }
  if (gpus > 1 && starts.empty()) {
    job.note(fmt::format("the command runs once on each node, and must start a process for each "
                         "GPU, as `torchrun {}` does.",
                         torchrun_flags(row)));
  } else if (gpus > 1 && is_bare) {
    job.note("the plan has a process for each GPU, so the Python program runs under torchrun. If "
             "it starts them itself, put `exec` before it.");
  }
  return (row.nodes > 1 ? rendezvous_variables(row, rendezvous) : "") + edited(given, edits);
}

} // namespace advisor

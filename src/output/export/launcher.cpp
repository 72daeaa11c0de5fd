#include "launcher.hpp"

#include <fmt/core.h>

#include <algorithm>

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
  return fmt::format("--multi_gpu --num_machines {} --num_processes {} --machine_rank $NODE_RANK "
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

void refuse_other_nodes(const Candidate& row, std::string command) {
  std::ranges::replace(command, '=', ' ');
  const std::vector<std::string> words = split(command, ' ');
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool counts =
        (words[i] == "--nnodes" || words[i] == "--num_machines") && i + 1 < words.size();
    if ((words[i] == "--standalone" && row.nodes > 1) ||
        (counts && whole_number(words[i + 1]).value_or(row.nodes) != row.nodes)) {
      throw InputError(fmt::format("--command: with {}, it would not train on the plan's {} nodes "
                                   "together. Leave that flag out.",
                                   words[i], row.nodes));
    }
  }
}

// Empty if the command is not one that we know how to start.
std::string under_launcher(const Candidate& row, const std::string& command) {
  const auto with_flags = [&](std::string_view launcher, const std::string& flags) {
    // Its own come later, and win.
    return fmt::format("{} {}{}", launcher, flags, command.substr(launcher.size()));
  };
  for (const std::string_view launcher :
       {"torchrun", "python -m torch.distributed.run", "python3 -m torch.distributed.run"}) {
    if (command.starts_with(launcher) && command[launcher.size()] == ' ') {
      return with_flags(launcher, torchrun_flags(row));
    }
  }
  if (command.starts_with("accelerate launch ")) {
    // --multi_gpu would clash with a config or a flag that asks for FSDP or DeepSpeed.
    const bool chosen = command.find("--use_") != std::string::npos ||
                        command.find("--config_file") != std::string::npos;
    const std::string flags = accelerate_flags(row);
    return row.nodes == 1 ? command
                          : with_flags("accelerate launch",
                                       chosen ? flags.substr(flags.find(' ') + 1) : flags);
  }
  const std::string program = command.substr(0, command.find(' '));
  const std::string_view rest = trim(std::string_view(command).substr(program.size()));
  const bool is_python = std::filesystem::path(program).filename().string().starts_with("python");
  // Of several commands, nothing says which one trains.
  const bool several =
      command.find_first_of(";\n") != std::string::npos || command.find("&&") != std::string::npos;
  if (!is_python || several || command.find("torch.distributed") != std::string::npos) {
    return "";
  }
  if (program != "python" && program != "python3") {
    return fmt::format("{0} -m torch.distributed.run {1} --no-python {0} {2}", program,
                       torchrun_flags(row), rest);
  }
  return rest.starts_with('-')
             ? fmt::format("torchrun {} --no-python {}", torchrun_flags(row), command)
             : fmt::format("torchrun {} {}", torchrun_flags(row), rest);
}

} // namespace

std::string launching(Deployment& job, const Rendezvous& rendezvous) {
  const Candidate& row = job.row();
  const std::string& given = job.options().command;
  if (given.empty() || row.nodes * row.gpus_per_node == 1) {
    return given;
  }
  const std::string command(trim(given));
  refuse_other_nodes(row, command);
  const std::string launched = under_launcher(row, command);
  if (launched.empty() && command.find("torchrun") == std::string::npos) {
    job.note(fmt::format("the command runs once on each node, and must start a process for each "
                         "GPU, as `torchrun {}` does.",
                         torchrun_flags(row)));
  } else if (command.starts_with("python") && launched.starts_with("torchrun")) {
    job.note(fmt::format("the plan has a process for each GPU, so the command runs as `{}`. If it "
                         "starts them itself, put `exec` before it.",
                         launched));
  }
  return (row.nodes > 1 ? rendezvous_variables(row, rendezvous) : "") +
         (launched.empty() ? given : launched);
}

} // namespace advisor

#include "buying_text.hpp"

#include "advisor/base/plural.hpp"
#include "advisor/base/text.hpp"
#include "advisor/output/layout.hpp"
#include "advisor/output/wording.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

std::string need_phrase(const QuotaNeed& need) {
  const std::string amount = need.unit == QuotaUnit::vcpus  ? plural(need.needed, "vCPU")
                             : need.unit == QuotaUnit::gpus ? plural(need.needed, "GPU")
                             : need.unit == QuotaUnit::disk_gib
                                 ? format_number(need.needed) + " GiB"
                                 : format_usd(need.needed) + " an hour";
  return fmt::format("{} of {}{}", amount, need.title,
                     need.available ? fmt::format(" (you have {})", format_number(*need.available))
                                    : "");
}

std::string slurm_time(int minutes) {
  const int days = minutes / (24 * 60);
  return fmt::format("{}{:02}:{:02}:00", days > 0 ? fmt::format("{}-", days) : "",
                     minutes / 60 % 24, minutes % 60);
}

} // namespace

std::string command_lines(const std::vector<std::string>& words, std::size_t indent_width) {
  const std::string indent(indent_width, ' ');
  std::string text;
  std::string line = indent;
  for (const std::string& word : words) {
    if (line != indent && line.size() + word.size() + 3 > terminal_columns) {
      text += line + " \\\n";
      line = indent + " ";
    }
    line += line == indent ? word : " " + word;
  }
  return printable(text + line + "\n");
}

std::string market_prefix(const Candidate& candidate) {
  const Market market = candidate.market.value_or(Market::on_demand);
  return market == Market::on_demand ? "" : std::string(name_of(market)) + " ";
}

std::string terms_phrase(const Candidate& candidate) {
  return candidate.terms ? sentence_of(terms_in_short(*candidate.terms)) : "";
}

std::string terms_lines(const Candidate& candidate) {
  return labelled("Terms", terms_phrase(candidate));
}

std::string quota_requests(const Candidate& candidate, std::size_t indent_width) {
  std::string text;
  for (const QuotaNeed& need : candidate.quota) {
    text += need.request.empty() ? "" : command_lines(split(need.request, ' '), indent_width);
  }
  return text;
}

std::string quota_phrase(const Candidate& candidate) {
  std::vector<std::string> parts;
  bool may_lack = false;
  for (const QuotaNeed& need : candidate.quota) {
    parts.push_back(need_phrase(need));
    may_lack = may_lack || (need.ask_for && !need.available);
  }
  if (parts.empty()) {
    return "";
  }
  return fmt::format("it takes {}.{}", join(parts, "; "),
                     may_lack ? " A new account has less." : "");
}

std::string quota_lines(const Candidate& candidate) {
  return labelled("Quota", quota_phrase(candidate)) + quota_requests(candidate);
}

std::vector<std::string> sbatch_options(const SlurmRequest& request) {
  std::vector<std::string> words = {"--partition=" + request.partition,
                                    fmt::format("--nodes={}", request.nodes),
                                    "--gres=" + request.gres,
                                    fmt::format("--ntasks-per-node={}", request.tasks_per_node),
                                    fmt::format("--cpus-per-task={}", request.cpus_per_task),
                                    fmt::format("--mem={}G", request.mem_gib)};
  if (!request.constraint.empty()) {
    words.push_back("--constraint=" + request.constraint);
  }
  if (request.time_minutes) {
    words.push_back("--time=" + slurm_time(*request.time_minutes));
  }
  if (request.trials > 1) {
    words.push_back(fmt::format("--array=1-{}", request.trials));
  }
  return words;
}

std::vector<std::string> sbatch_command(const SlurmRequest& request) {
  std::vector<std::string> words = {"sbatch"};
  for (const std::string& option : sbatch_options(request)) {
    const auto value = option.find('=') + 1;
    words.push_back(option.substr(0, value) + shell_quoted(option.substr(value)));
  }
  words.emplace_back("job.sh");
  return words;
}

std::string slurm_sentences(const SlurmAnswer& answer) {
  if (!answer.request || !answer.candidate) {
    return fmt::format("Your cluster cannot meet the target: {}.",
                       sentence_of(answer.why_not.value_or(as_worded(""))));
  }
  const SlurmRequest& request = *answer.request;
  const Candidate& best = *answer.candidate;
  std::vector<std::string> sentences = {
      fmt::format("On your cluster, ask the partition {} for {} with {} x {}, {} a task and {} "
                  "GiB{}: {}.",
                  request.partition, plural(request.nodes, "node"), best.gpus_per_node, best.gpu,
                  plural(request.cpus_per_task, "CPU"), request.mem_gib,
                  request.nodes > 1 ? " each" : "", outcome_phrase(best)),
      request.trials > 1
          ? fmt::format("That is for each of {} trials, which an idle partition runs {}.",
                        request.trials,
                        request.waves > 1 ? fmt::format("in {} turns", request.waves) : "at once")
          : "",
      request.gpu_hours
          ? fmt::format("That is about {} GPU-hours{}.", format_number(request.gpu_hours->mid),
                        request.trials > 1 ? " in all" : "")
          : "",
      "The wait in its queue is not counted.",
      chosen_sentence(best),
      raised_batch_sentence(best)};
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string slurm_text(const SlurmAnswer& answer) {
  std::string text = paragraph(slurm_sentences(answer));
  if (answer.request && answer.candidate) {
    text += command_lines(sbatch_command(*answer.request)) +
            labelled("Set-up", setup_phrase(*answer.candidate)) +
            labelled("Assumed", join(sentences_of(answer.candidate->assumptions), "; "));
  }
  return text;
}

} // namespace advisor

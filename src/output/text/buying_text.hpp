#pragma once

// What stands between an answer and the machines: terms, quota, and a cluster's scheduler.

#include "advisor/advice/plan.hpp"
#include "advisor/output/layout.hpp"

namespace advisor {

// As a shell takes it: on several lines if it is long, each but the last ending in a backslash.
std::string command_lines(const std::vector<std::string>& words,
                          std::size_t indent_width = label_width);

// Such as "spot ", and nothing on demand.
std::string market_prefix(const Candidate& candidate);

// Empty where it has none.
std::string terms_phrase(const Candidate& candidate);
std::string quota_phrase(const Candidate& candidate);
std::string terms_lines(const Candidate& candidate);
std::string quota_lines(const Candidate& candidate);

// The commands that ask for what it lacks, each on a line that is never wrapped.
std::string quota_requests(const Candidate& candidate, std::size_t indent_width = label_width);

// Each is one word, not quoted.
std::vector<std::string> sbatch_options(const SlurmRequest& request);

// Quoted for a shell.
std::vector<std::string> sbatch_command(const SlurmRequest& request);

std::string slurm_sentences(const SlurmAnswer& answer);
std::string slurm_text(const SlurmAnswer& answer);

} // namespace advisor

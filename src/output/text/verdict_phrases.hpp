#pragma once

// The sentences of the short answer. Each is empty where there is nothing to say.

#include "advisor/advice/plan.hpp"
#include "advisor/output/terminal.hpp"

namespace advisor {

std::string rent_sentence(const Candidate& best);
std::string cluster_sentence(const SlurmRequest& request, const Candidate& best);
std::string time_and_cost_sentence(const Candidate& best);
std::string large_item_sentence(const Candidate& best); // that the hourly price does not show
std::string cluster_time_sentence(const SlurmRequest& request, const Candidate& best);
std::string sureness_sentence(const Candidate& best);
std::string failure_phrase(Finding reason);

std::string settings_phrase(const Candidate& best);
std::string global_batch_phrase(const Candidate& best);
std::string bottleneck_phrase(const Candidate& best);
std::string more_gpus_sentence(const Plan& plan);
std::string today_phrase(const Plan& plan);

// Such as "1 x g5.xlarge on aws (1 x a10g): 12 h, $30.00".
std::string choice_phrase(const Candidate& row);
std::string_view contrast_phrase(Contrast contrast);

std::vector<std::string> changes_named(const Suggestion& suggestion);
std::string saving_phrase(const Suggestion& suggestion, Objective objective);
std::string remedy_phrase(const Remedy& remedy); // "--deadline 2h and leaving out --cloud"

std::string next_step_phrase(const Plan& plan, const Asking& asking);

} // namespace advisor

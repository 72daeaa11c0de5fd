#pragma once

// The wording that a plan and a prediction share.

#include "advisor/advice/plan.hpp"

namespace advisor {

std::string machine_phrase(const Candidate& candidate); // 2 x g5.xlarge on aws in us-east-1 (...)
std::string
outcome_phrase(const Candidate& candidate); // about 12 h (10 to 15) and $30 (...), limited by ...
std::string
chosen_sentence(const Candidate& candidate); // these three are empty where there is none
std::string trials_sentence(const Candidate& candidate);
std::string raised_batch_sentence(const Candidate& candidate); // empty where it was not
std::vector<std::pair<std::string_view, double>> phases_of(const JobHours& hours);
std::vector<std::pair<std::string_view, double>> kinds_of(const MemoryReport& memory); // in GiB
std::string time_phrase(const JobHours& hours);
std::string memory_phrase(const Candidate& candidate);      // empty where it is not known
std::string recipe_phrase(const Candidate& candidate);      // as flags
std::string long_phases_phrase(const Candidate& candidate); // starts with "; ", or is empty
std::string range_phrase(Range range, std::string (*format)(double));
std::string_view limit_phrase(Stage stage);
std::string job_phrase(const Profile& workload);
std::string setup_phrase(const Candidate& candidate);
std::string speed_phrase(const Candidate& candidate);
std::string price_phrase(const Candidate& candidate);

std::string target_phrase(const Target& target, const Profile& workload);
std::string changes_phrase(const Candidate& row); // to the user's pipeline
std::string lost_spot_phrase(const Plan& plan);   // empty unless spot was searched and lost
std::string tie_phrase(const Tie& tie);
std::string current_phrase(const Candidate& current, const Plan& plan);

std::string warning_lines(const std::vector<std::string>& warnings);

std::string spot_phrase(const Candidate& candidate); // empty on demand

std::string trace_lines(const TraceSummary& trace);
std::string gpu_probe_lines(const GpuProbe& probe);

} // namespace advisor

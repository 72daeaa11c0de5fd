#pragma once

// What a plan asks of its trainer, and how each trainer spells that.

#include "deployment.hpp"

namespace advisor {

// A recipe's key, or one of those that `JobSource::own` lists.
struct JobSetting {
  std::string key;
  std::string value;
  bool is_needed = true; // else the job has it already, or the plan holds without it
};

std::vector<JobSetting> settings_for(const Deployment& job);

// A key, with dots where it is nested, and its value as JSON. Null takes the key out.
struct Entry {
  std::string key;
  std::string json;
};
inline std::string json_text(std::string_view text) { return std::string(trim(Json(text).dump())); }

using Entries = std::vector<Entry>;

// Empty if it has no such setting.
std::optional<Entries> entries_for(Dialect dialect, const JobSetting& setting,
                                   const Candidate& row);

// For a script of the user's, by the options that its parser had when it was rehearsed.
std::optional<Entries> script_entries_for(const JobSource& source, const JobSetting& setting,
                                          const Candidate& row);

} // namespace advisor

#pragma once

// The command that a plan was made from, or the user's, with the plan's settings in it.

#include "deployment.hpp"

namespace advisor {

// The user's; else the plan's; else the usual one for its trainer's file. Empty without any.
std::string command_of(const Plan& plan, const ExportOptions& options);

struct CommandNeeds {
  bool has_data = false;     // $ADVISOR_DATA is set, and takes the place of the data's path
  bool is_elsewhere = false; // on a machine that has only the working folder
  bool keeps_folder = false; // only what is written in the working folder outlives the machine
  bool resumes = false;      // after an interruption that folder comes back
  std::string_view trial;    // shell text that tells apart the trials which share that folder
};

struct JobCommand {
  std::string preparing; // whole lines
  std::string command;
};

// Throws an InputError if the plan rests on a setting that the command would not get.
JobCommand with_settings(Deployment& job, const CommandNeeds& needs);

// What pip must install for a known trainer. Empty for any other command.
std::vector<std::string> packages_for(const Deployment& job);

} // namespace advisor

#pragma once

// Subcommands describe their flags as plain data, so that only the parser includes CLI11.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace advisor::cli {

enum class Exit : unsigned char { done = 0, failure = 1, bad_input = 2, unmet = 3, dearer = 4 };

using Text = std::optional<std::string>;
using Texts = std::vector<std::string>;

// The items of a flag's comma-separated lists. An empty shell variable must not quietly lift a
// filter, so this throws an InputError if they hold none.
std::vector<std::string> items_of(const Texts& lists, std::string_view flag);

// A switch that gives a text this value.
struct Preset {
  Text* text = nullptr;
  std::string value;
};

struct Flag {
  std::string names; // "-o,--output"; a name without dashes is positional
  std::string value; // what to call its value in the help
  std::string help;
  std::variant<Text*, Texts*, bool*, Preset> target;
  bool common = true; // false where other commands mean something else by its name
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
  bool is_of_job = false; // several commands share it, so the help puts it after their own
};

// `run` keeps alive what the flags point to.
struct Command {
  std::string name; // "catalog list" is nested
  std::string summary;
  std::vector<std::string> examples;
  std::vector<FlagGroup> groups;
  std::function<Exit()> run;
  std::vector<std::string> common; // the keys of the flags that its help opens with
};

// All but its dashes, of its longest name.
std::string key_of(const Flag& flag);
Texts values_of(const Flag& flag); // none for a switch
bool names_path(const Flag& flag);
bool may_name_path(const Flag& flag); // or else something that ships
Flag config_flag(Text* target);       // which every command takes
Flag no_commands_flag(bool* target);  // the same
std::vector<Flag> flags_of(const Command& command);

// Each flag that is set, as "key=value" or as a switch's key.
Texts settings_of(const std::vector<FlagGroup>& groups);

Command recommend_command();
Command predict_command();
Command profile_command();
Command calibrate_command();
Command diagnose_command();
Command report_command();
Command diff_command();
Command export_command();
Command models_command();
Command doctor_command();
Command catalog_list_command();
Command catalog_update_command();
Command completion_command();
Command manual_command();

std::vector<Command> all_commands();

// Parses, and runs the command that the arguments name. Throws an InputError for bad usage.
Exit run_command_line(const std::vector<Command>& commands, int argc, char** argv);

} // namespace advisor::cli

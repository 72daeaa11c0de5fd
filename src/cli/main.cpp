#include "advisor/base/error.hpp"
#include "command.hpp"
#include "console.hpp"

int main(int argc, char** argv) {
  using namespace advisor::cli;
  try {
    return static_cast<int>(run_command_line(
        {recommend_command(), predict_command(), profile_command(), calibrate_command(),
         models_command(), catalog_list_command(), doctor_command()},
        argc, argv));
  } catch (const advisor::InputError& error) {
    print_error(error.what());
    return static_cast<int>(Exit::bad_input);
  } catch (const std::exception& error) {
    print_error(error.what());
    return static_cast<int>(Exit::failure);
  }
}

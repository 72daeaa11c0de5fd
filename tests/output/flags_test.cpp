#include "advisor/output/flags.hpp"
#include "catch.hpp"

using namespace advisor;

namespace {

std::string run_again(const std::string& setting) {
  return runnable_text("recommend", {setting, "deadline=1h"}, {"deadline=2h"}, 0);
}

} // namespace

TEST_CASE("a plain training command is written out, after the changed flags") {
  CHECK(run_again("train-cmd=python train.py --data 'photos/' --tokenizer gpt2") ==
        "advisor recommend --deadline 2h -- python train.py --data photos/ --tokenizer gpt2\n");
}

TEST_CASE("a command that may hold a secret, or that needs a shell, is not written out") {
  for (const char* command :
       {"python t.py --hub-token abc", "python t.py --api_key=abc", "env 'WANDB=abc' python t.py",
        "python t.py --db postgres://me:abc/x", "python t.py hf_abcdefghijklmnopqrstuvwxyz",
        "cd src && python t.py", "python t.py --name 'two words'"}) {
    CHECK(run_again(std::string("train-cmd=") + command).empty());
  }
  CHECK(run_again("loader-cmd=python load.py").empty());
}

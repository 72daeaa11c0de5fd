// A training process as the injection library meets it. A step is 30 ms of kernels in four layers
// and 5 ms of NCCL, after a 15 ms wait for input. usage: fake-trainer exit|kill|forever|infer STEPS

#include "fake_cupti.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

void step(int number, bool trains) {
  fake_gpu_run(nullptr, 15'000);
  for (int layer = 0; layer < 4; ++layer) {
    fake_gpu_run("ampere_fp16_s16816gemm_forward", 1'500);
    fake_gpu_run("at::native::relu", 500);
  }
  fake_gpu_run("loss", 1'000);
  if (!trains) {
    fake_gpu_run("argmax", 500);
    return;
  }
  for (int layer = 0; layer < 4; ++layer) {
    fake_gpu_run("relu_backward", 1'000);
    fake_gpu_run("ampere_fp16_s16816gemm_dgrad", 2'000);
    fake_gpu_run("ampere_fp16_s16816gemm_wgrad", 2'000);
  }
  fake_gpu_run("ncclDevKernel_AllReduce", 5'000);
  fake_gpu_run("sgd", 1'000);
  if (number % 5 == 0) {
    fake_gpu_run("norm_for_the_log", 1);
  }
}

} // namespace

int main(int argc, char** argv) {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? ::dlopen(path, RTLD_NOW) : nullptr;
  if (argc != 3 || library == nullptr ||
      reinterpret_cast<int (*)()>(::dlsym(library, "InitializeInjection"))() != 1) {
    return 2;
  }
  for (int trial = 0; trial < 40; ++trial) {
    fake_gpu_run(trial % 2 == 0 ? "tuning_fft" : "tuning_winograd", 9'000);
  }
  const std::string_view ending = argv[1];
  for (int number = 0; number < std::strtol(argv[2], nullptr, 10) || ending == "forever";
       ++number) {
    step(number, ending != "infer");
    ::usleep(2'000);
    if (number ==
        2) { // a loader's worker, which leaves through the exit handlers that it inherited
      const pid_t worker = ::fork();
      if (worker == 0) {
        std::exit(0);
      }
      ::waitpid(worker, nullptr, 0);
    }
  }
  if (ending == "kill") {
    ::sleep(1);
    std::raise(SIGKILL);
  }
  return 0;
}

/* Stands in for libnvidia-ml.so.1. $FAKE_GPUS has "UTILIZATION PID CLOCK_REASONS;" for each GPU.
   A utilization of -1 is not supported, and a pid of 0 is none. Without it, there is no driver. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { success = 0, not_supported = 3, too_small = 7, no_driver = 9, most = 8 };

struct gpu {
  int utilization;
  unsigned pid;
  unsigned long long reasons;
};
static struct gpu gpus[most];
static unsigned count;

int nvmlInit_v2(void) {
  const char* text = getenv("FAKE_GPUS");
  int length = 0;
  for (count = 0; text != NULL && count < most; text += length, ++count) {
    struct gpu* gpu = &gpus[count];
    if (sscanf(text, "%d %u %llu;%n", &gpu->utilization, &gpu->pid, &gpu->reasons, &length) != 3) {
      break;
    }
  }
  return text != NULL ? success : no_driver;
}

int nvmlShutdown(void) { return success; }

const char* nvmlErrorString(int code) { return code == no_driver ? "Driver Not Loaded" : "Other"; }

int nvmlDeviceGetCount_v2(unsigned* result) {
  *result = count;
  return success;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu** handle) {
  *handle = &gpus[index];
  return success;
}

int nvmlDeviceGetName(struct gpu* gpu, char* name, unsigned length) {
  snprintf(name, length, "NVIDIA A10G");
  return success;
}

int nvmlDeviceGetUtilizationRates(struct gpu* gpu, unsigned* gpu_and_memory) {
  gpu_and_memory[0] = (unsigned)gpu->utilization;
  gpu_and_memory[1] = 7;
  return gpu->utilization >= 0 ? success : not_supported;
}

int nvmlDeviceGetMemoryInfo(struct gpu* gpu, uint64_t* total_free_and_used) {
  total_free_and_used[0] = 22ULL << 30;
  total_free_and_used[1] = 17ULL << 30;
  total_free_and_used[2] = 5ULL << 30;
  return success;
}

/* Each entry has 24 bytes, and starts with the pid. Every process is listed twice, so that a wrong
   size shows as a stranger on the GPU. */
int nvmlDeviceGetComputeRunningProcesses_v3(struct gpu* gpu, unsigned* room, char* entries) {
  const unsigned listed = gpu->pid != 0 ? 2 : 0;
  const int fits = *room >= listed;
  for (unsigned i = 0; fits && i < listed; ++i) {
    memset(entries + 24 * i, 1, 24);
    memcpy(entries + 24 * i, &gpu->pid, sizeof gpu->pid);
  }
  *room = listed;
  return fits ? success : too_small;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(struct gpu* gpu, unsigned long long* reasons) {
  *reasons = gpu->reasons;
  return success;
}

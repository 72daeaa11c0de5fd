#include "advisor/probe/gpu_probe.hpp"

#include "advisor/base/python_helper.hpp"
#include "cuda/module.hpp"
#include "cuda_files.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace advisor {
namespace {

constexpr double loading_allowance_s = 20; // cuDNN is a gigabyte to read from a cold disk

const cuda::Module& load_module(const std::filesystem::path& path,
                                const std::string& library_path) {
  ::setenv("ADVISOR_CUDA_LIBRARY_PATH", library_path.c_str(), 1);
  // Lazily, since the module loads NVIDIA's libraries itself, and only those that are there.
  void* library = ::dlopen(path.c_str(), RTLD_LAZY);
  const void* module = library != nullptr ? ::dlsym(library, cuda::module_symbol) : nullptr;
  if (module == nullptr) {
    throw Failure({"cuda-module-does-not-load", {{"cause", ::dlerror()}}});
  }
  return *static_cast<const cuda::Module*>(module);
}

void send(const Json& json) {
  fmt::print("begin\n{}end\n", json.dump());
  std::fflush(stdout);
}

struct Answer {
  std::optional<JsonView> last; // that was sent whole
  std::string trouble;
};

Answer ask_module(const std::string& python, double time_limit_s,
                  const std::function<void(const cuda::Module&)>& work) {
  const auto path = cuda_module();
  if (!path) {
    return {.trouble = in_words({"no-cuda-module"})};
  }
  const std::string library_path = cuda_library_path(python);
  ChildProcess child([&] { work(load_module(*path, library_path)); });
  Answer answer;
  std::string text;
  for (const TimeUp time_up = after_seconds(time_limit_s); !child.exit_code() && !time_up();) {
    for (const std::string& line : child.read_lines(1)) {
      if (line == "end") {
        answer.last = JsonView::parse(text, in_words({"cuda-module-answer"}));
      }
      line == "begin" ? text.assign("") : text.append(line);
    }
  }
  if (child.exit_code() != 0) {
    answer.trouble =
        !child.exit_code() ? in_words({"stopped-at-time-limit"})
        : child.exit_code() == 1
            ? std::string(trim(child.error_tail()))
            : in_words({"crashed",
                        {{"code", child.exit_code().value_or(0)}, {"output", last_words(child)}}});
  }
  return answer;
}

std::vector<Need> examine_python(const std::string& python) {
  const std::string inventory = join(python_inventory(python), "\n");
  const auto found = [&](const char* name, std::string_view key, std::string_view without) {
    const std::string version = text_after(inventory, key);
    return Need{name, !version.empty(), version.empty() ? std::string(without) : version};
  };
  return {found("Python", "python ", in_words({"python-needed"})),
          found("PyTorch", "package torch ", in_words({"pytorch-needed"})),
          found("timm", "package timm ", in_words({"timm-needed"}))};
}

} // namespace

Json to_json(const Need& need) {
  return Json::object({{"name", need.name}, {"present", need.present}, {"detail", need.detail}});
}

bool may_have_gpu() { return has_gpu_driver() || std::getenv("ADVISOR_CUDA_MODULE") != nullptr; }

std::optional<GpuProbe> probe_gpu(const GpuRequest& request, const std::string& python,
                                  const Progress& progress, std::string& why_not) {
  progress(in_words({"probing-gpu"}));
  const double allowance_s = std::min(loading_allowance_s, 2 * request.time_limit_s);
  const Answer answer =
      ask_module(python, request.time_limit_s + allowance_s, [&](const cuda::Module& module) {
        module.probe(request, [](const GpuProbe& probe) { send(to_json(probe)); });
      });
  why_not = answer.trouble;
  if (!answer.last) {
    return std::nullopt;
  }
  GpuProbe probe = read_gpu_probe(*answer.last);
  if (!answer.trouble.empty()) {
    probe.warnings.push_back({"gpu-probe-unfinished", {{"trouble", answer.trouble}}});
  }
  return probe;
}

std::vector<Need> examine_machine(const std::string& python) {
  std::vector<Need> needs = examine_python(python);
  const auto injection = injection_library();
  needs.push_back({"Injection library", injection.has_value(),
                   injection ? injection->string() : in_words({"injection-needed"})});
  const Answer answer = ask_module(python, loading_allowance_s, [](const cuda::Module& module) {
    send(Json::array(module.examine(), [](const Need& need) { return to_json(need); }));
  });
  needs.push_back({"CUDA module", answer.last.has_value(),
                   answer.last ? cuda_module().value_or("").string() : answer.trouble});
  if (!answer.last) {
    needs.push_back({"GPU", has_gpu_driver(),
                     has_gpu_driver() ? in_words({"driver-present"}) : in_words({"no-driver"})});
    return needs;
  }
  for (const JsonView& item : answer.last->items()) {
    needs.push_back({item["name"].text(), item["present"].flag(), item["detail"].text()});
  }
  return needs;
}

} // namespace advisor

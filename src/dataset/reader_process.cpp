#include "advisor/dataset/reader_process.hpp"

#include "advisor/base/http.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/python_helper.hpp"
#include "advisor/base/text.hpp"
#include "bytes.hpp"
#include "input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr double start_limit_s = 60; // a first import from a slow disk
constexpr double file_limit_s = 20;
constexpr std::size_t bad_files_to_give_up = 64;
constexpr std::uint64_t most_scratch_bytes = 16U << 20U;
constexpr std::size_t most_output_bytes = 1U << 30U;

std::string job_of(std::span<const SampleRef> files, std::size_t first, std::size_t end) {
  std::string job;
  for (std::size_t i = first; i < end; ++i) {
    const SampleRef& file = files[i % files.size()];
    const bool is_linked = file.bucket != nullptr || !file.held.empty();
    job += fmt::format("{} {} {} {}", file.bytes, file.start_s, file.length_s,
                       is_linked ? "" : file.path) +
           '\0';
  }
  return job;
}

Reply reply_in(const std::string& line) {
  const JsonView json = JsonView::parse(line, "reply");
  const std::string fault = json.text_or_empty("fault");
  if (fault.empty()) {
    return {.json = json};
  }
  return {.problem = in_words({fault, {{"cause", json["cause"].text()}}})};
}

// One run of the program.
class ReaderRun {
public:
  ReaderRun(const Reader& reader, const std::string& job) : job_(job) {
    std::vector<std::string> command = reader.command;
    command.insert(command.end(),
                   {job_.path(), scratch_.path(), path_for_child(answers_.read), output_.path()});
    child_ = std::make_unique<ChildProcess>(command);
    if (next_line(after_seconds(start_limit_s)) != "ready") {
      Finding absent = reader.if_absent;
      absent.details.emplace_back("output", last_words(*child_));
      throw InputError(absent);
    }
  }

  // Empty if the time ran out first. After a crash or a stall, the run `is_over`.
  std::optional<Reply> reply_about(const SampleRef& file, const TimeUp& stop) {
    const TimeUp stalled = after_seconds(file_limit_s);
    answer(0);
    try {
      while (const auto line = next_line([&] { return stalled() || stop(); })) {
        if (!line->starts_with("read ")) {
          Reply reply = reply_in(*line);
          reply.output = read_file(output_.path(), most_output_bytes);
          output_.replace("");
          return reply;
        }
        serve(file, split(*line, ' '));
      }
    } catch (const BadSample& bad) {
      is_over_ = true;
      return Reply{.problem = bad.what()};
    }
    is_over_ = true;
    if (!child_->exit_code() && !stalled()) {
      return std::nullopt;
    }
    return Reply{.problem =
                     in_words({"reader-gave-out",
                               {{"stalled", !child_->exit_code()}, {"limit_s", file_limit_s}}})};
  }

  [[nodiscard]] bool is_over() const { return is_over_; }

private:
  std::optional<std::string> next_line(const TimeUp& stop) {
    while (!child_->exit_code() && !stop()) {
      if (std::vector<std::string> lines = child_->read_lines(1); !lines.empty()) {
        return std::move(lines.back()); // it waits for an answer to each
      }
    }
    return std::nullopt;
  }

  void answer(std::int64_t number) {
    if (::write(answers_.write.get(), &number, sizeof number) < 0) {
      throw Failure({"system-call-failed", {{"call", "pipe"}, {"cause", last_system_error()}}});
    }
  }

  void serve(const SampleRef& file, const std::vector<std::string>& words) {
    const auto number = [&](std::size_t index) {
      return static_cast<std::uint64_t>(
          std::max<std::int64_t>(whole_number(words.at(index)).value_or(0), 0));
    };
    Bytes bytes;
    InputFile(file).read(number(1), std::min(number(2), most_scratch_bytes), bytes);
    scratch_.replace(as_chars(bytes));
    answer(std::ssize(bytes));
  }

  MemoryFile job_;
  MemoryFile scratch_{""};
  MemoryFile output_{""};
  Pipe answers_ = make_pipe(O_NONBLOCK);
  std::unique_ptr<ChildProcess> child_;
  bool is_over_ = false;
};

} // namespace

void read_in_process(const Reader& reader, std::span<const SampleRef> files, const TimeUp& stop,
                     const std::function<bool(std::size_t, const Reply&)>& take,
                     std::size_t rounds) {
  std::optional<ReaderRun> run;
  bool has_one = false;
  for (std::size_t i = 0; i < rounds * files.size(); ++i) {
    const auto is_late = [&] { return (has_one || i >= bad_files_to_give_up) && stop(); };
    if (is_late()) {
      return;
    }
    if (!run || run->is_over()) {
      run.reset();
      run.emplace(reader, job_of(files, i, rounds * files.size()));
    }
    try {
      std::optional<Reply> reply = run->reply_about(files[i % files.size()], is_late);
      if (!reply || !take(i, *reply)) {
        return;
      }
      has_one = has_one || reply->json;
    } catch (const OutOfTime&) {
      if (!has_one) {
        throw;
      }
      return;
    }
  }
}

Reader media_reader(std::string_view task, SampleKind kind, const ClipSettings& clip,
                    int short_side) {
  const auto program = installed_path("lib/advisor/advisor-media");
  if (!program) {
    throw Failure(Finding{"no-media-program"});
  }
  return {{program->string(), std::string(task),
           std::to_string(kind == SampleKind::video ? clip.frames : 0),
           std::to_string(clip.frame_stride), fmt::format("{}", clip.seconds.value_or(0)),
           std::to_string(clip.sample_rate_hz), std::to_string(short_side)},
          {.code = "no-media-libraries"}};
}

} // namespace advisor

#include "trace_events.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/units.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <zlib.h>

#include <algorithm>
#include <istream>
#include <memory>

namespace advisor {
namespace {

constexpr double max_event_bytes = 32 * mib; // the parser holds a whole token in memory
constexpr std::size_t max_depth = 64;
constexpr std::size_t max_listed = 64; // of devices, shapes and sides

// Undoes gzip where there is any, and mends what the profiler writes and JSON forbids.
class TraceBytes : public std::streambuf {
public:
  TraceBytes(const std::filesystem::path& path, const Progress& progress)
      : file_(::gzopen(path.c_str(), "rbe"), ::gzclose), progress_(progress) {
    if (!file_) {
      throw InputError({"trace-unreadable", {{"cause", last_system_error()}}});
    }
  }

  void note_event() { read_at_event_ = read_; }
  [[nodiscard]] bool ended() const { return ended_; }

protected:
  int_type underflow() override {
    const int got = ::gzread(file_.get(), buffer_.data(), static_cast<unsigned>(buffer_.size()));
    if (got < 0) {
      throw InputError(Finding{"trace-gzip-damaged"});
    }
    const bool first = read_ == 0;
    read_ += got;
    if (read_ - read_at_event_ > max_event_bytes) {
      throw InputError({"trace-without-events", {{"max_event_bytes", max_event_bytes}}});
    }
    progress_(in_words({"reading-trace", {{"read", read_}}}));
    const int mark = first && std::string_view(buffer_.data(), 3) == "\xEF\xBB\xBF" ? 3 : 0;
    std::transform(buffer_.data(), buffer_.data() + got, buffer_.data(),
                   [this](char c) { return mended(c); });
    setg(buffer_.data(), buffer_.data() + mark, buffer_.data() + got);
    ended_ = got <= mark;
    return ended_ ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

private:
  // Names are copied into strings unchecked, and a quotient may be a bare inf, Infinity or NaN.
  char mended(char c) {
    if (place_ == Place::in_escape) {
      place_ = Place::in_string;
    } else if (place_ == Place::in_string) {
      place_ = c == '\\' ? Place::in_escape : c == '"' ? Place::outside : Place::in_string;
    } else if (place_ == Place::in_word && c >= 'A' && c <= 'z' && c != ']') {
      return ' ';
    } else if (c == 'i' || c == 'I' || c == 'N') {
      place_ = Place::in_word;
      return '0';
    } else {
      place_ = c == '"' ? Place::in_string : Place::outside;
    }
    return c < ' ' || c > '~' ? ' ' : c;
  }

  enum class Place : std::uint8_t { outside, in_string, in_escape, in_word };
  Place place_ = Place::outside;
  std::unique_ptr<gzFile_s, decltype(&::gzclose)> file_;
  const Progress& progress_;
  std::vector<char> buffer_ = std::vector<char>(1U << 18U);
  double read_ = 0;
  double read_at_event_ = 0;
  bool ended_ = false;
};

class Listener final : public nlohmann::json_sax<nlohmann::json> {
public:
  Listener(TraceBytes& bytes, const std::function<void(const TraceEvent&)>& take)
      : bytes_(bytes), take_(take) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(number_integer_t value) override {
    return number(static_cast<double>(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return number(static_cast<double>(value));
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    return number(value);
  }

  bool key(string_t& name) override {
    keys_.back() = name;
    return true;
  }

  bool string(string_t& text) override {
    if (below_event() == 0) {
      const std::string& key = keys_.back();
      std::string* field = key == "ph"     ? &event_.phase
                           : key == "cat"  ? &event_.category
                           : key == "name" ? &event_.name
                           : key == "tid"  ? &event_.thread
                                           : nullptr;
      if (field != nullptr) {
        *field = text;
      }
    } else if (is_argument("Call stack")) {
      event_.has_stack = !text.empty();
    } else if (is_argument("Input type") && event_.first_input_type.empty()) {
      event_.first_input_type = text;
    } else if (is_device_field("name")) {
      header_.devices.back().name = text;
    }
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    descend();
    if (keys_.size() == 3 && keys_[0] == "deviceProperties" &&
        header_.devices.size() < max_listed) {
      header_.devices.emplace_back();
    }
    return true;
  }

  bool end_object() override {
    if (below_event() == 0) {
      take_(event_);
      event_ = {};
      ++events_;
      bytes_.note_event();
    }
    keys_.pop_back();
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (keys_.empty() || (keys_.size() == 1 && keys_[0] == "traceEvents")) {
      event_depth_ = keys_.size() + 2;
    }
    descend();
    if (is_argument("Input Dims") && below_event() == 3 &&
        event_.input_shapes.size() < max_listed) {
      event_.input_shapes.emplace_back();
    }
    return true;
  }

  bool end_array() override {
    event_depth_ = keys_.size() + 1 == event_depth_ ? 0 : event_depth_;
    keys_.pop_back();
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    throw InputError(events_ == 0     ? Finding{"not-a-trace"}
                     : bytes_.ended() ? Finding{"trace-cut-off"}
                                      : Finding{"trace-damaged", {{"position", position}}});
  }

  [[nodiscard]] TraceHeader header() const {
    if (events_ == 0) {
      throw InputError(Finding{"not-a-trace"});
    }
    return header_;
  }

private:
  void descend() {
    if (keys_.size() == max_depth) {
      throw InputError(Finding{"not-a-trace"});
    }
    keys_.emplace_back();
  }

  // How deep inside an event we are; negative outside one.
  [[nodiscard]] std::ptrdiff_t below_event() const {
    return event_depth_ == 0 ? -1 : std::ssize(keys_) - static_cast<std::ptrdiff_t>(event_depth_);
  }
  [[nodiscard]] bool is_argument(std::string_view name) const {
    return below_event() > 0 && keys_[event_depth_] == name;
  }
  [[nodiscard]] bool is_device_field(std::string_view name) const {
    return keys_.size() == 3 && keys_[0] == "deviceProperties" && keys_[2] == name;
  }

  bool number(double value) {
    const auto small = [&](double least) {
      return static_cast<int>(std::clamp(value, least, 1e6));
    };
    if (below_event() == 0) {
      const std::string& key = keys_.back();
      if (key == "ts" || key == "dur") {
        (key == "ts" ? event_.start_us : event_.duration_us) = std::clamp(value, 0.0, 1e19);
      } else if (key == "tid") {
        event_.thread = std::to_string(static_cast<std::int64_t>(std::clamp(value, -1e18, 1e18)));
      }
    } else if (is_argument("Input Dims")) {
      if (below_event() >= 3 && !event_.input_shapes.empty() &&
          event_.input_shapes.back().size() < max_listed) {
        event_.input_shapes.back().push_back(value);
      }
    } else if (is_argument("device")) {
      event_.device = small(0);
    } else if (is_device_field("id")) {
      header_.devices.back().id = small(0);
    } else if (is_device_field("totalGlobalMem")) {
      header_.devices.back().memory_bytes = std::clamp(value, 0.0, 1e15);
    } else if (keys_.size() == 2 && keys_[0] == "distributedInfo" && keys_[1] == "world_size") {
      header_.ranks = small(1);
    }
    return true;
  }

  TraceBytes& bytes_;
  const std::function<void(const TraceEvent&)>& take_;
  std::vector<std::string> keys_; // the current one at each depth; none in an array
  std::size_t event_depth_ = 0;
  std::size_t events_ = 0;
  TraceEvent event_;
  TraceHeader header_;
};

} // namespace

TraceHeader read_trace_events(const std::filesystem::path& path, const Progress& progress,
                              const std::function<void(const TraceEvent&)>& take) {
  try {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
      throw InputError(Finding{"trace-is-folder"});
    }
    TraceBytes bytes(path, progress);
    std::istream stream(&bytes);
    Listener listener(bytes, take);
    nlohmann::json::sax_parse(stream, &listener);
    return listener.header();
  } catch (const InputError& error) {
    throw InputError({"bad-trace", {{"path", path.string()}, {"cause", error.what()}}, "trace"});
  }
}

} // namespace advisor

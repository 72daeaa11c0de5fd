// advisor-media: opens and times audio and video for advisor. It is a program of its own, so that
// only those with such data load FFmpeg, and so that a file which crashes a decoder costs no more
// than that file.
//
// usage: advisor-media inspect|time|convert FRAMES STRIDE SECONDS RATE SIDE, and the reader's
// files. Every reply fits on a line, so it leaves the last of those, OUTPUT, alone.

#include "advisor/base/json.hpp"
#include "advisor/base/text.hpp"
#include "clip.hpp"
#include "track.hpp"

#include <sys/resource.h>

#include <cmath>
#include <numbers>

namespace {

using namespace advisor;
using namespace advisor::media;

constexpr rlim_t max_memory_bytes = rlim_t{3} << 30U;

Json inspect(Source& source) {
  Track track(source);
  track.check_end();
  const AVCodecParameters& stream = track.parameters();
  return Json::object({{"kind", track.is_video() ? "video" : "audio"},
                       {"seconds", track.seconds()},
                       {"codec", avcodec_get_name(stream.codec_id)},
                       {"rate", track.is_video() ? track.frame_rate() : stream.sample_rate},
                       {"pixels", static_cast<double>(stream.width) * stream.height}});
}

// Steps of the golden ratio spread any number of starts evenly over a group of pictures.
double place_of(std::size_t index) {
  return std::fmod(0.5 + static_cast<double>(index) * std::numbers::phi, 1.0);
}

Json convert(Source& source, Clip clip) {
  const bool is_video = clip.frames > 0;
  std::optional<Converted> converted = (is_video ? convert_video : convert_audio)(source, clip);
  if (!converted) {
    return Json::object();
  }
  clip.from_s = 0;
  clip.until_s = converted->seconds;
  std::vector<Json> timings;
  for (std::size_t i = 0; i < (is_video ? 3 : 1); ++i) {
    clip.place = place_of(i);
    timings.push_back(to_json((is_video ? time_video : time_audio)(converted->source, clip)));
  }
  return Json::object({{"seconds", converted->seconds},
                       {"cpu_ms", converted->cpu_ms},
                       {"bytes", converted->source.size()},
                       {"timings", timings}});
}

Json reply(std::string_view task, Link& link, std::size_t index, Clip clip) try {
  const Entry& entry = link.entries()[index];
  Source source(entry, link);
  clip.place = place_of(index);
  clip.from_s = entry.start_s;
  clip.until_s = entry.start_s + entry.length_s;
  return task == "inspect"   ? inspect(source)
         : task == "convert" ? convert(source, clip)
                             : to_json((clip.frames > 0 ? time_video : time_audio)(source, clip));
} catch (const Fault& fault) {
  return Json::object({{"fault", fault.code}, {"cause", fault.cause}});
}

} // namespace

int main(int argc, char** argv) try {
  const std::span args(argv, static_cast<std::size_t>(argc));
  if (args.size() != 11) {
    return 2;
  }
  const double used_kib =
      number_after(read_small_file("/proc/self/status").value_or(""), "VmData:");
  const rlim_t limit_bytes = max_memory_bytes + static_cast<rlim_t>(1024 * used_kib);
  const rlimit memory{limit_bytes, limit_bytes};
  ::setrlimit(RLIMIT_DATA, &memory);
  av_log_set_level(AV_LOG_QUIET);
  const Clip clip{std::stoi(args[2]), std::stoi(args[3]), std::stod(args[4]), std::stoi(args[5]),
                  std::stoi(args[6])};
  Link link(args[7], args[8], args[9]);
  link.say("ready");
  for (std::size_t i = 0; i < link.entries().size(); ++i) {
    link.say(replaced(reply(args[1], link, i, clip).dump(), "\n", ""));
  }
  return 0;
} catch (const std::exception&) {
  return 1;
}

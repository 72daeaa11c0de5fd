#include "track.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace advisor::media {
namespace {

constexpr int buffer_bytes = 32 << 10;
constexpr std::int64_t max_frame_pixels = std::int64_t{8192} * 8192;
constexpr int max_sample_rate = 768'000;
constexpr int max_channels = 64;
constexpr double max_seconds = 1e6;
constexpr double max_frame_rate = 2000;

// Playlists are left out, since they would have other files and addresses opened.
constexpr const char* formats =
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,wav,w64,flac,mp3,aac,aiff,au,nistsphere,caf";

int read_source(void* source, std::uint8_t* room, int count) {
  const std::int64_t got = static_cast<Source*>(source)->read(
      {reinterpret_cast<char*>(room), static_cast<std::size_t>(count)});
  return got > 0 ? static_cast<int>(got) : AVERROR_EOF;
}

std::int64_t seek_source(void* opaque, std::int64_t offset, int whence) {
  Source& source = *static_cast<Source*>(opaque);
  return (whence & AVSEEK_SIZE) != 0 ? source.size() : source.seek(offset, whence & ~AVSEEK_FORCE);
}

AVStream* main_stream(AVFormatContext& format) {
  const std::span streams(format.streams, format.nb_streams);
  for (const AVMediaType type : {AVMEDIA_TYPE_VIDEO, AVMEDIA_TYPE_AUDIO}) {
    for (AVStream* stream : streams) { // a cover picture is no video
      if (stream->codecpar->codec_type == type &&
          (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0) {
        return stream;
      }
    }
  }
  throw Fault{"media-without-stream"};
}

void check_claims(const AVCodecParameters& claims) {
  if (claims.codec_type == AVMEDIA_TYPE_VIDEO) {
    if (const std::int64_t pixels = std::int64_t{claims.width} * claims.height;
        pixels < 1 || pixels > max_frame_pixels) {
      throw Fault{"unreal-media", fmt::format("{}x{} pixels", claims.width, claims.height)};
    }
  } else if (claims.sample_rate < 1 || claims.sample_rate > max_sample_rate ||
             claims.ch_layout.nb_channels < 1 || claims.ch_layout.nb_channels > max_channels) {
    throw Fault{"unreal-media",
                fmt::format("{} x {} Hz", claims.ch_layout.nb_channels, claims.sample_rate)};
  }
}

} // namespace

int checked(int result) {
  if (result < 0) {
    std::array<char, AV_ERROR_MAX_STRING_SIZE> cause{};
    av_strerror(result, cause.data(), cause.size());
    throw Fault{"damaged-file", cause.data()};
  }
  return result;
}

void Track::free_input(AVIOContext** input) {
  av_free((*input)->buffer);
  avio_context_free(input);
}

Track::Track(Source& source)
    : source_(source),
      input_(avio_alloc_context(static_cast<std::uint8_t*>(av_malloc(buffer_bytes)), buffer_bytes,
                                0, &source, read_source, nullptr, seek_source)) {
  source.seek(0, SEEK_SET);
  AVFormatContext* format = avformat_alloc_context();
  format->pb = input_.get();
  format->format_whitelist = av_strdup(formats);
  format->protocol_whitelist = av_strdup("none");
  checked(avformat_open_input(&format, "", nullptr, nullptr));
  format_.reset(format);
  // Finding the streams' details decodes a frame, so what a header claims is bounded first.
  std::vector<AVDictionary*> options(format->nb_streams);
  for (AVDictionary*& each : options) {
    av_dict_set_int(&each, "max_pixels", max_frame_pixels, 0);
  }
  const int found = avformat_find_stream_info(format, options.empty() ? nullptr : options.data());
  std::ranges::for_each(options, [](AVDictionary*& each) { av_dict_free(&each); });
  checked(found);
  stream_ = main_stream(*format);
  check_claims(parameters());
  for (AVStream* other : std::span(format->streams, format->nb_streams)) {
    other->discard = other == stream_ ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
  }
  seconds_ = stream_->duration > 0
                 ? static_cast<double>(stream_->duration) * av_q2d(stream_->time_base)
             : format->duration > 0 ? static_cast<double>(format->duration) / AV_TIME_BASE
                                    : 0;
  if (seconds_ > max_seconds) {
    throw Fault{"unreal-media", fmt::format("{:.0f} seconds", seconds_)};
  }
  const AVCodec* codec = avcodec_find_decoder(parameters().codec_id);
  checked(codec != nullptr ? 0 : AVERROR_DECODER_NOT_FOUND);
  decoder_.reset(avcodec_alloc_context3(codec));
  checked(avcodec_parameters_to_context(decoder_.get(), &parameters()));
  decoder_->thread_count = 1; // as in a loader's worker
  decoder_->max_pixels = max_frame_pixels;
  decoder_->pkt_timebase = stream_->time_base;
  checked(avcodec_open2(decoder_.get(), codec, nullptr));
}

double Track::frame_rate() const {
  const double mean = av_q2d(stream_->avg_frame_rate);
  const double rate = mean > 0 ? mean : av_q2d(stream_->r_frame_rate);
  if (std::isnan(rate) || rate <= 0 || rate > max_frame_rate) {
    throw Fault{"unreal-media", fmt::format("{:g} frames/s", rate)};
  }
  return rate;
}

std::int64_t Track::stamp_at(double seconds) const {
  return std::llround(seconds / av_q2d(stream_->time_base)) +
         (stream_->start_time != AV_NOPTS_VALUE ? stream_->start_time : 0);
}

double Track::seconds_at(std::int64_t stamp) const {
  return (static_cast<double>(stamp) - static_cast<double>(stamp_at(0))) *
         av_q2d(stream_->time_base);
}

double Track::time_of(const AVFrame& frame) const {
  return frame.best_effort_timestamp != AV_NOPTS_VALUE ? seconds_at(frame.best_effort_timestamp)
                                                       : HUGE_VAL;
}

bool Track::read_packet() {
  do {
    av_packet_unref(packet_.get());
    if (av_read_frame(format_.get(), packet_.get()) < 0) {
      return false;
    }
  } while (packet_->stream_index != stream_->index);
  return true;
}

void Track::check_end() {
  const int entries = avformat_index_get_entries_count(stream_);
  if (entries > 0 && avformat_index_get_entry(stream_, entries - 1)->pos >= source_.size()) {
    throw Fault{"cut-short"};
  }
  // A length that was guessed from the bit rate promises nothing, and may be far off.
  const bool stated =
      seconds_ > 0 && format_->duration_estimation_method != AVFMT_DURATION_FROM_BITRATE;
  const std::string_view format = format_->iformat->name;
  if ((format == "wav" || format == "w64") && seconds_ > 0) { // loaders read as much as there is
    seconds_ = std::min(seconds_,
                        8 * static_cast<double>(source_.size()) /
                            static_cast<double>(std::max<std::int64_t>(parameters().bit_rate, 1)));
    return;
  }
  // Matroska states only when its longest stream ends, which may be the sound.
  const bool is_own = stream_->duration > 0 && !format.starts_with("matroska");
  for (AVStream* stream : std::span(format_->streams, format_->nb_streams)) {
    stream->discard = AVDISCARD_DEFAULT;
  }
  constexpr double tail_s = 1;
  if (stated && seconds_ > 2 * tail_s) { // where it cannot seek, it reads from the start
    av_seek_frame(format_.get(), stream_->index, stamp_at(seconds_ - tail_s), AVSEEK_FLAG_BACKWARD);
  }
  double end_s = 0;
  double any_end_s = 0;
  for (; av_read_frame(format_.get(), packet_.get()) >= 0; av_packet_unref(packet_.get())) {
    const std::int64_t stamp = packet_->pts != AV_NOPTS_VALUE ? packet_->pts : packet_->dts;
    if (stamp != AV_NOPTS_VALUE) {
      const AVStream* stream = format_->streams[packet_->stream_index];
      any_end_s = std::max(any_end_s, static_cast<double>(stamp + packet_->duration) *
                                          av_q2d(stream->time_base));
      end_s = stream == stream_ ? std::max(end_s, seconds_at(stamp + packet_->duration)) : end_s;
    }
  }
  constexpr double least_share = 0.9;
  constexpr double slack_s = 0.2;
  if (end_s <= 0 || (stated && (is_own ? end_s : any_end_s) < least_share * seconds_ - slack_s)) {
    throw Fault{"cut-short"};
  }
  seconds_ = stated && is_own ? seconds_ : end_s;
}

void Track::seek(double seconds) {
  const std::int64_t stamp = stamp_at(seconds);
  if (av_seek_frame(format_.get(), stream_->index, stamp, AVSEEK_FLAG_BACKWARD) < 0) {
    checked(avformat_seek_file(format_.get(), stream_->index, INT64_MIN, stamp, INT64_MAX, 0));
  }
  avcodec_flush_buffers(decoder_.get());
}

bool Track::has_key_frame_between(double after_s, double until_s) const {
  const auto key_before = [&](double seconds) {
    return av_index_search_timestamp(stream_, stamp_at(seconds), AVSEEK_FLAG_BACKWARD);
  };
  // The index may hold the time at which a frame is decoded, a few frames before it is shown.
  constexpr double most_delay_frames = 4;
  return key_before(until_s - most_delay_frames / frame_rate()) > key_before(after_s);
}

const AVFrame* Track::decode() {
  while (true) {
    const int result = avcodec_receive_frame(decoder_.get(), frame_.get());
    if (result == AVERROR_EOF) {
      return nullptr;
    }
    if (result != AVERROR(EAGAIN)) {
      checked(result);
      return frame_.get();
    }
    checked(avcodec_send_packet(decoder_.get(), read_packet() ? packet_.get() : nullptr));
  }
}

} // namespace advisor::media

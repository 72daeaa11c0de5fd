#include "clip.hpp"
#include "track.hpp"

extern "C" {
#include <libavutil/opt.h>
#include <libswscale/swscale.h>
}
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor::media {
namespace {

constexpr double most_converted_s = 8;

// Turns frames into another size or pixel format.
class Scaler {
public:
  Scaler(int width, int height, AVPixelFormat format) {
    frame_->width = width;
    frame_->height = height;
    frame_->format = format;
    checked(av_frame_get_buffer(frame_.get(), 0));
  }

  AVFrame& scale(const AVFrame& from) {
    context_.reset(sws_getCachedContext(context_.release(), from.width, from.height,
                                        static_cast<AVPixelFormat>(from.format), frame_->width,
                                        frame_->height, static_cast<AVPixelFormat>(frame_->format),
                                        SWS_BILINEAR, nullptr, nullptr, nullptr));
    checked(context_ ? av_frame_make_writable(frame_.get()) : AVERROR_INVALIDDATA);
    checked(sws_scale(context_.get(), from.data, from.linesize, 0, from.height, frame_->data,
                      frame_->linesize));
    return *frame_;
  }

private:
  std::unique_ptr<SwsContext, decltype(&sws_freeContext)> context_{nullptr, sws_freeContext};
  Frame frame_{av_frame_alloc()};
};

// From the first frame that is kept to the last.
double span_s(const Clip& clip, double frame_rate) {
  const double wanted_s = clip.seconds > 0 ? clip.seconds * (clip.frames - 1) / clip.frames
                                           : (clip.frames - 1) * clip.frame_stride / frame_rate;
  return std::clamp(clip.until_s - clip.from_s - 1 / frame_rate, 0.0, wanted_s);
}

// H.264 in MP4, with a key frame every second.
class Encoder {
public:
  Encoder(const AVCodec& codec, int width, int height, double frame_rate, const Descriptor& file)
      : codec_(avcodec_alloc_context3(&codec)) {
    AVFormatContext* format = nullptr;
    checked(avformat_alloc_output_context2(&format, nullptr, "mp4", nullptr));
    format_.reset(format);
    codec_->width = width;
    codec_->height = height;
    codec_->pix_fmt = AV_PIX_FMT_YUV420P;
    codec_->time_base = av_inv_q(av_d2q(frame_rate, 1 << 16));
    codec_->gop_size = static_cast<int>(std::ceil(frame_rate));
    codec_->thread_count = 1;
    codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    av_opt_set(codec_->priv_data, "preset", "veryfast", 0);
    checked(avcodec_open2(codec_.get(), &codec, nullptr));
    stream_ = avformat_new_stream(format, nullptr);
    stream_->time_base = codec_->time_base;
    checked(avcodec_parameters_from_context(stream_->codecpar, codec_.get()));
    checked(avio_open(&format->pb, fmt::format("/proc/self/fd/{}", file.get()).c_str(),
                      AVIO_FLAG_WRITE));
    output_.reset(format->pb);
    checked(avformat_write_header(format, nullptr));
  }

  // Null finishes the file.
  void write(const AVFrame* frame) {
    checked(avcodec_send_frame(codec_.get(), frame));
    while (avcodec_receive_packet(codec_.get(), packet_.get()) == 0) {
      packet_->duration = 1;
      av_packet_rescale_ts(packet_.get(), codec_->time_base, stream_->time_base);
      checked(av_interleaved_write_frame(format_.get(), packet_.get()));
    }
    if (frame == nullptr) {
      checked(av_write_trailer(format_.get()));
    }
  }

private:
  Codec codec_;
  std::unique_ptr<AVFormatContext, decltype(&avformat_free_context)> format_{nullptr,
                                                                             avformat_free_context};
  Owned<AVIOContext, avio_closep> output_;
  AVStream* stream_ = nullptr;
  Packet packet_{av_packet_alloc()};
};

} // namespace

MediaWork time_video(Source& source, const Clip& clip) {
  const double read_before = source.bytes_read();
  MediaWork work;
  Laps laps;
  Track track(source);
  laps.lap(work.open_ms);
  const int width = track.parameters().width;
  const int height = track.parameters().height;
  const double frame_s = 1 / track.frame_rate();
  const double span = span_s(clip, track.frame_rate());
  const double start_s =
      clip.from_s + clip.place * std::max(clip.until_s - clip.from_s - frame_s - span, 0.0);
  Scaler to_rgb(width, height, AV_PIX_FMT_RGB24);
  double reached_s = -frame_s;
  for (int kept = 0; kept < clip.frames; ++kept) {
    const double wanted_s = start_s + span * kept / std::max(clip.frames - 1, 1);
    if (kept == 0 || track.has_key_frame_between(reached_s, wanted_s)) {
      track.seek(wanted_s);
      reached_s = -frame_s;
    }
    const AVFrame* frame = nullptr; // stays so where a short video's frame is kept twice
    while (reached_s + frame_s / 2 < wanted_s && (frame = track.decode()) != nullptr) {
      reached_s = std::min(track.time_of(*frame), wanted_s + frame_s);
      work.frames_decoded += 1;
    }
    laps.lap(work.decode_ms);
    if (frame != nullptr) {
      to_rgb.scale(*frame);
      laps.lap(work.convert_ms);
    }
  }
  checked(work.frames_decoded > 0 ? 0 : AVERROR_INVALIDDATA);
  work.seconds = span + frame_s;
  work.frames_kept = clip.frames;
  work.pixels_decoded = work.frames_decoded * width * height;
  work.pixels_kept = work.frames_kept * width * height;
  work.read_bytes = source.bytes_read() - read_before;
  return work;
}

std::optional<Converted> convert_video(Source& source, const Clip& clip) {
  Laps laps;
  Track track(source);
  const double frame_rate = track.frame_rate();
  const double wanted_s = span_s(clip, frame_rate) + 1; // so that it can start anywhere in a group
  const AVCodec* codec = avcodec_find_encoder_by_name("libx264");
  if (codec == nullptr || wanted_s > most_converted_s) {
    return std::nullopt;
  }
  const AVCodecParameters& from = track.parameters();
  const double scale = std::min(1.0, 1.0 * clip.short_side / std::min(from.width, from.height));
  const auto even = [&](int side) { return 2 * std::max(1, static_cast<int>(side * scale / 2)); };
  Scaler scaler(even(from.width), even(from.height), AV_PIX_FMT_YUV420P);
  Descriptor file = scratch_file();
  std::int64_t frames = 0;
  {
    Encoder encoder(*codec, even(from.width), even(from.height), frame_rate, file);
    track.seek(clip.from_s + std::max(clip.until_s - clip.from_s - wanted_s, 0.0) / 2);
    for (const AVFrame* frame = nullptr; static_cast<double>(frames) < wanted_s * frame_rate &&
                                         (frame = track.decode()) != nullptr;) {
      AVFrame& smaller = scaler.scale(*frame);
      smaller.pts = frames++;
      encoder.write(&smaller);
    }
    encoder.write(nullptr);
  }
  Converted converted{Source(std::move(file)), static_cast<double>(frames) / frame_rate};
  laps.lap(converted.cpu_ms);
  return frames > 0 ? std::optional(std::move(converted)) : std::nullopt;
}

} // namespace advisor::media

#pragma once

// A file's main stream, through FFmpeg.

#include "source.hpp"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

#include <memory>

namespace advisor::media {

// Owns what FFmpeg frees through a pointer to the pointer.
template <class T, auto release> struct Release {
  void operator()(T* owned) const { release(&owned); }
};
template <class T, auto release> using Owned = std::unique_ptr<T, Release<T, release>>;
using Frame = Owned<AVFrame, av_frame_free>;
using Packet = Owned<AVPacket, av_packet_free>;
using Codec = Owned<AVCodecContext, avcodec_free_context>;

// Throws a Fault for a negative result.
int checked(int result);

// Its video, or else its sound. Every failure throws a Fault.
class Track {
public:
  explicit Track(Source& source); // which must outlive this

  [[nodiscard]] bool is_video() const { return parameters().codec_type == AVMEDIA_TYPE_VIDEO; }
  [[nodiscard]] const AVCodecParameters& parameters() const { return *stream_->codecpar; }
  [[nodiscard]] double frame_rate() const;
  [[nodiscard]] double seconds() const { return seconds_; }

  // Reads its last packets, and refuses a file that ends long before its header says. Where the
  // header gives no length, this finds it.
  void check_end();

  // To the key frame at or before that time.
  void seek(double seconds);
  [[nodiscard]] bool has_key_frame_between(double after_s, double until_s) const;

  // Null at the end. It lasts until the next call.
  const AVFrame* decode();
  [[nodiscard]] double time_of(const AVFrame& frame) const;

private:
  static void free_input(AVIOContext** input);
  [[nodiscard]] std::int64_t stamp_at(double seconds) const;
  [[nodiscard]] double seconds_at(std::int64_t stamp) const;
  bool read_packet();

  Source& source_;
  Owned<AVIOContext, free_input> input_;
  Owned<AVFormatContext, avformat_close_input> format_;
  AVStream* stream_ = nullptr;
  Codec decoder_;
  Packet packet_{av_packet_alloc()};
  Frame frame_{av_frame_alloc()};
  double seconds_ = 0;
};

} // namespace advisor::media

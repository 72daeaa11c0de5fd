#include "clip.hpp"
#include "track.hpp"

extern "C" {
#include <libavutil/tx.h>
#include <libswresample/swresample.h>
}
#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace advisor::media {
namespace {

// Of a longer recording, so much is timed and stands for the rest.
constexpr double most_timed_s = 40;

using SoundFile = std::unique_ptr<SNDFILE, decltype(&sf_close)>;

struct Span {
  double start_s = 0;
  double wanted_s = 0;
  double timed_s = 0;
};

Span span_of(const Clip& clip) {
  const double whole_s = clip.until_s - clip.from_s;
  const double wanted_s = clip.seconds > 0 ? std::min(clip.seconds, whole_s) : whole_s;
  return {clip.from_s + clip.place * (whole_s - wanted_s), wanted_s,
          std::min(wanted_s, most_timed_s)};
}

// Some frames at a time, since reading the clock costs as much as decoding a small one.
std::vector<Frame> next_frames(Track& track, const Span& span, MediaWork& work) {
  constexpr std::size_t frames_at_once = 32;
  std::vector<Frame> frames;
  for (const AVFrame* frame = nullptr; frames.size() < frames_at_once &&
                                       work.seconds < span.timed_s &&
                                       (frame = track.decode()) != nullptr;) {
    const double frame_s = static_cast<double>(frame->nb_samples) / frame->sample_rate;
    if (track.time_of(*frame) + frame_s > span.start_s) {
      frames.emplace_back(av_frame_clone(frame));
      work.seconds += frame_s;
    }
  }
  return frames;
}

// To one channel at the clip's rate.
std::vector<float> decode_wave(Track& track, const Clip& clip, Laps& laps, MediaWork& work) {
  const Span span = span_of(clip);
  if (span.start_s > 0) {
    track.seek(span.start_s);
  }
  std::vector<float> wave;
  Owned<SwrContext, swr_free> resampler;
  const Frame mono(av_frame_alloc());
  for (std::vector<Frame> frames; !(frames = next_frames(track, span, work)).empty();) {
    laps.lap(work.decode_ms);
    for (const Frame& frame : frames) {
      av_frame_unref(mono.get());
      av_channel_layout_default(&mono->ch_layout, 1);
      mono->format = AV_SAMPLE_FMT_FLT;
      mono->sample_rate = clip.sample_rate;
      if (frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC) {
        av_channel_layout_default(&frame->ch_layout, frame->ch_layout.nb_channels);
      }
      if (!resampler || swr_convert_frame(resampler.get(), mono.get(), frame.get()) < 0) {
        resampler.reset(swr_alloc()); // at first, and where the stream changes its form
        checked(swr_convert_frame(resampler.get(), mono.get(), frame.get()));
      }
      const std::span values(reinterpret_cast<const float*>(mono->data[0]),
                             static_cast<std::size_t>(mono->nb_samples));
      wave.insert(wave.end(), values.begin(), values.end());
      work.source_values += static_cast<double>(frame->nb_samples) * frame->ch_layout.nb_channels;
      work.resampled_values += frame->sample_rate != clip.sample_rate ? frame->nb_samples : 0;
    }
    frames.clear();
    laps.lap(work.convert_ms);
  }
  checked(work.seconds > 0 ? 0 : AVERROR_INVALIDDATA);
  return wave;
}

// The log power of windows of 32 ms, every 10 ms at 16 kHz.
std::vector<float> spectrogram(const std::vector<float>& wave) {
  constexpr std::size_t window = 512;
  constexpr std::size_t hop = 160;
  AVTXContext* opened = nullptr;
  av_tx_fn transform = nullptr;
  const float scale = 1;
  checked(av_tx_init(&opened, &transform, AV_TX_FLOAT_FFT, 0, window, &scale, AV_TX_UNALIGNED));
  const Owned<AVTXContext, av_tx_uninit> context(opened);
  std::vector<float> hann(window);
  for (std::size_t i = 0; i < window; ++i) {
    hann[i] = (1 - std::cos(2 * std::numbers::pi_v<float> * static_cast<float>(i) / window)) / 2;
  }
  std::vector<AVComplexFloat> in(window);
  std::vector<AVComplexFloat> out(window);
  std::vector<float> power;
  for (std::size_t start = 0; start + window <= wave.size(); start += hop) {
    for (std::size_t i = 0; i < window; ++i) {
      in[i] = {hann[i] * wave[start + i], 0};
    }
    transform(context.get(), out.data(), in.data(), sizeof(AVComplexFloat));
    for (const AVComplexFloat& bin : std::span(out).first(window / 2 + 1)) {
      power.push_back(std::log(1e-10F + bin.re * bin.re + bin.im * bin.im));
    }
  }
  return power;
}

// Zero for a format that libsndfile does not read, such as AAC.
double sndfile_ms(Source& source, const Span& span) {
  SF_VIRTUAL_IO io{
      .get_filelen = [](void* self) -> sf_count_t { return static_cast<Source*>(self)->size(); },
      .seek = [](sf_count_t offset, int whence, void* self) -> sf_count_t {
        return static_cast<Source*>(self)->seek(offset, whence);
      },
      .read = [](void* room, sf_count_t count, void* self) -> sf_count_t {
        return static_cast<Source*>(self)->read(
            {static_cast<char*>(room), static_cast<std::size_t>(count)});
      },
      .tell = [](void* self) -> sf_count_t { return static_cast<Source*>(self)->position(); }};
  source.seek(0, SEEK_SET);
  Laps laps;
  SF_INFO info{};
  const SoundFile file(sf_open_virtual(&io, SFM_READ, &info, &source), sf_close);
  if (!file || (span.start_s > 0 &&
                sf_seek(file.get(), std::llround(span.start_s * info.samplerate), SEEK_SET) < 0)) {
    return 0;
  }
  double open_ms = 0;
  double read_ms = 0;
  laps.lap(open_ms);
  const sf_count_t frames = std::llround(span.timed_s * info.samplerate);
  // A loader's own costs cover its buffers, so fresh pages stay out of the time.
  static std::vector<float> values;
  values.resize(std::max(values.size(), static_cast<std::size_t>(frames * info.channels)));
  laps = {};
  const sf_count_t got = sf_readf_float(file.get(), values.data(), frames);
  laps.lap(read_ms);
  return got > 0 ? open_ms + read_ms * span.wanted_s / span.timed_s : 0;
}

} // namespace

MediaWork time_audio(Source& source, const Clip& clip) {
  const Span span = span_of(clip);
  const double read_before = source.bytes_read();
  MediaWork work;
  Laps laps;
  Track track(source);
  laps.lap(work.open_ms);
  const std::vector<float> wave = decode_wave(track, clip, laps, work);
  const std::vector<float> power = spectrogram(wave);
  laps.lap(work.spectrogram_ms);
  work.read_bytes = source.bytes_read() - read_before;
  const double growth = span.wanted_s / work.seconds;
  for (double* figure : {&work.decode_ms, &work.convert_ms, &work.spectrogram_ms, &work.seconds,
                         &work.source_values, &work.resampled_values, &work.read_bytes}) {
    *figure *= growth;
  }
  work.sndfile_ms = sndfile_ms(source, span);
  work.sndfile_ms = work.sndfile_ms > 0 ? work.sndfile_ms : work.open_ms + work.decode_ms;
  return work;
}

std::optional<Converted> convert_audio(Source& source, const Clip& clip) {
  Laps laps;
  MediaWork work;
  Track track(source);
  const std::vector<float> wave = decode_wave(
      track, {.sample_rate = clip.sample_rate, .from_s = clip.from_s, .until_s = clip.until_s},
      laps, work);
  Descriptor file = scratch_file();
  SF_INFO info{
      .samplerate = clip.sample_rate, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  if (const SoundFile out(sf_open_fd(file.get(), SFM_WRITE, &info, SF_FALSE), sf_close);
      !out || wave.empty() || sf_write_float(out.get(), wave.data(), std::ssize(wave)) == 0) {
    return std::nullopt;
  }
  laps.lap(work.convert_ms);
  return Converted{Source(std::move(file)), static_cast<double>(wave.size()) / clip.sample_rate,
                   work.decode_ms + work.convert_ms};
}

} // namespace advisor::media

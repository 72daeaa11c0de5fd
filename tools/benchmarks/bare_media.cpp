// Prints how many of these files a CPU second one library decodes, with none of advisor's code.
// usage: advisor-bare-media ffmpeg|sndfile|tiff FILE...

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}
#include <sndfile.h>
#include <tiffio.h>

#include <cstdio>
#include <ctime>
#include <span>
#include <string_view>
#include <vector>

namespace {

void with_ffmpeg(const char* path) {
  AVFormatContext* format = nullptr;
  avformat_open_input(&format, path, nullptr, nullptr);
  avformat_find_stream_info(format, nullptr);
  const AVCodecParameters* stream = format->streams[0]->codecpar;
  AVCodecContext* decoder = avcodec_alloc_context3(avcodec_find_decoder(stream->codec_id));
  avcodec_parameters_to_context(decoder, stream);
  avcodec_open2(decoder, nullptr, nullptr);
  AVPacket* packet = av_packet_alloc();
  AVFrame* frame = av_frame_alloc();
  for (bool more = true; more; av_packet_unref(packet)) {
    more = av_read_frame(format, packet) >= 0;
    avcodec_send_packet(decoder, more ? packet : nullptr);
    while (avcodec_receive_frame(decoder, frame) == 0) {
    }
  }
  av_frame_free(&frame);
  av_packet_free(&packet);
  avcodec_free_context(&decoder);
  avformat_close_input(&format);
}

void with_sndfile(const char* path) {
  SF_INFO info{};
  SNDFILE* file = sf_open(path, SFM_READ, &info);
  static std::vector<float> values;
  values.resize(std::max(values.size(), static_cast<std::size_t>(info.frames * info.channels)));
  sf_readf_float(file, values.data(), info.frames);
  sf_close(file);
}

void with_tiff(const char* path) {
  TIFF* file = TIFFOpen(path, "r");
  static std::vector<char> strip;
  strip.resize(std::max(strip.size(), static_cast<std::size_t>(TIFFStripSize(file))));
  for (std::uint32_t i = 0; i < TIFFNumberOfStrips(file); ++i) {
    TIFFReadEncodedStrip(file, i, strip.data(), -1);
  }
  TIFFClose(file);
}

} // namespace

int main(int argc, char** argv) {
  const std::span args(argv, static_cast<std::size_t>(argc));
  if (args.size() < 3) {
    return 2;
  }
  av_log_set_level(AV_LOG_QUIET);
  const std::string_view library = args[1];
  const auto decode = library == "ffmpeg" ? with_ffmpeg
                      : library == "tiff" ? with_tiff
                                          : with_sndfile;
  const std::clock_t start = std::clock();
  double files = 0;
  double seconds = 0;
  while (seconds < 1) {
    for (const char* path : args.subspan(2)) {
      decode(path);
      files += 1;
    }
    seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }
  std::printf("%f\n", files / seconds);
  return 0;
}

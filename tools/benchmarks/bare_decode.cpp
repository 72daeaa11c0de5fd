// The yardstick for the native probe: libjpeg-turbo and nothing else. Prints images a second.
// usage: advisor-bare-decode THREADS FILE...

#include <chrono>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include <jpeglib.h>

namespace {

using Bytes = std::vector<unsigned char>;
constexpr int passes = 4;

void decode_all(const std::vector<Bytes>& files) {
  jpeg_decompress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  Bytes pixels;
  for (std::size_t i = 0; i < passes * files.size(); ++i) {
    const Bytes& file = files[i % files.size()];
    jpeg_mem_src(&info, file.data(), file.size());
    jpeg_read_header(&info, TRUE);
    info.out_color_space = JCS_RGB;
    jpeg_start_decompress(&info);
    const std::size_t stride = std::size_t{3} * info.output_width;
    pixels.resize(stride * info.output_height);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &pixels[stride * info.output_scanline];
      jpeg_read_scanlines(&info, &row, 1);
    }
    jpeg_finish_decompress(&info);
  }
  jpeg_destroy_decompress(&info);
}

} // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    return 2;
  }
  std::vector<Bytes> files;
  for (int i = 2; i < argc; ++i) {
    std::ifstream file(argv[i], std::ios::binary);
    files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  std::vector<std::thread> threads(std::stoul(argv[1]));
  const auto start = std::chrono::steady_clock::now();
  for (std::thread& thread : threads) {
    thread = std::thread(decode_all, std::cref(files));
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::printf("%f\n", static_cast<double>(passes * files.size() * threads.size()) / took.count());
}
